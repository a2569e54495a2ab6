"""Running a model on labelled data, to score it."""

import copy
import math
import os
from collections.abc import Iterable
from itertools import islice
from typing import Any, Protocol, overload

import numpy as np

from haarwolf._files import StrPath
from haarwolf._messages import listed, warn
from haarwolf._parallel import map_on_threads, thread_count
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Request
from haarwolf.datasets.labels import labelled_splits
from haarwolf.datasets.record import PhotoRecord
from haarwolf.datasets.survey import survey_photos
from haarwolf.detection import UNNAMED, BaseDetector, Detections, SupportsDetect, as_detector
from haarwolf.evaluation.classification import ClassificationReport, check_labels, score_labels
from haarwolf.evaluation.detection import DetectionReport, check_scorable, score_detections
from haarwolf.evaluation.held_out import as_truth, held_out_split, read_for_evaluation
from haarwolf.evaluation.inspection import InspectionReport, check_has_good
from haarwolf.evaluation.masks import outlined_for_scoring
from haarwolf.inspection import Inspector
from haarwolf.media.images import ImageLike, as_pixels, image_list

Data = Dataset | Iterable[ImageLike] | StrPath
Report = DetectionReport | ClassificationReport | InspectionReport

_BATCH = 256


class Classifier(Protocol):
    def predict(self, images: Any, /) -> Any: ...


@overload
def evaluate(
    model: Classifier, images: Data, truth: Iterable[Any] | None = None, *, bgr: bool = False, **settings: Any
) -> ClassificationReport: ...
@overload
def evaluate(
    model: Inspector, images: Data, truth: Iterable[Any] | None = None, *, bgr: bool = False, **settings: Any
) -> InspectionReport: ...
@overload
def evaluate(
    model: SupportsDetect,
    images: Data,
    truth: Iterable[Any] | None = None,
    *,
    bgr: bool = False,
    **settings: Any,
) -> DetectionReport: ...
def evaluate(
    model: Any, images: Data, truth: Iterable[Any] | None = None, *, bgr: bool = False, **settings: Any
) -> Report:
    """Score a detector against true boxes, or a classifier or an inspector against true labels.

    Parameters
    ----------
    model : detector, classifier or Inspector
        Or any object with a ``detect`` method that returns :class:`Detections`, or with ``predict``.
    images : Dataset, path or list of images
        A path stands for its test split, or else its validation split. If it has no splits, all of it is
        scored, with a warning.
    truth : list
        Only with a list of images: for each a (k, 4) array of x, y, width and height, or a label.
        For an inspector, every label but ``"good"`` is a fault.
    bgr : bool
        Whether the images that are arrays have OpenCV's order of colours.
    **settings
        For a detector, the arguments of its ``detect``; for the others, ``n_jobs``.
    """
    is_path = truth is None and isinstance(images, str | os.PathLike)
    if truth is None and not (is_path or isinstance(images, Dataset)):
        raise ValueError("evaluating needs true boxes or labels; crops alone have none")
    if truth is not None and isinstance(images, Dataset):
        raise ValueError("a Dataset holds its own truth, so give no other")
    if not (isinstance(model, SupportsDetect | Inspector) or hasattr(model, "predict")):
        raise ValueError(
            f"model must be a detector, a classifier or an inspector, not {type(model).__name__}"
        )
    data: Any = images
    if is_path:
        data = read_held_out(model, Request(data))
    elif isinstance(model, SupportsDetect) and truth is not None:
        data = Dataset.from_lists(data, truth)
    if isinstance(data, Dataset):
        return evaluate_on(model, data.from_bgr() if bgr else data, settings, Monitor(verbose=False))
    if bgr or isinstance(data, str | os.PathLike):
        data = [
            as_pixels(each, bgr=bgr) if isinstance(each, np.ndarray) else each for each in image_list(data)
        ]
    # An estimator of the caller's own may take rows of features, which must reach it as they are.
    return _evaluate_labels(model, [data], list(() if truth is None else truth), settings)


def read_held_out(model: Any, request: Request) -> Dataset:
    if isinstance(model, SupportsDetect):
        return read_for_evaluation(request)
    return held_out_split(labelled_splits(request))


def evaluate_on(model: Any, dataset: Dataset, settings: dict[str, Any], monitor: Monitor) -> Report:
    if isinstance(model, SupportsDetect):
        return _evaluate_detector(as_detector(model), as_truth(dataset), settings, monitor)
    if not dataset.is_crops:
        raise ValueError("evaluating a classifier needs labelled crops, not photos with boxes")
    images = iter(monitor.track(dataset.to_lists()[0], len(dataset), "judging"))
    batches = iter(lambda: list(islice(images, _BATCH)), [])
    return _evaluate_labels(model, batches, [photo.labels[0] for photo in dataset], settings)


def _evaluate_detector(
    detector: BaseDetector, dataset: Dataset, settings: dict[str, Any], monitor: Monitor
) -> DetectionReport:
    """``settings`` are the arguments of ``detect_many``."""
    check_scorable(dataset)
    # Data that does not fit the model is refused before the scan, if the model says what it finds.
    by_label = bool(detector.classes) and _compares_labels(detector.classes, dataset)
    images = monitor.track((photo.image for photo in dataset), len(dataset), "scanning")
    try:
        found = detector.detect_many(images, **{"min_score": -math.inf, **settings})
    except (OSError, ValueError):
        # This names all the unreadable images. A figure from only the others would be a different figure.
        survey_photos(dataset, thread_count(settings.get("n_jobs")), monitor)
        raise
    if not detector.classes:
        # An object that finds nothing shows no classes, and scores 0 on all.
        named = tuple(dict.fromkeys(name for own in found if len(own) for name in own.classes))
        by_label = _compares_labels(named or dataset.classes, dataset)
    if len(record := PhotoRecord.of_model(detector)):
        is_learnt = record.knows(
            dataset, survey_photos(dataset, thread_count(settings.get("n_jobs")), monitor)
        )
        warn(
            [photo.origin for photo in dataset[is_learnt]],
            len(dataset),
            "photos are copies or near-duplicates of training photos, so the figures are too high",
        )
    if dataset.count_outlines():

        def outlined(index: int, threads: int) -> Detections:
            own = found[index]
            return (
                outlined_for_scoring(detector, as_pixels(dataset[index].image), own, threads)
                if own.outlines is None
                else own
            )

        each = map_on_threads(outlined, range(len(dataset)), thread_count(settings.get("n_jobs")))
        found = list(monitor.track(each, len(dataset), "outlining"))
    report = score_detections(found, dataset, detector.min_score, by_label)
    return report.with_thresholds(detector.min_score, detector.min_scores if by_label else {})


def _compares_labels(classes: tuple[str, ...], dataset: Dataset) -> bool:
    """Whether a detection must have its object's label. Refuses data that the model cannot be scored on."""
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


def _evaluate_labels(
    model: Any, batches: Iterable[Any], truth: list[Any], settings: dict[str, Any]
) -> Report:
    if others := sorted(settings.keys() - {"n_jobs"}):
        raise ValueError(f"only a detector takes {others[0]}; this model's only setting is n_jobs")
    if isinstance(model, Inspector):
        check_has_good(truth)
        found = [
            (own.score, not own.is_good) for batch in batches for own in model.inspect_many(batch, **settings)
        ]
        if len(found) != len(truth):
            raise ValueError(f"there are {len(found)} images and {len(truth)} labels")
        return InspectionReport(np.asarray(truth).astype(str), *map(np.array, zip(*found, strict=True)))
    if settings and hasattr(model, "n_jobs"):
        model = copy.copy(model)
        model.n_jobs = settings["n_jobs"]
    if not hasattr(model, "classes_"):
        raise ValueError(f"this {type(model).__name__} is not fitted; call fit first")
    check_labels(truth, model.classes_)
    return score_labels([label for batch in batches for label in model.predict(batch)], truth, model.classes_)
