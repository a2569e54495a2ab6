"""A thread that takes a live source's packets as they come, and opens it again whenever it breaks."""

import errno
import time
from collections import deque
from fractions import Fraction
from threading import Condition, Event, Thread
from typing import Any, NamedTuple

import av
import av.logging
from av.container import InputContainer
from av.format import Flags

from haarwolf.media.images.opening import MAX_PIXELS
from haarwolf.media.video.live_source import LiveSource
from haarwolf.media.video.opening import READ_TIMEOUT, as_fraction, open_address, open_camera

# All in seconds. The pause before each new attempt doubles.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
# Packets that have waited this long are dropped at the next key frame, and after the second time at once.
_BACKLOG, _LONGEST_BACKLOG = 1.0, 30.0
_WAIT = 0.1


class Connection(NamedTuple):
    decoder: av.VideoCodecContext
    pixel_shape: Fraction | None
    # None if the format has no timestamps. FFmpeg then makes some up.
    tick: Fraction | None
    opened_at: float


class Packet(NamedTuple):
    content: Any
    arrived_at: float
    connection: Connection


class Break(NamedTuple):
    """It holds no exception, since FFmpeg's name the address with its password."""

    reason: str


class Recording(NamedTuple):
    """An address turned out to hold a file with an end. Whoever takes this closes it."""

    container: InputContainer


class Receiver:
    def __init__(self, source: LiveSource) -> None:
        self._source = source
        self._waiting = deque[Packet | Break | Recording]()
        self._changed, self._is_closed = Condition(), Event()
        self._began, self._has_received = (time.monotonic(), time.time()), False
        self._thread = Thread(target=self._run, name="haarwolf receiver", daemon=True)
        self._thread.start()

    def now(self) -> float:
        """In seconds. One of these clocks stands still while the machine sleeps, and one may be set back."""
        return max(time.monotonic() - self._began[0], time.time() - self._began[1])

    def take(self) -> Packet | Break | Recording | None:
        """None if nothing comes in a moment."""
        with self._changed:
            return self._waiting.popleft() if self._changed.wait_for(lambda: self._waiting, _WAIT) else None

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    def close(self) -> None:
        self._is_closed.set()
        # A read cannot be interrupted. If the source is silent, the thread ends at its timeout.
        self._thread.join(1)

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._is_closed.is_set():
            began = self.now()
            # If the program has turned FFmpeg's log on, that would hold the password.
            with av.logging.Capture() as log:
                ending = self._connect(log)
            self._put(ending)
            if isinstance(ending, Recording):
                return
            pause = _FIRST_PAUSE if self.now() - began > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
            self._is_closed.wait(pause)

    def _connect(self, log: list[Any]) -> Break | Recording:
        camera = self._source.camera
        try:
            container = open_address(self._source.address) if camera is None else open_camera(camera)
            if camera is None and not self._has_received and _is_recording(container):
                return Recording(container)
            with container:
                return Break(fault_of(container) or self._receive(container, log))
        except (av.FFmpegError, OSError) as error:
            return Break(reason_for(error))

    def _receive(self, container: InputContainer, log: list[Any]) -> str:
        """Until it ends, and then says why."""
        stream, latest, needs_key_frame = container.streams.video[0], self.now(), True
        tick = None if container.format.flags & Flags.no_timestamps.value else as_fraction(stream.time_base)
        connection = Connection(stream.codec_context, as_fraction(stream.sample_aspect_ratio), tick, latest)
        # A second thread decodes while the detector works. Each further one would hold back another frame.
        connection.decoder.thread_type, connection.decoder.thread_count = "AUTO", 2
        for packet in container.demux():
            log.clear()
            if self._is_closed.is_set() or self.now() - latest > 2 * READ_TIMEOUT:
                return "it sends no picture"
            if packet.stream_index != stream.index or not packet.size:
                continue
            latest, self._has_received = self.now(), True
            needs_key_frame |= self._drop_backlog(_BACKLOG if packet.is_keyframe else _LONGEST_BACKLOG)
            needs_key_frame &= not packet.is_keyframe
            if not needs_key_frame:
                self._put(Packet(packet, latest, connection))
        return "the stream has ended"

    def _drop_backlog(self, seconds: float) -> bool:
        with self._changed:
            oldest = next((item for item in self._waiting if isinstance(item, Packet)), None)
            if is_late := oldest is not None and self.now() - oldest.arrived_at > seconds:
                self._waiting.clear()
            return is_late

    def _put(self, item: Packet | Break | Recording) -> None:
        with self._changed:
            self._waiting.append(item)
            self._changed.notify()


def fault_of(container: InputContainer) -> str | None:
    """Why its first picture stream cannot be read."""
    if not container.streams.video:
        return "it has no moving picture"
    decoder = container.streams.video[0].codec_context
    if decoder is None:
        return "PyAV has no decoder for this video"
    is_huge = decoder.width * decoder.height > MAX_PIXELS
    return f"its frames are past the limit of {MAX_PIXELS} pixels" if is_huge else None


def reason_for(error: av.FFmpegError | OSError) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return "it does not answer"
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "the user name or the password is wrong or missing"
    if isinstance(error, av.InvalidDataError) or error.errno == errno.EINVAL:
        return "it sends no video that can be read; photos, web pages and playlists such as HLS are refused"
    if error.errno == errno.ENOENT:
        return "there is no such camera"
    if error.errno == errno.EIO:
        return "the connection failed or was cut; check the host's name and, if it has one, its certificate"
    return str(error.strerror)


def _is_recording(container: InputContainer) -> bool:
    # Only the length in bytes tells. A live MP4 states a duration too, and some cameras make up a length for
    # their endless run of JPEGs.
    return container.format.name not in ("rtsp", "mpjpeg") and (container.size or 0) > 0
