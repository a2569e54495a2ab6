"""Running a model on marked data, to score it."""

import copy
import math
import os
from collections.abc import Iterable
from typing import Any, Protocol, overload

from haarwolf._files import StrPath
from haarwolf.datasets import Dataset, read_for_evaluation
from haarwolf.datasets.labels import read_labelled
from haarwolf.datasets.messages import listed
from haarwolf.datasets.photo import UNNAMED
from haarwolf.detection import Cascade, Detector
from haarwolf.evaluation.classification import ClassificationReport, check_labels, score_labels
from haarwolf.evaluation.detection import DetectionReport, check_scorable, score_detections
from haarwolf.images import ImageLike, image_list

Data = Dataset | Iterable[ImageLike] | StrPath


class Classifier(Protocol):
    def predict(self, images: Any, /) -> Any: ...


@overload
def evaluate(
    model: Classifier, images: Data, truth: Iterable[Any] | None = None, **settings: Any
) -> ClassificationReport: ...
@overload
def evaluate(
    model: Detector | Cascade, images: Data, truth: Iterable[Any] | None = None, **settings: Any
) -> DetectionReport: ...
def evaluate(
    model: Any,
    images: Data,
    truth: Iterable[Any] | None = None,
    **settings: Any,
) -> DetectionReport | ClassificationReport:
    """Score a detector against true boxes, or a classifier against true labels.

    Parameters
    ----------
    model : Detector, Cascade or classifier
    images : Dataset, path or list of images
        A path stands for its test split, or else its validation split, or else all of it.
    truth : list
        Only with a list of images: for each a (k, 4) array of x, y, width and height, or a label.
    **settings
        For a detector, the arguments of its ``detect``; for a classifier, ``n_jobs``.
    """
    is_detector = hasattr(model, "detect_many")
    if not (is_detector or hasattr(model, "predict")):
        raise ValueError(f"model must be a detector or a classifier, not {type(model).__name__}")
    data: Data = images
    if truth is None and isinstance(images, str | os.PathLike):
        data = read_for_evaluation(images) if is_detector else read_labelled(images, for_training=False).crops
    if isinstance(data, Dataset):
        if truth is not None:
            raise ValueError("a Dataset holds its own truth, so give no other")
        if is_detector:
            return _evaluate_detector(model, data, settings)
        if not data.is_crops:
            raise ValueError("evaluating a classifier needs labelled crops, not photos with boxes")
        return _evaluate_classifier(model, data.to_lists()[0], [photo.labels[0] for photo in data], settings)
    if truth is None:
        raise ValueError("evaluating needs true boxes or labels; crops alone have none")
    if is_detector:
        return _evaluate_detector(model, Dataset.from_lists(data, truth), settings)
    # An estimator of the caller's own may take rows of features.
    return _evaluate_classifier(
        model, image_list(data) if isinstance(data, str | os.PathLike) else data, list(truth), settings
    )


def compares_labels(model: Any, dataset: Dataset) -> bool:
    """Whether a detection must have its object's label. Refuses data that the model cannot be scored on."""
    check_scorable(dataset)
    classes = tuple(getattr(model, "classes", (UNNAMED,)))
    if dataset.classes == (UNNAMED,):
        return False
    if classes == (UNNAMED,):
        if len(dataset.classes) > 1:
            raise ValueError(f"the model finds one class, so choose a label among {listed(dataset.classes)}")
        return False
    # YOLO files with no list of names give only numbers.
    if len(classes) == len(dataset.classes) == 1 and (classes[0].isdigit() or dataset.classes[0].isdigit()):
        return False
    check_labels([name for name, count in dataset.counts().items() if count], classes)
    return True


def _evaluate_detector(model: Any, dataset: Dataset, settings: dict[str, Any]) -> DetectionReport:
    by_label = compares_labels(model, dataset)
    found = model.detect_many([photo.image for photo in dataset], **{"min_score": -math.inf, **settings})
    return score_detections(found, dataset, model.min_score, by_label)


def _evaluate_classifier(
    model: Any, images: Any, truth: list[Any], settings: dict[str, Any]
) -> ClassificationReport:
    if others := sorted(settings.keys() - {"n_jobs"}):
        raise ValueError(f"a classifier takes no {others[0]}; its only setting is n_jobs")
    if settings and hasattr(model, "n_jobs"):
        model = copy.copy(model)
        model.n_jobs = settings["n_jobs"]
    if not hasattr(model, "classes_"):
        raise ValueError(f"this {type(model).__name__} is not fitted; call fit first")
    check_labels(truth, model.classes_)
    return score_labels(model.predict(images), truth, model.classes_)
