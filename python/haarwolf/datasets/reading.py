"""Reading a data set, for users and for the commands."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.folders import folder_sources
from haarwolf.datasets.messages import listed
from haarwolf.datasets.opencv_lists import read_vec
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.selection import ALL, Splits
from haarwolf.datasets.sources import file_sources
from haarwolf.datasets.splits import TRAIN

Labels = str | Iterable[str] | None
VecWindow = tuple[int, int] | None


def read_dataset(
    path: StrPath, split: str | None = None, labels: Labels = None, window: VecWindow = None
) -> Dataset:
    """Read marked photos, or crops, in whatever format they are.

    Parameters
    ----------
    path : file or folder
        A table, COCO, Pascal VOC, YOLO or its data.yaml, labelme, imglab, OpenCV's list or .vec, a list of
        crops; or a folder that holds any of those, their photos, or crops.
    split : str
        "train", "val", "trainval", "test", "all", or the name of a list or table in the folder. By default
        the training split, with a warning if there are others, so that nothing trains on test photos.
    labels : list of str
        The classes to keep. Objects of the others are dropped.
    window : (width, height)
        The size of a .vec file's samples, which it does not store.
    """
    if _is_vec(path):
        return _keep(_read_samples(Path(path), split, window), labels, path)
    splits = _find_splits(path)
    dataset = splits.default() if split is None else splits.read(split)
    if split is None and len(splits.names) > 1:
        warnings.warn(
            f"{path} has the splits {listed(splits.names)}; reading {dataset.split}. Give split= to choose",
            stacklevel=2,
        )
    return _keep(dataset, labels, path)


def read_for_training(
    path: StrPath, split: str | None = None, labels: Labels = None, window: VecWindow = None
) -> tuple[Dataset, Dataset | None]:
    """The photos to train on, never the test split, and the other photos of the validation split, if any."""
    if _is_vec(path):
        return read_dataset(path, split, labels, window), None
    splits = _find_splits(path)
    train = _keep(splits.for_training(split), labels, path)
    validation = splits.for_validation(train)
    if validation is None or validation.is_crops != train.is_crops:
        return train, None
    classes = train.classes + validation.classes
    return train, Dataset(
        validation, classes, validation.landmark_names, validation.format, validation.split
    ).only(train.classes)


def read_for_evaluation(
    path: StrPath, split: str | None = None, labels: Labels = None, window: VecWindow = None
) -> Dataset:
    """The test split, or else the validation split, or else all there is."""
    if _is_vec(path):
        return read_dataset(path, split, labels, window)
    return _keep(_find_splits(path).for_evaluation(split), labels, path)


def marked_images(path: StrPath) -> set[str]:
    """The photos of every split."""
    return {key for source in _find_splits(path).sources for key in source.annotations.photos}


def _find_splits(path: StrPath) -> Splits:
    source = Path(path)
    if source.is_dir():
        return Splits(source, folder_sources(source))
    return Splits(source, [part for whole in file_sources(source) for part in whole.divided()])


def _is_vec(path: StrPath) -> bool:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must name a file or a folder, not be a {type(path).__name__}")
    return Path(path).suffix.lower() == ".vec" and not Path(path).is_dir()


def _read_samples(path: Path, split: str | None, window: VecWindow) -> Dataset:
    if split not in (None, ALL, TRAIN):
        raise ValueError(f"{path}: a .vec file has no splits")
    crops = enumerate(read_vec(path, window), 1)
    return Dataset(
        [Photo(crop, None, origin=f"{path} sample {at}") for at, crop in crops], format="OpenCV .vec"
    )


def _keep(dataset: Dataset, labels: Labels, path: StrPath) -> Dataset:
    if labels is None:
        return dataset
    names = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    try:
        return dataset.only(names) if names else dataset
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
