"""Checking the columns that a caller gives to ``Detections``."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._types import Floats

# The class of objects that were given no name.
UNNAMED = "object"

MAX_COORDINATE = 2**30


def checked_numbers(
    values: ArrayLike, name: str, *shape: int | None, may_be_infinite: bool = False
) -> Floats:
    """``None`` in the shape is any length. An empty list stands for no rows of any shape."""
    array = np.asarray(values)
    if array.shape == (0,) and not shape[0]:
        array = array.reshape([length or 0 for length in shape])
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "iuf":
        wanted = str(shape).replace("None", "any")
        raise ValueError(
            f"{name} must be numbers of shape {wanted}, not {array.dtype} of shape {array.shape}"
        )
    if np.isnan(array).any() if may_be_infinite else not np.isfinite(array).all():
        raise ValueError(f"{name} must not hold NaN{'' if may_be_infinite else ' or infinity'}")
    return array.astype(np.float64)


def checked_rectangles(values: ArrayLike, name: str, count: int | None) -> Floats:
    rows = checked_numbers(values, name, count, 4)
    if (rows[:, 2:] < 0).any() or (np.abs(rows) > MAX_COORDINATE).any():
        raise ValueError(f"{name} must be x, y, width and height in pixels, with no negative side")
    return rows


def checked_bounds(values: ArrayLike, count: int) -> Floats:
    rows = checked_numbers(values, "bounds", count, 4, may_be_infinite=True)
    if (rows[:, :2] > np.minimum(rows[:, 2:], MAX_COORDINATE)).any() or (rows[:, 2:] < -MAX_COORDINATE).any():
        raise ValueError("bounds must be the left, top, right and bottom of each object's image")
    return rows


def checked_names(
    labels: ArrayLike | None, classes: Sequence[str] | None, count: int
) -> tuple[NDArray[np.str_] | None, tuple[str, ...]]:
    """The labels and the classes, each filled in from the other where it is missing."""
    known = None if classes is None else tuple(map(str, classes))
    if isinstance(classes, str) or (known and len(set(known)) < len(known)):
        raise ValueError("classes must be a list of different names")
    if labels is None:
        if known in (None, (UNNAMED,)):
            return None, (UNNAMED,)
        if count and len(known) != 1:
            raise ValueError("labels are needed, unless there is exactly one class")
        labels = known[:1] * count
    names = np.asarray(labels).astype(np.str_)
    if names.shape != (count,):
        raise ValueError(f"labels must be one name for each of the {count} boxes, not of shape {names.shape}")
    present = set(names.tolist())
    if known is None:
        return names, tuple(sorted(present))
    if unknown := present.difference(known):
        raise ValueError(f"the label {min(unknown)!r} is not among the classes: {', '.join(known):.200}")
    return names, known
