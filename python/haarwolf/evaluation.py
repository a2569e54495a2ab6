"""How well a model does on marked data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._files import StrPath
from haarwolf.datasets.boxes import checked_boxes
from haarwolf.detection import Cascade, Detections
from haarwolf.images import ImageLike, image_list

_MAX_OFFSET = 0.3
_MAX_SIZE_RATIO = 1.5


@dataclass(frozen=True, eq=False)
class DetectionReport:
    """Recall against false detections, with one point per distinct score, from the strictest down.

    Attributes
    ----------
    scores, false_counts, recalls : ndarray of shape (n,)
        The first point, at a score of infinity, has no detections.
    objects : int
    min_score : float
        The model's own cut-off.
    """

    scores: NDArray[np.float64]
    false_counts: NDArray[np.int64]
    recalls: NDArray[np.float64]
    objects: int
    min_score: float

    def recall_at(self, false_count: float) -> float:
        """The best recall with at most this many false detections."""
        return float(self.recalls[self.false_counts <= false_count].max(initial=0))

    @property
    def at_cut_off(self) -> tuple[float, int]:
        """The recall and the false detections at the model's own cut-off."""
        last = np.flatnonzero(self.scores >= self.min_score)[-1]
        return float(self.recalls[last]), int(self.false_counts[last])

    @property
    def average_precision(self) -> float:
        """The mean, over all objects, of the precision at which each is found; 0 for a missed one."""
        found = self.recalls[1:] * self.objects
        return float(np.diff(self.recalls) @ (found / (found + self.false_counts[1:])))


@dataclass(frozen=True, eq=False)
class ClassificationReport:
    """``confusion[i, j]`` counts the images of ``labels[i]`` that were taken for ``labels[j]``."""

    labels: list[str]
    confusion: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


def evaluate(
    model: Any, images: Iterable[ImageLike] | StrPath, truth: Iterable[Any], **settings: Any
) -> DetectionReport | ClassificationReport:
    """Score a cascade against true boxes, or a classifier against true labels.

    A detection finds a box when their centres are within 0.3 of the box's sides and both sides within
    a factor of 1.5. Each box is found once, by its best detection; every other detection is false.

    Parameters
    ----------
    model : Cascade or classifier
    images : list of images
    truth : list
        For each image a (k, 4) array of x, y, width and height, or a label.
    **settings
        For a cascade, the arguments of :meth:`Cascade.detect`.
    """
    if truth is None:
        raise ValueError("evaluating needs true boxes or labels; crops alone have none")
    if isinstance(model, Cascade):
        images = image_list(images)
        boxes = true_boxes(truth, len(images))
        found = model.detect_many(images, **{"min_score": -math.inf, **settings})
        return score_detections(found, boxes, model.min_score)
    if not hasattr(model, "predict"):
        raise ValueError(f"model must be a cascade or a classifier, not {type(model).__name__}")
    return score_labels(model.predict(images, **settings), list(truth), model.classes_)


def true_boxes(truth: Iterable[ArrayLike], image_count: int) -> list[NDArray[np.float64]]:
    boxes = checked_boxes(truth, image_count)
    if not any(map(len, boxes)):
        raise ValueError("there are no true boxes")
    if any((rows[:, 2:] <= 0).any() for rows in boxes):
        raise ValueError("every true box needs a positive width and height")
    return boxes


def score_detections(
    found: Iterable[Detections], truth: list[NDArray[np.float64]], min_score: float
) -> DetectionReport:
    outcomes = [outcome for pair in zip(found, truth, strict=True) for outcome in _match(*pair)]
    scores, right = np.array([(math.inf, 0), *sorted(outcomes, reverse=True)]).T
    hits = right.cumsum().astype(np.int64)
    # Detections with equal scores are accepted or refused together.
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    objects = sum(map(len, truth))
    return DetectionReport(scores[ends], ends - hits[ends], hits[ends] / objects, objects, min_score)


def score_labels(predicted: ArrayLike, truth: ArrayLike, classes: ArrayLike) -> ClassificationReport:
    """Labels are compared as text, since that is what a file gives."""
    guesses, right, known = (np.asarray(labels).astype(str) for labels in (predicted, truth, classes))
    if guesses.shape != right.shape or not len(right):
        raise ValueError(f"there are {len(guesses)} images and {len(right)} labels")
    labels = np.union1d(known, right)
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (labels.searchsorted(right), labels.searchsorted(guesses)), 1)
    return ClassificationReport(labels.tolist(), confusion)


def _match(found: Detections, truth: NDArray[np.float64]) -> list[tuple[float, bool]]:
    unfound = np.ones(len(truth), bool)
    outcomes = []
    for score, box in sorted(
        zip(found.scores, found.boxes.tolist(), strict=True), key=lambda pair: (-pair[0], pair[1])
    ):
        corner, size = np.array(box[:2]), np.array(box[2:])
        ratios = size / truth[:, 2:]
        alike = ((ratios >= 1 / _MAX_SIZE_RATIO) & (ratios <= _MAX_SIZE_RATIO)).all(axis=1)
        offsets = np.hypot(*((corner + size / 2 - truth[:, :2]) / truth[:, 2:] - 0.5).T)
        right = alike & unfound & (offsets <= _MAX_OFFSET)
        if right.any():
            unfound[np.where(right, offsets, np.inf).argmin()] = False
        outcomes.append((float(score), bool(right.any())))
    return outcomes
