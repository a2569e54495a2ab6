"""The speed of the two-step detector, in detecting and in training."""

import time

import numpy as np
import pytest
from peers import YuNet, as_bgr

import haarwolf as hw
from haarwolf import _core
from haarwolf.media.images import as_pixels, find_images


def test_detecting_blood_cells(data, trained, race, report):
    detector = hw.load(trained("bccd", "--kind", "two-step")[0])
    test = hw.read_dataset(data / "bccd", "test")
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
    detector = _core.TwoStep(arrays | learner.arrays())
    labels = {
        "boxes": np.array([[10.0, 10, 44, 44]]),
        "classes": np.zeros(1, np.int64),
        "weights": np.ones(1),
        "landmarks": np.full((1, 5, 2), np.nan),
        "landmark_weights": np.ones(1),
        "ignored": np.empty((0, 4)),
    }
    scenes = [
        _core.Scene(np.atleast_3d(as_pixels(path)), labels, 1)
        for path in list(find_images(data / "faces"))[:1000]
    ]
    crops = [
        detector.cut_crops(scene, "verifier", (10, 10, 10_000, seed)) for seed, scene in enumerate(scenes)
    ]
    start = time.perf_counter()
    learner.learn(detector, crops, (0, 200), 1)
    speed = 200 * learner.BATCH / (time.perf_counter() - start)
    verdict = (f"{target:,}, as PyTorch has on a Zen 2 core", speed >= target) if target else ()
    report("crops a second", f"{speed:,.0f}", *verdict)
