"""What a blurred copy keeps, and what must not survive in it."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
from blurring import WRITTEN_VIDEOS, blur, is_hidden
from clips import FACE_PIXELS, pan, portrait, read_sound, read_video, seconds_of, write_video
from commands import rows, run
from PIL import Image, ImageCms, ImageSequence
from skimage import data

import haarwolf as hw
from haarwolf.detection import BaseDetector

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SECRET = "48.8577+002.2950"


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_a_photo_comes_out_upright_with_its_colours_and_no_metadata(suffix):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112], exif[0x010E] = 6, SECRET
    exif.get_ifd(0x8825)[18] = SECRET
    source, tags = pan(1)[0], {"exif": exif.tobytes(), "icc_profile": profile, "xmp": SECRET.encode()}
    Image.fromarray(np.rot90(source)).save(
        f"in{suffix}", **tags, **{} if suffix == ".tif" else {"quality": 95}
    )
    assert SECRET.encode() in Path(f"in{suffix}").read_bytes()
    assert blur(f"in{suffix}", f"out{suffix}")
    assert SECRET.encode() not in Path(f"out{suffix}").read_bytes()
    with Image.open(f"out{suffix}") as result:
        assert (result.size, result.info["icc_profile"]) == ((160, 120), profile)
        assert result.getexif().get(0x0112, 1) == 1
        assert is_hidden(result, source)
        assert np.abs(np.asarray(result)[:, :60] - source[:, :60].astype(int)).mean() < 3
    assert blur(f"in{suffix}", f"out{suffix}")


def test_no_second_picture_or_trailing_clip_survives():
    photo = Image.fromarray(portrait())
    photo.save("in.jpg", "MPO", save_all=True, append_images=[photo.reduce(2)], comment=SECRET)
    with Path("in.jpg").open("ab") as file:
        file.write(write_video("motion.mp4", pan(2)).read_bytes())
    run("blur", "in.jpg", "-o", "out")
    content = Path("out/in.jpg").read_bytes()
    assert (content.count(b"\xff\xd8\xff"), content[-2:]) == (1, b"\xff\xd9")
    assert SECRET.encode() not in content


def test_nothing_hides_under_transparency_or_in_it():
    alpha = np.full((120, 160), 255, np.uint8)
    alpha[20:100, 70:150] = 0
    Image.fromarray(np.dstack([pan(1)[0], alpha])).save("hidden.png")
    blur("hidden.png", "out.png")
    result = np.asarray(Image.open("out.png"))
    assert not result[FACE_PIXELS].any()
    np.testing.assert_array_equal(result[:, :60], np.asarray(Image.open("hidden.png"))[:, :60])
    ink = ~pan(1)[0][..., 1]
    Image.fromarray(np.dstack([np.zeros_like(ink), ink])).save("ink.png")
    blur("ink.png", "out.png")
    assert is_hidden(Image.open("out.png").getchannel("A"), ink)


def test_deep_grey_stays_deep_and_other_formats_become_png_or_jpeg():
    deep = pan(1)[0][..., 1].astype(np.uint16) * 15
    Image.fromarray(deep).save("deep.tif")
    Image.fromarray(pan(1)[0]).save("old.bmp")
    Image.fromarray(pan(1)[0]).convert("CMYK").save("print.jpeg")
    pillow_heif.from_pillow(Image.fromarray(pan(1)[0])).save("phone.heic")
    printed = rows(run("blur", ".", "-o", "out", "--min-size", 24))
    assert [Path(row["output"]).name for row in printed] == ["deep.tif", "old.png", "phone.jpg", "print.jpeg"]
    assert all(int(row["objects"]) for row in printed)
    result = np.asarray(Image.open("out/deep.tif"))
    assert is_hidden(result, deep)
    np.testing.assert_array_equal(result[:, :60], deep[:, :60])


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_every_page_is_treated(suffix):
    sources = [data.coffee()[:120, :160], pan(1)[0], portrait()[:200] if suffix == ".tif" else pan(2)[1]]
    first, *rest = map(Image.fromarray, sources)
    first.save(f"in{suffix}", save_all=True, append_images=rest, duration=[100, 50, 200], loop=3)
    blur(f"in{suffix}", f"out{suffix}")
    with Image.open(f"out{suffix}") as result:
        pages = [(page.convert("RGB"), page.info.get("duration")) for page in ImageSequence.Iterator(result)]
        assert result.info.get("loop") == (None if suffix == ".tif" else 3)
    assert [shown for _, shown in pages] == ([None] * 3 if suffix == ".tif" else [100, 50, 200])
    assert [is_hidden(page, source) for (page, _), source in zip(pages, sources, strict=True)] == [0, 1, 1]
    with pytest.raises(ValueError, match=r"must end in one of \.png"):
        blur(f"in{suffix}", "out.jpg")


class Faint(BaseDetector):
    """It is unsure of whatever is not black, and less so of red."""

    min_score = 0.5

    def detect(self, image, *, min_score=0.5, **_):
        box = Image.fromarray(image).getbbox()
        found = (
            hw.Detections.from_xyxy([box], [0.9 if image[..., 0].any() else 0.2])
            if box
            else hw.Detections([])
        )
        return found[found.scores >= (min_score or 0.5)]


def test_a_tiff_s_pages_are_covered_as_each_would_be_alone():
    pages = np.zeros((4, 120, 160, 3), np.uint8)
    pages[0, 20:50, 20:50, 0] = pages[2, 20:50, 20:50, 0] = pages[3, 60:90, 90:120, 1] = 200
    first, *rest = map(Image.fromarray, pages)
    first.save("in.tif", save_all=True, append_images=rest)
    assert hw.blur(Faint(), "in.tif", "out.tif") == 3
    with Image.open("out.tif") as result:
        for page, source in zip(ImageSequence.Iterator(result), pages, strict=True):
            np.testing.assert_array_equal(page, hw.blur_image(Faint(), source))


CLIPS = {
    **{suffix: (suffix, {}) for suffix in WRITTEN_VIDEOS},
    "no sound": (".mp4", {"sound": False}),
    "one frame": (".mp4", {"frames": pan(1)}),
    "reordered AVI": (".avi", {"codec": "libx264", "sound": False}),
    "raw RGB": (".avi", {"codec": "rawvideo", "pixels": "bgr24"}),
    "full range": (".mov", {"codec": "mjpeg", "pixels": "yuvj422p"}),
    "odd sides": (".mp4", {"frames": pan(10, 161, 121), "codec": "mpeg4"}),
    "odd WebM": (".webm", {"frames": pan(10, 161, 121)}),
    "10 bits": (".mp4", {"pixels": "yuv420p10le"}),
    "odd and 10 bits": (".mkv", {"frames": pan(10, 161, 121), "codec": "ffv1", "pixels": "yuv420p10le"}),
    **{
        f"variable rate{suffix}": (suffix, {"times": [0, 30, 70, 100, 110, 200, 330, 340, 700, 740]})
        for suffix in (".mp4", ".mkv", ".webm")
    },
    "variable rate.mov": (
        ".mov",
        {"times": [0, 30, 70, 100, 110, 200, 330, 340, 700, 740], "codec": "mpeg4"},
    ),
    "late picture": (".mp4", {"times": list(range(200, 600, 40))}),
}


@pytest.mark.parametrize("name", CLIPS)
def test_a_video_keeps_its_frames_timing_colours_and_sound(name):
    suffix, settings = CLIPS[name]
    source, result = write_video(f"in{suffix}", **{"frames": pan(10), **settings}), f"out{suffix}"
    assert blur(source, result)
    before, after = read_video(source), read_video(result)
    for index, ((time_in, old), (time_out, new)) in enumerate(zip(before, after, strict=True)):
        assert suffix == ".avi" or time_out == pytest.approx(time_in, abs=1e-3)
        assert is_hidden(*(np.roll(pixels, 2 * index, axis=1) for pixels in (new, old)))
        error = new[:, :40].astype(int) - old[:, :40]
        assert np.abs(error).mean() < 5
        assert np.abs(error.mean(axis=(0, 1))).max() < 3.5
    # FFmpeg gives the reordered clip a length that ends before its last frame.
    assert name == "variable rate.mp4" or seconds_of(result) == pytest.approx(seconds_of(source), abs=0.003)
    with av.open(result) as clip:
        assert clip.streams.video[0].codec_context.format.components[0].bits == (
            10 if "10 bits" in name else 8
        )
    if settings.get("sound", True):
        (start, sound), (old_start, old_sound) = read_sound(result), read_sound(source)
        assert start == pytest.approx(old_start, abs=1e-3)
        np.testing.assert_array_equal(sound, old_sound)


def test_a_phone_clip_comes_out_upright_with_its_colour_tags():
    def prepare(_, video):
        video.set_display_rotation(-90)
        context = video.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, 18
        context.sample_aspect_ratio = Fraction(9, 8)

    write_video("in.mov", [np.rot90(image) for image in pan(3)], pixels="yuv420p10le", prepare=prepare)
    blur("in.mov", "out.mov", style="solid")
    with av.open("out.mov") as clip:
        frame, shape = next(clip.decode(video=0)), clip.streams.video[0].sample_aspect_ratio
    assert (frame.width, frame.height, frame.rotation, shape) == (160, 120, 0, Fraction(8, 9))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (9, 9, 18)
    assert frame.to_ndarray(format="rgb24")[FACE_PIXELS].max() < 12


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_no_location_cover_art_or_second_stream_survives(suffix):
    Image.fromarray(portrait()).save(art := io.BytesIO(), "JPEG")

    def prepare(output, video):
        output.metadata.update(location=f"+{SECRET}/", title=SECRET)
        video.metadata["handler_name"] = SECRET
        still = output.add_stream("mjpeg", width=256, height=256)
        still.codec_context.pix_fmt = "yuvj420p"
        if suffix == ".mp4":
            still.disposition = av.stream.Disposition.attached_pic
        else:
            output.add_attachment("cover.jpg", "image/jpeg", art.getvalue())
        packet = av.Packet(art.getvalue())
        packet.stream, packet.pts, packet.time_base = still, 0, Fraction(1, 25)
        return [packet]

    assert art.getvalue() in write_video(f"in{suffix}", pan(8), prepare=prepare).read_bytes()
    warned = run("blur", f"in{suffix}", "-o", "out").stderr
    assert ("2 picture streams" in warned) == (suffix == ".mkv")
    content = Path(f"out/in{suffix}").read_bytes()
    assert not any(part in content for part in (SECRET.encode(), art.getvalue()[:20]))
    with av.open(f"out/in{suffix}") as clip:
        assert [stream.type for stream in clip.streams] == ["video", "audio"]
        assert not {"location", "title"} & {key.lower() for key in clip.metadata}
    assert len(read_video(f"out/in{suffix}")) == 8


def test_other_containers_become_matroska():
    write_video("tv.ts", pan(6))
    assert rows(run("blur", "tv.ts", "-o", "out"))[0]["output"] == str(Path("out/tv.mkv"))
    assert len(read_video("out/tv.mkv")) == 6
    np.testing.assert_array_equal(read_sound("out/tv.mkv")[1], read_sound("tv.ts")[1])


def test_a_face_that_is_lost_for_a_moment_stays_covered():
    frames = [image.copy() for image in pan(12)]
    for index in (0, 5, 6, 11):
        frames[index][20:95, 80 - 2 * index : 145 - 2 * index] = 200
    assert blur(write_video("in.mp4", frames), "out.mp4", style="solid")
    for index, (_, result) in enumerate(read_video("out.mp4")):
        assert np.roll(result, 2 * index, axis=1)[FACE_PIXELS].max() < 20
