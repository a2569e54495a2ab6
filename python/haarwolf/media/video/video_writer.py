"""Writing a video again through PyAV: a new picture with the old timing, and the old sound."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from haarwolf.media.images import Pixels
from haarwolf.media.video.clock import Clock
from haarwolf.media.video.decoding import VideoReader
from haarwolf.media.video.deinterlacing import DecodedFrame
from haarwolf.media.video.frame_layout import COLOUR_TAGS, FrameLayout, planes_of
from haarwolf.media.video.opening import as_fraction
from haarwolf.media.video.painting import Painter, Plane, changed_while_read
from haarwolf.media.video.sound import Sounds

_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".avi": "avi"}
_OPTIONS = {
    "mp4": {"movflags": "faststart"},
    "mov": {"movflags": "faststart"},
    # Without checksums, the comment can be completed once the file is whole.
    "matroska": {"write_crc32": "0"},
}
# No frames are reordered, so that every container can hold the timestamps exactly.
_ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "20", "bf": "0"},
    "libx265": {"preset": "ultrafast", "crf": "22", "x265-params": "bframes=0:log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "6", "crf": "26", "row-mt": "1"},
}
_LEAST_X265_SIDE = 32


def video_suffix(source: Path) -> str:
    """Matroska stands in for the formats that are not written, since it holds most sounds as they are."""
    return source.suffix if source.suffix.lower() in _FORMATS else ".mkv"


class VideoWriter:
    """Only the main picture and the sound are carried over. Subtitles, for one, may hold a drone's route."""

    def __init__(self, source: Path, destination: Path, file: BinaryIO, comment: str, threads: int) -> None:
        if destination.suffix.lower() not in _FORMATS:
            raise ValueError(f"{destination}: the name must end in one of {', '.join(_FORMATS)}")
        self._format, self._threads = _FORMATS[destination.suffix.lower()], threads
        self._destination, self._reader = destination, VideoReader(source)
        # By name, because PyAV swallows a Ctrl-C that comes while it writes to a Python file, and loses
        # those bytes. FFmpeg checks its own writes.
        options = _OPTIONS.get(self._format, {})
        self._output = av.open(f"file:{file.name}", "w", self._format, container_options=options)
        self._output.metadata["comment"] = comment
        self._waiting_sound: list[Any] = []
        self._frames = self._reader.frames(self._waiting_sound.append)
        self._picture: _PictureStream | None = None
        self._sounds: Sounds | None = None

    def add_painted(self, paint: Painter) -> None:
        picture, frame = self._next()
        canvas = picture.layout.upright(frame.picture, picture.pixel_format)
        luma, *chroma = planes_of(canvas)
        depth = canvas.format.components[0].bits - 8
        paint(Plane(luma, 1, 0 if canvas.color_range == ColorRange.JPEG else 16 << depth))
        for samples in chroma:
            paint(Plane(samples, 1 if samples.shape == luma.shape else 2, 128 << depth))
        self._write(picture.encode(canvas, frame))

    def add_instead(self, rgb: Pixels) -> None:
        picture, frame = self._next()
        self._write(picture.encode(picture.from_rgb(rgb), frame))

    def finish(self) -> None:
        if next(self._frames, None) is not None or self._picture is None:
            raise changed_while_read(self._reader.path)
        self._write(self._picture.flush(), is_last=True)

    def close(self) -> None:
        self._reader.close()
        # If it is still open, something has failed, and that is the error to report.
        with suppress(av.FFmpegError):
            self._output.close()

    def _next(self) -> tuple["_PictureStream", DecodedFrame]:
        if (frame := next(self._frames, None)) is None:
            raise changed_while_read(self._reader.path)
        if self._picture is None:
            sounds, start = self._reader.container.streams.audio, _start_of(self._reader, frame)
            self._picture = _PictureStream(self._output, self._reader, frame, start, self._threads)
            self._sounds = Sounds(self._reader.path, sounds, self._output, start)
        return self._picture, frame

    def _write(self, packets: list[Any], is_last: bool = False) -> None:
        assert self._sounds is not None
        packets += [converted for packet in self._waiting_sound for converted in self._sounds.convert(packet)]
        self._waiting_sound.clear()
        try:
            self._output.mux(packets + (self._sounds.flush() if is_last else []))
            if is_last:
                self._output.close()
        except av.FFmpegError as error:
            raise OSError(
                error.errno, f"cannot write the video: {error.strerror}", self._destination
            ) from error


class _PictureStream:
    def __init__(
        self, output: Any, reader: VideoReader, first: DecodedFrame, start: Fraction, threads: int
    ) -> None:
        self.layout = reader.layout(first.picture)
        encoder, self.pixel_format = _encoding(output.format.name, self.layout)
        self._source_tick, self._tick, self._start = reader.tick, reader.tick, round(start / reader.tick)
        if output.format.name == "avi":  # It has a slot for every tick, from the first frame on.
            self._tick, self._start = 1 / reader.rate, first.ticks
        self._clock = Clock(self._tick)
        self._stream = output.add_stream(
            encoder, reader.rate, _ENCODER_OPTIONS[encoder], time_base=self._tick
        )
        context = self._stream.codec_context
        (context.width, context.height), context.pix_fmt = self.layout.size, self.pixel_format
        context.thread_type, context.thread_count = "AUTO", threads
        if encoder == "libx265" and output.format.name != "matroska":
            context.codec_tag = "hvc1"  # Apple's players open no other.
        if shape := self.layout.pixel_shape:
            if encoder == "libvpx-vp9":  # It cannot state the shape of pixels, so they are made square.
                context.width = max(round(context.width * shape), 1)
            else:
                context.sample_aspect_ratio = shape
        self._template = self.layout.upright(first.picture, self.pixel_format)
        for tag in COLOUR_TAGS:
            setattr(context, tag, getattr(self._template, tag))
        self._from_rgb = VideoReformatter()
        self._durations: dict[int, int] = {}
        self._last_packet: Any = None
        is_mp4 = "mp4" in reader.container.format.name
        self._stated_end = reader.stated_end if is_mp4 and output.format.name != "avi" else None

    def from_rgb(self, rgb: Pixels) -> av.VideoFrame:
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
        # The converted frame takes its tags, and so its formulas, from these.
        for tag in COLOUR_TAGS:
            setattr(frame, tag, getattr(self._template, tag))
        return self._from_rgb.reformat(frame, format=self.pixel_format)

    def encode(self, canvas: av.VideoFrame, timing: DecodedFrame) -> list[Any]:
        scale: Fraction = self._source_tick / self._tick
        duration = max(round(timing.duration * scale), 1)
        canvas.pts = self._clock.place(round((timing.ticks - self._start) * scale), duration)
        canvas.time_base = self._tick
        self._durations[canvas.pts] = duration
        *ready, self._last_packet = [self._last_packet, *self._with_durations(self._stream.encode(canvas))]
        return [packet for packet in ready if packet is not None]

    def flush(self) -> list[Any]:
        packets = [self._last_packet, *self._with_durations(self._stream.encode(None))]
        # Where MP4 reorders frames, the duration that it gives the last one is another's.
        if self._stated_end is not None and (rest := self._stated_end - self._start - packets[-1].pts) > 0:
            packets[-1].duration = rest
        return [packet for packet in packets if packet is not None]

    def _with_durations(self, packets: list[Any]) -> list[Any]:
        """Encoders forget them, and the last one decides the video's length."""
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts, packet.duration)
        return packets


def _start_of(reader: VideoReader, first: DecodedFrame) -> Fraction:
    """The second at which the picture or a sound begins. A broadcast's clock has run for hours by then."""
    sounds = (
        sound.start_time * tick
        for sound in reader.container.streams.audio
        if sound.start_time is not None and (tick := as_fraction(sound.time_base))
    )
    # What lies before zero is an encoder's warm-up, and stays there.
    return max(min([first.ticks * reader.tick, *sounds]), Fraction(0))


def _encoding(container: str, layout: FrameLayout) -> tuple[str, str]:
    """The encoder and its pixel format."""
    if container == "webm":
        return "libvpx-vp9", "yuv420p"
    # H.264 and H.265 can halve the chroma only of even sides.
    planes = "yuv444p" if any(side % 2 for side in layout.size) else "yuv420p"
    if not layout.is_deep:
        return "libx264", planes
    suits_x265 = container != "avi" and min(layout.size) >= _LEAST_X265_SIDE
    return ("libx265" if suits_x265 else "libx264"), f"{planes}10le"
