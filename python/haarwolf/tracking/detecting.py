"""``detect_video``: decoding, detecting and tracking side by side."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from haarwolf._parallel import map_on_threads, thread_count
from haarwolf.detection import BaseDetector, Detections, SupportsDetect, as_detector
from haarwolf.detection.arguments import threshold
from haarwolf.media.images import Pixels, as_pixels, each_image
from haarwolf.media.video.clock import time_of_day
from haarwolf.media.video.correction import TimedPixels
from haarwolf.media.video.live_source import Gap, LiveSource, live_source
from haarwolf.media.video.sources import (
    VideoSource,
    is_file,
    is_file_of_photos,
    read_frames,
    read_live,
)
from haarwolf.tracking.camera import Camera, CameraStep, Thumbnail, thumbnail
from haarwolf.tracking.tracker import Tracker

# A box with this share of the threshold may continue a track.
_WEAK_SHARE = 0.4
# Where a source has no clock, or its clock stands still, gaps are counted in frames of this length.
NOMINAL_SECONDS = 1 / 30
# The objects' scale is searched for once in so many frames.
_FRAMES_PER_SEARCH = 20


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """What :func:`haarwolf.detect_video` found in one frame.

    Attributes
    ----------
    index : int
        The frame's number, from 0. The frames of a live source that were dropped have none.
    time : float or None
        Seconds since the first frame. None for pages and for an iterable, which have no clock.
    found : Detections
    tracks : ndarray of shape (n,)
        An ID for each box, from 1, which its object keeps while it is in view.
    image : ndarray or None
        The upright pixels, if ``keep_images`` asked for them.
    clock : datetime or None
        For a live source, ``time`` as the local date and time.
    gap : float
        If a live source was broken just before this frame, for how many seconds. All tracks end there.
    """

    index: int
    time: float | None
    found: Detections
    tracks: NDArray[np.int64]
    image: Pixels | None = field(default=None, repr=False)
    clock: datetime | None = None
    gap: float = 0.0


class Tracked(NamedTuple):
    frame: VideoFrame
    # The frame's time, or what stands in for it.
    seconds: float
    step: CameraStep
    # As in :class:`Matches`.
    first_ids: NDArray[np.int64]
    # The frame as the detector saw it, if that is not as it is stored.
    corrected: VideoFrame | None = None


class _Scanned(NamedTuple):
    source: TimedPixels
    corrected: Pixels
    found: Detections
    small: Thumbnail


def detect_video(
    detector: SupportsDetect,
    source: VideoSource,
    *,
    min_score: float | None = None,
    keep_images: bool = False,
    bgr: bool = False,
    n_jobs: int | None = None,
    **settings: Any,
) -> Iterator[VideoFrame]:
    """Find objects in each frame, and follow them from one frame to the next.

    A damaged file gives its frames up to the damage, and then raises ``ValueError``.

    Parameters
    ----------
    detector : Detector, Cascade or any object with a ``detect`` method
    source : path, str or iterable of images
        A video, which needs the extra ``video``; an animated image or one of several pages; a folder
        of frames; or any images. An iterable is never read ahead, so a camera's frames do not lag.
        A str may also be a live source: ``"camera:0"``, or an RTSP or HTTP address. Frames that come
        faster than they are taken are dropped, and a stream that breaks is opened again.
    min_score : float
        The score from which a box starts a track; by default the model's threshold. A box that
        continues a track may score less.
    keep_images : bool
        Give each frame's pixels too.
    bgr : bool
        Whether colour arrays are in OpenCV's order, blue first: those of ``source``, and the kept images.
    n_jobs : int
        Threads; by default every core.
    **settings
        The other arguments of the detector's ``detect``, such as ``min_size``.
    """
    frames = watch_as_asked(detector, source, min_score, keep_images, bgr, n_jobs, settings)
    return (seen.frame for seen in frames if isinstance(seen, Tracked))


def watch_as_asked(
    detector: SupportsDetect,
    source: VideoSource,
    min_score: float | None,
    keep_images: bool,
    bgr: bool,
    n_jobs: int | None,
    settings: dict[str, Any],
) -> Generator[Tracked | Gap]:
    """:func:`watch` with the arguments of :func:`detect_video`, which are checked at once."""
    live, detector = live_source(source), as_detector(detector)
    detector.check_settings(min_score=min_score, **settings)
    if bgr and not isinstance(source, str | os.PathLike):
        source = (as_pixels(image, name, bgr=True) for name, image in each_image(source, "source"))
    frames = watch(
        detector, live or source, threshold(min_score), keep_images, thread_count(n_jobs), settings
    )
    return (_with_bgr_image(seen) for seen in frames) if bgr else frames


def _with_bgr_image(seen: Tracked | Gap) -> Tracked | Gap:
    if isinstance(seen, Gap) or seen.frame.image is None:
        return seen
    # Swapping red and blue is its own inverse.
    return seen._replace(frame=replace(seen.frame, image=as_pixels(seen.frame.image, bgr=True)))


def watch(
    detector: BaseDetector,
    source: VideoSource | LiveSource,
    start_score: float | None,
    keep_images: bool,
    threads: int,
    settings: dict[str, Any],
) -> Generator[Tracked | Gap]:
    """:func:`track`, for a live source too. After each gap the tracks begin anew, and the numbers go on."""
    if not isinstance(source, LiveSource):
        yield from track(detector, source, start_score, keep_images, threads, settings)
        return
    index, highest_id, latest = 0, 0, 0.0
    with closing(read_live(source)) as frames:
        for is_gap, run in groupby(frames, lambda frame: isinstance(frame, Gap)):
            if is_gap:
                yield from cast(Iterator[Gap], run)
                continue
            unbroken, first_index, ids_before = cast(Iterator[TimedPixels], run), index, highest_id
            for tracked in _track(detector, unbroken, start_score, keep_images, threads, settings):
                frame = replace(
                    tracked.frame,
                    index=index,
                    tracks=tracked.frame.tracks + ids_before,
                    clock=time_of_day(source.started, tracked.seconds),
                    gap=round(tracked.seconds - latest, 3) if index == first_index else 0.0,
                )
                yield tracked._replace(frame=frame, first_ids=tracked.first_ids + ids_before)
                index, latest = index + 1, tracked.seconds
                highest_id = int(frame.tracks.max(initial=highest_id))


def track(
    detector: BaseDetector,
    source: VideoSource,
    start_score: float | None,
    keep_images: bool,
    threads: int,
    settings: dict[str, Any],
    misses_nothing: bool = False,
) -> Generator[Tracked]:
    """Without a ``start_score``, each class has its own.

    ``misses_nothing`` searches every frame for the objects' scale, and keeps boxes that lie within others.
    """
    reads_ahead = is_file(source) and detector.is_thread_safe
    options = misses_nothing, is_file_of_photos(source), reads_ahead
    with closing(read_frames(source)) as frames:
        yield from _track(detector, frames, start_score, keep_images, threads, settings, *options)


def _track(
    detector: BaseDetector,
    frames: Iterator[TimedPixels],
    start_score: float | None,
    keep_images: bool,
    threads: int,
    settings: dict[str, Any],
    misses_nothing: bool = False,
    are_photos: bool = False,
    reads_ahead: bool = False,
) -> Iterator[Tracked]:
    lowest = (
        min(detector.min_score, *detector.min_scores.values(), np.inf) if start_score is None else start_score
    )
    settings = {**settings, "min_score": min(_WEAK_SHARE * lowest, lowest)}
    # Only what the tracker keeps is worth outlining.
    outlines = settings.pop("outlines", False)

    def with_detectors(frames: Iterator[TimedPixels]) -> Iterator[tuple[TimedPixels, BaseDetector]]:
        framed = detector
        for index, frame in enumerate(frames):
            if not (are_photos or misses_nothing or index % _FRAMES_PER_SEARCH):
                framed = framed.framed_like(frame.correction.applied_to(frame.pixels), n_jobs=1, **settings)
            yield frame, framed

    def scan(task: tuple[TimedPixels, BaseDetector], own_threads: int) -> _Scanned:
        frame, framed = task
        frame = frame._replace(pixels=np.ascontiguousarray(frame.pixels))
        pixels = frame.correction.applied_to(frame.pixels)
        found = framed.detect(pixels, n_jobs=own_threads, **settings)
        return _Scanned(frame, pixels, found, thumbnail(pixels))

    damage = list[Exception]()
    if reads_ahead:
        scans = map_on_threads(scan, with_detectors(_until_damage(frames, damage)), threads, ahead=2)
    else:
        scans = (scan(task, threads) for task in with_detectors(frames))
    camera, tracker, seconds = Camera(), Tracker(drops_parts=not misses_nothing), -NOMINAL_SECONDS
    for index, ((time, stored, _), pixels, found, small) in enumerate(scans):
        seconds = time if time is not None and time > seconds else seconds + NOMINAL_SECONDS
        size = pixels.shape[1], pixels.shape[0]
        step = (
            CameraStep(True, np.zeros(2), size)
            if are_photos
            else camera.step(small, size, found.upright_frames, seconds)
        )
        second_look = partial(detector.detect_near, pixels, n_jobs=1, **settings)
        is_strong = found.scores >= (detector.thresholds(found) if start_score is None else start_score)
        found, ids, first_ids = tracker.update(pixels, found, is_strong, seconds, step, second_look)
        found = detector.outlined(pixels, found, n_jobs=threads) if outlines else found
        frame = VideoFrame(index, time, found, ids, pixels if keep_images else None)
        tracked = Tracked(frame, seconds, step, first_ids)
        yield tracked if pixels is stored else _as_stored(tracked, stored)
    if damage:
        raise damage[0]


def _as_stored(tracked: Tracked, pixels: Pixels) -> Tracked:
    """Rows, lines, covers and writers all refer to the stored pixels."""
    seen, step, size = tracked.frame, tracked.step, (pixels.shape[1], pixels.shape[0])
    scales = np.divide(size, step.size)
    frame = replace(seen, found=seen.found.scaled(*scales), image=None if seen.image is None else pixels)
    return tracked._replace(
        frame=frame, step=step._replace(shift=step.shift * scales, size=size), corrected=seen
    )


def _until_damage(frames: Iterator[TimedPixels], damage: list[Exception]) -> Iterator[TimedPixels]:
    """Keeps the error back, so that the frames that were read ahead of it are still given."""
    try:
        yield from frames
    except (OSError, ValueError) as error:
        damage.append(error)
