import subprocess
import sys

import numpy as np
import pytest
from skimage import data
from skimage.feature import local_binary_pattern

import haarwolf as hw

METHODS = ["default", "ror", "uniform", "nri_uniform"]


def differences(image, points, radius):
    """Each neighbour minus its centre by the documented rule, in 2**-14 grey levels."""
    image = image.astype(np.int64)
    rows, columns = np.indices(image.shape)
    sums = np.zeros((points, *image.shape), np.int64)
    for index in range(points):
        angle = 2 * np.pi * index / points
        x, y = np.round(radius * np.cos(angle), 5), np.round(-radius * np.sin(angle), 5)
        for row in int(np.floor(y)), int(np.floor(y)) + 1:
            for column in int(np.floor(x)), int(np.floor(x)) + 1:
                weight = round((1 - abs(y - row)) * (1 - abs(x - column)) * 2**14)
                there = (
                    (rows + row).clip(0, image.shape[0] - 1),
                    (columns + column).clip(0, image.shape[1] - 1),
                )
                sums[index] += weight * (image[there] - image)
    return sums


def naive(image, points, radius):
    return np.tensordot(1 << np.arange(points), differences(image, points, radius) >= 0, 1)


@pytest.mark.parametrize(
    ("points", "radius"), [(8, 1), (8, 2), (1, 1), (5, 0.4), (12, 1.5), (16, 2), (24, 40)]
)
def test_codes_equal_the_naive_rule_everywhere(simd_level, points, radius):
    rng = np.random.default_rng(0)
    for shape in (1, 1), (1, 40), (40, 1), (9, 31), (9, 32), (9, 33), (20, 100):
        # Few levels make many ties.
        for levels, dtype in (3, np.uint8), (256, np.uint8), (2**16, np.uint16):
            image = rng.integers(0, levels, shape).astype(dtype)
            assert np.array_equal(hw.lbp(image, points, radius), naive(image, points, radius))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (7, 1.5), (16, 2), (24, 3)])
def test_codes_equal_scikit_image_away_from_ties_and_borders(simd_level, method, points, radius):
    image = data.gravel()[:90, :90]
    sums = np.abs(differences(image, points, radius))
    clear = (sums > 2**14 / 30).all(axis=0)[4:-4, 4:-4]
    ours, theirs = hw.lbp(image, points, radius, method), local_binary_pattern(image, points, radius, method)
    assert clear.mean() > 0.6
    assert np.array_equal(ours[4:-4, 4:-4][clear], theirs[4:-4, 4:-4][clear])


def test_adding_a_constant_changes_nothing():
    image = data.camera()[100:200, 200:300] // 8
    expected = hw.lbp(image, 16, 2.5)
    for dtype, constant in (np.uint8, 200), (np.int8, -100), (np.uint16, 40_000), (np.int64, -(10**12)):
        assert np.array_equal(hw.lbp(image.astype(dtype) + constant, 16, 2.5), expected)


@pytest.mark.parametrize(("points", "dtype"), [(8, np.uint8), (9, np.uint16), (24, np.uint32)])
def test_a_flat_image_is_all_ones_up_to_its_border(points, dtype):
    codes = hw.lbp(np.full((7, 9), 77, np.uint8), points, 3)
    assert codes.dtype == dtype
    assert (codes == 2**points - 1).all()


def test_bands_and_threads_leave_no_seams():
    image = np.random.default_rng(0).integers(0, 256, (600, 2000), np.uint8)
    expected = naive(image, 3, 2.5)
    for threads in 1, 3:
        assert np.array_equal(hw.lbp(image, 3, 2.5, n_jobs=threads), expected)


def test_other_forms_of_an_image_give_the_same_codes():
    image = data.camera()[:40, :50]
    deep = image.astype(np.uint16) * 257
    for form in np.asfortranarray(deep), deep.astype(">u2"), image / 255, np.dstack([image] * 3):
        assert np.array_equal(hw.lbp(form), hw.lbp(image))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("points", value) for value in (0, 32, -1, 8.5)],
        *[("radius", value) for value in (0, np.nan, 1e9, "1")],
        ("method", "var"),
        *[
            ("image", value)
            for value in (None, np.zeros((0, 4), int), np.full((2, 2), np.nan), np.eye(2, dtype=int) << 16)
        ],
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        hw.lbp(**{"image": np.zeros((4, 4), np.uint8), name: value})


def test_it_needs_no_scikit_learn():
    script = "import sys, numpy, haarwolf; haarwolf.lbp(numpy.eye(4)); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
