"""Choosing the photos that a trainer validates on and never learns from."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MAX_RUN = 50
_MIN_OBJECTS = 10


def check_enough(count: int, what: str) -> None:
    """Whether there are enough to learn from some, and to hold out others."""
    if count < _MIN_OBJECTS:
        raise ValueError(
            f"training needs at least {_MIN_OBJECTS} {what}, and a few hundred to work well; got {count}"
        )


def hold_out_photos(
    counts: ArrayLike, identities: Sequence[Hashable] | None = None, share: float = 1 / 8
) -> NDArray[np.bool_]:
    """Whole photos with about ``share`` of the objects, and the same share of the photos that have none.

    ``counts`` holds each photo's objects, as (photos,) or (photos, classes). Photos with equal
    ``identities`` are copies, and stay together. Every class keeps a photo for training. One that is in
    two distinct photos is held out too, unless that would take another class out of training.
    """
    per_photo = np.asarray(counts, np.int64)
    per_photo = per_photo[:, None] if per_photo.ndim == 1 else per_photo
    numbers: dict[Hashable, int] = {}
    keys = range(len(per_photo)) if identities is None else identities
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
    objects = np.zeros((len(numbers), per_photo.shape[1]), np.int64)
    np.add.at(objects, groups, per_photo)

    totals = objects.sum(axis=1)
    held = np.zeros(len(objects), bool)
    held[totals > 0] = _in_runs(totals[totals > 0], share)
    held[totals == 0] = _in_runs(np.ones((totals == 0).sum(), np.int64), share)
    _put_classes_on_both_sides(objects, held, share)
    return held[groups]


def _in_runs(weights: NDArray[np.int64], share: float) -> NDArray[np.bool_]:
    """Runs of photos, since neighbours in a list often show the same thing. Never more than the share."""
    length = int(np.clip(len(weights) // 64, 1, _MAX_RUN))
    held, seen, taken = np.zeros(len(weights), bool), 0, 0
    for start in range(0, len(weights), length):
        weight = int(weights[start : start + length].sum())
        seen += weight
        if taken + weight <= share * seen:
            held[start : start + length] = True
            taken += weight
    return held


def _put_classes_on_both_sides(objects: NDArray[np.int64], held: NDArray[np.bool_], share: float) -> None:
    for column in objects.T:
        if column.any() and not column[~held].any():
            held[column.argmax()] = False
    for column in objects.T:
        if column[held].any():
            continue
        left = objects[~held].sum(axis=0)
        spare = np.flatnonzero((column > 0) & ~held)
        spare = spare[((objects[spare] < left) | (left == 0)).all(axis=1)]
        if len(spare):
            held[spare[np.abs(column[spare] - share * column.sum()).argmin()]] = True
