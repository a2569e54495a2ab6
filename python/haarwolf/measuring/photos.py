"""All that is measured and kept of one photo."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from haarwolf import _core
from haarwolf._types import Floats
from haarwolf.detection import Detections
from haarwolf.detection.polygons import Outlines
from haarwolf.measuring.checked import LABELS, Answer, Answers
from haarwolf.measuring.columns import Columns, all_outlined, columns_of
from haarwolf.measuring.scale import Scale
from haarwolf.media.images import Pixels

_PREVIEW = (1400, 1400)
_DIGITS = 6


class Measured(NamedTuple):
    answer: Answer
    columns: Columns
    size: tuple[int, int]
    # A JPEG for the report, if there is one.
    preview: bytes

    @property
    def outlines(self) -> Outlines:
        return self.answer.found.outlines_or_empty

    def rows(self) -> list[list[object]]:
        """Under :attr:`Measuring.names`."""
        cells = [[*map(_cell, column.tolist())] for column in self.columns.values()]
        return [[number, *row] for number, row in enumerate(zip(*cells, strict=True), 1)]


def _cell(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.{_DIGITS}g}")
    return int(value) if isinstance(value, bool) else value


@dataclass(frozen=True)
class Measuring:
    answers: Answers
    scale: Scale
    has_report: bool

    @property
    def names(self) -> list[str]:
        return ["object", *columns_of(Detections([]), self.scale, np.zeros((1, 1), np.uint8)), "source"]

    def photo(self, path: Path, pixels: Pixels, threads: int) -> Measured:
        answer, detector = self.answers.of(path, pixels, threads), self.answers.detector
        found = all_outlined(answer.found, pixels, detector.outliner if detector else None, threads)
        columns = columns_of(found, self.scale, pixels) | {"source": answer.sources}
        columns["score"] = np.where(answer.sources == LABELS, np.nan, found.scores)
        preview = io.BytesIO()
        if self.has_report:
            picture = Image.fromarray(pixels)
            picture.thumbnail(_PREVIEW, Image.Resampling.BILINEAR)
            picture.save(preview, "JPEG", quality=82)
        return Measured(
            answer._replace(found=found), columns, (pixels.shape[1], pixels.shape[0]), preview.getvalue()
        )


def cut_out(pixels: Pixels, outline: Floats) -> Image.Image:
    """The object's part of the photo, which is transparent outside the outline."""
    size = np.array(pixels.shape[1::-1])
    start = np.floor(outline.min(axis=0)).clip(0, size - 1).astype(int)
    (left, top), (right, bottom) = start, np.ceil(outline.max(axis=0)).clip(start + 1, size).astype(int)
    crop = Image.fromarray(pixels[top:bottom, left:right])
    crop.putalpha(Image.fromarray(_core.fill_polygon(outline - start, *crop.size)))
    return crop
