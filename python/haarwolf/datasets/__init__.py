"""Readers of the tables, lists and folders that users keep their training data in."""

from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.lists import as_backgrounds
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.reading import read_boxes, read_dataset
from haarwolf.datasets.request import Request
from haarwolf.datasets.writing import write_dataset

__all__ = [
    "Dataset",
    "Photo",
    "Request",
    "as_backgrounds",
    "read_boxes",
    "read_dataset",
    "write_dataset",
]
