"""Counts on test photos, and crossings in two real clips."""

import numpy as np
import pytest
from real_clips import clip_path
from varied_sets import folder_of

import haarwolf as hw
from haarwolf.counting.lines import Line
from haarwolf.media.video.sources import lazy_frames

# Twelve of the frames that `haarwolf label` offers, with model-labelled boxes. They show three of the four
# cars, and three of the six people.
FRAMES = {
    "cars": {
        0: [],
        65: [[273, 256, 204, 175]],
        71: [[275, 179, 198, 252]],
        77: [[276, 102, 174, 285]],
        82: [[272, 48, 160, 252]],
        90: [[275, 0, 140, 189]],
        96: [[281, 0, 125, 120]],
        197: [[123, 0, 141, 207], [317, 265, 184, 165]],
        203: [[100, 23, 160, 290], [318, 178, 174, 252]],
        209: [[82, 95, 165, 334], [314, 104, 165, 286]],
        215: [[64, 182, 179, 247], [311, 42, 150, 251]],
        240: [],
    },
    "people": {
        0: [],
        66: [[277, 151, 184, 281]],
        69: [[341, 98, 155, 334]],
        114: [[386, 11, 126, 387]],
        190: [[500, 40, 227, 353]],
        238: [[337, 45, 184, 372]],
        253: [[387, 5, 160, 382]],
        439: [[472, 10, 232, 387]],
        514: [[353, 33, 165, 397]],
        549: [[398, 0, 155, 386]],
        689: [[463, 4, 228, 392]],
        694: [[566, 75, 198, 329]],
    },
}


def errors(found):
    per_photo = found.count_errors_per_photo
    return ", ".join(
        f"{name} {error:+.1%} ({per_photo[name]:.2f} a photo)" for name, error in found.count_errors.items()
    )


@pytest.mark.parametrize("name", ["bccd", "chess", "football"])
def test_totals(name, data, trained, report):
    found = hw.evaluate(hw.load(trained(name)[0]), hw.read_dataset(folder_of(name, data), "test"))
    report("off by", errors(found), "10%", max(map(abs, found.count_errors.values())) <= 0.1)


@pytest.mark.parametrize("seed", range(3))
def test_totals_from_twenty_photos(seed, data, model, report):
    photos = hw.read_dataset(data / "bccd", "trainval")
    few = photos[np.random.default_rng(seed).permutation(len(photos))[:20]]
    detector = model(f"bccd-20s{seed}", lambda: hw.train_detector(few, random_state=seed))
    found = hw.evaluate(detector, hw.read_dataset(data / "bccd", "test"))
    report("off by", errors(found), "25%", max(map(abs, found.count_errors.values())) <= 0.25)


@pytest.mark.parametrize(
    ("name", "line", "truth", "may_miss"),
    [("cars", Line((0, 216), (768, 216)), (2, 2), 0), ("people", Line((640, 0), (640, 432)), (6, 0), 1)],
    ids=["cars", "people"],
)
def test_crossings(name, line, truth, may_miss, data, model, report):
    clip, boxes = clip_path(data, name), FRAMES[name]
    photos = [
        hw.Photo(pixels(), boxes[index]) for index, pixels in enumerate(lazy_frames(clip)) if index in boxes
    ]
    detector = model(f"{name}-frames", lambda: hw.train_detector(hw.Dataset(photos)))
    crossings = [event.direction for event in hw.count_video(detector, clip, lines=[line], n_jobs=2)]
    counts = [crossings.count(direction) for direction in line.directions]
    missed = np.subtract(truth, counts)
    report(" and ".join(line.directions), counts, f"{truth}", missed.min() >= 0 and missed.sum() <= may_miss)
    report("tracks", sum(event.kind == "enter" for event in hw.count_video(detector, clip, n_jobs=2)))
