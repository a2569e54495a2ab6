"""The polygon of each shape that labelling tools draw, and its upright box as x, y, width and height."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from haarwolf import _core
from haarwolf._types import Floats, Mask
from haarwolf.detection.column_checks import MAX_COORDINATE
from haarwolf.detection.polygons import NO_OUTLINE, box_round, rectangle

_ELLIPSE_CORNERS = 64
# Polygons that overlap are combined on a grid with this side.
_GRID = 1024
MAX_MASK_PIXELS = 2**28


class Figure(NamedTuple):
    box: Sequence[float]
    outline: Floats = NO_OUTLINE


def around(points: Iterable[Sequence[float]]) -> list[float]:
    xs, ys = zip(*points, strict=True)
    if not math.isfinite(sum(xs) + sum(ys)):
        raise ValueError("a box must be four finite numbers")
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def polygon(points: ArrayLike) -> Figure:
    corners = np.array(points, float)
    if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3:
        raise ValueError("a polygon needs at least three points, each an x and a y")
    if not np.abs(corners).max() <= MAX_COORDINATE:
        raise ValueError("a polygon's points must be finite numbers, in pixels")
    return Figure(box_round(corners).tolist(), corners)


def rotated(box: Sequence[float], degrees: float, pivot: float = 0.5) -> Figure:
    """A box that is rotated clockwise about its centre or, with a ``pivot`` of 0, its top left corner."""
    if not degrees:
        return Figure(box)
    origin = np.add(box[:2], np.multiply(pivot, box[2:]))
    return polygon(origin + (rectangle(box) - origin) @ _rotation(degrees))


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Figure:
    axes = np.diag([radius_x, radius_y]) @ _rotation(degrees)
    across, down = np.hypot(*axes).tolist()
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    outline = polygon(np.column_stack([np.cos(angles), np.sin(angles)]) @ axes + (x, y)).outline
    return Figure([x - across, y - down, 2 * across, 2 * down], outline)


def _rotation(degrees: float) -> Floats:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def traced(mask: Mask, left: float = 0, top: float = 0) -> Floats:
    """The outline that holds just the mask's pixels. An empty mask has none."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return NO_OUTLINE
    within = np.ascontiguousarray(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1])
    return np.asarray(np.add(_core.trace_mask(within), (left + columns[0], top + rows[0])))


def from_runs(runs: Sequence[int], lines: int, length: int) -> tuple[Mask, int]:
    """A mask of so many lines, from the lengths of its runs, of which the first is of zeros.

    It gives only the lines from the first that is not empty to the last, and that first one's number.
    """
    if not 0 < lines * length <= MAX_MASK_PIXELS or lines < 0:
        raise ValueError(f"a mask must have from 1 to {MAX_MASK_PIXELS:,} pixels")
    if min(runs, default=0) < 0 or sum(runs) != lines * length:
        raise ValueError(f"the mask's runs do not add up to its {lines * length:,} pixels")
    kept = np.array(runs)
    first = int(kept[0] // length)
    kept[0] -= first * length
    kept[-1] %= length if len(kept) % 2 else kept[-1] + 1
    return (np.arange(len(kept)) % 2 == 1).repeat(kept).reshape(-1, length), first


def united(parts: Sequence[Floats]) -> Floats:
    """One outline for an object of several parts. It has none unless they all have one."""
    if len(parts) == 1 or not all(map(len, parts)):
        return parts[0] if len(parts) == 1 else NO_OUTLINE
    on_grid, _, _ = _on_grid(parts)
    _, (together, *own), _ = _core.shared_pixels([_core.join_rings(on_grid), *on_grid], [], _GRID, _GRID)
    return _core.join_rings(list(parts)) if together == sum(own) else by_masks(parts, np.logical_or)


def by_masks(parts: Sequence[Floats], combine: Callable[[Mask, Mask], Mask]) -> Floats:
    """The outline of what ``combine`` makes of the polygons' masks."""
    on_grid, corner, scale = _on_grid(parts)
    mask = reduce(combine, (_core.fill_polygon(part, _GRID, _GRID) for part in on_grid))
    rings = [_core.simplify_ring(ring, 1.5) for ring in _core.split_rings(traced(mask))]
    return np.asarray(_core.join_rings(rings) / scale + corner)


def _on_grid(parts: Sequence[Floats]) -> tuple[list[Floats], Floats, float]:
    box = box_round(np.concatenate(parts))
    scale = _GRID / max(*box[2:], 1e-9)
    return [(part - box[:2]) * scale for part in parts], box[:2], scale


def united_figures(first: Figure, second: Figure) -> Figure:
    box = box_round(np.concatenate([rectangle(first.box), rectangle(second.box)]))
    return Figure(box.tolist(), united([first.outline, second.outline]))
