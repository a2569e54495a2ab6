"""All that ``detect`` does with one file."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from haarwolf._parallel import here
from haarwolf.cli.columns import DetectionColumns
from haarwolf.cli.drawings import Drawings, encode
from haarwolf.cli.live import clock_cell, with_gaps_told
from haarwolf.detection import BaseDetector, Detections
from haarwolf.media.images import Pixels, as_pixels
from haarwolf.media.video.clock import time_of_day
from haarwolf.media.video.kinds import MediaKind
from haarwolf.media.video.live_source import LiveSource
from haarwolf.tracking.detecting import Tracked, track, watch

Cells = list[list[object]]


class PhotoResult(NamedTuple):
    found: Detections
    rows: Cells
    drawing: bytes


@dataclass(frozen=True, eq=False)
class DetectTask:
    """It can be sent to another process."""

    detector: BaseDetector
    settings: dict[str, Any]
    classifier: Any
    columns: DetectionColumns
    draws: bool
    # What relative paths start from.
    folder: Path

    def __call__(self, path: Path, threads: int) -> PhotoResult:
        path = self.folder / path
        # A large photo's colours outweigh all that a cascade needs, so they are kept only if needed.
        needs_colour = self.draws or self.classifier is not None or self.columns.has_outlines
        pixels = as_pixels(path) if needs_colour else self.detector.prepare(path)
        found = self.detector.detect(pixels, n_jobs=threads, **self.settings)
        rows, captions = self._describe(found, pixels, found, threads)
        return PhotoResult(
            found, rows, encode(found.plot(pixels, captions=captions), path) if self.draws else b""
        )

    def frames(self, path: Path, kind: MediaKind, drawings: Drawings | None, threads: int) -> Iterator[Cells]:
        """The rows of each frame of a video or a file of pages."""
        with drawings.video(path, kind, threads) if drawings else nullcontext() as writer:
            min_score = self.settings.get("min_score")
            for tracked in track(self.detector, path, min_score, True, threads, self.settings):
                frame, (rows, captions) = tracked.frame, self._describe_frame(tracked, threads)
                yield rows
                if writer and frame.image is not None:
                    numbered = [f"#{id} {text}" for id, text in zip(frame.tracks, captions, strict=True)]
                    writer.add_instead(np.asarray(frame.found.plot(frame.image, captions=numbered)))

    def live(self, source: LiveSource, threads: int) -> Iterator[Cells]:
        """The same with two more columns. A gap has a row at its start, and one at its end."""

        def gap_row(time: float, mark: str) -> list[object]:
            clock = clock_cell(time_of_day(source.started, time))
            return [*[None] * len(self.columns.names), None, time, None, clock, mark]

        frames = watch(self.detector, source, self.settings.get("min_score"), True, threads, self.settings)
        is_in_gap = False
        for seen in with_gaps_told(source, frames):
            if isinstance(seen, Tracked):
                rows = [
                    [*row, clock_cell(seen.frame.clock), None]
                    for row in self._describe_frame(seen, threads)[0]
                ]
                yield [gap_row(seen.seconds, "end"), *rows] if is_in_gap else rows
            elif not is_in_gap:
                yield [gap_row(seen.start, "start")]
            is_in_gap = not isinstance(seen, Tracked)

    def _describe_frame(self, tracked: Tracked, threads: int) -> tuple[Cells, list[str]]:
        frame, seen = tracked.frame, tracked.corrected or tracked.frame
        assert seen.image is not None
        rows, captions = self._describe(frame.found, seen.image, seen.found, threads)
        time, tracks = None if frame.time is None else round(frame.time, 6), frame.tracks.tolist()
        return [[*row, frame.index, time, id] for row, id in zip(rows, tracks, strict=True)], captions

    def _describe(
        self, found: Detections, pixels: Pixels, seen: Detections, threads: int
    ) -> tuple[Cells, list[str]]:
        """Each detection's cells, and its caption. ``seen`` is where it lies in these pixels."""
        if self.classifier is None or not len(found):
            return self.columns.rows(found, None), found.captions()
        with here(threads):
            verdicts = self.classifier.classify_boxes(pixels, seen.frames, self.detector, seen.angles)
        captions = [
            f"{label} {confidence:.0%}" if confidence else "unknown"
            for label, confidence in zip(*verdicts, strict=True)
        ]
        return self.columns.rows(found, verdicts), captions
