"""Whatever way a picture is stored, it gives the pixels of its clean grey copy."""

import io
import os
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from pictures import astronaut
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.cli import main
from haarwolf.media.images import as_grey, find_images, upright_size

GREY = astronaut()[60:160, 170:290]
COLOUR = Image.fromarray(data.astronaut()[60:160, 170:290])
DEEP = GREY.astype(np.uint16) * 257


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("rgb.png", COLOUR),
        ("rgba.png", COLOUR.convert("RGBA")),
        ("alpha.png", COLOUR.convert("LA")),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("deep.png", Image.fromarray(DEEP)),
        ("deep.tif", Image.fromarray(DEEP)),
        ("big-endian.tif", Image.frombytes("I;16B", DEEP.shape[::-1], DEEP.astype(">u2").tobytes())),
        ("deep.pgm", Image.fromarray(DEEP)),
        ("float.tif", Image.fromarray(GREY / np.float32(255))),
        ("grey.gif", Image.fromarray(GREY)),
        ("Été à Zürich.BMP", COLOUR),
        ("plain.pgm", Image.fromarray(GREY)),
        ("lossless.webp", COLOUR),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lossless_files(name, picture, tmp_path):
    picture.save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(as_grey(tmp_path / name), GREY, strict=True)
    with Image.open(tmp_path / name) as opened:
        np.testing.assert_array_equal(as_grey(opened), GREY)


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"progressive": True})])
def test_jpeg_under_a_wrong_suffix(mode, options, tmp_path):
    COLOUR.convert(mode).save(tmp_path / "photo.png", "JPEG", quality=98, **options)
    assert np.abs(as_grey(str(tmp_path / "photo.png")) - GREY.astype(int)).mean() < 1.5


def test_one_bit(tmp_path):
    Image.fromarray(GREY > 128).save(tmp_path / "bits.png")
    np.testing.assert_array_equal(as_grey(tmp_path / "bits.png"), (GREY > 128) * 255)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(orientation, suffix, tmp_path):
    stored = [
        GREY,
        GREY[:, ::-1],
        GREY[::-1, ::-1],
        GREY[::-1],
        GREY.T,
        np.rot90(GREY),
        GREY[::-1, ::-1].T,
        np.rot90(GREY, -1),
    ]
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned.{suffix}"
    Image.fromarray(stored[orientation - 1].copy()).save(
        path, exif=exif, **({"quality": 98} if suffix == "jpg" else {})
    )
    with path.open("rb") as file, Image.open(file) as opened:
        for image in (path, opened):
            assert np.abs(as_grey(image) - GREY.astype(int)).mean() < 1.5
    assert upright_size(path) == GREY.shape[::-1]


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(GREY),
        np.repeat(GREY, 2, axis=1)[:, ::2],
        GREY / 255,
        GREY.astype(np.float32),
        DEEP,
        DEEP.astype(">u2"),
        GREY.astype(np.int64),
        GREY[..., None],
        np.asfortranarray(COLOUR),
        np.asarray(COLOUR) / 255,
        np.asarray(COLOUR.convert("RGBA")),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays(array):
    grey = as_grey(array)
    np.testing.assert_array_equal(grey, GREY, strict=True)
    assert grey.flags.c_contiguous


def test_a_float_that_overshoots_one_is_not_black():
    assert as_grey(np.array([[-0.02, 0.4, 1.03]])).tolist() == [[0, 102, 255]]


@pytest.mark.parametrize(
    "array",
    [
        np.zeros(9),
        np.zeros((0, 4)),
        np.zeros((4, 4, 5)),
        np.full((4, 4), np.inf),
        np.full((4, 4), 900),
        np.zeros((4, 4), complex),
        [[1]],
    ],
    ids=range(7),
)
def test_bad_arrays_are_named(array):
    with pytest.raises(ValueError, match="portrait"):
        as_grey(array, "portrait")


@pytest.mark.parametrize("form", ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_cut_files_are_named(form, share, tmp_path):
    file = io.BytesIO()
    COLOUR.save(file, form)
    (tmp_path / "cut.img").write_bytes(file.getvalue()[: int(share * file.tell())])
    with pytest.raises(ValueError, match=r"cut\.img"):
        as_grey(tmp_path / "cut.img")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", ["large.png", "large.tif", "large.jpg", "large.webp"])
def test_pillows_limit_holds_with_no_warning_below_it(name, tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / name)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GREY.size // 2)
    with warnings.catch_warnings(action="error"):
        assert as_grey(tmp_path / name).shape == GREY.shape
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GREY.size // 2 - 1)
    with pytest.raises(ValueError, match="limit"):
        as_grey(tmp_path / name)


def test_an_avif_may_have_half_the_limit(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.avif")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", GREY.size)
    assert as_grey(tmp_path / "a.avif").shape == GREY.shape


def test_folders_with_clutter(tmp_path):
    for name in [
        "b.JPG",
        "a/c.png",
        ".DS_Store",
        "Thumbs.db",
        "._b.JPG",
        "notes.txt",
        ".cache/d.png",
        "__MACOSX/e.png",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list(find_images(tmp_path)) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]


def test_an_unreadable_subfolder_is_named_and_the_rest_are_done(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / name).mkdir()
        Image.fromarray(astronaut()[40:200, 150:310]).save(tmp_path / name / "1.png")

    def scandir(folder, real=os.scandir):  # Permissions would not stop the superuser.
        if folder == tmp_path / "b":
            raise PermissionError(13, "Permission denied", str(folder))
        return real(folder)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.warns(UserWarning, match="b: Permission denied"):
        assert [path.parent.name for path in find_images(tmp_path)] == ["a", "c"]
    with pytest.raises(PermissionError):
        list(find_images(tmp_path / "b"))
    result = CliRunner().invoke(main, ["detect", str(tmp_path)])
    assert (result.exit_code, result.stdout.count("1.png")) == (1, 2)
    assert result.stderr == f"Error: {tmp_path / 'b'}: Permission denied\n"


@pytest.mark.parametrize("text", ["<a>1</a>" * 9999, "x" * 9999, "ab/" * 999], ids=["xml", "word", "path"])
def test_a_long_string_is_not_echoed(text):
    face = hw.load("face")
    for call in hw.load, face.detect, face.detect_many:
        with pytest.raises((OSError, ValueError)) as caught:
            call(text)
        assert len(str(caught.value)) < 300
