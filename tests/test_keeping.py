"""Whichever track of a video is kept, it shows no more than one person."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clips import FACE_PIXELS, portrait, read_video, write_video
from commands import run
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.covering.finding import Finder

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SIDE, TOP = 40, 40
ANN = np.asarray(Image.fromarray(portrait()[25:95, 77:147]).resize((SIDE, SIDE)))
BOB = np.asarray(Image.fromarray(data.chelsea()[50:290, 120:360]).resize((SIDE, SIDE)))
# So that only their places tell the two apart.
ANN_S_TWIN = ANN.copy()


class Script:
    """A detector that finds everyone in each frame in turn. They are pairs of a head and its left edge."""

    def __init__(self, frames):
        self._frames = iter(frames)

    def detect(self, image):
        return hw.Detections([[left, TOP, SIDE, SIDE] for _, left in next(self._frames)])


def find(script, path):
    return replace(Finder.checked(Script(script), 0, None, None, {}), is_for_table=True).in_file(path, 1)


def covers_for(script, missed=()):
    frames = [data.coffee()[:120, :320] // 2 for _ in script]
    for frame, people in zip(frames, script, strict=True):
        for head, left in people:
            frame[TOP : TOP + SIDE, left : left + SIDE] = head
    path = write_video("clip.mkv", frames, sound=False, codec="ffv1", pixels="bgr0")
    found = [[] if index in missed else people for index, people in enumerate(script)]
    return find(found, path)


def visible(script, covers):
    """The frames and heads whose middle no cover hides."""
    return [
        (index, head)
        for index, (people, rows) in enumerate(zip(script, covers.by_frame(), strict=True))
        for head, left in people
        if not any(x <= left + SIDE / 2 <= x + width for x, _, width, _ in rows["box"])
    ]


def stays(head, frames, left=100):
    return [[(head, left)]] * frames


def meeting(turns_back):
    lefts = [*range(40, 140, 5), *(range(140, 40, -5) if turns_back else range(140, 240, 5))]
    return [[(ANN, left), (ANN_S_TWIN, 280 - left)] for left in lefts]


SCRIPTS = {
    "one takes the other's place unseen": [*stays(ANN, 10), *[[]] * 12, *stays(ANN_S_TWIN, 10)],
    "one leaves and the other comes in": [
        *([(ANN, left)] for left in range(240, 281, 4)),
        *[[]] * 3,
        *([(BOB, left)] for left in range(280, 240, -4)),
    ],
    "a cut with the same background": [*stays(ANN, 10), *stays(BOB, 10)],
    "one frame of another": [*stays(ANN, 10), *stays(BOB, 1), *stays(ANN, 10)],
    "they cross": meeting(turns_back=False),
    "they meet and turn back": meeting(turns_back=True),
    "they meet at the end": meeting(turns_back=True)[:24],
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_kept_track_shows_one_person(name):
    script = SCRIPTS[name]
    covers = covers_for(script)
    assert not visible(script, covers)
    for track in covers.tracks:
        assert len({id(head) for _, head in visible(script, covers.keeping([track]))}) <= 1
    first = [index for index, head in visible(script, covers.keeping([1])) if head is ANN]
    assert first[:8] == list(range(8))
    assert len(visible(script, covers.keeping(covers.tracks))) == sum(map(len, script))


@pytest.mark.parametrize("length", [5, 12, 40])
def test_a_kept_track_ends_at_a_dissolve(length):
    shares = np.linspace(-1, 2, 3 * length).clip(0, 1)
    script = [[((ANN * (1 - share) + BOB * share).astype(np.uint8), 100)] for share in shares]
    covers = covers_for(script)
    first, last = (
        shares[[index for index, _ in visible(script, covers.keeping([track]))]]
        for track in (1, covers.tracks[-1])
    )
    assert first.max() < 0.2 and last.min() > 0.8


def test_a_gap_stays_covered_unless_the_tracks_on_both_sides_are_kept():
    covers = covers_for(stays(ANN, 32), missed=range(10, 22))
    assert (covers.tracks, covers.objects) == ([1, 2], 1)
    for kept, painted in ([1], range(10, 32)), ([2], range(22)), ([1, 2], []):
        frames = [index for index, rows in enumerate(covers.keeping(kept).by_frame()) if len(rows)]
        assert frames == list(painted)


def test_a_blink_or_a_change_of_light_does_not_part_a_track():
    assert covers_for([*stays(ANN, 20), *stays(ANN // 4 * 3, 9)], missed=[9, 10]).tracks == [1]


def test_each_page_has_its_own_tracks():
    page = Image.fromarray(portrait())
    page.save("a.tif", save_all=True, append_images=[page] * 2)
    covers = find(stays(ANN, 3), Path("a.tif"))
    assert [len(rows) for rows in covers.keeping([2]).by_frame()] == [1, 0, 1]


def test_the_command_notices_another_face_in_the_same_place():
    first = np.tile(portrait(), (1, 2, 1)).clip(60)
    first[:, 256:] = data.coffee()[:256, :256]
    second = first.copy()
    second[30:90, 86:138] = Image.fromarray(data.lfw_subset()[0] * 255).resize((52, 60)).convert("RGB")
    write_video("clip.mp4", [first] * 4 + [second] * 4, sound=False)
    for options in ["--save-covers", "covers.csv"], ["--covers", "covers.csv", "--keep", 1]:
        run("blur", "clip.mp4", "-o", "out", "--style", "solid", *options)
    is_covered = [pixels[FACE_PIXELS].max() < 35 for _, pixels in read_video("out/clip.mp4")]
    assert is_covered == [False] * 4 + [True] * 4
