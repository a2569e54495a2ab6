"""Training a Detector with the defaults, on public sets of objects."""

import time

import numpy as np
import pytest
from measure import PROGRAM, run_process
from peers import YuNet, as_bgr
from PIL import Image

import haarwolf as hw
from haarwolf import _core
from haarwolf.detection.detector import core_detector
from haarwolf.images import as_pixels, find_images


def train(report, model, *arguments):
    used = run_process([*PROGRAM, "train-detector", *arguments, "-o", model])
    size = model.stat().st_size / 1e6
    is_met = used.seconds <= 180 and used.megabytes <= 2000 and size <= 1
    report("training", f"{used}; a file of {size:.2f} MB", "180 s, 2,000 MB and 1 MB", is_met)
    return hw.load(model)


def figures(found):
    classes = ", ".join(f"{name} {ap:.3f}" for name, ap in found.ap50_by_class.items())
    return (
        f"AP50 {found.ap50:.3f} ({classes}), AP50-95 {found.ap:.3f}; "
        f"precision {found.precision:.3f} and recall {found.recall:.3f} at {found.min_score}"
    )


def test_bccd(data, race, report, tmp_path):
    detector = train(report, tmp_path / "m.npz", data / "bccd", "--split", "trainval")
    test = hw.read_dataset(data / "bccd", split="test")
    found = hw.evaluate(detector, test)
    is_met = found.ap50 >= 0.9 and min(found.precision, found.recall) >= 0.75
    report("test", figures(found), "0.90; 0.75 and 0.75", is_met)
    photos, yunet = [as_pixels(photo.image) for photo in test], YuNet(data)
    bgr = list(map(as_bgr, photos))
    ours, peer = race(
        lambda: detector.detect_many(photos, n_jobs=1), lambda: list(map(yunet.detect, bgr)), rounds=3
    )
    report(
        "detecting",
        f"{1000 * ours / len(photos):.1f} ms a photo, {peer / ours:.1f}x FaceDetectorYN",
        "1x",
        ours <= peer,
    )


def test_raccoon(data, report, tmp_path):
    scores = []
    for seed in "012":
        detector = train(report, tmp_path / f"{seed}.npz", data / "raccoon", "--seed", seed)
        found = hw.evaluate(detector, data / "raccoon")
        report(f"seed {seed}", figures(found))
        scores.append(found.ap50)
    report("the mean", f"{np.mean(scores):.3f}", "0.80", np.mean(scores) >= 0.8)


def test_masks(data, report, tmp_path):
    detector = train(report, tmp_path / "m.npz", data / "masks")
    found = hw.evaluate(detector, data / "masks")
    report("test", figures(found), "0.70", found.ap50 >= 0.7)


def test_cars_from_crops(data, report, tmp_path):
    detector = train(report, tmp_path / "m.npz", data / "cars/cars.info", data / "cars/bg.txt")
    found = hw.evaluate(detector, hw.read_dataset(data / "cars/test/boxes.csv"))
    report("at 10 false", f"{found.recall_at(10):.1%}", "97%", found.recall_at(10) >= 0.97)
    report("at the cut-off", "{:.1%} with {} false".format(*found.at_cut_off))


def test_ten_times_the_photos(data, report, tmp_path):
    """At a fifth of the default effort, which the two runs share."""
    photos, uses = hw.read_dataset(data / "bccd", split="trainval"), []
    rows = ["image,x,y,width,height,label"]
    for copy in range(10):
        for number, photo in enumerate(photos):
            # Exact copies would be held out together.
            darker = np.maximum(as_pixels(photo.image), 2 * copy) - 2 * copy
            Image.fromarray(darker).save(tmp_path / f"{number}-{copy}.jpg")
            rows += [
                ",".join([f"{number}-{copy}.jpg", *map(str, box), label])
                for box, label in zip(photo.boxes, photo.labels, strict=True)
            ]
        if copy in (0, 9):
            (tmp_path / "boxes.csv").write_text("\n".join(rows))
            command = ["train-detector", tmp_path / "boxes.csv", "--effort", "0.2", "-o", tmp_path / "m.npz"]
            uses.append(run_process([*PROGRAM, *command]))
            report(f"{(copy + 1) * len(photos)} photos", uses[-1], "2,000 MB", uses[-1].megabytes <= 2000)
    growth = uses[1].seconds / uses[0].seconds
    report("time", f"{growth:.1f}x", "10x at most", growth <= 10)


@pytest.mark.parametrize(
    ("cells", "layers", "target"),
    [
        (16, [(16, 2), (32, 2), (32, 1), (64, 0)], None),
        (16, [(16, 1), (32, 2), (32, 1), (48, 2), (96, 0)], 4700),
        (16, [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (96, 0)], None),
    ],
    ids=["0.3 million multiply-adds", "1.4 million", "2.1 million"],
)
def test_crops_trained_a_second(cells, layers, target, data, report):
    """With the relighting of each crop, the loss and the optimizer, on one thread."""
    arrays = hw.load("face-wild")._to_state()
    arrays |= {
        "verifier_cells": np.array(cells, np.int32),
        "verifier_layers": np.array([*layers, (16, 0)], np.int32),
    }
    learner = _core.Learner(
        {name: arrays[name] for name in ("verifier_cells", "verifier_layers")},
        "verifier",
        (200, 0.05, 0.1, 0, 0),
    )
    detector = core_detector(arrays | learner.arrays())
    marks = {
        "boxes": np.array([[10.0, 10, 44, 44]]),
        "classes": np.zeros(1, np.int64),
        "weights": np.ones(1),
        "landmarks": np.full((1, 5, 2), np.nan),
        "landmark_weights": np.ones(1),
        "ignored": np.empty((0, 4)),
    }
    scenes = [
        _core.Scene(np.atleast_3d(as_pixels(path)), marks, 0)
        for path in list(find_images(data / "faces"))[:1000]
    ]
    crops = [
        scene.cut_crops(detector, "verifier", (10, 10, 10_000, seed)) for seed, scene in enumerate(scenes)
    ]
    start = time.perf_counter()
    learner.learn(detector, crops, (0, 200), 1)
    speed = 200 * learner.BATCH / (time.perf_counter() - start)
    verdict = (f"{target:,}, as PyTorch has on a Zen 2 core", speed >= target) if target else ()
    report("crops a second", f"{speed:,.0f}", *verdict)
