"""Outlines: polygons of shape (k, 2) in pixels. The core's ``polygon`` says how one holds holes and parts."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf import _core
from haarwolf._types import Floats
from haarwolf.detection.column_checks import MAX_COORDINATE, checked_numbers

# One polygon for each object, as an array of objects. An object with no outline has no points.
Outlines: TypeAlias = NDArray[np.object_]
NO_OUTLINE = np.empty((0, 2))


def as_outlines(polygons: Sequence[Floats]) -> Outlines:
    return np.fromiter(polygons, object, len(polygons))


def checked_outlines(given: Iterable[ArrayLike | None], count: int) -> Outlines:
    polygons = [
        NO_OUTLINE if each is None else checked_numbers(each, "an outline", None, 2) for each in given
    ]
    if len(polygons) != count:
        raise ValueError(f"outlines must be one polygon for each of the {count} objects, not {len(polygons)}")
    if any(0 < len(each) < 3 or np.abs(each).max(initial=0) > MAX_COORDINATE for each in polygons):
        raise ValueError("an outline must be at least three points in pixels, or none")
    return as_outlines([np.ascontiguousarray(each) for each in polygons])


def scaled_outlines(outlines: Iterable[Floats], factors: ArrayLike) -> Outlines:
    return as_outlines([each * np.asarray(factors) for each in outlines])


def box_round(polygon: Floats) -> Floats:
    corner = polygon.min(axis=0)
    return np.concatenate([corner, polygon.max(axis=0) - corner])


def rectangle(box: ArrayLike) -> Floats:
    """Clockwise from the top left."""
    own = np.asarray(box, float)
    return np.asarray(own[:2] + own[2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))


def is_upright_rectangle(polygon: Floats) -> bool:
    return len(set(polygon[:, 0].tolist())) == len(set(polygon[:, 1].tolist())) == 2 and (
        len(set(map(tuple, polygon.tolist()))) == 4
    )


def areas(polygons: Iterable[Floats]) -> Floats:
    return _core.measure_polygons(list(polygons))[:, 2]


def mask_ious(first: Iterable[Floats], second: Iterable[Floats], size: Sequence[Any]) -> Floats:
    """Of each of the first with each of the second, by the pixels of a picture of this width and height."""
    shared, own, others = _core.shared_pixels(list(first), list(second), *size)
    return np.asarray(shared / np.maximum(np.add.outer(own, others) - shared, 1))


def as_text(polygon: Floats, digits: int = 2) -> str:
    """x y x y ..."""
    return " ".join(f"{value:.15g}" for value in (polygon.round(digits) + 0.0).ravel().tolist())
