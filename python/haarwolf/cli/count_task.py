"""All that ``count`` does with one input."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from haarwolf.cli.count_drawing import RunningCounts, with_counts
from haarwolf.cli.count_table import Row, period_rows, photo_rows
from haarwolf.cli.drawings import Drawings, encode
from haarwolf.cli.each_file import OnFrame
from haarwolf.cli.live import clock_cell, with_gaps_told
from haarwolf.counting.counter import EventCounter
from haarwolf.counting.periods import Periods
from haarwolf.counting.shapes import Shapes
from haarwolf.counting.video import steps
from haarwolf.detection import BaseDetector, Detections
from haarwolf.media.images import Pixels, as_pixels
from haarwolf.media.video.kinds import kind_of
from haarwolf.media.video.live_source import LiveSource
from haarwolf.media.video.painting import Writer
from haarwolf.tracking.detecting import Tracked, track, watch

if TYPE_CHECKING:
    from haarwolf.measuring.checked import Answers


class Results(NamedTuple):
    rows: list[Row]
    events: tuple[dict[str, Any], ...] = ()
    # Of a photo.
    drawing: bytes = b""


@dataclass(frozen=True, eq=False)
class CountTask:
    detector: BaseDetector
    settings: dict[str, Any]
    shapes: Shapes
    # The seconds of each interval.
    every: float | None
    drawings: Drawings | None
    # Is given the number of objects in each photo and frame.
    on_found: Callable[[int], None]
    # Where labels are results.
    answers: "Answers | None"

    def photo(self, path: Path, threads: int) -> Results:
        pixels = as_pixels(path) if self.drawings else self.detector.prepare(path)
        self.shapes.check_in_view((pixels.shape[1], pixels.shape[0]))
        if self.answers:
            found, source, _ = self.answers.of(path, pixels, threads)
        else:
            found, source = self.detector.detect(pixels, n_jobs=threads, **self.settings), None
            self.on_found(len(found))
        rows = [row._replace(source=source) for row in photo_rows(found, self.shapes)]
        return Results(rows, drawing=encode(self._drawn(found, pixels, rows), path) if self.drawings else b"")

    def pages(self, path: Path, threads: int, on_frame: OnFrame) -> Results:
        """Of a file of photos."""
        rows, min_score = [], self.settings.get("min_score")
        with self._writer(path, threads) as writer:
            for tracked in track(self.detector, path, min_score, True, threads, self.settings):
                page = tracked.frame
                self.shapes.check_in_view(tracked.step.size)
                self.on_found(len(page.found))
                rows += (own := photo_rows(page.found, self.shapes, page.index))
                if writer and page.image is not None:
                    writer.add_instead(np.asarray(self._drawn(page.found, page.image, own)))
                on_frame()
        return Results(rows)

    def video(self, source: Path | LiveSource, threads: int, on_frame: OnFrame) -> Iterator[Results]:
        """As they come, from the first frame on."""
        counter, running = EventCounter(self.shapes), RunningCounts(self.shapes)
        periods, classes = Periods(counter, self.every), self.detector.classes
        min_score = self.settings.get("min_score")
        frames = watch(self.detector, source, min_score, bool(self.drawings), threads, self.settings)
        with (
            self._writer(source, threads) as writer,
            closing(steps(counter, with_gaps_told(source, frames))) as counted,
        ):
            for seen, events in counted:
                if counter.end is None:
                    continue
                ended = periods.add(events) + (periods.finish() if seen is None else [])
                objects = counter.objects() if ended and not self.every else None
                yield Results(
                    [row for period in ended for row in period_rows(period, self.shapes, classes, objects)],
                    tuple(asdict(event) | {"clock": clock_cell(event.clock)} for event in events),
                )
                if not isinstance(seen, Tracked):
                    continue
                self.on_found(len(seen.frame.found))
                if writer and (frame := seen.frame).image is not None:
                    running.add(events)
                    picture = frame.found.plot(frame.image, captions=[f"#{id}" for id in frame.tracks])
                    captions = running.captions() or {"": counter.objects()}
                    writer.add_instead(np.asarray(with_counts(picture, self.shapes, captions)))
                on_frame()

    def _writer(self, source: Path | LiveSource, threads: int) -> AbstractContextManager[Writer | None]:
        if self.drawings and isinstance(source, Path):
            return self.drawings.video(source, kind_of(source), threads)
        return nullcontext()

    def _drawn(self, found: Detections, pixels: Pixels, rows: list[Row]) -> Image.Image:
        return with_counts(found.plot(pixels), self.shapes, {row.zone or "": row.numbers for row in rows})
