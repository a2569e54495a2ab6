"""A classifier's validation accuracy is about what unseen images give, and it owns up to a poor one."""

import io
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.classifier import View
from haarwolf.classifier.copies import exact_copies, near_copies
from haarwolf.cli import main
from haarwolf.features.histograms import Prepared
from haarwolf.media.images.duplicates import joined
from haarwolf.search import Stage


def patches(texture, count):
    return [texture[y : y + 32, x : x + 32].copy() for y in range(0, 512, 32) for x in range(0, 512, 32)][
        :count
    ]


def saved_again(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=80)
    return np.asarray(Image.open(file))


def fit(images, labels):
    return hw.LBPClassifier([View(32, 2)], mirror=True, stages=[Stage(4, 2)]).fit(images, labels)


COPIERS = {
    "exact": np.copy,
    "mirrored": np.fliplr,
    "turned": np.rot90,
    "saved again": saved_again,
    "dimmed": lambda image: image // 2 + 9,
    "resized": lambda image: np.asarray(Image.fromarray(image).resize((50, 50)).resize((32, 32))),
}


@pytest.mark.parametrize("how", COPIERS)
def test_copies_are_found_and_nothing_else(how):
    originals = patches(data.gravel(), 100)
    images = originals + [np.ascontiguousarray(COPIERS[how](image)) for image in originals]
    prepared = list(map(Prepared, images))
    assert near_copies(prepared, exact_copies(prepared)).tolist() == [*range(100)] * 2


def test_a_copy_joins_the_groups_that_were_given():
    assert joined(np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 2, 3])).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("how", ["exact", "mirrored", "dimmed"])
def test_copies_cannot_make_random_labels_look_learnt(how):
    images = patches(data.gravel(), 80)
    with pytest.warns(UserWarning, match="learnt nothing"):
        model = fit((images + [COPIERS[how](image) for image in images]) * 2, [0, 1] * 160)
    assert model.validation_score_ < 0.7


@pytest.mark.parametrize("count", [3, 30])
def test_a_real_difference_gets_no_warning(count):
    with warnings.catch_warnings(action="error"):
        model = fit(patches(data.gravel(), count) + patches(data.brick(), count), [0] * count + [1] * count)
    assert "warning" not in model._summary()


def test_a_class_of_copies_is_refused():
    with pytest.raises(ValueError, match=r"'b' has 10 image\(s\) in 2 group.*copies"):
        fit(patches(data.gravel(), 10) + patches(data.brick(), 2) * 5, ["a"] * 10 + ["b"] * 10)


def test_a_fixed_cameras_images_are_still_learnt_from():
    scene, random = data.camera()[::16, ::16].clip(20, 235), np.random.default_rng(0)
    images = [np.uint8(scene + random.normal(0, noise, scene.shape)) for noise in [0.5] * 15 + [4] * 15]
    with pytest.warns(UserWarning, match="too alike"):
        assert fit(images, [0] * 15 + [1] * 15).validation_score_ > 0.9


def test_the_command_ends_by_saying_that_nothing_was_learnt(tmp_path):
    for index, image in enumerate(patches(data.gravel(), 60)):
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / "ab"[index % 2] / f"{index}.png")
    model = str(tmp_path / "m.npz")
    result = CliRunner().invoke(main, ["train-classifier", str(tmp_path), "-o", model, "--views", "paper"])
    assert "learnt nothing" in "".join(result.stderr.splitlines()[-2:])
    assert "learnt nothing" in CliRunner().invoke(main, ["info", model]).stdout
