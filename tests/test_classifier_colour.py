"""Views of colour, and the classifier that chooses them."""

import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from commands import rows, run
from PIL import Image
from shapes import disc_detector, discs, draw_disc, scene
from skimage import data

import haarwolf as hw
from haarwolf.classifier import View
from haarwolf.features.histograms import Prepared, describe, descriptor
from haarwolf.media.images import as_grey
from haarwolf.search import Stage

RGB = np.ascontiguousarray(data.astronaut()[100:340:5, 150:390:5])


def row_of(view, mirror=False, rgb=RGB):
    """The colours are given at twice the size, so that their chroma has the picture's own."""
    image = Prepared(as_grey(rgb), np.ascontiguousarray(rgb.repeat(2, axis=0).repeat(2, axis=1)))
    return describe([image], descriptor([view], roots=False, mirror=mirror), 1)[0]


def naive_colour_counts(rgb, cells):
    """Hues lie round a square, on whose edge a pixel is shared between its two neighbours."""
    counts = np.zeros((cells, cells, 12))
    corners = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
    planes = np.asarray(Image.fromarray(rgb).convert("YCbCr")) + np.array([0.5, -127.5, -127.5])
    for y, x in np.ndindex(rgb.shape[:2]):
        luma, chroma = planes[y, x, 0], planes[y, x, 1:]
        saturation = min(np.abs(chroma).max() / 48, 1)
        hues = (1 - np.abs(corners - chroma / np.abs(chroma).max()).sum(axis=1)).clip(0)
        greys = (1 - np.abs(np.arange(4) - luma / 85)).clip(0)
        counts[y * cells // len(rgb), x * cells // len(rgb)] += np.r_[
            saturation * hues, (1 - saturation) * greys
        ]
    return counts


def test_colour_counts_equal_the_naive_loop(simd_level):
    expected = naive_colour_counts(RGB, 4)
    np.testing.assert_allclose(row_of(View(48, 4, channel="colour")), expected.ravel(), atol=3)
    mirrored = (expected + expected[:, ::-1])[:, :2].ravel()
    np.testing.assert_allclose(row_of(View(48, 4, channel="colour", weight=2), True), 2 * mirrored, atol=12)
    smooth = View(48, 3, smooth=True, channel="colour")
    assert row_of(smooth).sum() == pytest.approx(48 * 48)
    np.testing.assert_array_equal(row_of(smooth, True), row_of(smooth, True, RGB[:, ::-1]))


@pytest.mark.parametrize(("channel", "band"), [("blue", 2), ("red", 0)])
def test_codes_of_chroma_are_those_of_that_plane(simd_level, channel, band):
    levels = np.random.default_rng(0).integers(0, 8, (48, 48), np.uint8) * 30
    rgb = np.zeros((48, 48, 3), np.uint8)
    rgb[..., band] = levels
    # Four neighbours need no interpolation, so any rising function of the levels gives the same codes.
    expected = np.bincount(hw.lbp(levels, 4, 1, "default").ravel(), minlength=16)
    np.testing.assert_array_equal(row_of(View(48, 1, 4, 1, "default", channel=channel), rgb=rgb), expected)


def disc_crops(labels, seed, spots=(0.25, 0.75)):
    rng, images = np.random.default_rng(seed), []
    for index, label in enumerate(labels):
        picture = scene(rng, (64, 64))
        draw_disc(picture, (*rng.integers(13, 16, 2), 36, 36), label, spots[index % 2])
        images.append(np.asarray(picture))
    return images


def classifier(**settings):
    return hw.LBPClassifier(**{"views": "coarse", "mirror": True, "stages": [Stage(3, 2)], **settings})


LABELS = ["red"] * 20 + ["green"] * 20


@pytest.fixture(scope="module")
def model():
    return classifier().fit(disc_crops(LABELS, 0), LABELS)


def test_colour_is_switched_on_where_it_helps(model):
    assert model._summary()["views"].endswith("colour, mirrored")
    assert model.score(disc_crops(LABELS, 1), LABELS) == 1


def test_colour_stays_off_where_grey_is_enough_or_it_is_refused():
    images, heights = disc_crops(LABELS, 0), ["high", "low"] * 20
    for fitted in classifier().fit(images, heights), classifier(colour=False).fit(images, LABELS):
        assert {view.channel for view in fitted.views_} == {"grey"}
        np.testing.assert_array_equal(
            fitted.predict_proba(images), fitted.predict_proba(map(as_grey, images))
        )


def test_grey_data_in_rgb_files_trains_the_grey_model():
    greys, heights = list(map(as_grey, disc_crops(LABELS, 0))), ["high", "low"] * 20
    plain, tripled = (
        classifier(colour=True).fit(x, heights) for x in (greys, [np.dstack([g] * 3) for g in greys])
    )
    np.testing.assert_array_equal(plain.predict_proba(greys), tripled.predict_proba(greys))


def test_a_colour_model_answers_a_grey_image_from_its_pattern():
    labels = ["red", "green"] * 20
    fitted = classifier(colour=True).fit(disc_crops(labels, 0), labels)
    greys = list(map(as_grey, disc_crops(labels, 1)))
    for images in greys, [np.dstack([grey] * 3) for grey in greys]:
        assert np.mean(fitted.classify(images)[0] == labels) > 0.9


def test_being_grey_can_be_a_class_and_equal_brightness_makes_no_copies():
    patterns = [data.grass()[40 * index :][:32, :32] // 4 + 100 for index in range(9)]
    tints = {"grey": (0, 0, 0), "pink": (43, -22, 0), "teal": (-43, 22, 0)}
    images = [
        (pattern[..., None] + np.array(tint)).astype(np.uint8)
        for tint in tints.values()
        for pattern in patterns
    ]
    labels = np.repeat(list(tints), 9)
    assert classifier().fit(images, labels).score(images, labels) == 1


def test_boxes_keep_their_colour(model):
    detector, photo = disc_detector(), discs(1, 3, (34, 44))[0]
    labels, _ = model.set_params(unknown=False).classify_boxes(photo.image, photo.boxes, detector)
    model.set_params(unknown=True)
    assert labels.tolist() == photo.labels.tolist()


def test_arrays_in_opencvs_order(model):
    flipped = [image[..., ::-1] for image in disc_crops(LABELS, 0)]
    expected = model.predict_proba(disc_crops(LABELS, 0))
    np.testing.assert_array_equal(model.predict_proba(flipped, bgr=True), expected)
    assert model.score(flipped, LABELS, bgr=True) == 1
    refitted = classifier().fit(flipped, LABELS, bgr=True)
    np.testing.assert_array_equal(refitted.predict_proba(disc_crops(LABELS, 0)), expected)


def test_boxes_from_a_users_own_detector_in_opencvs_order(model):
    detector, photo = disc_detector(), discs(1, 3, (34, 44))[0]
    own = SimpleNamespace(detect=lambda image: detector.detect(image))
    lenient, flipped = copy.copy(model).set_params(unknown=False), np.asarray(photo.image)[..., ::-1]
    assert lenient.classify_boxes(flipped, photo.boxes, own, bgr=True)[0].tolist() == photo.labels.tolist()


def test_a_colour_model_is_saved_whole(model, tmp_path):
    images = disc_crops(LABELS[::5], 2)
    images += [as_grey(images[0]), np.zeros((9, 9), np.uint8), data.rocket()]
    hw.save(model, tmp_path / "model.npz")
    for own, loaded in zip(
        model.classify(images), hw.load(tmp_path / "model.npz").classify(images), strict=True
    ):
        np.testing.assert_array_equal(own, loaded)


def test_the_second_file_format_still_opens():
    saved = hw.load(Path(__file__).parent / "models/classifier-v2.npz")
    images = [*(image[::4, ::4] for image in disc_crops(LABELS[::10], 2)), np.zeros((9, 9), np.uint8)]
    assert saved.classify(images)[0].tolist() == [*LABELS[::10], ""]


def test_the_command_can_refuse_colour(tmp_path):
    for index, (image, label) in enumerate(zip(disc_crops(LABELS[::2], 0), LABELS[::2], strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / label / f"{index}.png")
    command = "train-classifier", tmp_path, "--views", "texture", "--no-mirror", "-o", tmp_path / "m.npz"
    assert "colour," not in run(*command, "--no-colour").stderr
    assert "colour," in run(*command).stderr
    assert {row["label"] for row in rows(run("classify", tmp_path / "m.npz", tmp_path / "red"))} == {"red"}


@pytest.mark.parametrize("view", [View(channel="green"), View(weight=0), View(300, channel="colour")])
def test_wrong_views_are_named(view):
    with pytest.raises(ValueError, match=r"(channel|weight|size) must be"):
        classifier(views=[view]).fit(disc_crops(LABELS[::5], 0), LABELS[::5])
