"""Choosing the photos that a detector's trainer validates on."""

import warnings

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Indices, Mask
from haarwolf.datasets.grouping import exact_groups
from haarwolf.learning.hold_out import SHARE, hold_out_photos
from haarwolf.training.inputs import Inputs

# More held-out objects than this would add little to the figures, and be missed in training.
_ENOUGH_OBJECTS = 2500
# But crowded photos differ so much that it takes this many.
_ENOUGH_PHOTOS = 30
_ENOUGH_SCENERY = 50
_MIN_OBJECTS = 10


def check_enough(count: int, what: str) -> None:
    """Whether there are enough to learn from some, and to hold out others."""
    if count < _MIN_OBJECTS:
        raise ValueError(
            f"training needs at least {_MIN_OBJECTS} {what}, and a few hundred to work well; got {count}"
        )


def hold_out_labelled(inputs: Inputs, groups: Indices, is_learnt: Mask) -> Mask:
    """The validation photos if there are any, and otherwise some of the training data.

    None has a near-duplicate, by ``groups``, among the photos to train on or those that ``is_learnt``. If
    that leaves no object, it takes others, and warns that the figures will be too high.
    """
    classes, copies = np.array(inputs.labelled.classes), exact_groups(inputs.fingerprints)
    counts = np.array([(photo.labels[:, None] == classes).sum(axis=0) for photo in inputs.labelled])
    if inputs.has_validation:
        held = _unseen_validation(counts, groups, copies, inputs.is_data, is_learnt)
        fault = "the validation photos hold no objects, or are all copies of training photos"
    else:
        held = _unseen_data(counts, groups, copies, is_learnt)
        fault = "no object is left to validate on: training needs objects in at least two different photos"
    if not counts[held].any():
        raise ValueError(fault)
    return held


def hold_out_scenery(areas: NDArray[np.int64], wanted_pixels: float) -> Mask:
    """A tenth of the backgrounds, or fewer if those are enough pictures and have the wanted area."""
    enough = max(_ENOUGH_SCENERY / max(len(areas), 1), wanted_pixels / max(areas.sum(), 1))
    return hold_out_photos(np.zeros(len(areas)), share=min(SHARE, enough))


def _unseen_validation(
    counts: NDArray[np.int64], groups: Indices, copies: Indices, is_data: Mask, is_learnt: Mask
) -> Mask:
    unseen = ~np.isin(groups, groups[is_data | is_learnt])
    if counts[unseen].any():
        return unseen
    if counts[unseen := ~np.isin(copies, copies[is_data])].any():
        _warn_of_high_figures("the validation photos are all near-duplicates of training photos")
    return unseen


def _unseen_data(counts: NDArray[np.int64], groups: Indices, copies: Indices, is_learnt: Mask) -> Mask:
    enough = _ENOUGH_OBJECTS * max(counts.shape[1] / 20, 1)
    share = min(SHARE, max(enough / counts.sum(), _ENOUGH_PHOTOS / len(counts)))
    if counts[held := hold_out_photos(counts, groups, share, is_learnt)].any():
        return held
    if counts[held := hold_out_photos(counts, groups, share)].any():
        _warn_of_high_figures("the model to start from has learnt these photos")
    elif counts[held := hold_out_photos(counts, copies, share)].any():
        _warn_of_high_figures("the photos are all alike, as the frames of one clip are")
    return held


def _warn_of_high_figures(cause: str) -> None:
    warnings.warn(f"{cause}, so the held-out figures are too high; add photos of other scenes", stacklevel=2)
