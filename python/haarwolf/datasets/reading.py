"""Reading a data set, for users and for the commands."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf._files import StrPath
from haarwolf._messages import listed, refuse, summary, warn
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.folders import folder_sources
from haarwolf.datasets.paths import NoPhotosError
from haarwolf.datasets.request import Request
from haarwolf.datasets.selection import Splits
from haarwolf.datasets.sources import file_sources
from haarwolf.media.images import ImageLike

VecWindow = tuple[int, int] | None


def read_dataset(
    path: StrPath,
    split: str | None = None,
    labels: str | Iterable[str] | None = None,
    window: VecWindow = None,
    *,
    format: str | None = None,
    images: StrPath | None = None,
    crops: bool = False,
    unlabelled: str | None = None,
) -> Dataset:
    """Read labelled photos, or crops.

    Parameters
    ----------
    path : file or folder
        An annotation file, a data.yaml, a list of images or a .vec file; or a folder that holds annotations.
    split : str
        "train", "val", "trainval", "test", "all", or the name of a list or table in the folder. By default
        the training split, with a warning if there are others, so that nothing trains on test photos.
    labels : list of str
        The classes to keep. Objects of the others are dropped.
    window : (width, height)
        The size of a .vec file's samples, which it does not store.
    format : str
        "coco", "cvat", "imglab", "label-studio", "labelme", "opencv", "table", "voc" or "yolo". Files in
        other formats are passed over.
    images : folder
        Where the photos are, if the annotations do not lead to them.
    crops : bool
        Whether each image is one object with no box.
    unlabelled : {"skip", "empty"}
        Whether photos with no label file are left out, or show no object. By default they are left out if
        they are more than a quarter of the photos.
    """
    return check_present(_read(Request(path, split, labels, window, format, images, crops, unlabelled)))


def read_boxes(
    path: StrPath, window: VecWindow = None, label: str | None = None, split: str | None = None, **rest: Any
) -> tuple[list[ImageLike], list[NDArray[np.float64]] | None]:
    """The images, and for each a (k, 4) array of x, y, width and height; for crops, the images and None.

    This is :func:`read_dataset`, with its other arguments, for the one class that ``label`` names. Lists
    hold only boxes, so difficult objects are left out, and data with crowds or ignore regions is refused.
    """
    dataset = _read(Request(path, split, label, window, **rest))
    dataset.check_one_class()
    regions = [photo.origin for photo in dataset if photo.crowds.any()]
    refuse(regions, len(dataset), "photos have ignore regions, which lists cannot hold, so use read_dataset")
    difficult = [photo.origin for photo in dataset if len(photo.ignore)]
    warn(difficult, len(dataset), "photos have difficult objects, which only read_dataset keeps")
    return check_present(dataset).to_lists()


def find_splits(request: Request) -> Splits:
    path = Path(request.path)
    return Splits(request, folder_sources(request) if path.is_dir() else file_sources(path, request))


def keep_labels(dataset: Dataset, request: Request) -> Dataset:
    if request.crops and not dataset.is_crops:
        raise ValueError(f"{request.path}: it holds boxes, so its images are not crops")
    labels = () if request.labels is None else request.labels
    names = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    try:
        return dataset.only(names) if names else dataset
    except ValueError as error:
        raise ValueError(f"{request.path}: {error}") from None


def check_present(dataset: Dataset) -> Dataset:
    files = [(photo.origin, photo.image) for photo in dataset if isinstance(photo.image, Path)]
    missing = [f"{origin}: there is no {file}" for origin, file in files if not file.is_file()]
    if missing and len(missing) == len(files):
        raise NoPhotosError(summary(missing, len(files), "photos are missing"))
    refuse(missing, len(files), "photos are missing")
    return dataset


def _read(request: Request) -> Dataset:
    path, split = request.path, request.split
    splits = find_splits(request)
    dataset = splits.default() if split is None else splits.read(split)
    if split is None and len(splits.names) > 1:
        message = f"has the splits {listed(splits.names)}; reading {dataset.split}. Give split= to choose"
        warnings.warn(f"{path} {message}", stacklevel=3)
    if dataset.remarks and request.unlabelled is None:
        warnings.warn(f"{path}: {'; '.join(dataset.remarks)}", stacklevel=3)
    return keep_labels(dataset, request)
