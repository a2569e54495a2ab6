"""Reading videos and files of pages, and `detect` on them."""

import io
import json
import os
import sys
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import tifffile
from clips import CODECS, Boxes, pan, portrait, read_sound, read_video, write_video
from commands import rows, run
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.media.video.clock import Clock

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def frames_of(source, model="face-wild", **settings):
    return list(hw.detect_video(hw.load(model), source, min_size=24, **settings))


def images_of(source):
    return np.array([frame.image for frame in frames_of(source, keep_images=True)], int)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("model", ["face-wild", "face"])
def test_a_face_is_followed_through_each_format(suffix, model):
    path = write_video(f"a{':' * (os.name == 'posix')} clip{suffix}", pan(12), sound=suffix != ".avi")
    frames = frames_of(path, model)
    assert [(frame.index, frame.image) for frame in frames] == [(index, None) for index in range(12)]
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(12) / 25, atol=1e-3)
    assert {frame.tracks[0] for frame in frames} == {1}
    centres = [frame.found.boxes[0, 0] + frame.found.boxes[0, 2] / 2 for frame in frames]
    np.testing.assert_allclose(centres, 112 - 2 * np.arange(12), atol=4)


def test_threads_and_the_kind_of_source_change_nothing():
    path = write_video("clip.mp4", pan(12))
    images = [pixels for _, pixels in read_video(path)]
    expected = [hw.load("face-wild").detect(image, min_size=24).frames for image in images]
    for frames in frames_of(path, n_jobs=1), frames_of(path, n_jobs=3), frames_of(iter(images)):
        np.testing.assert_array_equal([frame.found.frames for frame in frames], expected)


def test_a_camera_is_not_read_ahead_and_may_reuse_its_buffer():
    taken, buffer = [], np.empty((120, 160, 3), np.uint8)

    def camera():
        for image in pan(20):
            buffer[:] = image
            taken.append(1)
            yield buffer

    for frame in islice(hw.detect_video(hw.load("face-wild"), camera(), n_jobs=4), 5):
        assert (len(taken), frame.time, frame.tracks[0]) == (frame.index + 1, None, 1)


def test_a_variable_frame_rate_gives_its_own_times():
    times = [0, 30, 70, 500, 510, 900]
    frames = frames_of(write_video("clip.mp4", pan(6), times))
    np.testing.assert_allclose([1000 * frame.time for frame in frames], times)


def test_timestamps_always_rise():
    clock = Clock(Fraction(1, 100))
    stated = [500, None, 520, 520, 540, 0, 10]
    assert [clock.place(ticks, 10) for ticks in stated] == [500, 510, 520, 521, 540, 550, 560]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_applied_as_cv2_applies_it(degrees):
    stored = [np.rot90(image, -degrees // 90) for image in pan(2)]
    path = write_video("phone.mp4", stored, prepare=lambda _, video: video.set_display_rotation(degrees))
    expected = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert np.abs(expected - pan(1)[0].astype(int)).mean() < 5
    assert np.abs(images_of(path)[0] - expected).mean() < 2


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_front_camera_s_mirroring_is_applied(degrees):
    stored = [np.rot90(image[:, ::-1], -degrees // 90) for image in pan(2)]
    path = write_video(
        "phone.mov", stored, prepare=lambda _, video: video.set_display_rotation(degrees, True)
    )
    assert np.abs(images_of(path) - pan(2)).mean() < 5


def test_joined_recordings_of_two_sizes_are_read_whole():
    large = [cv2.resize(image, None, fx=2, fy=2) for image in pan(5)]
    parts = [write_video(f"{index}.ts", part * 8, sound=False) for index, part in enumerate((pan(5), large))]
    Path("joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = frames_of("joined.ts", keep_images=True)
    assert {frame.image.shape for frame in frames} == {(120, 160, 3)}
    assert len(frames) == len(read_video("joined.ts")) >= 79
    assert (np.diff([frame.time for frame in frames]) > 0.03).all()


def test_a_folder_s_frames_go_by_their_numbers():
    names = ["take2/f9.png", "take2/f10.png", "take2/f011.png", "take10/f.png", "take10/f1.png"]
    for level, name in enumerate(names):
        Path(name).parent.mkdir(exist_ok=True)
        Image.new("L", (9, 9), level).save(name)
    assert images_of(".")[:, 0, 0].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("a.tod", "mpegts", "mpeg2video"),
        ("a.rec", "mpegts", "libx264"),
        ("a.dat", "mpeg", "mpeg1video"),
        ("a", "mpeg2video", "mpeg2video"),
        ("a.bin", "flv", "flv"),
        ("a.264", "h264", "libx264"),
    ],
)
def test_a_stream_is_read_under_any_name(name, container, codec):
    with av.open(name, "w", container) as file:
        stream = file.add_stream(codec, 25, width=160, height=120)
        for image in pan(5):
            file.mux(stream.encode(av.VideoFrame.from_image(Image.fromarray(image))))
        file.mux(stream.encode())
    np.testing.assert_allclose([frame.time for frame in frames_of(name)], np.arange(5) / 25, atol=1e-3)
    hw.blur(Boxes(), name, "copy.mp4")
    np.testing.assert_allclose(np.diff([time for time, _ in read_video("copy.mp4")]), [0.04] * 4, atol=1e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_tags_that_are_not_utf_8(suffix):
    path = write_video(f"a{suffix}", pan(2), prepare=lambda file, _: file.metadata.update(title="caf#"))
    assert b"caf#" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"caf#", b"caf\xe9"))
    assert hw.blur(Boxes([0, 0, 9, 9]), path, "copy.mkv") == 1


def test_motion_jpeg_with_exif():
    exif = Image.Exif()
    exif[0x010F] = "A camera"
    Image.fromarray(pan(1)[0]).save(still := io.BytesIO(), "JPEG", exif=exif)
    with av.open("a.avi", "w") as file:
        stream = file.add_mux_stream("mjpeg", 25, width=160, height=120)
        for index in range(2):
            packet = av.Packet(still.getvalue())
            packet.stream, packet.pts, packet.time_base = stream, index, Fraction(1, 25)
            file.mux(packet)
    assert [len(frame.found) for frame in frames_of("a.avi")] == [1, 1]


def damaged_rows(path, content):
    path.write_bytes(content)
    Image.fromarray(portrait()).save("after.png")
    result = run("detect", path, "after.png", "--min-size", 24, status=1)
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [str(path)]
    assert rows(result)[-1]["image"] == "after.png"
    return sorted({int(row["frame"]) for row in rows(result) if row["image"] == str(path)}), result.stderr


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".avi"])
@pytest.mark.parametrize("share", [0.6, 0.9])
def test_a_truncated_video_gives_its_first_rows_and_one_line(suffix, share):
    options = {"movflags": "faststart"} if suffix in (".mp4", ".mov") else None
    path = write_video(f"clip{suffix}", pan(30), sound=False, options=options)
    content = path.read_bytes()
    indices, message = damaged_rows(path, content[: int(share * len(content))])
    assert 8 < len(indices) < 30
    assert indices == list(range(len(indices)))
    assert f"from frame {len(indices)} on: the file is cut short" in message


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".avi"])
def test_damage_in_the_middle_is_not_passed_over(suffix):
    path = write_video(f"clip{suffix}", pan(30), sound=False)
    content = bytearray(path.read_bytes())
    middle, length = len(content) // 2, len(content) // 8
    content[middle : middle + length] = bytes(length)
    indices, message = damaged_rows(path, content)
    assert 5 < len(indices) < 22
    assert "damaged" in message


def test_files_that_are_no_videos_are_named():
    content = write_video("clip.mp4", pan(5)).read_bytes()
    assert "cut short" in damaged_rows(Path("no-index.mp4"), content[: len(content) // 2])[1]
    assert "not a video" in damaged_rows(Path("empty.mkv"), b"")[1]
    assert "not a video" in damaged_rows(Path("list.mp4"), b"ffconcat version 1.0\nfile clip.mp4\n")[1]
    with av.open("song.mp4", "w") as song:
        stream = song.add_stream("aac")
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 1024), np.float32), "fltp", "stereo")
        silence.sample_rate = 48000
        song.mux([*stream.encode(silence), *stream.encode()])
    assert "no moving picture" in run("detect", "song.mp4", status=1).stderr
    assert "No such file" in run("detect", "missing.mp4", status=1).stderr


def test_without_pyav_the_error_gives_the_command(monkeypatch):
    write_video("clip.mp4", pan(2))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match="pip install av"):
        frames_of("clip.mp4")
    assert "pip install av" in damaged_rows(Path("clip.mp4"), Path("clip.mp4").read_bytes())[1]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_every_page_is_scanned_and_detect_points_there(suffix):
    first, *rest = map(Image.fromarray, [data.coffee()[:120, :160], *pan(2)])
    first.save(path := f"pages{suffix}", save_all=True, append_images=rest, duration=[100, 50, 200])
    frames = frames_of(path)
    assert [len(frame.found) for frame in frames] == [0, 1, 1]
    assert [frame.time for frame in frames] == ([None] * 3 if suffix == ".tif" else [0, 0.1, 0.15])
    assert [row["frame"] for row in rows(run("detect", path, "--min-size", 24))] == ["1", "2"]
    for model in ("face-wild", "face"):
        with pytest.raises(ValueError, match="3 pages or frames; use detect_video"):
            hw.load(model).detect(path)
    with Image.open(path) as chosen:
        chosen.seek(1)
        assert len(hw.load("face-wild").detect(chosen, min_size=24)) == 1


def test_previews_are_not_pages_and_a_video_is_not_a_photo():
    detector, photo = hw.load("face-wild"), Image.fromarray(portrait())
    photo.save("phone.jpg", "MPO", save_all=True, append_images=[photo.reduce(2)])
    with tifffile.TiffWriter("scan.tif") as tiff:
        tiff.write(portrait())
        tiff.write(portrait()[::4, ::4], subfiletype=1)
    for path in ("phone.jpg", "scan.tif"):
        assert len(detector.detect(path))
        assert len(frames_of(path)) == 1
    assert "frame" not in rows(run("detect", "."))[0]
    with pytest.raises(ValueError, match="it is a video; use detect_video"):
        detector.detect(write_video("clip.mp4", pan(1)))


def test_the_command_mixes_photos_and_videos_and_draws_both():
    Path("in").mkdir()
    Image.fromarray(pan(1)[0]).save("in/a.png")
    source = write_video("in/b.mp4", pan(4), [0, 40, 200, 240])
    for _ in range(2):
        result = run("detect", "in", "--draw", "in/out", "--landmarks", "--format", "jsonl", "--min-size", 24)
        printed = [json.loads(line) for line in result.stdout.splitlines()]
        assert list(printed[0])[-4:] == ["y5", "frame", "time", "track"]
        assert [list(row.values())[-3:] for row in printed] == [
            [0, None, None],
            *([index, time, 1] for index, time in enumerate([0, 0.04, 0.2, 0.24])),
        ]
        assert sorted(path.name for path in Path("in/out").iterdir()) == ["a.png", "b.mp4"]
    for (time, drawn), (source_time, plain), row in zip(
        read_video("in/out/b.mp4"), read_video(source), printed[1:], strict=True
    ):
        changed = np.abs(drawn.astype(int) - plain).max(axis=2)
        assert time == source_time
        assert changed[row["y"] + row["height"] // 2, row["x"] - 1 : row["x"] + 2].max() > 40
        assert changed[100:].mean() < 8
    np.testing.assert_array_equal(read_sound("in/out/b.mp4")[1], read_sound(source)[1])


def test_wrong_arguments_fail_at_the_call():
    with pytest.raises(ValueError, match="must be an object with a detect method"):
        hw.detect_video("clip.mp4", hw.load("face"))
    with pytest.raises(ValueError, match="between 0 and 1"):
        hw.detect_video(hw.load("face-wild"), "clip.mp4", min_score=2)
    with pytest.raises(ValueError, match="put a single image in a list"):
        frames_of(portrait())
