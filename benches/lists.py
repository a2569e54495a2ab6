"""Data as plain lists."""

from haarwolf.datasets import Request, as_backgrounds
from haarwolf.datasets.labels import groups_of, labelled_splits


def read_labels(source):
    """The images, labels and groups of a folder or table: its training split, if it has several."""
    crops = (splits := labelled_splits(Request(source))).default()
    return crops.to_lists()[0], [str(crop.labels[0]) for crop in crops], groups_of(crops, splits)


def read_backgrounds(source):
    return as_backgrounds(source).to_lists()[0]
