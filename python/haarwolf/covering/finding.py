"""Finding what to cover in a photo, a file of pages or a video."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from haarwolf._types import Mask
from haarwolf.covering.covers import Covers, Rows, joined, new_track
from haarwolf.covering.rule import Rule, are_faces
from haarwolf.covering.signature import fingerprint_of
from haarwolf.covering.timeline import covers_of
from haarwolf.detection import BaseDetector, Detections, SupportsDetect, as_detector
from haarwolf.detection.arguments import threshold
from haarwolf.media.images import ImageLike
from haarwolf.media.images.editable import has_faint_parts, unveiled_pages
from haarwolf.media.video.kinds import MediaKind, holds_photos, kind_of
from haarwolf.media.video.sources import VideoSource, lazy_frames
from haarwolf.tracking.detecting import Tracked, track

# Of the model's own threshold, for small boxes and for large ones. A video gives an object many chances.
_PHOTO_SHARES, _VIDEO_SHARES = (0.3, 0.6), (0.5, 0.8)
# Moving objects are blurred and placed less exactly, and one frame is enough to give a face away.
_VIDEO_MARGIN = 0.03
# Of the lower threshold. In a video, a track is begun from there, in case it turns out to be sure.
_HOPEFUL_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Finder:
    detector: BaseDetector
    photo_rule: Rule
    video_rule: Rule
    # One box with this score makes a track sure.
    sure_score: float
    labels: Collection[str] | None
    settings: dict[str, Any]
    # Watching what each track shows takes time, and matters only where one may be kept visible.
    is_for_table: bool = False

    @classmethod
    def checked(
        cls,
        detector: SupportsDetect,
        margin: float,
        min_score: float | None,
        labels: Collection[str] | None,
        settings: dict[str, Any],
    ) -> Self:
        detector = as_detector(detector)
        detector.check_settings(min_score=min_score, **settings)
        if not (isinstance(margin, Real) and 0 <= margin < math.inf):
            raise ValueError(f"margin must be a number from 0 up, not {margin!r}")
        labels = [labels] if isinstance(labels, str) else labels
        if labels is not None and not len(labels):
            raise ValueError("labels must name a class to cover, or be None for all")
        if labels is not None and detector.classes and not set(labels) <= set(detector.classes):
            raise ValueError(f"the classes to cover must be among the model's: {', '.join(detector.classes)}")
        given, each = threshold(min_score), detector.min_scores
        own = min((each[name] for name in labels or each if name in each), default=detector.min_score)

        def rule(shares: tuple[float, float], margin: float, cap: float = math.inf) -> Rule:
            if given is not None:
                return Rule(given, given, margin, detector.uncertainties)
            low, high = (min(share * own, own) for share in shares)
            return Rule(min(low, cap), high, margin, detector.uncertainties)

        rules = (
            rule(_PHOTO_SHARES, margin, detector._hint_score),
            rule(_VIDEO_SHARES, margin + _VIDEO_MARGIN),
        )
        return cls(detector.thorough(), *rules, own if given is None else given, labels, settings)

    def in_file(self, source: Path, threads: int, on_frame: Callable[[], object] = int) -> Covers:
        fingerprint = fingerprint_of(source)
        return replace(self._in_all_layers(source, threads, on_frame), fingerprint=fingerprint)

    def _in_all_layers(self, source: Path, threads: int, on_frame: Callable[[], object]) -> Covers:
        """What is all but transparent stays in the copy, so it is searched too, as if it were opaque."""
        kind, are_photos = kind_of(source), holds_photos(source)
        if kind is MediaKind.PHOTO:
            covers = self.in_image(source, threads)
        elif are_photos:
            covers = self._in_photos((page() for page in lazy_frames(source)), threads, on_frame)
        else:
            covers = self._in_frames(source, threads, on_frame)
        if kind is MediaKind.VIDEO or not has_faint_parts(source):
            return covers
        search = self._in_photos if are_photos or kind is MediaKind.PHOTO else self._in_frames
        return covers.with_news_from(search(unveiled_pages(source), threads, int))

    def in_image(self, image: ImageLike, threads: int) -> Covers:
        return self._in_photos([image], threads, int)

    def _in_photos(self, photos: Iterable[ImageLike], threads: int, on_frame: Callable[[], object]) -> Covers:
        rule, tracks, count = self.photo_rule, list[Rows](), 0
        for pixels in map(self.detector.prepare, photos):
            found = self.detector.detect(pixels, min_score=rule.min_score, n_jobs=threads, **self.settings)
            found = found[self._wanted(found) & rule.passes(found)]
            shapes = zip(rule.edges(found, (pixels.shape[1], pixels.shape[0])), are_faces(found), strict=True)
            tracks += (new_track(count, edges[None], is_face) for edges, is_face in shapes)
            count += 1
            on_frame()
        return joined(tracks, count)

    def _in_frames(self, source: VideoSource, threads: int, on_frame: Callable[[], object]) -> Covers:
        def only_wanted(tracked: Tracked) -> Tracked:
            on_frame()
            frame, rows = tracked.frame, self._wanted(tracked.frame.found)
            frame = replace(frame, found=frame.found[rows], tracks=frame.tracks[rows])
            return tracked._replace(frame=frame, first_ids=tracked.first_ids[rows])

        hopeful = min(_HOPEFUL_SHARE * self.video_rule.min_score, self.video_rule.min_score)
        # After a cut, no frame may wait for the next search for the objects' scale.
        frames = track(
            self.detector,
            source,
            hopeful,
            self.is_for_table,
            threads,
            self.settings,
            misses_nothing=True,
        )
        return covers_of(map(only_wanted, frames), self.video_rule, self.sure_score)

    def _wanted(self, found: Detections) -> Mask:
        if self.labels is None or found.labels is None:
            return np.ones(len(found), bool)
        return np.isin(found.labels, list(self.labels))
