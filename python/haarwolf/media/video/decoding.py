"""Reading a video file through PyAV, up to any damage."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.stream import Disposition

from haarwolf._files import open_input
from haarwolf.media.images.opening import MAX_PIXELS
from haarwolf.media.video.clock import Clock
from haarwolf.media.video.deinterlacing import DecodedFrame, deinterlaced
from haarwolf.media.video.frame_layout import FrameLayout
from haarwolf.media.video.opening import as_fraction, open_video
from haarwolf.media.video.truncation import is_cut_short

_STILLS = Disposition.attached_pic | Disposition.timed_thumbnails
# Matroska's own bytes between two packets are far fewer than this.
_MAX_SKIPPED_BYTES = 200
# FFmpeg's own decoders for these pass over the transparency that WebM keeps beside each frame.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class _DamageError(Exception):
    """What is wrong, before the file and the frame are named."""


class _BadPacketError(_DamageError):
    """Damage that was seen before it reached the decoder."""


class VideoReader:
    """The main picture stream of a file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_file():
            raise ValueError(f"{path}: a video must be an ordinary file")
        with open_input(path) as file:
            self._is_cut_short = is_cut_short(file)
        try:
            self.container = open_video(path)
        except av.FFmpegError as error:
            cause = "the file is cut short" if self._is_cut_short else "it is damaged, or not a video"
            raise ValueError(f"{path}: cannot read the video: {cause}") from error
        try:
            self.stream = self._main_stream()
        except ValueError:
            self.close()
            raise
        self._decoder = self._open_decoder()
        # AVI has no timestamps. Reordered frames take its slots in the order in which they are shown.
        self._has_slots = self.container.format.name == "avi" and self.stream.codec_context.has_b_frames
        self._slots: deque[int | None] = deque()
        self.tick = as_fraction(self.stream.time_base) or Fraction(1, av.time_base)
        self.rate = as_fraction(self.stream.average_rate or self.stream.guessed_rate) or Fraction(25)

    def close(self) -> None:
        self.container.close()

    @property
    def stated_frames(self) -> int | None:
        seconds = (self.container.duration or 0) / av.time_base
        return self.stream.frames or round(seconds * self.rate) or None

    @property
    def stated_end(self) -> int | None:
        """In ticks."""
        return (self.stream.start_time or 0) + self.stream.duration if self.stream.duration else None

    def frames(self, on_other_packet: Callable[[Any], None] | None = None) -> Iterator[DecodedFrame]:
        """Every frame up to the first that is damaged, and then an error that names it."""
        return deinterlaced(self._frames(on_other_packet))

    def layout(self, first: av.VideoFrame) -> FrameLayout:
        pixel_shape = as_fraction(self.stream.sample_aspect_ratio)
        margins = self.stream.codec_context.coded_side_data.get("frame_cropping")
        return FrameLayout(first, margins, self._has_alpha(first), pixel_shape)

    def _has_alpha(self, first: av.VideoFrame) -> bool:
        """Screen recorders fill a spare fourth channel with zeros from start to end, and that is no alpha."""
        if not (first.format.has_palette or any(part.is_alpha for part in first.format.components)):
            return False
        # Damage is reported when the frames are read for their pictures.
        with closing(VideoReader(self.path)) as again, suppress(ValueError):
            return any(frame.picture.to_ndarray(format="rgba")[..., 3].any() for frame in again.frames())
        return True

    def _frames(self, on_other_packet: Callable[[Any], None] | None) -> Iterator[DecodedFrame]:
        clock, count = Clock(self.tick), 0
        usual_duration = max(round(1 / self.rate / self.tick), 1)
        try:
            for picture in self._pictures(on_other_packet):
                if picture.is_corrupt:
                    raise _DamageError("its picture is damaged")
                duration = picture.duration if picture.duration > 0 else usual_duration
                own = picture.dts if picture.pts is None else picture.pts
                stated = self._slots.popleft() if self._slots else own
                yield DecodedFrame(picture, clock.place(stated, duration), duration)
                count += 1
            if self._is_cut_short or not count:
                raise _DamageError("it has no frames")
        except _DamageError as error:
            cause = "the file is cut short" if self._is_cut_short else error
            raise ValueError(f"{self.path}: cannot read the video from frame {count} on: {cause}") from error

    def _main_stream(self) -> av.VideoStream:
        moving = [stream for stream in self.container.streams.video if not stream.disposition & _STILLS]
        if not moving:
            raise ValueError(f"{self.path}: the file has no moving picture")
        best = self.container.streams.best("video")
        stream = next((stream for stream in moving if stream is best), moving[0])
        if stream.codec_context is None:
            raise ValueError(f"{self.path}: PyAV has no decoder for this video")
        if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
            raise ValueError(f"{self.path}: its frames are past the limit of {MAX_PIXELS} pixels")
        if len(moving) > 1:
            warnings.warn(
                f"{self.path}: has {len(moving)} picture streams, and only the main one is read", stacklevel=1
            )
        return stream

    def _open_decoder(self) -> av.VideoCodecContext:
        decoder = self.stream.codec_context
        tags = {name.lower(): value for name, value in self.stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
            decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r"))
        decoder.thread_type = "AUTO"
        return decoder

    def _pictures(self, on_other_packet: Callable[[Any], None] | None) -> Iterator[av.VideoFrame]:
        has_started = False
        try:
            for packet in self._packets():
                if packet.stream_index == self.stream.index:
                    has_started |= packet.is_keyframe
                    if self._has_slots:
                        self._slots.append(packet.dts)
                    yield from self._decode(packet, has_started)
                elif on_other_packet:
                    on_other_packet(packet)
        except _BadPacketError:
            # The decoder still holds some frames from before it.
            yield from self._decode(None, has_started)
            raise
        yield from self._decode(None, has_started)

    def _decode(self, packet: Any, has_started: bool) -> list[av.VideoFrame]:
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError as error:
            # A recording of a broadcast begins with frames whose key frame was not recorded.
            if has_started:
                raise _DamageError("its picture is damaged") from error
            return []

    def _packets(self) -> Iterator[Any]:
        skips = _MatroskaSkips(self) if "matroska" in self.container.format.name else None
        try:
            for packet in self.container.demux():
                if not packet.size:
                    continue
                # FFmpeg also marks the whole packets where two recordings were joined.
                if packet.is_corrupt and self._is_cut_short:
                    raise _BadPacketError("a packet is incomplete")
                if skips and skips.is_after_skip(packet):
                    raise _BadPacketError("a part of the file is damaged")
                yield packet
        except av.FFmpegError as error:
            raise _BadPacketError(error.strerror) from error


class _MatroskaSkips:
    """FFmpeg passes over a damaged part of a Matroska file. That leaves a gap in both bytes and time."""

    def __init__(self, reader: VideoReader) -> None:
        self._index = reader.stream.index
        self._longest_step = 1.5 / reader.rate / reader.tick
        self._end: int | None = None
        self._latest: int | None = None
        self._has_skipped_bytes = False

    def is_after_skip(self, packet: Any) -> bool:
        if packet.pos is not None:
            # Packets that share a block share its position.
            start = max(packet.pos, self._end or 0)
            self._has_skipped_bytes |= self._end is not None and start > self._end + _MAX_SKIPPED_BYTES
            self._end = start + packet.size + sum(extra.data_size for extra in packet.iter_sidedata())
        if packet.stream_index != self._index or packet.pts is None:
            return False
        has_skipped_time = self._latest is not None and packet.pts > self._latest + self._longest_step
        is_after_skip = self._has_skipped_bytes and has_skipped_time
        self._latest, self._has_skipped_bytes = max(packet.pts, self._latest or packet.pts), False
        return is_after_skip
