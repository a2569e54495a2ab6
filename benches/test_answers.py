"""What a user gets with no options: in other framings, as a count, and from the ONNX file."""

from functools import partial

import numpy as np
import pytest
from framings import answers, cropped, scaled, stitched, without_framing
from PIL import Image
from varied_sets import folder_of
from yolo_reference import YoloOnnx

import haarwolf as hw
from haarwolf.media.images import as_pixels

FRAMED = ("chess", "aquarium", "potholes", "asl", "nuclei")
COUNTED = (*FRAMED, "colonies", "logs", "carparts")
# For the mean F1.
TARGETS = {"plain": 0.81, "joined": 0.76, "cropped": 0.76, "far": 0.7, "near": 0.78}


def photos_of(name, data):
    """At most a hundred of the test photos, decoded."""
    photos = hw.read_dataset(folder_of(name, data), "test")
    return [
        photo.replace(image=Image.fromarray(as_pixels(photo.image)).convert("RGB"))
        for photo in photos[:: -(-len(photos) // 100)]
    ]


def framed(photos):
    """In the order of the targets."""
    nines = [stitched(photos[start : start + 9], 3) for start in range(0, len(photos) - 8, 9)]
    filled = [photo for photo in photos if len(photo.boxes)]
    thirds, halves = ([cropped(photo, share) for photo in filled] for share in (1 / 3, 1 / 2))
    near = [
        scaled(half, max(photo.image.size) / max(half.image.size))
        for photo, half in zip(filled, halves, strict=True)
    ]
    return photos, nines, thirds, [scaled(nine, 1 / 3) for nine in nines], near


def test_framings(data, trained, report):
    scores = []
    for name in FRAMED:
        detector = hw.load(trained(name)[0])
        scores.append([answers(detector, each)[0] for each in framed(photos_of(name, data))])
        figures = ", ".join(f"{framing} {f1:.2f}" for framing, f1 in zip(TARGETS, scores[-1], strict=True))
        report(name, figures, "0.55 joined and cropped", min(scores[-1][1:3]) >= 0.55)
    for (framing, target), f1 in zip(TARGETS.items(), np.mean(scores, axis=0), strict=True):
        report(f"mean F1, {framing}", f"{f1:.3f}", f"{target}", f1 >= target)


def detect_each(detector, images):
    for image in images:
        detector.detect(image, n_jobs=1)


@pytest.mark.parametrize("enlarging", [1, 3])
@pytest.mark.parametrize("name", FRAMED)
def test_cost_of_framing(name, enlarging, data, trained, race, report):
    detector = hw.load(trained(name)[0])
    images = [np.asarray(scaled(photo, enlarging).image) for photo in photos_of(name, data)]
    ours, fixed = race(
        *(partial(detect_each, each, images) for each in (detector, without_framing(detector))), rounds=3
    )
    report("time", f"{ours / fixed:.2f} of that at the working size alone", "1.15", ours <= 1.15 * fixed)


@pytest.mark.parametrize("name", COUNTED)
def test_counts(name, data, trained, report, tmp_path):
    detector, photos = hw.load(trained(name)[0]), photos_of(name, data)
    count = answers(detector, photos)[1]
    report("count", f"{count:.2f} of the true one", "within 10%", abs(count - 1) <= 0.1)
    hw.save(detector, tmp_path / "model.onnx")
    exported = YoloOnnx(tmp_path / "model.onnx")
    share = sum(len(exported.count(np.asarray(photo.image))) for photo in photos)
    share /= count * sum(len(photo.boxes) for photo in photos)
    report("the ONNX file", f"{share:.2f} of the model's count", "within 5%", abs(share - 1) <= 0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["colonies", "logs", "nuclei"])
def test_counts_from_ten_photos(name, seed, data, model, report):
    photos = hw.read_dataset(folder_of(name, data), "train")
    few = photos[np.random.default_rng(seed).permutation(len(photos))[:10]]
    detector = model(f"{name}-10s{seed}", lambda: hw.train_detector(few, random_state=seed))
    count = answers(detector, photos_of(name, data))[1]
    report("count", f"{count:.2f} of the true one", "within 20%", abs(count - 1) <= 0.2)
