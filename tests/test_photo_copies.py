"""A photo's copy looks like its source where nothing is covered, and shows nothing that the source hid."""

import struct
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import tifffile
from clips import FACE_PIXELS, Boxes, detail, pan
from PIL import Image, ImageCms, ImageOps, ImageSequence, JpegImagePlugin, PngImagePlugin

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
PHOTO = pan(1)[0]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Red and blue columns, which halved chroma turns to purple.
STRIPES = np.tile(np.array([[[220, 0, 0], [0, 40, 220]]], np.uint8), (32, 24, 1))


def copied(source, suffix=None, detector=None, **settings):
    copy = Path(f"copy{suffix or Path(source).suffix}")
    hw.blur(detector or Boxes(), source, copy, **settings)
    return copy


def pages_of(path, mode="RGBA"):
    with Image.open(path) as file:
        return np.array(
            [ImageOps.exif_transpose(page).convert(mode) for page in ImageSequence.Iterator(file)], int
        )


def with_alpha(alpha):
    return Image.fromarray(np.dstack([PHOTO, np.broadcast_to(np.uint8(alpha), PHOTO.shape[:2])]))


@pytest.mark.parametrize("sampling", [0, 1, 2])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_keeps_its_chroma_and_resolution(sampling, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STRIPES).save("a.jpg", quality=90, subsampling=sampling, exif=exif, dpi=(100, 200))
    with Image.open(copied("a.jpg")) as copy:
        assert JpegImagePlugin.get_sampling(copy) == (0 if (sampling, orientation) == (1, 6) else sampling)
        assert copy.info["dpi"] == ((100, 200) if orientation == 1 else (200, 100))
    assert np.abs(pages_of("copy.jpg") - pages_of("a.jpg")).mean() < 2


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("lossless", [True, False])
def test_webp_is_lossless_if_its_source_is(count, lossless):
    first, *rest = map(Image.fromarray, pan(count))
    first.save("a.webp", save_all=True, append_images=rest, lossless=lossless, icc_profile=PROFILE + b"\0")
    assert (b"VP8L" in copied("a.webp").read_bytes()) == lossless
    assert np.abs(pages_of("copy.webp") - pages_of("a.webp")).mean() <= (0 if lossless else 2)


@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:0"])
def test_avif_keeps_its_chroma(sampling):
    Image.fromarray(STRIPES).save("a.avif", quality=90, subsampling=sampling)
    assert np.abs(pages_of(copied("a.avif")) - pages_of("a.avif")).max() < 12
    with av.open("copy.avif") as copy:
        assert sampling.replace(":", "") in next(copy.decode(video=0)).format.name


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_inks_stay_inks_with_their_profile(suffix):
    profile = PROFILE[:16] + b"CMYK" + PROFILE[20:]
    Image.fromarray(PHOTO).convert("CMYK").save(f"a{suffix}", icc_profile=profile)
    with Image.open(copied(f"a{suffix}", detector=Boxes([120, 80, 20, 20]), style="solid")) as copy:
        assert (copy.mode, copy.info["icc_profile"]) == ("CMYK", profile)
        assert max(copy.convert("RGB").getpixel((130, 90))) < 5
    assert np.abs(pages_of(f"copy{suffix}") - pages_of(f"a{suffix}"))[:, :, :80].mean() < 1


def test_a_png_keeps_how_its_colours_look_and_no_other_chunk():
    info = PngImagePlugin.PngInfo()
    kept = {
        b"gAMA": struct.pack(">I", 55555),
        b"cHRM": bytes(range(32)),
        b"sRGB": b"\2",
        b"cICP": b"\x0c\x0d\0\1",
    }
    for name, content in {**kept, b"tIME": b"\x07\xe0\1\1\1\1\1"}.items():
        info.add(name, content)
    Image.fromarray(PHOTO).save("a.png", pnginfo=info)
    content = copied("a.png").read_bytes()
    assert all(name + value in content for name, value in kept.items()) and b"tIME" not in content


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_no_resolution_is_made_up(suffix):
    Image.fromarray(PHOTO).save("a.tif")
    with Image.open(copied("a.tif", suffix)) as copy:
        assert 282 not in copy.tag_v2 if suffix == ".tif" else "dpi" not in copy.info


@pytest.mark.parametrize("factor", [4, 257])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("own", "new"), [(".tif", ".tif"), (".png", ".png"), (".pnm", ".png"), (".png", ".tif")]
)
def test_sixteen_bits_stay_as_they_are(factor, channels, own, new):
    deep = np.dstack([PHOTO, PHOTO[..., 0] | 128])[..., : min(channels, 3) if own == ".pnm" else channels]
    cv2.imwrite(f"a{own}", deep := deep.astype(np.uint16).squeeze() * np.uint16(factor))
    copy = copied(f"a{own}", new, Boxes([120, 80, 20, 20]), style="solid")
    result = cv2.imread(str(copy), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(result[:, :80], deep[:, :80])
    assert not np.atleast_3d(result)[80:100, 120:140, :3].any()


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg"])
def test_a_deep_photo_is_turned_and_keeps_its_tags_and_brightness(suffix):
    tags = {"iccprofile": PROFILE, "resolution": (300, 300), "extratags": [(0x0112, "H", 1, 6, True)]}
    tifffile.imwrite("a.tif", np.rot90(PHOTO).astype(np.uint16) * 64, **tags)
    with Image.open(copied("a.tif", suffix)) as copy:
        assert copy.info["icc_profile"] == PROFILE and copy.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert np.abs(np.asarray(copy) - PHOTO / 4).mean() < 1.5


def test_deep_pages_and_negatives():
    deep = PHOTO.astype(np.uint16) * 9
    with tifffile.TiffWriter("a.tif") as file:
        for page in deep, PHOTO, deep[::-1]:
            file.write(page)
        file.write(deep[..., 0], photometric="miniswhite")
    with tifffile.TiffFile(copied("a.tif")) as copy:
        for page, expected in zip(copy.pages, [deep, PHOTO, deep[::-1], ~deep[..., 0]], strict=True):
            np.testing.assert_array_equal(page.asarray(), expected)


def test_deep_transparency_is_kept_and_wiped():
    deep = np.asarray(with_alpha(255 * (np.arange(160) < 80))).astype(np.uint16) * 257
    cv2.imwrite("a.png", deep)
    result = cv2.imread(str(copied("a.png")), cv2.IMREAD_UNCHANGED)
    assert (result[:, :80] == deep[:, :80]).all() and not result[:, 80:].any()
    Image.fromarray(np.array([[7, 900]], np.uint16)).save("b.png", transparency=7)
    assert cv2.imread(str(copied("b.png")), cv2.IMREAD_UNCHANGED).tolist() == [[[0] * 4, [900] * 3 + [65535]]]


@pytest.mark.parametrize("alpha", [0, 3, 200])
@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif", ".gif", ".jpg"])
def test_an_even_alpha_is_not_made_opaque(alpha, suffix):
    with_alpha(alpha).save("a.png")
    (result,) = pages_of(copied("a.png", suffix))
    if suffix == ".jpg":
        assert np.ptp(result[..., :3]) == pytest.approx(alpha, abs=4 + alpha / 10)
    else:
        assert (result[..., 3] == (255 * (alpha > 127) if suffix == ".gif" else alpha)).all()
        assert alpha or not np.ptp(result[..., :3], axis=(0, 1)).any()


@pytest.mark.parametrize("alpha", [1, 6])
@pytest.mark.parametrize("count", [1, 2])
def test_a_face_that_is_all_but_erased_is_covered(alpha, count):
    first, *rest = (with_alpha(np.where(np.arange(160) < 20 + index, 255, alpha)) for index in range(count))
    first.save("a.png", save_all=True, append_images=rest, duration=40)
    assert hw.blur(hw.load("face-wild"), "a.png", "copy.png", min_size=24)
    for page in pages_of("copy.png"):
        assert detail(page[FACE_PIXELS][..., :3]) < detail(PHOTO[FACE_PIXELS]) / 2.5


def test_an_opaque_gif_keeps_its_colours():
    Image.fromarray(PHOTO).quantize(256, Image.Quantize.MEDIANCUT).save("a.gif")
    np.testing.assert_array_equal(pages_of(copied("a.gif", ".gif")), pages_of("a.gif"))


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_each_frame_keeps_its_own_transparency(suffix):
    colours = Image.fromarray(PHOTO).quantize(200).convert("RGB")
    frames = [colours.convert("RGBA") for _ in range(5)]
    for frame, edge in zip(frames, (80, 0, 160, 40, 160), strict=True):
        frame.paste(0, (0, 0, edge, 120))
    frames[0].save("a.png", save_all=True, append_images=frames[1:], duration=[50, 60, 70, 80, 90], loop=2)
    copy = copied("a.png", suffix)
    if suffix == ".gif":  # Pillow is not strict enough to judge it.
        with av.open(str(copy)) as file:
            shown = [(frame.time, frame.to_ndarray(format="rgba")) for frame in file.decode(video=0)]
        np.testing.assert_allclose([time for time, _ in shown], [0, 0.05, 0.11, 0.18, 0.26])
        pages = np.array([pixels for _, pixels in shown])
    else:
        pages = pages_of(copy)
    np.testing.assert_array_equal(pages * (pages[..., 3:] > 0), np.array(frames))
    with Image.open(copy) as file:
        assert file.info["loop"] == 2


def test_the_still_of_an_animated_png_does_not_become_a_frame():
    still, *frames = (Image.new("RGB", (9, 9), colour) for colour in ("red", "lime", "blue"))
    still.save("a.png", save_all=True, append_images=frames, default_image=True, duration=[50, 90])
    for suffix in ".png", ".gif":
        with av.open(str(copied("a.png", suffix))) as file:
            shown = [(frame.time, frame.to_ndarray(format="rgb24")[0, 0].argmax()) for frame in file.decode()]
        assert shown == [(0, 1), (0.05, 2)]
