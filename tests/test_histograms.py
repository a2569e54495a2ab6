import _thread
import threading
import time

import numpy as np
import pytest
from PIL import Image
from skimage import data

import haarwolf as hw

IMAGE = data.camera()[100:160, 200:272]


def cell_counts(image, across, down, bins, **operator):
    codes = hw.lbp(image, **operator)
    cells = [cell for band in np.split(codes, down) for cell in np.split(band, across, axis=1)]
    return np.array([np.bincount(cell.ravel(), minlength=bins) for cell in cells]).reshape(down, across, bins)


@pytest.mark.parametrize(
    ("points", "method", "bins"),
    [(8, "nri_uniform", 59), (8, "default", 256), (24, "uniform", 26), (6, "ror", 64)],
)
def test_rows_are_the_histograms_of_each_cell(simd_level, points, method, bins):
    operator = {"points": points, "radius": 2, "method": method}
    expected = cell_counts(IMAGE, 4, 3, bins, **operator).ravel()
    counter = hw.LBPHistograms((72, 60), (4, 3), norm=None, **operator)
    assert np.array_equal(counter.transform([IMAGE])[0], expected)
    roots = counter.set_params(norm="sqrt").transform([IMAGE])[0]
    np.testing.assert_allclose(roots, np.sqrt(expected / IMAGE.size), rtol=1e-6)


@pytest.mark.parametrize("across", [1, 3, 4])
def test_mirroring_adds_the_mirror_image_and_keeps_the_left_half(simd_level, across):
    both = sum(cell_counts(image, across, 2, 59, method="nri_uniform") for image in (IMAGE, IMAGE[:, ::-1]))
    counter = hw.LBPHistograms((72, 60), (across, 2), norm=None, mirror=True)
    assert np.array_equal(counter.transform([IMAGE])[0], both[:, : (across + 1) // 2].ravel())
    assert len(counter.get_feature_names_out()) == both[:, : (across + 1) // 2].size
    assert np.array_equal(*counter.set_params(size=40).transform([IMAGE, IMAGE[:, ::-1]]))


@pytest.mark.parametrize("size", [(20, 30), (64, 64), (150, 140)])
def test_a_region_is_resampled_as_pillow_does_it(size):
    image = data.gravel()[:200, :160]
    smooth = Image.fromarray(image.astype(np.float32)).resize(size, Image.BILINEAR, (16, 50, 120, 180))
    expected = cell_counts(np.rint(np.asarray(smooth) * 128).astype(np.uint16), 2, 2, 256).ravel()
    counter = hw.LBPHistograms(size, 2, method="default", region=(0.1, 0.25, 0.75, 0.9), norm=None)
    assert np.abs(counter.transform([image])[0] - expected).sum() < 0.01 * expected.sum()


@pytest.mark.parametrize("mirror", [False, True])
def test_smooth_cells_share_pixels_bilinearly(simd_level, mirror):
    image = IMAGE[:24, :40]
    down, across = (
        [np.interp((np.arange(8 * cells) + 0.5) / 8 - 0.5, range(cells), peak) for peak in np.eye(cells)]
        for cells in (3, 5)
    )
    codes = sum(np.eye(256)[hw.lbp(side)] for side in (image, image[:, ::-1])[: 1 + mirror])
    expected = np.einsum("iy,jx,yxc->ijc", down, across, codes)[:, : 3 if mirror else 5]
    counter = hw.LBPHistograms((40, 24), (5, 3), method="default", smooth=True, norm=None, mirror=mirror)
    np.testing.assert_allclose(counter.transform([image])[0], expected.ravel())


def test_a_row_depends_on_its_image_alone(tmp_path):
    images = [data.camera()[: 30 + 7 * index, : 200 - index] // 2 for index in range(30)]
    alone = np.vstack([hw.LBPHistograms().transform([image]) for image in images])
    Image.fromarray(images[0]).save(tmp_path / "first.png")
    brighter = [tmp_path / "first.png", *(image + 100 for image in images[1:])]
    assert np.array_equal(hw.LBPHistograms(n_jobs=3).fit_transform(brighter), alone)
    assert hw.LBPHistograms().transform([]).shape == (0, 3776)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 0}, "size"),
        ({"size": 10**6}, "size"),
        ({"size": 2.5}, "size"),
        ({"grid": 65}, "grid"),
        ({"region": (0.5, 0, 0.5, 1)}, "region"),
        ({"region": None}, "region"),
        ({"norm": "l2"}, "norm"),
        ({"points": 24, "method": "default"}, "past the limit"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        hw.LBPHistograms(**settings).fit([IMAGE])


def test_a_bad_image_is_named():
    with pytest.raises(ValueError, match=r"images\[1\]"):
        hw.LBPHistograms().transform([IMAGE, np.full((3, 3), np.nan)])


def test_ctrl_c_stops_a_long_batch():
    threading.Timer(0.2, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        hw.LBPHistograms(2048, 1, 24, 3, "uniform").transform([IMAGE] * 3000)
    assert time.monotonic() - start < 3
