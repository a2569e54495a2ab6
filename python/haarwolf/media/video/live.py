"""The frames of a camera or an address: the fresh ones alone, with the gaps between them."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av
import av.logging
from av.container import InputContainer

from haarwolf.media.video.clock import ArrivalClock, Clock
from haarwolf.media.video.correction import TimedPixels
from haarwolf.media.video.frame_layout import FrameLayout
from haarwolf.media.video.live_source import Gap, LiveSource
from haarwolf.media.video.opening import READ_TIMEOUT, as_fraction
from haarwolf.media.video.receiving import (
    Break,
    Connection,
    Packet,
    Receiver,
    Recording,
    fault_of,
    reason_for,
)

# All in seconds. A frame that has waited this long is dropped if a later one is there.
_LAG = 0.25
# A machine that cannot even decode in time still gives a frame this often.
_LONGEST_SKIP = 0.5
# Times are given in milliseconds, and no two frames have the same.
_LEAST_STEP = 0.002
# The first key frame may take long to come.
_FIRST_FRAME_TIMEOUT = 30


def live_frames(source: LiveSource) -> Generator[TimedPixels | Gap]:
    """It raises only if no first frame comes. After that, it ends only when the source is stopped."""
    with closing(Receiver(source)) as receiver:
        frames = _Frames(source, receiver)
        while not source.is_stopped:
            item = receiver.take()
            if isinstance(item, Recording):
                yield from _recorded_frames(source, item.container)
                return
            yield from frames.after(item)
    if source.started is None:
        raise ConnectionError(f"{source}: stopped before its first frame came")


class _Frames:
    def __init__(self, source: LiveSource, receiver: Receiver) -> None:
        self._source, self._receiver = source, receiver
        self._connection: Connection | None = None
        self._clock = ArrivalClock()
        # That of the very first frame, so that lines and zones still fit if the size changes.
        self._layout: FrameLayout | None = None
        # The receiver's times of the first and the latest frame, and when the latest was given.
        self._first = self._latest = self._given_at = 0.0
        # Nothing is timed before this any more.
        self._told = 0.0
        # Why no frames are coming, during a gap.
        self._reason: str | None = None

    def after(self, item: Packet | Break | None) -> Iterator[TimedPixels | Gap]:
        if isinstance(item, Packet):
            for picture, time in self._pictures(item):
                yield from self._give(picture, time, item.connection.pixel_shape)
        now = self._receiver.now()
        if isinstance(item, Break):
            self._reason = item.reason
        if self._layout is None:
            if self._reason or now > _FIRST_FRAME_TIMEOUT:
                raise ConnectionError(f"{self._source}: {self._reason or 'it sends no picture'}")
        elif not isinstance(item, Packet) or now - self._given_at > READ_TIMEOUT:
            # A frame that is on its way may be timed a little before now.
            yield from self._gap_until(max(now - ArrivalClock.TOLERANCE, self._told))

    def _pictures(self, packet: Packet) -> Iterator[tuple[av.VideoFrame, float]]:
        """Every packet is decoded, since later ones refer to it."""
        connection, pictures = packet.connection, []
        if connection is not self._connection:
            if self._layout is not None:
                self._reason = self._reason or "the stream broke"
            self._connection, self._clock = connection, ArrivalClock()
        # A damaged packet spoils the picture only until the next key frame.
        with suppress(av.FFmpegError):
            pictures = connection.decoder.decode(packet.content)
        # What FFmpeg read while it opened the source comes all at once, and is old.
        if packet.arrived_at - connection.opened_at < _LAG:
            return
        for picture in pictures:
            stated = None if picture.pts is None or not connection.tick else picture.pts * connection.tick
            time, now = self._clock.place(stated, packet.arrived_at), self._receiver.now()
            is_late = now - packet.arrived_at > _LAG and self._receiver.has_more
            if time > self._told + _LEAST_STEP and not (is_late and now - self._given_at < _LONGEST_SKIP):
                yield picture, time

    def _give(
        self, picture: av.VideoFrame, time: float, pixel_shape: Fraction | None
    ) -> Iterator[TimedPixels | Gap]:
        if self._layout is None:
            self._layout, self._first = FrameLayout(picture, None, False, pixel_shape), time
            started = datetime.now(UTC) - timedelta(seconds=self._receiver.now() - time)
            self._source.started = started.replace(microsecond=started.microsecond // 1000 * 1000)
        else:
            yield from self._gap_until(time)
        self._latest, self._told, self._reason = time, time, None
        yield _timed(time - self._first, picture, self._layout)
        self._given_at = self._receiver.now()

    def _gap_until(self, time: float) -> Iterator[Gap]:
        if time - self._latest > READ_TIMEOUT:
            self._reason = self._reason or "no frames came"
        if self._reason:
            self._told = time
            yield Gap(round(self._latest - self._first, 3), round(time - self._first, 3), self._reason)


def _recorded_frames(source: LiveSource, container: InputContainer) -> Iterator[TimedPixels]:
    """It waits for its reader, so no frame is dropped."""
    layout, start = None, 0
    with container:
        if not (fault := fault_of(container)):
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            tick = as_fraction(stream.time_base) or Fraction(1, av.time_base)
            clock, pictures = Clock(tick), container.decode(stream)
            try:
                while not source.is_stopped and (picture := _next_unlogged(pictures)):
                    ticks = clock.place(picture.pts, picture.duration)
                    if layout is None:
                        layout = FrameLayout(picture, None, False, as_fraction(stream.sample_aspect_ratio))
                        start = ticks
                    yield _timed(float((ticks - start) * tick), picture, layout)
            except av.FFmpegError as error:
                fault = reason_for(error)
    if fault or layout is None:
        raise ConnectionError(f"{source}: cannot read the whole video: {fault or 'it has no frames'}")


def _next_unlogged(pictures: Iterator[av.VideoFrame]) -> av.VideoFrame | None:
    with av.logging.Capture():
        return next(pictures, None)


def _timed(time: float, picture: av.VideoFrame, layout: FrameLayout) -> TimedPixels:
    return TimedPixels(round(time, 3), layout.rgb(picture), layout.correction(picture))
