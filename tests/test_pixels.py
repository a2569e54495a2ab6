"""Colour, depth and transparency, each against the picture that the file or array was made from."""

import io
import struct
import sys
import tracemalloc
import warnings
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from skimage import data

from haarwolf.labelling.pictures import thumbnail
from haarwolf.media.images import as_grey, as_pixels, find_images, upright_size

RGB = data.astronaut()[60:160, 170:290].copy()
RGB[0, :2] = [[0], [255]]
GREY = np.asarray(Image.fromarray(RGB).convert("L"))


def deepened(pixels, bits):
    return np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def assert_near(pixels, expected, tolerance=1):
    assert pixels.dtype == np.uint8 and pixels.shape == expected.shape and pixels.flags.c_contiguous
    assert np.abs(pixels - expected.astype(float)).max() <= tolerance


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_an_array_that_is_right_is_not_copied(pixels):
    assert as_pixels(pixels) is pixels
    assert_near(as_pixels(np.asfortranarray(pixels / 255)), pixels, 0)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "I", "F", "RGB", "RGBA", "CMYK", "LAB"])
@pytest.mark.parametrize("compression", [None, "tiff_adobe_deflate"])
def test_grey_stays_grey_and_colour_stays_colour(mode, compression, tmp_path):
    expected = RGB if len(mode) > 2 else (GREY > 99) * np.uint8(255) if mode == "1" else GREY
    Image.fromarray(expected).convert(mode).save(tmp_path / "a.tif", compression=compression)
    assert_near(as_pixels(tmp_path / "a.tif"), expected, 8 if mode == "LAB" else 0)


@pytest.mark.parametrize("read", [as_pixels, as_grey])
def test_opencvs_order_concerns_colour_arrays_only(read):
    layered = np.dstack([RGB, GREY])
    for given, code in (RGB, cv2.COLOR_RGB2BGR), (layered, cv2.COLOR_RGBA2BGRA):
        for array in given, deepened(given, 12):
            assert_near(read(cv2.cvtColor(array, code), bgr=True), read(array), 0)
    for unaffected in GREY, Image.fromarray(RGB):
        assert_near(read(unaffected, bgr=True), read(unaffected), 0)


def test_a_palette_of_colours(tmp_path):
    picture = Image.fromarray(RGB).quantize(64)
    picture.save(tmp_path / "a.gif")
    assert_near(as_pixels(tmp_path / "a.gif"), np.asarray(picture.convert("RGB")), 0)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_picture_is_turned_band_by_band(orientation):
    picture = Image.fromarray(np.tile(RGB, (11, 10, 1))[:1093, :1171])
    picture.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(picture)
    assert_near(as_pixels(picture), np.asarray(upright), 0)
    assert_near(as_grey(picture), np.asarray(upright.convert("L")), 0)
    assert_near(as_grey(np.asarray(upright)), np.asarray(upright.convert("L")), 0)


def test_a_large_picture_is_copied_once():
    picture = Image.new("RGB", (6000, 4000))
    tracemalloc.start()
    size = as_pixels(picture).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * size


@pytest.mark.parametrize("bits", range(8, 17))
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_the_depth_in_use(bits, pixels, tmp_path):
    deep = deepened(pixels, bits)
    assert_near(as_pixels(deep), pixels, 0)
    for suffix in "png", "pnm":
        cv2.imwrite(str(tmp_path / f"a.{suffix}"), deep[..., ::-1] if deep.ndim == 3 else deep)
    tifffile.imwrite(tmp_path / "little.tif", deep, rowsperstrip=16)
    tifffile.imwrite(tmp_path / "big.tif", deep, byteorder=">")
    tifffile.imwrite(tmp_path / "packed.tif", deep, byteorder=">", compression="zlib")
    for path in tmp_path.iterdir():
        assert_near(as_pixels(path), pixels)


@pytest.mark.parametrize("bits", [8, 11, 15])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize("hot", [np.s_[9, 9], np.s_[::17, ::13], np.s_[5:8, 5:8], np.s_[:, 30]], ids=str)
def test_hot_pixels_do_not_darken_the_rest(bits, pixels, hot, tmp_path):
    deep, expected = deepened(pixels, bits), pixels.copy()
    deep[hot], expected[hot] = np.random.default_rng(0).integers(2**bits, 2**16, deep[hot].shape), 255
    tifffile.imwrite(tmp_path / "a.tif", deep)
    for image in deep, tmp_path / "a.tif":
        assert_near(as_pixels(image), expected)


def test_a_dead_pixel_where_white_is_zero(tmp_path):
    stored = ~deepened(GREY, 10)
    stored[0, 1] = 0
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert_near(as_grey(tmp_path / "a.tif"), GREY, 0)


def test_a_small_bright_object_on_a_dark_ground_is_no_hot_pixel():
    night = np.full((500, 500), 257, np.uint16)
    night[9:13, 9:13] = 200 * 257
    assert_near(as_grey(night), night // 257, 0)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    "exif", [b"garbage!", b"II*\0", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff"], ids=repr
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_unreadable_exif_is_passed_over(suffix, exif, tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + exif, dpi=(96, 96))
    assert upright_size(path) == GREY.shape[::-1]
    assert np.abs(as_pixels(path) - RGB.astype(int)).mean() < 5


def test_deep_colours_are_turned_upright(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(deepened(RGB, 12)), extratags=[(0x0112, "H", 1, 6, True)])
    assert_near(as_pixels(tmp_path / "a.tif"), RGB, 0)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("layout", [{}, {"tile": (32, 48)}, {"rowsperstrip": 7}], ids=str)
def test_deep_colours_in_planes_tiles_and_strips(compression, layout, tmp_path):
    deep, settings = deepened(RGB, 10), {"photometric": "rgb", "compression": compression, **layout}
    tifffile.imwrite(tmp_path / "planes.tif", np.moveaxis(deep, 2, 0), planarconfig=2, **settings)
    tifffile.imwrite(tmp_path / "spare.tif", np.dstack([deep, GREY]), extrasamples=[0], **settings)
    tifffile.imwrite(tmp_path / "plain.tif", deep, predictor=bool(compression), **settings)
    for path in tmp_path.iterdir():
        assert_near(as_pixels(path), RGB, 0)


def test_deep_colours_that_are_multiplied_by_their_alpha(tmp_path):
    stored = deepened(np.dstack([RGB * (GREY[..., None] / 255), GREY]), 16)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=[1])
    assert_near(as_pixels(tmp_path / "a.tif"), as_pixels(np.dstack([RGB, GREY])))


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_a_damaged_deep_file_is_named(suffix, tmp_path):
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), deepened(RGB, 12))
    content = path.read_bytes()
    path.write_bytes(content[:999] + bytes(9999) + content[10998:] if suffix == "tif" else content[:9999])
    with pytest.raises(ValueError, match=rf"a\.{suffix}: cannot decode"):
        as_pixels(path)


@pytest.mark.parametrize(
    "stored",
    [~GREY, ~deepened(GREY, 16), deepened(~GREY, 12), ~deepened(GREY, 10), ~GREY / np.float32(255)],
    ids=["8", "16", "12", "10 from the top", "float"],
)
@pytest.mark.parametrize("byteorder", "<>")
def test_white_is_zero(stored, byteorder, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite", byteorder=byteorder)
    assert_near(as_grey(tmp_path / "a.tif"), GREY, 0)
    if byteorder == "<":
        with Image.open(tmp_path / "a.tif") as opened:
            assert_near(as_grey(opened), GREY, 0)


def spiked():
    pixels = GREY.astype(float)
    pixels[0, 0] = 9000
    return pixels


@pytest.mark.parametrize(
    "floats",
    [
        (RGB / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        (RGB / 510 + 0.5 - 0.45) / 0.225,
        (GREY / 255 - 0.13) / 0.31,
        (spiked() - spiked().mean()) / spiked().std(),
        GREY / 127.5 - 1,
        (GREY - GREY.mean()) / 4,
        (GREY - GREY.mean()) / 1000,
    ],
    ids=["ImageNet", "all above zero", "MNIST", "outlier", "-1 to 1", "less the mean", "faint"],
)
def test_standardised_floats_are_refused(floats):
    with pytest.raises(ValueError, match=r"scan runs from .* \[0, 1\]"):
        as_pixels(floats, "scan")


def test_dark_and_ringing_floats_are_not_taken_for_standardised():
    assert_near(as_grey((GREY // 32).astype(np.float32)), GREY // 32, 0)
    for white in 1, 255:
        ringing = cv2.resize((GREY > 200) * np.float32(white), (300, 300), interpolation=cv2.INTER_LINEAR)
        ringing += np.random.default_rng(0).normal(0, white / 100, ringing.shape)
        assert_near(as_grey(ringing), (ringing * 255 / white).clip(0, 255))


@pytest.mark.parametrize("ink", [(0, 0, 0), (255, 255, 255), (200, 0, 0)])
def test_ink_is_laid_on_grey(ink, tmp_path):
    rgba = np.dstack([np.full_like(RGB, ink), GREY])
    cover = GREY[..., None] / 255
    expected = cover * ink + (1 - cover) * 128
    Image.fromarray(rgba).save(tmp_path / "a.png")
    cv2.imwrite(str(tmp_path / "deep.png"), deepened(rgba, 12)[..., [2, 1, 0, 3]])
    for image in rgba, rgba / 255, Image.fromarray(rgba).convert("RGBa"), *tmp_path.iterdir():
        assert_near(as_pixels(image), expected, 2)
        assert_near(as_grey(image), expected @ [0.299, 0.587, 0.114], 2)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "I;16"])
def test_what_lies_under_a_transparent_colour_is_hidden(mode, tmp_path):
    picture = Image.fromarray(np.array([[0, 7, 255]], np.uint8)).convert(mode)
    picture.save(tmp_path / "a.png", transparency=(7, 7, 7) if mode == "RGB" else 7)
    assert as_grey(tmp_path / "a.png").tolist() == [[0, 128, 255]]


def test_deep_grey_with_alpha(tmp_path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    row = b"\0" + struct.pack(">6H", 0, 65535, 9, 0, 1023, 65535)
    chunks = b"IHDR" + struct.pack(">IIBBBBB", 3, 1, 16, 4, 0, 0, 0), b"IDAT" + zlib.compress(row), b"IEND"
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    assert as_pixels(tmp_path / "a.png").tolist() == [[0, 128, 255]]


def test_grey_ink_is_laid_on_white():
    assert as_grey(np.array([[[128, 128, 128, 255], [0, 0, 0, 0]]], np.uint8)).tolist() == [[128, 255]]


@pytest.mark.parametrize("level", [0, 1, 255])
def test_an_even_alpha_is_no_transparency(level):
    rgba = np.dstack([RGB, np.full_like(GREY, level)])
    for image in rgba, Image.fromarray(rgba):
        assert_near(as_pixels(image), RGB, 0)


@pytest.mark.parametrize("suffix", ["avif", "jp2", "j2k", "tga", "pcx", "qoi", "sgi", "dds", "dib"])
def test_the_rarer_formats(suffix, tmp_path):
    try:
        Image.fromarray(RGB).save(tmp_path / f"a.{suffix}", quality=100)
    except (KeyError, ValueError):
        pytest.skip("this Pillow cannot write the format")
    (path,) = find_images(tmp_path)
    assert np.abs(as_pixels(path) - RGB.astype(int)).mean() < 2


@pytest.mark.parametrize("form", ["heic", "avif"])
def test_a_phone_photo_is_turned_once(form, tmp_path):
    picture, path = Image.fromarray(np.rot90(RGB)), tmp_path / f"a.{form}"
    exif = Image.Exif()
    exif[0x0112] = 6
    if form == "heic":
        pytest.importorskip("pillow_heif").from_pillow(picture).save(path, quality=95, exif=exif.tobytes())
    else:
        pytest.importorskip("PIL.AvifImagePlugin")
        picture.save(path, quality=95, exif=exif)
    assert upright_size(path) == GREY.shape[::-1]
    assert np.abs(as_pixels(path) - RGB.astype(int)).mean() < 3


def test_heic_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    with pytest.raises(ValueError, match=r"a\.heic.*pillow-heif"):
        as_pixels(tmp_path / "a.heic")


def test_postscript_is_not_opened(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(ValueError, match="not in a format"):
        upright_size(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("name", "mode", "settings"), [("a.tif", "1", {"compression": "packbits"}), ("a.jpg", "L", {})]
)
def test_200_megapixels_are_read_and_pillows_limit_is_put_back(name, mode, settings, tmp_path):
    Image.new(mode, (16320, 12240), 255).save(tmp_path / name, **settings)
    with warnings.catch_warnings(action="error"):
        assert as_grey(tmp_path / name)[::1000, ::1000].all()
        assert Image.open(io.BytesIO(thumbnail(tmp_path / name).content)).size == (160, 120)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(tmp_path / name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("size", "named"), [((15000, 20000), "20000x15000"), ((60000, 60000), "its .*pixels")]
)
def test_a_larger_picture_is_refused_by_its_header(size, named, tmp_path):
    file, pillows_limit = io.BytesIO(), Image.MAX_IMAGE_PIXELS
    Image.new("L", (48, 32)).save(file, "JPEG")
    sizes = struct.pack(">HH", 32, 48), struct.pack(">HH", *size)
    (tmp_path / "a.jpg").write_bytes(file.getvalue().replace(*sizes))
    with pytest.raises(ValueError, match=rf"a\.jpg.*{named}.*limit of 268"):
        as_grey(tmp_path / "a.jpg")
    assert pillows_limit == Image.MAX_IMAGE_PIXELS
