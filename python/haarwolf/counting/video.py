"""``count_video``, and the loop that it shares with the command."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

from haarwolf.counting.counter import EventCounter
from haarwolf.counting.events import Event
from haarwolf.counting.shapes import GivenShapes, Shapes
from haarwolf.detection import SupportsDetect
from haarwolf.media.video.live_source import Gap
from haarwolf.media.video.sources import VideoSource, is_file_of_photos
from haarwolf.tracking.detecting import Tracked, VideoFrame, watch_as_asked


class Step(NamedTuple):
    # None after the last frame.
    seen: Tracked | Gap | None
    events: list[Event]


def count_video(
    detector: SupportsDetect,
    source: VideoSource,
    *,
    lines: GivenShapes = (),
    zones: GivenShapes = (),
    on_frame: Callable[[VideoFrame], object] | None = None,
    min_score: float | None = None,
    bgr: bool = False,
    n_jobs: int | None = None,
    **settings: Any,
) -> Generator[Event]:
    """Give an :class:`Event` whenever an object crosses a line, or enters or leaves a zone.

    An object is where its box's centre is. With no lines and no zones, the whole picture is the zone. Each
    event comes as soon as it is certain, which may be a few seconds after its ``time``.

    Parameters
    ----------
    detector : Detector, Cascade or any object with a ``detect`` method
    source : path, str or iterable of images
        As for :func:`haarwolf.detect_video`: a video, a camera, an address or any frames. Where it has no
        clock, 30 frames count as a second.
    lines, zones : list, or dict by name
        A line is two points and a zone three or more, in pixels: ``(x, y, x, y)``, ``[(x, y), (x, y)]`` or
        the command's ``"door=x,y,x,y"``. One with no name goes by its numbers.
    on_frame : callable
        It is given each :class:`VideoFrame`, with its image.
    min_score, bgr, n_jobs, **settings
        As for :func:`haarwolf.detect_video`.
    """
    counter = EventCounter(Shapes.of(lines, zones))
    frames = watch_as_asked(detector, source, min_score, on_frame is not None, bgr, n_jobs, settings)
    if is_file_of_photos(source):
        raise ValueError(f"{source}: its pages are separate photos, not a video")
    return _events(steps(counter, frames), on_frame)


def steps(counter: EventCounter, frames: Generator[Tracked | Gap]) -> Generator[Step]:
    """A damaged file gives its events up to the damage, and then raises."""
    try:
        with closing(frames):
            for seen in frames:
                yield Step(seen, counter.add(seen))
    except (OSError, ValueError):
        yield Step(None, counter.finish())
        raise
    yield Step(None, counter.finish())


def _events(counted: Generator[Step], on_frame: Callable[[VideoFrame], object] | None) -> Generator[Event]:
    with closing(counted):
        for seen, events in counted:
            if on_frame and isinstance(seen, Tracked):
                on_frame(seen.frame)
            yield from events
