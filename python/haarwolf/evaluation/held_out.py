"""Choosing the photos to score a model on."""

import os
import warnings
from dataclasses import replace

from haarwolf._messages import listed, warn
from haarwolf.datasets import Dataset, Photo, Request
from haarwolf.datasets.annotations import Status
from haarwolf.datasets.paths import NoPhotosError
from haarwolf.datasets.reading import check_present, find_splits, keep_labels
from haarwolf.datasets.request import EMPTY
from haarwolf.datasets.selection import Splits, counts_as_empty, remark
from haarwolf.datasets.splits import ALL, TEST, TRAIN, VAL
from haarwolf.media.images import find_images

_IN_PYTHON = "(in Python, a Dataset from read_dataset)"
_MODELS_OWN = (
    "the labels are a model's own (model-labelled and not checked), so the figures say only how well two "
    "models agree, and are too high. Check the labels with `haarwolf label` first"
)


def held_out_split(splits: Splits) -> Dataset:
    """The test split, or else the validation split. Never the training photos in silence."""
    path, names = splits.request.path, splits.names
    if splits.request.split is not None:
        return splits.read(splits.request.split)
    if TEST in names:
        if VAL not in names or _has_test_labels(splits):
            return splits.read(TEST)
        warnings.warn(
            f"{path}: its test split has no labelled photos; taking the validation split", stacklevel=3
        )
    if VAL in names:
        # Training leaves out the test photos, but not those that it shares with the validation split.
        own = splits.photos(VAL)
        shared = own & splits.photos(TRAIN)
        if shared and shared == own:
            raise _refusal(splits, "its validation photos are all training photos too", VAL)
        warn(sorted(shared), len(own), "validation photos are training photos too, and are left out")
        return splits.gather(VAL, [VAL], shared)
    if names and names != [splits.own]:
        raise _refusal(splits, f"it has no test or validation split, only {listed(names)}", names[0])
    dataset = splits.read(ALL)
    if splits.own not in (TEST, VAL):
        warnings.warn(
            f"{path} is not a test or validation split and has none, so the figures are too high if the "
            "model was trained on it",
            stacklevel=3,
        )
    return dataset


def as_truth(dataset: Dataset) -> Dataset:
    """What a detector is scored against: the classes that have objects. It warns of a model's own labels."""
    if dataset.model_labelled:
        warnings.warn(_MODELS_OWN, stacklevel=2)
    return dataset.only(dataset.used_classes)


def _refusal(splits: Splits, cause: str, split: str) -> ValueError:
    statuses = {entry.status for source in splits.sources for entry in source.annotations.photos.values()}
    if Status.UNCHECKED in statuses and Status.LABELLED not in statuses:
        cause += f", and {_MODELS_OWN}"
    advice = f"To score those photos all the same, give --split {split} {_IN_PYTHON}"
    return ValueError(f"{splits.request.path}: {cause}. {advice}")


def _has_test_labels(splits: Splits) -> bool:
    """Public sets often list test photos, but keep them or their labels back."""
    photos = (source.annotations.photos[key] for source in splits.sources for key in source.keys(TEST))
    return any(each.shapes or each.file for each in photos)


def read_for_evaluation(request: Request) -> Dataset:
    """A detector's held-out photos, and the unlisted images of the folder ``request.images``."""
    no_boxes = ValueError(f"{request.path}: evaluating a detector needs boxes, and this holds only images")
    if os.fspath(request.path).lower().endswith(".vec"):
        raise no_boxes
    # The folder may hold only backgrounds, with the same names as the photos, so it is tried last.
    try:
        splits, dataset = _read(replace(request, images=None))
    except NoPhotosError:
        if request.images is None:
            raise
        splits, dataset = _read(request)
    if dataset.is_crops:
        raise no_boxes
    if request.images is None:
        return dataset
    known, inside = set(map(os.path.realpath, splits.photos(ALL))), list(find_images(request.images))
    others = [Photo(image, ()) for image in inside if os.path.realpath(image) not in known]
    choice = request.unlabelled or (EMPTY if len(others) == len(inside) else None)
    is_empty = counts_as_empty(len(others), len(inside), choice)
    joined = dataset + Dataset(others if is_empty else (), format=dataset.format)
    joined.remarks = (*dataset.remarks, *remark(len(others), is_empty))
    return joined


def _read(request: Request) -> tuple[Splits, Dataset]:
    splits = find_splits(replace(request, crops=None))
    return splits, check_present(keep_labels(held_out_split(splits), request))
