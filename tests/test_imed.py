import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import haarwolf as hw

SHAPES = [(1, 1), (1, 9), (9, 1), (5, 3), (7, 18), (12, 12)]


def explicit_metric(shape, sigma):
    places = np.indices(shape).reshape(2, -1).T
    squares = ((places[:, None] - places) ** 2).sum(axis=2)
    return np.exp(-squares / (2 * sigma**2)) / (2 * np.pi * sigma**2)


def explicit_root(shape, sigma):
    """At sigma 2, G's smallest eigenvalues drown in rounding, and their roots would be off by 1e-8.

    So this takes the SVD of a factor B with B B' = G: a Gaussian is the convolution of two narrower ones.
    """
    step = sigma / 3
    axes = [np.arange(-5 * sigma, side + 5 * sigma, step) for side in shape]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    squares = ((np.indices(shape).reshape(2, -1).T[:, None] - grid) ** 2).sum(axis=2)
    left, values, _ = np.linalg.svd(
        step * np.exp(-squares / sigma**2) / (np.pi * sigma**2), full_matrices=False
    )
    return left * values @ left.T


@pytest.mark.parametrize("shape", [*SHAPES, (20, 20)])
@pytest.mark.parametrize("sigma", [0.7, 1, 2])
def test_transform_equals_the_explicit_root(shape, sigma):
    root = explicit_root(shape, sigma)
    assert_allclose(root @ root, explicit_metric(shape, sigma), rtol=0, atol=1e-13)
    images = np.random.default_rng(0).random((5, *shape))
    expected = (images.reshape(5, -1) @ root).reshape(images.shape)
    assert_allclose(hw.imed_transform(images, sigma), expected, rtol=0, atol=1e-10)
    single = hw.imed_transform(images.astype(np.float32), sigma)
    assert single.dtype == np.float32
    assert_allclose(single, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.float16, bool])
def test_distance_follows_the_definition_for_any_dtype(shape, dtype):
    a, b = np.random.default_rng(1).integers(0, 2 if dtype is bool else 256, (2, *shape)).astype(dtype)
    difference = a.astype(float).ravel() - b.astype(float).ravel()
    expected = np.sqrt(difference @ explicit_metric(shape, 1.5) @ difference)
    assert hw.imed_distance(a, b, 1.5) == pytest.approx(expected, rel=1e-10)
    assert_allclose(hw.imed_distance([a, b], b, 1.5), [expected, 0], rtol=1e-10)


def test_threads_levels_and_layout_change_no_bit(simd_level, monkeypatch):
    images = np.random.default_rng(2).random((1500, 19, 21))
    got = hw.imed_transform(np.asfortranarray(images), n_jobs=3)
    monkeypatch.setenv("HAARWOLF_SIMD", "scalar")
    assert_array_equal(got, hw.imed_transform(images, n_jobs=1))
    assert_array_equal(got[700], hw.imed_transform(images[700]))


def test_files_pictures_and_colour_arrays_are_taken_as_grey(tmp_path):
    grey = np.random.default_rng(3).integers(0, 256, (6, 8), np.uint8)
    colour = np.dstack([grey] * 3)
    Image.fromarray(colour).save(tmp_path / "a.png")
    for image in (tmp_path / "a.png", Image.fromarray(grey), colour):
        assert_array_equal(hw.imed_transform(image), hw.imed_transform(grey))
        assert_array_equal(hw.imed_transform([image, image])[1], hw.imed_transform(grey))
    assert hw.imed_transform(np.empty((0, 6, 8))).shape == (0, 6, 8)


def test_transformer_takes_rows_and_stacks():
    images = np.random.default_rng(4).random((4, 3, 12))
    rows, expected = images.reshape(4, -1), hw.imed_transform(images, 2).reshape(4, -1)
    assert_array_equal(hw.IMEDTransformer((3, 12), 2).fit_transform(rows), expected)
    assert_array_equal(hw.IMEDTransformer(sigma=2).fit_transform(images), expected)
    assert hw.IMEDTransformer().fit(rows).image_shape_ == (6, 6)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_pixel_far_from_the_corner_is_found(value):
    images = np.zeros((3, 200, 200), np.float32)
    images[2, -1, -1] = value
    with pytest.raises(ValueError, match="images holds NaN"):
        hw.imed_transform(images, 0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hw.imed_transform(np.ones(5)), "images must have shape"),
        (lambda: hw.imed_transform(np.ones((2, 2), complex)), "real numbers"),
        (lambda: hw.imed_transform(np.ones((1, 5000))), "limit of 4096"),
        (lambda: hw.imed_transform(np.ones((2, 2)), 0), "sigma"),
        (lambda: hw.imed_transform([np.ones((2, 2)), np.ones((2, 3))]), "one shape"),
        (lambda: hw.imed_distance(np.ones((1, 2)), np.ones((2, 2))), "a and b"),
        (lambda: hw.IMEDTransformer((3, 3)).fit(np.ones((2, 8))), "image_shape"),
        (lambda: hw.IMEDTransformer((2, 4)).fit(np.ones((2, 4, 2))), "image_shape"),
        (lambda: hw.IMEDTransformer(8).fit(np.ones((2, 8))), "image_shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
