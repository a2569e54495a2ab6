"""`blur` with its defaults, on test photos and beside deface on real clips. deface is in `peers`."""

import pickle
import sys

import av
import numpy as np
import pytest
import real_clips
import wider
from measure import PROGRAM, run_process

import haarwolf as hw
from haarwolf.covering.finding import Finder
from haarwolf.media.images import as_pixels
from haarwolf.media.video.sources import read_frames


@pytest.fixture(scope="module")
def finder():
    return Finder.checked(hw.load("face-accurate"), 0, None, None, {})


def test_photos(data, finder, report):
    hidden, levels, spilt, outside = [], [], 0, 0
    for path, faces in wider.read_faces(data / "wild/test.csv").items():
        pixels, faces = as_pixels(path), faces[faces[:, 2:4].min(axis=1) >= 1]
        ((opaque, changed),) = real_clips.our_masks(finder.in_image(pixels, 1), pixels.shape[:2])
        hidden += [real_clips.is_hidden(opaque, box) for box in faces]
        levels += faces[:, 4].tolist()
        is_other = np.ones_like(changed)
        for box in faces:
            is_other[real_clips.oval(box, changed.shape)[0]] = False
        spilt, outside = spilt + changed[is_other].sum(), outside + is_other.sum()
    easy, medium, hard = (np.mean(hidden, where=np.array(levels) <= level) for level in range(3))
    report(
        "easy, medium and hard faces covered", f"{easy:.1%}, {medium:.1%}, {hard:.1%}", "95%", easy >= 0.95
    )
    report("other pixels changed", f"{spilt / outside:.2%}", "under 4%", spilt < 0.04 * outside)


@pytest.mark.parametrize("name", [*real_clips.TUNING, *real_clips.FINAL])
def test_clip(name, data, kept, finder, report):
    if not (path := kept / f"peers-{name}.pickle").exists():
        pytest.importorskip("deface")
        path.write_bytes(pickle.dumps(real_clips.peer_view(data, name)))
    view, covers = pickle.loads(path.read_bytes()), finder.in_file(real_clips.clip_path(data, name), 1)
    left, covered = real_clips.left_and_covered(real_clips.our_masks(covers, view.shape), view)
    peer_left, peer_covered = real_clips.left_and_covered(real_clips.deface_masks(view), view)
    figure = f"{left:.2%} of {sum(map(len, view.faces))}; deface {peer_left:.2%}"
    report("faces left", figure, "deface's, and under 2%", left <= peer_left and left < 0.02)
    limit = 0.005 if name in real_clips.FACELESS else 1.3 * peer_covered + 0.01
    figure = f"{covered:.2%} by {covers.objects} tracks; deface {peer_covered:.2%}"
    report("picture covered", figure, f"{limit:.2%}", covered <= limit)


def test_speed_on_720p(data, race, report, tmp_path):
    pytest.importorskip("deface")
    with av.open(path := tmp_path / "720p.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 25, {"preset": "veryfast"}, width=1280, height=720)
        for _, pixels, _ in read_frames(real_clips.clip_path(data, "crowd")):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")))
        clip.mux(stream.encode())
    commands = [*PROGRAM, "blur", path, "-o", tmp_path / "out"], [sys.executable, "-m", "deface.deface", path]
    ours, peer = race(*(lambda command=command: run_process(command) for command in commands), rounds=1)
    report("105 frames", f"{ours:.1f} s, {peer / ours:.1f}x deface", "3x", peer >= 3 * ours)
