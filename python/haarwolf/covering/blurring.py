"""``blur`` and ``blur_image``."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from haarwolf._files import StrPath, atomic_write
from haarwolf._parallel import thread_count
from haarwolf._types import Mask
from haarwolf.covering.cover import STYLES, Regions, cover
from haarwolf.covering.rule import Rule
from haarwolf.covering.signature import blank_comment, is_as_signed, origin_in, sign
from haarwolf.covering.timeline import Timeline
from haarwolf.detection import BaseDetector, Detections, SupportsDetect, as_detector
from haarwolf.detection.arguments import threshold
from haarwolf.images import ImageLike, Pixels, as_pixels
from haarwolf.images.editable import has_faint_parts, unveiled_pages
from haarwolf.video.detecting import Tracked, track
from haarwolf.video.kinds import MediaKind, kind_of
from haarwolf.video.painting import Plane, Writer
from haarwolf.video.sources import VideoSource
from haarwolf.video.writing import rewritten_to

# Of the model's own threshold, for small boxes and for large ones.
_THRESHOLD_SHARES = (0.5, 0.8)
# Moving objects are blurred and placed less exactly, and one frame is enough to give a face away.
_VIDEO_MARGIN = 0.1
# Of the lower threshold. In a video, a track is begun from there, in case it turns out to be sure.
_HOPEFUL_SHARE = 0.7


def blur(
    detector: SupportsDetect,
    source: StrPath,
    destination: StrPath,
    *,
    style: str = "blur",
    margin: float = 0,
    min_score: float | None = None,
    labels: Collection[str] | None = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> int:
    """Write a photo, a file of pages or a video with every object covered, and without its metadata.

    No detector finds everything, so look at the result before you publish it.

    Parameters
    ----------
    detector : Detector, Cascade or any object with a ``detect`` method
    source, destination : path
        The destination's suffix decides its format. It may be an earlier output that has not been
        changed since, but no other file.
    style : {"blur", "mosaic", "solid"}
    margin : float
        More padding on every side of a box, as a share of its mean side. Each box has some already.
    min_score : float
        The threshold; by default it is lower than the model's own.
    labels : list of str
        The classes to cover; by default all.
    n_jobs : int
        Threads; by default every core.
    **settings
        The other arguments of the detector's ``detect``, such as ``min_size``.

    Returns
    -------
    int
        How many objects were covered. In a video, each track counts once.
    """
    job = Blurring.checked(detector, style, margin, min_score, labels, settings)
    return job.write(Path(source), Path(destination), thread_count(n_jobs))


def blur_image(
    detector: SupportsDetect,
    image: ImageLike,
    *,
    style: str = "blur",
    margin: float = 0,
    min_score: float | None = None,
    labels: Collection[str] | None = None,
    bgr: bool = False,
    n_jobs: int | None = None,
    **settings: Any,
) -> Pixels:
    """:func:`haarwolf.blur` for one image in memory. It gives a new, upright uint8 array.

    With ``bgr``, colour arrays are in OpenCV's order, blue first: the one that is given, and the result.
    """
    job = Blurring.checked(detector, style, margin, min_score, labels, settings)
    pixels = np.array(as_pixels(image, bgr=bgr))
    cover(job.regions_in(pixels, thread_count(n_jobs)), style, Plane(pixels, 1, 0))
    # Swapping red and blue is its own inverse.
    return as_pixels(pixels, bgr=bgr)


@dataclass(frozen=True, eq=False)
class Blurring:
    """What to cover, and how."""

    detector: BaseDetector
    style: str
    rule: Rule
    labels: Collection[str] | None
    settings: dict[str, Any]

    @classmethod
    def checked(
        cls,
        detector: SupportsDetect,
        style: str,
        margin: float,
        min_score: float | None,
        labels: Collection[str] | None,
        settings: dict[str, Any],
    ) -> "Blurring":
        detector = as_detector(detector)
        detector.check_settings(min_score=min_score, **settings)
        if style not in STYLES:
            raise ValueError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
        if not (isinstance(margin, Real) and 0 <= margin < math.inf):
            raise ValueError(f"margin must be a number from 0 up, not {margin!r}")
        labels = [labels] if isinstance(labels, str) else labels
        if labels is not None and not len(labels):
            raise ValueError("labels must name a class to cover, or be None for all")
        if labels is not None and detector.classes and not set(labels) <= set(detector.classes):
            raise ValueError(f"the classes to cover must be among the model's: {', '.join(detector.classes)}")
        given = threshold(min_score)
        own = detector.min_score
        low, high = (min(share * own, own) if given is None else given for share in _THRESHOLD_SHARES)
        return cls(detector.thorough(), style, Rule(low, high, margin, detector.doubts), labels, settings)

    def regions_in(self, image: ImageLike, threads: int) -> Regions:
        found = self.detector.detect(image, min_score=self.rule.min_score, n_jobs=threads, **self.settings)
        found = found[self._wanted(found)]
        return self.rule.regions(found)[self.rule.passes(found)]

    def timeline(self, source: VideoSource, threads: int) -> tuple[Timeline, Iterator[Regions]]:
        """The regions of each frame, and what counts their objects on the way."""
        hopeful = min(_HOPEFUL_SHARE * self.rule.min_score, self.rule.min_score)
        frames = track(self.detector, source, hopeful, False, threads, self.settings)
        timeline = Timeline(
            replace(self.rule, margin=self.rule.margin + _VIDEO_MARGIN), self.detector.min_score
        )
        return timeline, timeline.regions(map(self._only_wanted, frames))

    def write(
        self, source: Path, destination: Path, threads: int, on_frame: Callable[[], object] = int
    ) -> int:
        _check_paths(source, destination)
        with atomic_write(destination) as file:
            with rewritten_to(file, source, destination, blank_comment(source), threads) as writer:
                objects = self._paint(source, writer, threads, on_frame)
            sign(file)
            # A video takes long enough for the earlier copy to have been retouched meanwhile.
            _check_paths(source, destination)
        return objects

    def _paint(self, source: Path, writer: Writer, threads: int, on_frame: Callable[[], object]) -> int:
        """What is all but transparent stays in the copy, so it is searched too, as if it were opaque."""
        kind = kind_of(source)
        is_veiled = kind is not MediaKind.VIDEO and has_faint_parts(source)
        if kind is MediaKind.PHOTO:
            images: list[ImageLike] = [*(unveiled_pages(source) if is_veiled else ()), source]
            found = [self.regions_in(image, threads) for image in images]
            writer.add_painted(partial(cover, np.vstack(found), self.style))
            return max(map(len, found))
        views: list[VideoSource] = [unveiled_pages(source), source] if is_veiled else [source]
        timelines = [self.timeline(view, threads) for view in views]
        for regions in zip(*(frames for _, frames in timelines), strict=True):
            writer.add_painted(partial(cover, np.vstack(regions), self.style))
            on_frame()
        return max(timeline.objects for timeline, _ in timelines)

    def _wanted(self, found: Detections) -> Mask:
        if self.labels is None or found.labels is None:
            return np.ones(len(found), bool)
        return np.isin(found.labels, list(self.labels))

    def _only_wanted(self, tracked: Tracked) -> Tracked:
        frame, rows = tracked.frame, self._wanted(tracked.frame.found)
        return tracked._replace(frame=replace(frame, found=frame.found[rows], tracks=frame.tracks[rows]))


def _check_paths(source: Path, destination: Path) -> None:
    if source.exists() and not source.is_file():
        raise ValueError(f"{source}: is not an ordinary file")
    if destination.is_file() and destination.stat().st_size:
        if source.exists() and destination.samefile(source):
            raise ValueError(f"{source}: the output would replace this input; write it somewhere else")
        if origin_in(destination) is None:
            raise FileExistsError(f"{destination}: exists, and was not written by blur; move it away first")
        if not is_as_signed(destination):
            raise FileExistsError(
                f"{destination}: may have been retouched since blur wrote it; move it away for a new copy"
            )
