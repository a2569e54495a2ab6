"""Saying that an image is unlike the training images."""

from pathlib import Path

import numpy as np
import pytest
from commands import rows, run
from pictures import astronaut, resized
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.classifier import View
from haarwolf.search import Stage


def patches(texture, count, seed):
    corners = np.random.default_rng(seed).integers(0, np.subtract(texture.shape, 40), (count, 2))
    return [texture[y : y + 40, x : x + 40] for y, x in corners]


def known(count, seed):
    return patches(data.grass(), count, seed) + patches(data.gravel(), count, seed), np.repeat([3, 7], count)


@pytest.fixture(scope="module")
def model():
    return hw.LBPClassifier([View(40, 1)], mirror=True, stages=[Stage(3, 1)]).fit(*known(400, 0))


def nonsense():
    rng, ramp = np.random.default_rng(0), np.linspace(0, 255, 160)
    across, down = np.meshgrid(ramp, ramp)
    smooth = [
        0 * across,
        0 * across + 200,
        across,
        down,
        (across + down) / 2,
        np.hypot(across - 128, down - 128),
    ]
    noise = [
        resized(rng.integers(0, 256, (side, side), np.uint8), 160 / side) for side in (8, 20, 40, 80, 160)
    ]
    return [*(image.astype(np.uint8) for image in smooth), *noise]


def test_strangers_are_unknown_and_nearly_all_new_images_of_the_classes_are_not(model):
    labels, confidences = model.classify(known(1000, 1)[0])
    assert 0 < np.mean(confidences == 0) < 0.015
    labels, confidences = model.classify(patches(data.text(), 20, 0) + patches(data.moon(), 20, 0))
    assert (labels.tolist(), confidences.tolist()) == ([""] * 40, [0] * 40)


def test_predict_keeps_its_contract_and_numbers_stay_numbers(model):
    images = [known(1, 2)[0][0], np.zeros((9, 9), np.uint8)]
    assert set(model.predict(images)) <= {3, 7}
    np.testing.assert_allclose(model.predict_proba(images).sum(axis=1), 1)
    assert model.classify(images)[0].tolist() == [3, ""]
    assert model.classify(images[:1])[0].dtype == model.classes_.dtype


@pytest.mark.parametrize(("name", "most_labelled"), [("gender-lbp", 0), ("gender", 1)])
def test_gender_does_not_know_what_is_no_face(name, most_labelled):
    others = [data.coffee(), data.rocket(), data.grass(), data.text(), astronaut()[300:, 100:300]]
    assert not hw.load(name).classify(nonsense())[1].any()
    assert np.count_nonzero(hw.load(name).classify(others)[1]) <= most_labelled


def test_one_setting_turns_it_off_and_is_saved(tmp_path):
    model, black = hw.load("gender"), tmp_path / "black.png"
    Image.new("L", (50, 50)).save(black)
    assert [list(row.values())[1:] for row in rows(run("classify", "gender", black))] == [["", "0.0"]]
    assert rows(run("classify", "gender", black, "--no-unknown"))[0]["label"] == model.predict([black])[0]
    hw.save(model.set_params(unknown=False), tmp_path / "model.npz")
    assert rows(run("classify", tmp_path / "model.npz", black))[0]["label"] == model.predict([black])[0]


def test_a_box_on_no_face_is_unknown():
    detector = hw.load("face-wild")
    boxes = [detector.detect(astronaut()).frames[0], [150, 350, 90, 115]]
    assert hw.load("gender-lbp").classify_boxes(astronaut(), boxes, detector)[0].tolist() == ["female", ""]
    assert (hw.load("gender").classify_boxes(astronaut(), boxes, detector)[0] == "").tolist() == [False, True]


def test_a_model_of_format_version_1_labels_everything_also_when_saved_again(tmp_path):
    old = hw.load(Path(__file__).parent / "models/classifier-v1.npz")
    hw.save(old, tmp_path / "again.npz")
    for model in old, hw.load(tmp_path / "again.npz"):
        labels, confidences = model.classify(nonsense())
        np.testing.assert_array_equal(labels, old.predict(nonsense()))
        np.testing.assert_array_equal(confidences, old.predict_proba(nonsense()).max(axis=1))
        assert model._summary()["can say unknown"] == "no"
