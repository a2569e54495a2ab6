"""A video's copy looks and sounds like its source, and shows nothing that the source hid."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import Boxes, pan, read_sound, read_video, seconds_of, write_video

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
SUFFIXES = [".mp4", ".mov", ".mkv", ".webm", ".avi"]


def copied(source, suffix):
    hw.blur(Boxes(), source, f"copy{suffix}")
    return f"copy{suffix}"


def seen_by_detector(source):
    return np.array([frame.image for frame in hw.detect_video(Boxes(), source, keep_images=True)], int)


def assert_alike(pixels, expected):
    assert pixels.shape == expected.shape
    assert np.abs(pixels - expected.astype(int)).mean() < 6


def write_with_tone(name, codec, rate, layout, is_loud, seconds=1, container=None, options=None):
    """A blank picture, and a tone of 500 Hz at the times for which `is_loud` is true."""
    with av.open(name, "w", container, container_options=options) as file:
        video = file.add_stream("wmv2" if name.endswith(".wmv") else "libx264", 10, width=32, height=32)
        video.codec_context.gop_size = 5
        audio = file.add_stream(
            codec, rate, {"aac_coder": "fast"} if codec == "aac" else {}, bit_rate=192_000
        )
        audio.codec_context.layout = layout
        for index in range(10 * seconds):
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
            times = (index * rate // 10 + np.arange(rate // 10)) / rate
            tone = np.tile(
                np.sin(1000 * np.pi * times) * is_loud(times) / 2, (audio.codec_context.channels, 1)
            )
            sound = av.AudioFrame.from_ndarray(tone.astype(np.float32), "fltp", layout)
            picture.pts, sound.pts, sound.sample_rate = index, index * rate // 10, rate
            file.mux([*video.encode(picture), *audio.encode(sound)])
        file.mux([*video.encode(), *audio.encode()])
    return name


def loud_times(path):
    """When the first channel is loud, in seconds from the first picture, and the number of channels."""
    with av.open(path) as file:
        planar = av.AudioResampler("fltp")
        frames = [own for frame in file.decode(audio=0) for own in planar.resample(frame)]
    samples = np.hstack([frame.to_ndarray() for frame in frames])
    # FFmpeg takes H.264 in AVI to begin a frame late.
    start = frames[0].time - (0 if path.endswith(".avi") else read_video(path)[0][0])
    return start + np.flatnonzero(np.abs(samples[0]) > 0.1) / frames[0].sample_rate, len(samples)


SOUNDS = {
    "telephone": ("a.mov", "pcm_mulaw", 8000, "mono", {}),
    "Windows Media": ("a.wmv", "wmav2", 44100, "stereo", {}),
    "Blu-ray": ("a.m2ts", "pcm_bluray", 48000, "5.1(side)", {"options": {"mpegts_m2ts_mode": "1"}}),
    "LATM": ("a.ts", "aac", 48000, "stereo", {"options": {"mpegts_flags": "latm"}}),
    "ADPCM": ("a.mov", "adpcm_ima_qt", 22050, "mono", {}),
    "Dolby": ("a.mkv", "ac3", 48000, "5.1(side)", {}),
    "Opus": ("a.mkv", "libopus", 48000, "stereo", {}),
    "seven channels": ("a.mkv", "pcm_s24le", 96000, "6.1", {}),
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", SOUNDS)
def test_any_sound_goes_into_any_container_in_step(kind, suffix):
    *described, settings = SOUNDS[kind]
    source = write_with_tone(*described, lambda times: (times > 0.3) & (times < 0.7), **settings)
    (before, channels), (after, new_channels) = loud_times(source), loud_times(copied(source, suffix))
    assert new_channels == channels
    # AVI has no timestamps, so its sound begins with its picture.
    np.testing.assert_allclose(after[[0, -1]], before[[0, -1]], atol=0.05 if suffix == ".avi" else 0.012)


def test_matroska_loses_nothing_more_of_a_sound_that_it_cannot_hold():
    source = write_with_tone(
        "a.m2ts", "pcm_bluray", 48000, "stereo", np.sqrt, options={"mpegts_m2ts_mode": "1"}
    )
    np.testing.assert_array_equal(read_sound(copied(source, ".mkv"))[1], read_sound(source)[1])


def test_a_broadcast_that_changes_its_channels():
    parts = [write_with_tone(f"{own}.ts", "ac3", 48000, own, np.ones_like) for own in ("stereo", "5.1(side)")]
    Path("a.ts").write_bytes(b"".join(Path(part).read_bytes() for part in parts))
    assert np.ptp(loud_times(copied("a.ts", ".webm"))[0]) == pytest.approx(2, abs=0.1)


def edit_boxes(content, name, change):
    """An MP4's boxes, with the content of each box of that name changed."""
    result = b""
    while content:
        length, own = struct.unpack(">I4s", content[:8])
        inner, content = content[8:length], content[length:]
        if own in (b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl", b"stsd"):
            start = 8 if own == b"stsd" else 0
            inner = inner[:start] + edit_boxes(inner[start:], name, change)
        inner = change(inner) if own == name else inner
        result += struct.pack(">I4s", 8 + len(inner), own) + inner
    return result


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
@pytest.mark.parametrize("kept", [[(1, 3)], [(0, 0.5), (1, 3)], [(0, 0.5)]], ids=["start", "middle", "end"])
def test_what_an_edit_list_cuts_out_is_not_in_the_copy(kept, codec, suffix):
    """The picture's clock is given the sound's rate, so that one list suits both."""
    options = {"video_track_timescale": "48000", "movie_timescale": "1000"}
    write_with_tone(
        "a.mov",
        codec,
        48000,
        "mono",
        lambda times: (abs(times - 0.77) < 0.19) | (times > 2.5),
        3,
        None,
        options,
    )

    def cut(old):
        delay = int.from_bytes(old[12:16])
        rows = [(int(1000 * (end - start)), int(48000 * start) + delay, 2**16) for start, end in kept]
        return struct.pack(">2I", 0, len(rows)) + b"".join(struct.pack(">3I", *row) for row in rows)

    Path("a.mov").write_bytes(edit_boxes(Path("a.mov").read_bytes(), b"elst", cut))
    copy, seconds = copied("a.mov", suffix), sum(end - start for start, end in kept)
    assert len(read_video(copy)) == 10 * seconds
    loud, _ = loud_times(copy)
    if kept[-1][1] == 3:
        assert loud[0] == pytest.approx(seconds - 0.5, abs=0.05)
    else:
        assert not len(loud)
    # Nor is it there for a program that pays no heed to edit lists.
    with av.open(copy, options={"ignore_editlist": "1"}) as file:
        assert sum(frame.samples for frame in file.decode(audio=0)) / 48000 < seconds + 0.08


@pytest.mark.parametrize("degrees", [0, 90, 180])
@pytest.mark.parametrize(("left", "top", "width", "height"), [(40, 8, 100, 80), (3, 5, 101, 77)])
def test_a_clean_aperture_is_applied(left, top, width, height, degrees):
    path = write_video("a.mp4", pan(2), prepare=lambda _, video: video.set_display_rotation(degrees))
    aperture = struct.pack(
        ">I4s8i", 40, b"clap", width, 1, height, 1, 2 * left + width - 160, 2, 2 * top + height - 120, 2
    )
    path.write_bytes(edit_boxes(path.read_bytes(), b"avc1", lambda old: old + aperture))
    expected = np.rot90(pan(1)[0][top : top + height, left : left + width], degrees // 90)
    assert_alike(seen_by_detector(path)[0], expected)
    for suffix in ".mp4", ".webm":
        assert_alike(read_video(copied(path, suffix))[0][1], expected)


def test_matroska_s_crop_is_applied():
    def prepare(_, video):
        context = video.codec_context
        context.colorspace, context.color_primaries, context.color_trc, context.color_range = 6, 6, 6, 1

    content = write_video("a.mkv", pan(2), prepare=prepare, options={"write_crc32": "0"}).read_bytes()
    # The element that describes the colours gives its place to two crops and a filler.
    start = content.index(b"\x55\xb0")
    length = 3 + content[start + 2] - 0x80
    crops = b"\x54\xcc\x81\x1e" + b"\x54\xaa\x81\x14" + bytes([0xEC, 0x80 + length - 10]) + bytes(length - 10)
    Path("a.mkv").write_bytes(content[:start] + crops + content[start + length :])
    assert_alike(read_video(copied("a.mkv", ".mkv"))[0][1], pan(1)[0][:100, 30:])


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.webm", "libvpx", "yuva420p"),
    ],
)
def test_transparent_parts_are_laid_on_grey(name, codec, pixels):
    def prepare(_, video):
        if codec == "libvpx":  # It has no transparency otherwise.
            video.codec_context.options["auto-alt-ref"] = "0"

    alphas = [
        np.broadcast_to(np.uint8(row), (120, 160)) for row in (0, 255 * (np.arange(160) < 80), 100, 255)
    ]
    frames = [np.dstack([pan(1)[0], alpha]) for alpha in alphas]
    path = write_video(name, frames, codec=codec, pixels=pixels, prepare=prepare)
    copy = read_video(copied(path, ".mp4"))
    for alpha, seen, (_, result) in zip(alphas, seen_by_detector(path), copy, strict=True):
        expected = 128 + (pan(1)[0] - 128.0) * alpha[..., None] / 255
        assert_alike(seen, expected)
        assert_alike(result, expected)
    assert np.ptp(copy[0][1]) < 3


def test_a_spare_channel_of_zeros_is_no_transparency():
    frames = [np.dstack([image, np.zeros((120, 160), np.uint8)]) for image in pan(2)]
    path = write_video("a.avi", frames, codec="rawvideo", pixels="bgra")
    assert_alike(read_video(copied(path, ".mp4"))[1][1], pan(2)[1])


@pytest.mark.parametrize("count", [1, 6])
def test_interlaced_frames_lose_their_comb_and_keep_their_times(count):
    def prepare(_, video):
        video.codec_context.options["flags"] = "+ildct+ilme"
        video.set_display_rotation(180)

    fields = [image.copy() for image in pan(count + 4)]
    for image, later in zip(fields, pan(count + 4)[4:], strict=False):
        image[1::2] = later[1::2]
    path = write_video("a.mp4", fields[:count], prepare=prepare)
    before, after = read_video(path), read_video(copied(path, ".mp4"))
    assert [time for time, _ in after] == [time for time, _ in before]
    for (_, combed), (_, result), first, second in zip(before, after, pan(count), pan(10)[4:], strict=False):
        error = min(np.abs(result[::-1, ::-1] - field.astype(int)).mean() for field in (first, second))
        assert error < np.abs(combed - first.astype(int)).mean() / 2


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [Fraction(3, 2), Fraction(10, 11)])
def test_the_picture_keeps_its_shape(suffix, shape):
    def prepare(_, video):
        video.codec_context.sample_aspect_ratio = shape

    with av.open(copied(write_video("a.mp4", pan(2), prepare=prepare), suffix)) as copy:
        stream = copy.streams.video[0]
        assert stream.codec_context.width * float(stream.sample_aspect_ratio or 1) == pytest.approx(
            160 * shape, abs=1
        )


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("name", "codec"), [("a.ts", "ac3"), ("a.mkv", "flac"), ("a.mp4", "aac")])
def test_a_copy_s_clock_starts_at_zero_whatever_its_source_s_says(name, codec, suffix):
    def is_loud(times):
        return (times > 0.3) & (times < 0.7)

    source = write_with_tone(name, codec, 48000, "stereo", is_loud, options={"output_ts_offset": "7200"})
    assert read_video(source)[0][0] > 7199
    copy = copied(source, suffix)
    assert read_video(copy)[0][0] < 0.15 and seconds_of(copy) == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(loud_times(copy)[0][[0, -1]], loud_times(source)[0][[0, -1]], atol=0.05)
