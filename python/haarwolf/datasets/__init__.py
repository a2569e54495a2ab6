"""Readers of the tables, lists and folders that users keep their training data in."""

from haarwolf.datasets.backgrounds import as_backgrounds, read_backgrounds
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.reading import read_dataset, read_for_evaluation, read_for_training

__all__ = [
    "Dataset",
    "Photo",
    "as_backgrounds",
    "read_backgrounds",
    "read_dataset",
    "read_for_evaluation",
    "read_for_training",
]
