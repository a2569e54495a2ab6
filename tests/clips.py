"""Small videos of the astronaut, written and read with PyAV alone."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage import data

import haarwolf as hw

# Where her face is in `portrait`, as rows and columns.
FACE_PIXELS = np.s_[40:80, 94:130]
CODECS = {
    ".mp4": ("libx264", "aac"),
    ".mov": ("libx264", "pcm_s16le"),
    ".mkv": ("libx264", "flac"),
    ".webm": ("libvpx-vp9", "libopus"),
    ".avi": ("mpeg4", "mp3"),
    ".ts": ("mpeg2video", "mp2"),
}
_SAMPLE_RATE = 48000


class Boxes:
    """A detector that finds the same boxes in every picture, and by default none."""

    def __init__(self, *boxes):
        self.boxes = boxes

    def detect(self, image):
        return hw.Detections(list(self.boxes))


@cache
def portrait():
    return np.asarray(Image.fromarray(data.astronaut()).reduce(2))


def pan(count, width=160, height=120):
    """The camera moves right by two pixels a frame."""
    return [portrait()[:height, 2 * index : 2 * index + width] for index in range(count)]


def write_video(
    path, frames, times=None, sound=True, codec=None, pixels="yuv420p", prepare=None, options=None
):
    """`times` are in milliseconds. Without them there are 25 frames a second."""
    picture_codec, sound_codec = CODECS[Path(path).suffix]
    tick = Fraction(1, 25 if times is None else 1000)
    with av.open(f"file:{path}", "w", container_options=options) as output:
        video = output.add_stream(codec or picture_codec, 25, time_base=tick)
        context = video.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt, context.bit_rate, context.gop_size = pixels, 1_000_000, 5
        audio = output.add_stream(sound_codec, _SAMPLE_RATE, layout="mono") if sound else None
        for packet in (prepare and prepare(output, video)) or ():
            output.mux(packet)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(rgb), "rgb24" if rgb.shape[2] == 3 else "rgba"
            )
            frame.pts, frame.time_base = index if times is None else times[index], tick
            output.mux(video.encode(frame))
        output.mux(video.encode())
        if audio:
            tone = np.sin(np.arange(_SAMPLE_RATE * len(frames) // 25, dtype=np.float32) / 20)
            frame = av.AudioFrame.from_ndarray(tone[None] / 2, "flt", "mono")
            frame.sample_rate, frame.pts = _SAMPLE_RATE, 0
            output.mux([*audio.encode(frame), *audio.encode()])
    return Path(path)


def read_video(path):
    """Each frame's time and RGB pixels, as they are stored."""
    with av.open(f"file:{path}") as clip:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in clip.decode(video=0)]


def read_sound(path):
    with av.open(f"file:{path}") as clip:
        frames = list(clip.decode(audio=0))
    return frames[0].time, np.hstack([frame.to_ndarray() for frame in frames])


def seconds_of(path):
    with av.open(f"file:{path}") as clip:
        return clip.duration / av.time_base


def detail(pixels):
    """How much neighbouring pixels differ."""
    return np.abs(np.diff(np.asarray(pixels, float), axis=0)).mean()


def two_people(count=12):
    """The astronaut twice, moving right by two pixels a frame, and a square that no detector finds."""
    frames = []
    for index in range(count):
        frame = np.hstack([portrait()[:120, 40:200], portrait()[:120, 40:200]]).clip(60)
        frame[90:110, 10:30] = 250
        frames.append(np.roll(frame, 2 * index, axis=1))
    return frames


def are_hidden(path):
    """For each frame of `two_people` with solid covers: the left face, the right face and the square."""
    parts = np.s_[45:75, 58:86], np.s_[45:75, 218:246], np.s_[92:108, 12:28]
    frames = (np.roll(pixels, -2 * index, axis=1) for index, (_, pixels) in enumerate(read_video(path)))
    darkness = np.array([[(frame[part].max(axis=2) < 35).mean() for part in parts] for frame in frames])
    assert np.isin(darkness, (0, 1)).all(), darkness
    return darkness.astype(bool).tolist()
