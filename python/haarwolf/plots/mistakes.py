"""Sheets of what a model got wrong."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections
from haarwolf.evaluation import DetectionReport
from haarwolf.media.images import Pixels, as_pixels
from haarwolf.plots.figure import literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS, _ROWS = 6, 4
_TILE = 256
_TRUE, _FOUND = "#00c853", "#ff1744"


def plot_mistakes(
    report: DetectionReport, photos: Dataset, found: Sequence[Detections], pixels: Callable[[int], Pixels]
) -> tuple["Figure", "Figure"]:
    """The worst misses, and the surest false boxes. ``pixels`` gives the photo with an index."""
    misses = [
        (photo, photos[photo].boxes[index], str(photos[photo].labels[index]))
        for photo, index in report.missed_objects[: _COLUMNS * _ROWS].tolist()
    ]
    false = [
        (photo, found[photo].xywh[index], found[photo].captions()[index])
        for photo, index in report.false_detections[: _COLUMNS * _ROWS].tolist()
    ]

    def sheet(title: str, mistakes: list[tuple[int, NDArray[Any], str]]) -> "Figure":
        figure, tiles = _blank_sheet(f"{title}. True boxes are green, and detections red.", len(mistakes))
        for axes, (index, box, caption) in zip(tiles, mistakes, strict=True):
            thresholds = [report.min_scores.get(name, report.min_score) for name in found[index].classes]
            detected = found[index].xywh[found[index].scores >= np.take(thresholds, found[index].class_ids)]
            _show(axes, pixels(index), box, {_TRUE: photos[index].boxes, _FOUND: detected})
            where = f"{PurePath(photos[index].origin).name[-24:]} at {box[0]:.0f}, {box[1]:.0f}"
            axes.set_title(literal(f"{caption[-32:]}\n{where}"), fontsize=7)
        return figure

    return (
        sheet(f"The worst {len(misses)} of {len(report.missed_objects)} missed objects", misses),
        sheet(
            f"The surest {len(false)} of {len(report.false_detections)} false boxes, or unlabelled objects",
            false,
        ),
    )


def plot_photos(title: str, photos: Sequence[Photo], captions: Sequence[str]) -> "Figure":
    """The first ones, as many as fit a sheet."""
    figure, tiles = _blank_sheet(title, min(len(photos), _COLUMNS * _ROWS))
    for axes, photo, caption in zip(tiles, photos, captions, strict=False):
        small = Image.fromarray(as_pixels(photo.image)).convert("RGB")
        small.thumbnail((_TILE, _TILE))
        axes.imshow(small)
        axes.set_title(literal(f"{caption}\n{PurePath(photo.origin).name[-32:]}"), fontsize=7)
    return figure


def _blank_sheet(title: str, count: int) -> tuple["Figure", list[Any]]:
    rows = max(-(-count // _COLUMNS), 1)
    figure = new_figure(2.2 * _COLUMNS, 2.5 * rows + 0.4)
    figure.suptitle(title)
    tiles = [figure.add_subplot(rows, _COLUMNS, place + 1) for place in range(count)]
    for axes in tiles:
        axes.set_axis_off()
    return figure, tiles


def _show(axes: Any, pixels: Pixels, middle: NDArray[Any], boxes: dict[str, NDArray[Any]]) -> None:
    from matplotlib.patches import Rectangle

    centre, reach = middle[:2] + middle[2:] / 2, max(1.1 * middle[2:].max(), 16)
    left, top = np.floor(centre - reach).clip(0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
    right, bottom = np.ceil(centre + reach).clip((left + 1, top + 1), pixels.shape[1::-1]).astype(int)
    part = Image.fromarray(pixels[top:bottom, left:right]).convert("RGB")
    part.thumbnail((_TILE, _TILE))
    axes.imshow(part, extent=(left, right, bottom, top))
    for colour, rows in boxes.items():
        near = (np.abs(rows[:, :2] + rows[:, 2:] / 2 - centre) < reach + rows[:, 2:] / 2).all(axis=1)
        for x, y, width, height in rows[near]:
            axes.add_patch(Rectangle((x, y), width, height, fill=False, color=colour, linewidth=1.2))
    axes.set(xlim=(left, right), ylim=(bottom, top))
