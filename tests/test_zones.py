"""Zones, events and intervals, in recorded videos and in photos."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from clips import read_video, write_video
from commands import rows, run
from matplotlib.path import Path as Polygon
from PIL import Image
from saved_answers import MODELS
from shapes import discs
from traffic import HEIGHT, SIDE, WIDTH, Patches, frame_of, ground

import haarwolf as hw
from haarwolf.counting.zones import Zone

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MODEL = MODELS / "detector-dense-v3.npz"
ROOM = {"room": [(80, 20), (200, 20), (200, 140), (80, 140)]}
HIDDEN = -99


def events_of(centres, **shapes):
    """Of one patch that moves along y = 80, at 30 frames a second."""
    frames = (frame_of(ground("rough"), [(int(x) - SIDE // 2, 70)]) for x in centres)
    return list(hw.count_video(Patches(), frames, **(shapes or {"zones": ROOM})))


def kinds(events):
    return [event.kind for event in events]


def test_depth_agrees_with_matplotlib_on_a_concave_zone():
    corners = np.array([(0, 0), (9, 1), (4, 4), (9, 8), (2, 9), (2, 4)], float)
    points = np.random.default_rng(0).uniform(-1, 10, (400, 2))
    points[:100, 1] = points[:100, 1].round()
    points = points[points[:, 1] % 9 != 0]
    for own in corners, corners[::-1]:
        depths = np.array([Zone(own).depth(point) for point in points])
        np.testing.assert_array_equal(depths > 0, Polygon([*own, own[0]]).contains_points(points))
    assert Zone(corners).depth(np.array([2.5, 6])) == 0.5 and Zone(corners).depth(np.array([-3, -4])) == -5


def test_a_visit_is_timed_from_edge_to_edge():
    entry, crossing, leaving = events_of(range(21, 235, 2), zones=ROOM, lines=["gate=140,0,140,160"])
    assert (entry.kind, entry.name, entry.label, entry.track) == ("enter", "room", "patch", 1)
    assert (crossing.kind, crossing.name, crossing.direction) == ("cross", "gate", "right")
    assert (entry.time, crossing.time, leaving.time, leaving.seconds) == (1, 2, 3, 2)


def test_events_come_while_the_frames_do():
    given = []

    def frames():
        for x in range(21, 235, 2):
            given.append(x)
            yield frame_of(ground("rough"), [(x - 10, 70)])

    assert next(hw.count_video(Patches(), frames(), lines=[(140, 0, 140, 160)])).name == "140,0,140,160"
    assert given[-1] < 150


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("jitter", [2, 5])
def test_jitter_on_the_edge_adds_no_entries(seed, jitter):
    standing = 80 + np.random.default_rng(seed).integers(-jitter, jitter + 1, 200)
    way_in = [*range(40, 96, 2), *range(96, 80, -2)]
    assert kinds(events_of([*way_in, *standing, *range(80, 20, -1)])) == ["enter", "exit"]


def test_one_that_really_leaves_and_comes_back_enters_twice():
    out = [*range(120, 50, -2), *[50] * 30, *range(50, 120, 2)]
    assert kinds(events_of(out)) == ["enter", "exit", "enter"]


@pytest.mark.parametrize("missed", [10, 55, 80])
@pytest.mark.parametrize("speed", [0, 0.5])
def test_a_track_that_is_briefly_lost_goes_on_with_its_stay(missed, speed):
    end = int(100 + speed * missed)
    centres = [*np.arange(70, 100, 0.5), *[HIDDEN] * missed, *range(end, 230, 2)]
    entry, leaving = events_of(centres)
    assert leaving.track == entry.track and leaving.seconds == pytest.approx(leaving.time - entry.time)
    assert leaving.seconds > (40 + missed + 25) / 30


def test_a_stay_is_not_handed_to_another_place_or_a_much_later_track():
    assert kinds(events_of([*[100] * 40, *[HIDDEN] * 55, *[180] * 90])) == ["enter", "enter", "exit"]
    _, leaving, _ = events_of([*[100] * 40, *[HIDDEN] * 120, *[100] * 40])
    assert (leaving.kind, leaving.time, leaving.seconds) == ("exit", 1.3, 1.3)


def test_whoever_comes_in_where_another_left_the_picture_enters_anew():
    whole = [(0, 0, WIDTH, 0, WIDTH, HEIGHT, 0, HEIGHT)]
    way = list(range(150, WIDTH + 14, 3))
    counts = Counter(kinds(events_of([*way, *[HIDDEN] * 20, *way[::-1]], zones=whole)))
    assert counts == {"enter": 2, "exit": 1}


def test_a_zone_that_is_narrower_than_the_object_is_entered():
    assert kinds(events_of(range(60, 180), zones=["118,0,122,0,122,160,118,160"])) == ["enter", "exit"]


def test_a_flicker_enters_nothing():
    assert events_of([*[HIDDEN] * 9, 120, 120, *[HIDDEN] * 9]) == []


def test_without_shapes_the_picture_is_the_zone():
    entry, leaving = events_of([*[HIDDEN] * 30, *[100] * 31, *[HIDDEN] * 60], lines=[])
    assert (entry.name, entry.time, leaving.kind, leaving.seconds) == (None, 1, "exit", 1)


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ("1,2,3,4", "three or more corners"),
        ("0,0,5,5,9,9", "three or more corners"),
        ("0,0,9,0,9", "three or more corners"),
        ("0,0,9,0,9,inf", "three or more corners"),
        ("0,0,90,0,0,90,80,90", "crosses itself"),
        ("far=300,0,400,0,400,90", "zone far lies outside .* 240x160"),
        ("0,0,1,0,1,1,0,1", "lies outside"),
        ("240,0,300,0,300,160,240,160", "lies outside"),
    ],
)
def test_a_wrong_zone_is_refused(zone, message):
    with pytest.raises(ValueError, match=message):
        events_of([100], zones=[zone])


def test_a_zone_may_reach_beyond_the_picture_and_repeat_its_first_corner():
    assert kinds(events_of([100] * 9, zones=["-9,-9,999,-9,999,999,-9,999,-9,-9"])) == ["enter"]


def test_a_photo_gets_the_objects_in_each_zone():
    photo = discs(1, 1)[0]
    Image.fromarray(photo.image).save("a.png")
    height, width = photo.image.shape[:2]
    split = np.sort(centres := photo.boxes[:, 0] + photo.boxes[:, 2] / 2)[[0, -1]].mean()
    zones = (
        f"=left=0,0,{split},0,{split},{height},0,{height}",
        f"all=0,0,{width},0,{width},{height},0,{height}",
    )
    printed = rows(
        run("count", "a.png", "--model", MODEL, "--zone", zones[0], "--zone", zones[1], "--draw", "o")
    )
    assert printed == [
        {"image": "a.png", **{name: str(sum(labels == name)) for name in ("green", "red")}, "zone": zone}
        for zone, labels in [("'=left", photo.labels[centres < split]), ("all", photo.labels)]
    ]
    assert "a.png: the zone" in run("count", "a.png", "--zone", "500,0,600,0,600,9", status=1).stderr
    for option in ["--every", "1m"], ["--events", "e.jsonl"]:
        assert "for videos" in run("count", "a.png", *option, status=2).stderr


def write_passing_disc(name="clip.mp4"):
    """Six seconds. A disc's centre passes x = 60 after 1 second, x = 110 after 2 and x = 185 after 3.5."""
    photo = discs(1, 1)[0]
    x, y, width, height = photo.boxes[0].round().astype(int)
    background = np.median(photo.image, axis=(0, 1)).astype(np.uint8)
    frames = np.tile(background, (150, 96, 400, 1))
    for index, frame in enumerate(frames):
        left = 51 + 2 * index - width // 2
        frame[40 : 40 + height, left : left + width] = photo.image[y : y + height, x : x + width]
    write_video(name, frames[:, :, 40:296], sound=False)
    return photo.labels[0]


SHAPES = "--model", MODEL, "--line", "gate=110,0,110,96", "--zone", "room=60,0,185,0,185,96,60,96"


def test_intervals_totals_and_events_agree():
    label = write_passing_disc()
    for _ in range(2):
        run("count", "clip.mp4", *SHAPES, "--every", "1.5s", "-o", "rows.csv", "--events", "events.jsonl")
    written = [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]
    events = list(hw.count_video(hw.load(MODEL), "clip.mp4", lines=[SHAPES[3]], zones=[SHAPES[5]]))
    assert [{**line, "clock": None} for line in written] == [
        {"image": "clip.mp4", **asdict(e)} for e in events
    ]
    assert [event.time for event in events] == pytest.approx([1, 2, 3.5], abs=0.05)

    header, *lines = (line.split(",") for line in Path("rows.csv").read_text().splitlines())
    assert header == [
        "image",
        "green",
        "red",
        "line",
        "direction",
        "zone",
        "measure",
        "start",
        "end",
        "watched",
    ]
    assert [line[-3:] for line in lines[::7]] == [
        [f"{at}", f"{at + 1.5}", "1.5"] for at in (0.0, 1.5, 3.0, 4.5)
    ]

    def column(what):
        return [float(line[header.index(label)] or "nan") for line in lines if what in line]

    assert column("right") == [0, 1, 0, 0] and column("left") == [0] * 4
    assert (column("entries"), column("inside"), column("peak")) == ([1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0])
    assert column("seconds") == pytest.approx([0.5, 1.5, 0.5, 0], abs=0.05)
    assert column("mean_stay") == pytest.approx([np.nan, np.nan, 2.5, np.nan], abs=0.09, nan_ok=True)
    totals = rows(run("count", "clip.mp4", *SHAPES, "--draw", "drawn"))
    assert [float(row[label]) for row in totals] == pytest.approx([1, 0, 1, 0, 1, 2.5, 2.5], abs=0.09)
    red, green, blue = read_video("drawn/clip.mp4")[0][1][-9, 185].astype(int)
    assert min(red, green) > blue + 50
    assert [row[label] for row in rows(run("count", "clip.mp4", *SHAPES[:2], "--every", 4))] == ["1", "0"]


def test_no_other_file_is_replaced_and_a_run_that_cannot_start_keeps_earlier_results():
    write_passing_disc()
    Path("notes.jsonl").write_text('{"mine": 1}\n')
    for option in ["--events"], ["--every", "1s", "-o"]:
        for name in "notes.jsonl", "clip.mp4":
            assert "no earlier results" in run("count", "clip.mp4", *option, name, status=1).stderr
    run("count", "clip.mp4", "--events", "e", "-o", "./e", status=2)
    run("count", "clip.mp4", *SHAPES, "--events", "events.jsonl")
    earlier = Path("events.jsonl").read_text()
    run("count", "missing.mp4", "--events", "events.jsonl", status=1)
    run("count", "clip.mp4", "--line", "900,0,900,9", "--events", "events.jsonl", status=1)
    assert Path("events.jsonl").read_text() == earlier != ""
    for wrong in "0s", "-1m", "15 minutes", "nan":
        assert "such as 30s" in run("count", "clip.mp4", "--every", wrong, status=2).stderr


def test_a_damaged_file_keeps_its_events_and_intervals_but_gives_no_total():
    write_passing_disc("clip.mkv")
    content = Path("clip.mkv").read_bytes()
    Path("clip.mkv").write_bytes(content[: len(content) * 2 // 3])
    assert rows(run("count", "clip.mkv", *SHAPES, "--events", "events.jsonl", status=1)) == []
    assert '"cross"' in Path("events.jsonl").read_text()
    assert 2 < float(rows(run("count", "clip.mkv", *SHAPES, "--every", "1s", status=1))[-1]["end"]) < 6
