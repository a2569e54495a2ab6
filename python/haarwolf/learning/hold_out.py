"""Holding out photos that stand for all of them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._types import Indices, Mask

SHARE = 0.1
# Of the photos that may be held out, where those are only some.
_MOST_SHARE = 1 / 3


def hold_out_photos(
    counts: ArrayLike, groups: Indices | None = None, share: float = SHARE, is_learnt: Mask | None = None
) -> Mask:
    """About ``share`` of the photos, with the classes and the numbers of objects that all of them have.

    ``counts`` holds each photo's objects, as (photos,) or (photos, classes). The photos of a group stay
    together. Every class keeps a photo for training. One that is in two groups is held out too, unless that
    would take another class out of training.
    """
    per_photo = np.asarray(counts, np.int64)
    per_photo = per_photo[:, None] if per_photo.ndim == 1 else per_photo
    groups = np.arange(len(per_photo)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    objects = np.zeros((len(sizes), per_photo.shape[1]), np.int64)
    np.add.at(objects, groups, per_photo)
    is_free = np.ones(len(sizes), bool) if is_learnt is None else np.bincount(groups, is_learnt) == 0

    wanted = share * len(per_photo)
    # Evenly spaced in this order, they stand for the whole set.
    rarest = np.where(objects > 0, objects.sum(axis=0).argsort().argsort(), np.inf).min(axis=1)
    order = np.lexsort((objects.sum(axis=1) / sizes, rarest))
    order = order[(is_free & (sizes <= max(wanted / 2, 1)))[order]]
    rate = min(max(round(wanted), 1) / max(sizes[order].sum(), 1), max(share, _MOST_SHARE))
    held, taken = np.zeros(len(sizes), bool), 0
    for group, due in zip(order.tolist(), (rate * sizes[order].cumsum()).tolist(), strict=True):
        if taken + sizes[group] / 2 <= due:
            held[group], taken = True, taken + sizes[group]
    _put_classes_on_both_sides(objects, held, is_free, share)
    return held[groups]


def _put_classes_on_both_sides(objects: NDArray[np.int64], held: Mask, is_free: Mask, share: float) -> None:
    for column in objects.T:
        if column.any() and not column[~held].any():
            held[column.argmax()] = False
    for column in objects.T:
        if column[held].any():
            continue
        left = objects[~held].sum(axis=0)
        spare = np.flatnonzero((column > 0) & ~held & is_free)
        spare = spare[((objects[spare] < left) | (left == 0)).all(axis=1)]
        if len(spare):
            held[spare[np.abs(column[spare] - share * column.sum()).argmin()]] = True
