"""Checking a training set's labels, and deciding which images stay together in validation."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from haarwolf._types import Indices
from haarwolf.classifier.samples import FOLDS
from haarwolf.datasets.labels import FROM_ONE_CLASS
from haarwolf.media.images.duplicates import joined


def checked_labels(
    y: Any, groups: Any, count: int, most_classes: int
) -> tuple[NDArray[Any], Indices, Indices]:
    """The classes, and each image's class and group as numbers."""
    if y is None or not count:
        raise ValueError(
            "fit requires y to be passed, but the target y is None" if count else "images is empty"
        )
    y = column_or_1d(y, warn=True)
    groups = np.arange(count) if groups is None else np.asarray(groups)
    for name, values in ("labels", y), ("groups", groups):
        if values.shape != (count,):
            raise ValueError(
                f"{name} must have one entry for each of the {count} images, not shape {values.shape}"
            )
    try:
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        numbered = np.unique(groups, return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"labels and groups must each be all text or all numbers: {error}") from error
    if not 2 <= len(classes) <= most_classes:
        advice = f". {FROM_ONE_CLASS}" if len(classes) == 1 else ""
        raise ValueError(f"labels must have 2 to {most_classes} classes, not {len(classes)}{advice}")
    _check_enough_groups(classes, labels, numbered)
    return classes, labels, numbered


def group_copies(
    exact: Indices, near: Indices, classes: NDArray[Any], labels: Indices, groups: Indices
) -> tuple[Indices, Indices]:
    """The groups with all copies of an image in one, and for each image a number that its copies share."""
    groups = joined(groups, exact)
    _check_enough_groups(classes, labels, groups, " (copies of an image are one group)")
    wider = joined(groups, near)
    for label, owners in enumerate(distinct_per_class(labels, wider)):
        different = np.flatnonzero(labels == label)[np.unique(exact[labels == label], return_index=True)[1]]
        # A fixed camera gives such images, and their fine differences may be just what is to be learnt.
        if owners < FOLDS or np.bincount(near[different]).max() > len(different) / 2:
            warnings.warn(
                f"most images of the class {classes.tolist()[label]!r} are too alike to tell which are "
                "copies; if some are, the validation accuracy is too high",
                stacklevel=3,
            )
            return groups, exact
    return wider, near


def distinct_per_class(labels: Indices, numbers: Indices) -> Indices:
    return np.bincount(np.unique(np.column_stack([labels, numbers]), axis=0)[:, 0])


def _check_enough_groups(classes: NDArray[Any], labels: Indices, groups: Indices, note: str = "") -> None:
    counts = zip(classes.tolist(), np.bincount(labels), distinct_per_class(labels, groups), strict=True)
    for name, images, owners in counts:
        if owners < FOLDS:
            has = f"{images} image(s)" + (f" in {owners} group(s)" if owners < images else "")
            raise ValueError(f"the class {name!r} has {has}, and training needs {FOLDS}{note}")
