"""COCO's ``segmentation``: a list of polygons, or a mask as the lengths of its runs, column by column."""

from typing import Any

import numpy as np

from haarwolf import _core
from haarwolf._types import Floats
from haarwolf.datasets.shapes import from_runs, polygon, traced, united
from haarwolf.detection.polygons import NO_OUTLINE, areas

_FORMS = "segmentation must be a list of polygons, each x, y, x, y and so on, or have counts and a size"


def read_segmentation(value: Any, size: tuple[float, float] | None) -> Floats:
    """``size`` is the width and height that the file gives the photo."""
    if isinstance(value, dict) and value:
        return _read_mask(value, size)
    if not isinstance(value or [], list):
        raise ValueError(_FORMS)
    # Some tools leave out the list round a single polygon.
    parts = (
        [part for part in value or () if part]
        if all(isinstance(each, list) for each in value or ())
        else [value]
    )
    if any(len(part) % 2 for part in parts):
        raise ValueError("a polygon in segmentation has an odd number of coordinates")
    try:
        points = [np.array(part, float).reshape(len(part) // 2, 2) for part in parts]
    except (TypeError, ValueError) as error:
        raise ValueError(f"segmentation holds what is not a number: {error}") from error
    # COCO itself has a few parts of two points, which hold nothing.
    kept = [polygon(each).outline for each in points if len(each) > 2]
    return united(kept) if kept else NO_OUTLINE


def _read_mask(value: dict[str, Any], size: tuple[float, float] | None) -> Floats:
    counts, sides = value.get("counts"), value.get("size")
    runs = _decoded(counts) if isinstance(counts, str) else counts
    if not all(isinstance(each, list) and all(type(at) is int for at in each) for each in (runs, sides)):
        raise ValueError(_FORMS)
    height, width = sides  # type: ignore[misc]
    if size not in (None, (width, height)):
        raise ValueError(f"its mask is {width}x{height}, which is not its image's size")
    columns, left = from_runs(runs, width, height)  # type: ignore[arg-type]
    return traced(columns.T, left)


def _decoded(text: str) -> list[int]:
    """Each character holds five bits of a signed number, and says if more follow. From the fourth, a number
    is its difference from the last but one.
    """
    runs, value, shift = list[int](), 0, 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("the mask's counts are damaged")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - ((code & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    if shift:
        raise ValueError("the mask's counts are cut short")
    return runs


def segmentation_of(outline: Floats) -> list[list[float]]:
    """A polygon for each part. COCO's polygons have no holes, so an outline with one keeps its bridges."""
    rings = _core.split_rings(outline)
    are_apart = len(rings) > 1 and np.isclose(areas(rings).sum(), areas([outline])[0])
    return [part.ravel().tolist() for part in (rings if are_apart else [outline]) if len(part)]
