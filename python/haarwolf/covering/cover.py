"""Painting over regions, so that nothing in them can be recognised.

A region is its left, top, right and bottom edges, in pixels.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf.video.painting import Plane

Regions = NDArray[np.float64]

STYLES = ("blur", "mosaic", "solid")
# All that is left of a region is the mean of so many cells each way, however large it is.
_CELLS = 4


def cover(regions: Regions, style: str, plane: Plane) -> None:
    rows, columns = plane.samples.shape[:2]
    for left, top, right, bottom in (regions / plane.pixels_per_sample).tolist():
        down, across = _within(top, bottom, rows), _within(left, right, columns)
        part = plane.samples[down, across]
        if not part.size:
            continue
        if style == "solid":
            part[:] = plane.black
        else:
            part[:] = _coarse(part, (bottom - top, right - left), is_smooth=style == "blur")


def _within(start: float, end: float, length: int) -> slice:
    return slice(min(max(math.floor(start), 0), length), min(max(math.ceil(end), 0), length))


def _coarse(part: NDArray[Any], whole: tuple[float, float], is_smooth: bool) -> NDArray[Any]:
    """A region that the picture's edge cuts off gets fewer cells, and not finer ones."""
    means: NDArray[Any] = part
    spreads = []
    for axis, (length, full) in enumerate(zip(part.shape, whole, strict=False)):
        cells = max(min(round(_CELLS * length / full), _CELLS, length // 2), 1)
        edges = np.arange(cells + 1) * length // cells
        widths = np.diff(edges).reshape(-1, *[1] * (part.ndim - 1 - axis))
        means = np.add.reduceat(means, edges[:-1], axis, np.float64) / widths
        spreads.append(_spread(edges, is_smooth))
    rows = np.einsum("xj,ij...->ix...", spreads[1], means.astype(np.float32))
    return np.rint(np.tensordot(spreads[0], rows, 1))


def _spread(edges: NDArray[np.intp], is_smooth: bool) -> NDArray[np.float32]:
    """How much of each cell's mean each sample gets."""
    places = np.arange(edges[-1])[:, None] + 0.5
    if is_smooth:
        weights = np.exp(-2 * np.square((places - (edges[:-1] + edges[1:]) / 2) / np.diff(edges).mean()))
    else:
        weights = (edges[:-1] < places) & (places < edges[1:])
    shares: NDArray[np.float32] = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares
