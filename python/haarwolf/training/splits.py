"""Choosing the photos that a trainer is given."""

import warnings

from haarwolf.datasets import Dataset, Request
from haarwolf.datasets.paths import identity
from haarwolf.datasets.reading import check_present, find_splits, keep_labels
from haarwolf.datasets.selection import Splits
from haarwolf.datasets.splits import TEST, VAL, split_of


def read_for_training(request: Request) -> tuple[Dataset, Dataset | None]:
    """The photos to train on, and the other photos of the validation split, if any."""
    splits = find_splits(request)
    train = check_present(keep_labels(training_split(splits), request))
    if VAL not in splits.names:
        return train, None
    # Some sets give their training or their test photos as the validation split too.
    others = {identity(photo.image) for photo in train} | splits.photos(TEST)
    validation = splits.gather(VAL, [VAL], others, may_be_empty=True)
    validation.classes = tuple(dict.fromkeys(train.classes + validation.classes))
    return train, check_present(validation.only(train.classes)) if len(validation) else None


def training_split(splits: Splits) -> Dataset:
    """Never the test split, unless the path itself is one."""
    path, split = splits.request.path, splits.request.split
    if split is not None and split_of(split) == TEST:
        raise ValueError(f"{path}: training never takes the test split")
    train = splits.default() if split is None else splits.read(split, without_test=True)
    if train.split == TEST:
        warnings.warn(f"{path}: by its name this is a test split; do not evaluate on it", stacklevel=3)
    return train
