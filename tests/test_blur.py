"""`blur`: what it covers, what it keeps, and what must not survive."""

import io
import re
import signal
import subprocess
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
from clips import FACE_PIXELS, Boxes, detail, pan, portrait, read_sound, read_video, seconds_of, write_video
from commands import PROGRAM, each_way_to_stop, needs_signals, rows, run
from PIL import Image, ImageCms, ImageSequence
from shapes import disc_detector, discs
from skimage import data

import haarwolf as hw
from haarwolf.covering.covers import new_track
from haarwolf.covering.paint import paint
from haarwolf.covering.rule import Rule
from haarwolf.detection import BaseDetector
from haarwolf.media.video.painting import Plane

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SECRET = "48.8577+002.2950"
WRITTEN_VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".avi")


def blur(source, destination, **settings):
    return hw.blur(hw.load("face-wild"), source, destination, min_size=24, **settings)


def is_hidden(result, source):
    return detail(np.asarray(result)[FACE_PIXELS]) < detail(np.asarray(source)[FACE_PIXELS]) / 2.5


def painted(samples, edges, is_ellipse, style):
    samples = samples.copy()
    paint(new_track(0, np.array(edges, float), is_ellipse), style, Plane(samples, 1, 0))
    return samples


@pytest.mark.parametrize("style", ["blur", "mosaic", "solid"])
@pytest.mark.parametrize("side", [40, 80, 1000])
def test_a_cover_keeps_at_most_sixteen_numbers_at_any_size(style, side, simd_level):
    # The picture is the cover with its soft edge.
    edge = side // 20
    whole, cell = side + 2 * edge, (side + 2 * edge) // 4
    noise = np.random.default_rng(0).integers(0, 256, (whole, whole), np.uint8)
    # Another picture with the same mean in each of 4x4 cells.
    other = noise.reshape(4, cell, 4, cell)[:, ::-1, :, ::-1].reshape(whole, whole)
    boxes = [[edge, edge, edge + side, edge + side], [-50, -50, -9, -9]]
    first, second = (painted(own, boxes, False, style)[edge:-edge, edge:-edge] for own in (noise, other))
    np.testing.assert_array_equal(first, second)
    if style == "mosaic":
        assert first[0, 0] == pytest.approx(noise[:cell, :cell].mean(), abs=0.51)


@pytest.mark.parametrize("is_ellipse", [False, True])
def test_a_cover_is_opaque_over_its_shape_and_fades_out_beyond(is_ellipse):
    result = painted(np.full((200, 300), 60000, np.uint16), [[50, 40, 250, 160]], is_ellipse, "solid")
    rows, columns = np.abs(np.indices(result.shape) + 0.5 - np.reshape([100, 150], (2, 1, 1)))
    radii = (np.hypot if is_ellipse else np.maximum)(rows / 60, columns / 100)
    assert not result[radii <= 1].any() and (result[radii > 1.15] == 60000).all()
    fading = result[100, 249:260].astype(int)
    assert (np.diff(fading) >= 0).all() and len(set(fading)) > 6


def test_a_face_gets_an_ellipse_and_anything_else_a_rectangle():
    class Two:
        def detect(self, image):
            return hw.Detections([[50, 50, 80, 100], [250, 50, 80, 100]], labels=["face", "plate"])

    result = hw.blur_image(Two(), np.full((200, 400), 255, np.uint8), style="solid") == 0
    for left, fill in (0, np.pi / 4), (200, 1):
        own = result[:, left : left + 200]
        assert own[45:155, 90].all() and own[100, 46:134].all()
        assert own.sum() / own.any(axis=0).sum() / own.any(axis=1).sum() == pytest.approx(fill, abs=0.02)


@pytest.mark.parametrize("box", [[0, 50, 40, 100], [160, 50, 40, 100], [0, 0, 200, 200]])
def test_a_face_that_the_edge_cuts_is_covered_up_to_the_edge(box):
    class Cut:
        def detect(self, image):
            return hw.Detections([box], labels=["face"])

    result = hw.blur_image(Cut(), np.full((200, 200), 255, np.uint8), style="solid")
    assert not result[box[1] : box[1] + box[3], 0 if box[0] == 0 else -1].any()


def test_a_rotated_box_is_covered_to_its_corners():
    box = np.array([[100.0, 100, 80, 20]])
    upright, rotated = (
        Rule(0, 0, 0).edges(hw.Detections(box, np.ones(1), np.array([angle]), box), (999, 999))
        for angle in (0, 90)
    )
    np.testing.assert_allclose(rotated - upright, [[30, -30, -30, 30]])


def test_unsure_boxes_get_more_padding_and_large_ones_a_higher_threshold():
    boxes = np.array([[0, 0, side, side] for side in (64.0, 64, 900, 900)])
    found = hw.Detections(boxes, np.array([1, 0.3, 0.3, 0.45]), np.zeros(4), boxes, np.array(["face"] * 4))
    assert Rule(0.27, 0.44, 0).passes(found).tolist() == [True, True, False, True]
    rule = Rule(0, 0, 0.5, hw.load("face-wild").uncertainties)
    sure, unsure = rule.edges(replace(found, frames=boxes + 99), (9999, 9999))[:2, 0]
    assert unsure < sure < 99 - 0.5 * 163


def test_a_weak_small_face_is_covered_however_strict_a_dense_detector_is():
    state = hw.load("face-accurate")._to_state()
    strict = hw.Detector(state | {"min_score": np.array(1.0), "min_scores": np.ones(1)})
    small = Image.fromarray(portrait()).reduce(6)
    found = strict.detect(small, min_score=0.05)
    assert len(found) == 1 and found.scores[0] < 0.3
    x, y, width, height = found.boxes[0]
    assert not hw.blur_image(strict, np.asarray(small), style="solid")[y + height // 2, x : x + width].any()


@pytest.mark.parametrize("model", ["face-accurate", "face-wild", "face"])
def test_a_covered_face_is_no_longer_a_face(model):
    detector = hw.load(model)
    result = hw.blur_image(detector, portrait())
    assert is_hidden(result, portrait())
    assert not len(detector.detect(result))
    assert (result == portrait()).mean() > 0.8


def test_opencv_s_order_goes_in_and_comes_out():
    detector = hw.load("face-wild")
    result = hw.blur_image(detector, portrait()[..., ::-1], bgr=True)
    np.testing.assert_array_equal(result[..., ::-1], hw.blur_image(detector, portrait()))


def test_a_user_s_own_class_decides_what_is_covered():
    class FacesAndCorner:
        def detect(self, image):
            faces = hw.load("face-wild").detect(image, min_size=24)
            return hw.Detections.concatenate([faces, hw.Detections([[0, 0, 9, 9]], labels=["logo"])])

    hw.blur(FacesAndCorner(), write_video("in.mp4", pan(3)), "out.mp4", style="solid")
    for result in read_video("out.mp4")[0][1], hw.blur_image(FacesAndCorner(), portrait(), style="solid"):
        assert result[FACE_PIXELS].max() < 20 and result[:9, :9].max() < 20
    result = hw.blur_image(FacesAndCorner(), portrait(), style="solid", labels=["logo"])
    assert not result[:9, :9].any() and (result[FACE_PIXELS] == portrait()[FACE_PIXELS]).all()


def test_only_the_named_classes_are_covered():
    photo = next(photo for photo in discs(10, 1) if len(set(photo.labels)) == 2)
    result = hw.blur_image(disc_detector(), photo.image, style="solid", labels=["red"])
    for (x, y, width, height), label in zip(photo.boxes.astype(int), photo.labels, strict=True):
        assert (result[y + height // 2, x + width // 2].max() == 0) == (label == "red")
    with pytest.raises(ValueError, match="among the model's: green, red"):
        hw.blur_image(disc_detector(), photo.image, labels=["blue"])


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


def test_the_command_keeps_folders_apart_and_reports():
    for name, image in {
        "in/a/x.png": pan(1)[0],
        "in/b/x.png": data.grass()[:99, :99],
        "x.png": pan(2)[1],
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(name)
    for _ in range(2):
        result = run("blur", "in", "in/a/x.png", "-o", "in/out", "--min-size", 24, "--min-score", 0.5)
        assert [(Path(row["output"]).as_posix(), row["objects"]) for row in rows(result)] == [
            ("in/out/a/x.png", "1"),
            ("in/out/b/x.png", "0"),
        ]
    assert f"Found nothing to cover in {Path('in/b/x.png')}\nCovered 1 object in 2 files" in result.stderr
    for source, name in ("in/a/x.png", "x.png"), ("x.png", "x-2.png"), ("in/a/x.png", "x.png"):
        assert Path(rows(run("blur", source, "-o", "flat"))[0]["output"]).name == name


def test_large_sources_that_differ_only_near_their_end_each_have_a_copy():
    pixels = np.zeros((1200, 1200), np.uint8)
    for folder, name in ("a", "x.png"), ("b", "x-2.png"):
        Path(folder).mkdir()
        pixels[0, 0] += 1  # BMP has its top row last.
        Image.fromarray(pixels).save(f"{folder}/x.bmp")
        printed = rows(run("blur", folder, "-o", "out", "--model", "face", "--min-size", 600))
        assert Path(printed[0]["output"]).name == name


def test_neither_an_input_nor_a_user_s_file_is_replaced():
    Path("mine").mkdir()
    for name in ("x.png", "mine/x.png"):
        Image.fromarray(portrait()).save(name)
    Path("linked").symlink_to(Path.cwd())
    original = Path("x.png").read_bytes()
    for folder, message in (
        (".", "replace an input"),
        ("linked", "replace an input"),
        ("mine", "not written by"),
    ):
        assert message in run("blur", "x.png", "-o", folder, status=1).stderr
    with pytest.raises(ValueError, match="replace this input"):
        blur("x.png", "linked/x.png")
    assert Path("x.png").read_bytes() == Path("mine/x.png").read_bytes() == original


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".gif", ".webp", ".avif", *WRITTEN_VIDEOS])
def test_a_copy_is_replaced_only_while_it_is_untouched(suffix):
    source, copy = Path(f"in{suffix}"), Path(f"out{suffix}")
    write_video(source, pan(2)) if suffix in WRITTEN_VIDEOS else Image.fromarray(pan(1)[0]).save(source)
    hw.blur(Boxes(), source, copy)
    first = copy.read_bytes()
    hw.blur(Boxes([9, 9, 30, 30]), source, copy)
    second = copy.read_bytes()
    assert second != first
    if suffix == ".png":
        with Image.open(copy) as picture:
            picture.verify()
    middle = len(second) // 2
    for retouched in second[:middle] + bytes([second[middle] ^ 1]) + second[middle + 1 :], second + b"\0":
        copy.write_bytes(retouched)
        with pytest.raises(FileExistsError, match="retouched"):
            hw.blur(Boxes(), source, copy)
        assert copy.read_bytes() == retouched


def test_a_copy_that_is_retouched_during_a_run_is_kept():
    class Slow(Boxes):
        def detect(self, image):
            with Image.open("out.jpg") as copy:
                copy.rotate(9).save("out.jpg", comment=copy.info["comment"])
            return super().detect(image)

    Image.fromarray(portrait()).save("in.jpg")
    hw.blur(Boxes(), "in.jpg", "out.jpg")
    with pytest.raises(FileExistsError, match="retouched"):
        hw.blur(Slow(), "in.jpg", "out.jpg")


def test_every_file_that_gets_no_copy_is_named():
    for name in "in/a.png", "in/.b.png", "in/.cache/c.png", "in/deep/d.nef":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9)).save(name, "PNG")
    run("blur", "in", "-o", "in/out")
    said = run("blur", "in", "-o", "in/out").stderr
    named = {Path(name).as_posix() for name in re.findall("Passed over (.*?):", said)}
    assert named == {"in/.b.png", "in/.cache", "in/deep/d.nef", "in/out/a.png"}
    # Copies that are asked for are inputs like any others.
    assert rows(run("blur", "in/out", "-o", "."))[0]["output"] == "a.png"


def test_a_damaged_video_leaves_no_output():
    content = write_video("whole.mkv", pan(20), sound=False).read_bytes()
    Path("cut.mkv").write_bytes(content[: len(content) // 2])
    assert "cut.mkv: cannot read the video" in run("blur", "cut.mkv", "-o", "out", status=1).stderr
    assert not list(Path("out").iterdir())


@needs_signals
@each_way_to_stop
def test_a_stopped_run_leaves_nothing_that_looks_finished(stop):
    write_video("in.avi", pan(40) * 20, sound=False)
    with subprocess.Popen([*PROGRAM, "blur", "in.avi", "-o", "out"], stderr=subprocess.DEVNULL) as process:
        while not any(Path().glob("out/.*")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
    assert process.returncode
    left = [(path.name[0], path.suffix) for path in Path("out").iterdir()]
    assert left == ([(".", ".partial")] if stop == signal.SIGKILL else [])


@pytest.mark.parametrize(
    "options", ["--margin -1", "--margin nan", "--label car", "--min-score 2", "--style x"]
)
def test_a_wrong_call_exits_with_2(options):
    run("blur", "x.png", "-o", "out", *options.split(), status=2)
    assert not Path("out").exists()
