"""A detector's classes: their mirror images, their numbers, and how many one object gets."""

import ast
import warnings
from functools import partial

import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw, ImageFont
from saved_answers import MODELS
from shapes import discs, draw_disc, scene
from yolo_reference import YoloOnnx

import haarwolf as hw
from haarwolf.training.mirroring import mirrored_classes

either_kind = pytest.mark.parametrize("kind", ["dense", "two-step"])


def tiles(letters, count, seed, turned=False):
    """Photos with two lettered tiles each."""
    rng, photos = np.random.default_rng(seed), []
    for _ in range(count):
        picture, boxes, labels = scene(rng), [], rng.choice(list(letters), 2)
        for half, letter in enumerate(labels):
            tile = Image.new("RGB", (36, 36), "white")
            ImageDraw.Draw(tile).text(
                (18, 18), letter, "black", ImageFont.load_default(30), "mm", stroke_width=1
            )
            boxes.append([64 * half + rng.integers(28), rng.integers(60), 36, 36])
            picture.paste(tile.rotate(90 * rng.integers(4) * turned), tuple(boxes[-1][:2]))
        photos.append(hw.Photo(np.asarray(picture), boxes, labels))
    return hw.Dataset(photos)


@pytest.mark.parametrize(
    ("letters", "count", "turned", "changed"),
    [("<>", 7, False, "<>"), ("bdxo", 30, False, "bd"), ("pqH", 60, True, "pq"), ("AFK7", 40, False, "")],
)
def test_classes_that_a_mirror_swaps_are_found_from_their_looks(letters, count, turned, changed):
    found = mirrored_classes(tiles(letters, count, 0, turned), np.arange(count), 1)
    assert set(found or ()) == set(changed)


def test_or_from_their_names():
    photos = hw.Dataset(photo.replace(labels=["Left door", "Right door"]) for photo in tiles("o", 5, 0))
    assert mirrored_classes(photos, np.arange(5), 1) == ("Left door", "Right door")


@either_kind
def test_an_object_and_its_mirror_image_are_told_apart(kind):
    report = hw.evaluate(hw.train_detector(tiles("<>", 30, 0), effort=0.06, kind=kind), tiles("<>", 20, 1))
    assert min(report.precision, report.recall) > 0.9


def test_an_object_of_doubtful_class_is_counted_once(tmp_path):
    rng = np.random.default_rng(0)
    photos = [hw.Photo(each.image, each.boxes, rng.choice(["a", "b"], 2)) for each in discs(60, 0)]
    detector = hw.train_detector(hw.Dataset(photos[:40]), effort=0.06)
    hw.save(detector, tmp_path / "model.onnx")
    counts = [len(detector.detect(photo.image)) for photo in photos[40:]]
    assert max(counts) == 2 and sum(counts) >= 36
    exported = YoloOnnx(tmp_path / "model.onnx", across_classes=True)
    assert sum(len(exported.count(photo.image)) for photo in photos[40:]) == pytest.approx(40, abs=3)


@either_kind
def test_a_class_with_no_objects_keeps_its_number(kind, tmp_path):
    names = ("blue", "red", "grey", "green")
    photos = discs(30, 0)
    detector = hw.train_detector(hw.Dataset(photos, names, photos.landmark_names), effort=0.06, kind=kind)
    hw.save(detector, tmp_path / "model.npz")
    detector, picture = hw.load(tmp_path / "model.npz"), scene(np.random.default_rng(1))
    draw_disc(picture, (40, 30, 34, 34), "green")
    found = detector.detect(picture, min_score=0)
    assert detector.classes == names and found.class_ids[0] == 3 and set(found.class_ids) <= {1, 3}
    if kind == "two-step":
        assert detector.detect_near(picture, found.boxes[:1]).labels.tolist() == ["green"]
        return
    hw.save(detector, tmp_path / "model.onnx")
    metadata = {each.key: each.value for each in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert ast.literal_eval(metadata["names"]) == dict(enumerate(names))
    for runtime in "onnxruntime", "cv2":
        exported = YoloOnnx(tmp_path / "model.onnx", runtime).detect(np.asarray(picture), 0.001)
        assert exported.labels[0] == "green" and set(exported.labels) <= {"red", "green"}
    later = hw.train_detector(discs(30, 2), effort=0.003, start=detector)
    assert hw.evaluate(later, discs(20, 1)).ap50 > 0.9


def test_going_on_names_the_classes_that_are_lost():
    train = partial(hw.train_detector, effort=0.003, start=MODELS / "detector-dense-v3.npz")
    with pytest.warns(UserWarning, match="will not find green, which"):
        train(hw.Dataset(discs(30, 2).only("red"), ["green", "red"]))
    with warnings.catch_warnings(action="error"):
        train(discs(30, 2))
