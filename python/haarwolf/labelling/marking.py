"""Outlines for the page: of what is under a click or in a box, and after a stroke of the pen."""

import numpy as np
from numpy.typing import ArrayLike

from haarwolf._types import Floats
from haarwolf.datasets.shapes import by_masks, polygon
from haarwolf.detection import Detections, Outliner
from haarwolf.detection.iou import intersections
from haarwolf.detection.outliner import bundled_outliner
from haarwolf.detection.polygons import box_round
from haarwolf.media.images import Pixels

# How much the logarithms of a class's sides spread, and a click's distance from the middle over the sides.
_SIZE_SPREAD, _CLICK_SPREAD = 1.0, 0.35
# With no example, a colony is likelier meant than its dish. This is a power of the area.
_SMALLER_FIRST = 0.07
# A rough outline that holds most of a marked object's box is probably of several objects.
_SWALLOWED, _DOUBT = 0.7, 0.5


def outline_under(
    outliner: Outliner, pixels: Pixels, click: tuple[float, float], others: ArrayLike, like: ArrayLike
) -> Floats:
    """``others`` are the boxes of the photo's marked objects, and ``like`` some of the same class."""
    # Only the bundled outliner has learnt clicks.
    rough, merits = bundled_outliner()._under(pixels, click)
    boxes, marked, examples = (
        np.array(list(map(box_round, rough))),
        Detections(others).frames,
        Detections(like).frames,
    )
    sides = boxes[:, 2:].clip(1)
    if len(examples):
        usual = np.median(examples[:, 2:].prod(axis=1)).clip(1)
        merits *= _bell(np.log(sides.prod(axis=1) / usual) / 2, _SIZE_SPREAD)
    else:
        merits *= sides.prod(axis=1) ** -_SMALLER_FIRST
    merits *= _bell(np.hypot(*((click - boxes[:, :2]) / sides - 0.5).T), _CLICK_SPREAD)
    swallows = (intersections(boxes[:, None], marked) > _SWALLOWED * marked[:, 2:].prod(axis=1)).any(axis=1)
    holds_click = ((boxes[:, :2] <= click) & (boxes[:, :2] + boxes[:, 2:] >= click)).all(axis=1)
    best = (merits * np.where(swallows, _DOUBT, 1) + holds_click).argmax()
    return outlines_in(outliner, pixels, boxes[[best]], marked)[0]


def _bell(values: Floats, spread: float) -> Floats:
    """Cauchy's, whose long tails leave room for the odd case."""
    return np.asarray(1 / (1 + np.square(values / spread)))


def outlines_in(outliner: Outliner, pixels: Pixels, boxes: ArrayLike, others: ArrayLike) -> list[Floats]:
    """They leave the ``others``, which are boxes too, their own pixels."""
    own, marked = Detections(boxes).frames, Detections(others).frames
    neighbours = marked[np.any(intersections(marked[:, None], own), axis=1)]
    return outliner.outline(pixels, np.vstack([own, neighbours]), n_jobs=1)[: len(own)]


def redrawn(outline: ArrayLike, stroke: ArrayLike, adds: bool) -> Floats:
    """With what the stroke goes round, or without it."""
    parts = [polygon(outline).outline, polygon(stroke).outline]
    return by_masks(parts, np.logical_or if adds else np.greater)
