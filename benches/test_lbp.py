"""LBP codes against scikit-image."""

import pytest
from skimage import data
from skimage.feature import local_binary_pattern

import haarwolf as hw


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform"])
@pytest.mark.parametrize("radius", [1, 2])
def test_codes(race, one_thread, report, radius, method):
    image = data.camera()[128:384, 128:384].copy()
    ours, peer = race(
        lambda: hw.lbp(image, 8, radius, method),
        lambda: local_binary_pattern(image, 8, radius, method),
        rounds=30,
    )
    report("against scikit-image", f"{peer / ours:.0f}x, {ours * 1e6:.0f} µs", "40x", peer / ours >= 40)
