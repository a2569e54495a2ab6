"""Scoring detections against a Dataset, by IoU as COCO does and by the face papers' rule."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from haarwolf._messages import listed, refuse
from haarwolf._types import Floats, Indices, Mask
from haarwolf.datasets import Dataset
from haarwolf.detection import Detections
from haarwolf.evaluation.masks import by_masks, only_outlined
from haarwolf.evaluation.matching import ANY_CLASS, Boxes, assign, touching
from haarwolf.evaluation.outcomes import Curve, interpolated_ap

_IOUS = np.linspace(0.5, 0.95, 10)
# The class of a detection or an ignore region that the Dataset does not label.
_OTHER_CLASS = -2
# The place is a photo and an index there. An object has the score of the detection that found it.
_OUTCOME = np.dtype([("place", np.intp, 2), ("class", np.intp), ("score", float), ("is_right", bool)])


@dataclass(frozen=True, eq=False, repr=False)
class DetectionReport:
    """How well objects were found. ``dataclasses.replace(report, min_score=...)`` tries another threshold.

    A detection is right if it overlaps a free box of its class by an IoU of 0.5, as in COCO. But ``scores``,
    ``false_counts``, ``recalls``, ``recall_at``, ``at_cut_off`` and ``average_precision`` follow the face
    papers: the centres are within 0.3 of the box's sides, and both sides within a factor of 1.5.

    Attributes
    ----------
    ap50_by_class, ap_by_class : dict
        For each class that has objects, the average precision at an IoU of 0.5, and its mean over
        IoUs of 0.5, 0.55 and so on to 0.95.
    curves : dict of Curve
        Precision against recall for each of those classes.
    curve : Curve
        The same for all the classes together.
    min_score : float
        The model's one threshold for all classes. ``min_scores`` has those that the figures are at.
    masks : DetectionReport or None
        The same by the IoU of the outlines, if the Dataset has any. ``masks.ap50`` is the mask AP50.
    """

    ap50_by_class: dict[str, float]
    ap_by_class: dict[str, float]
    curves: dict[str, Curve]
    curve: Curve
    min_score: float
    _by_centres: Curve
    # The detections that count, best first, and the true objects.
    _detections: NDArray[np.void]
    _objects: NDArray[np.void]
    _classes: tuple[str, ...]
    _photo_count: int
    # Each class's own threshold, and the ``min_score`` with which they hold.
    _own_thresholds: tuple[float, Mapping[str, float]]
    masks: "DetectionReport | None" = None

    @property
    def min_scores(self) -> dict[str, float]:
        """The threshold of each class."""
        shared, own = self._own_thresholds
        own = own if self.min_score == shared else {}
        return {name: own.get(name, self.min_score) for name in self._classes}

    def with_thresholds(self, min_score: float, by_class: Mapping[str, float]) -> "DetectionReport":
        masks = self.masks and self.masks.with_thresholds(min_score, by_class)
        return replace(self, min_score=min_score, _own_thresholds=(min_score, by_class), masks=masks)

    @property
    def ap50(self) -> float:
        """The mean over the classes of the average precision at an IoU of 0.5."""
        return float(np.mean(list(self.ap50_by_class.values())))

    @property
    def ap(self) -> float:
        """The mean over the classes, and over IoUs from 0.5 to 0.95."""
        return float(np.mean(list(self.ap_by_class.values())))

    @property
    def precision(self) -> float:
        """At the thresholds, over all the classes."""
        reported = self._reported()
        return float(reported["is_right"].sum() / max(len(reported), 1))

    @property
    def recall(self) -> float:
        """At the thresholds, over all the classes."""
        return float(self._reported()["is_right"].sum() / self.objects)

    @property
    def count_errors(self) -> dict[str, float]:
        """For each class that has objects, how far its total is off, as a share of the true one."""
        excess = self.excess_counts().sum(axis=0)
        return {
            name: float(excess[self._classes.index(name)] / curve.objects)
            for name, curve in self.curves.items()
        }

    @property
    def count_errors_per_photo(self) -> dict[str, float]:
        """For those classes, by how many objects a photo's count is off on average."""
        errors = np.abs(self.excess_counts()).mean(axis=0)
        return {name: float(errors[self._classes.index(name)]) for name in self.curves}

    @property
    def false_detections(self) -> Indices:
        """A row for each false detection at the thresholds, surest first: its photo, and its index there."""
        reported = self._reported()
        return np.asarray(reported["place"][~reported["is_right"]])

    @property
    def missed_objects(self) -> Indices:
        """A row for each object missed at the thresholds, the worst first: its photo, and its index there."""
        missed = self._objects[~(self._passes(self._objects) & self._objects["is_right"])]
        return np.asarray(missed["place"][np.argsort(missed["score"], kind="stable")])

    def _passes(self, rows: NDArray[np.void]) -> Mask:
        return np.asarray(rows["score"] >= np.array(list(self.min_scores.values()))[rows["class"]])

    def _reported(self) -> NDArray[np.void]:
        return self._detections[self._passes(self._detections)]

    def excess_counts(self) -> NDArray[np.int64]:
        """Detections less objects, by photo and class."""
        excess = np.zeros((self._photo_count, len(self._classes)), np.int64)
        for rows, sign in (self._reported(), 1), (self._objects, -1):
            np.add.at(excess, (rows["place"][:, 0], rows["class"]), sign)
        return excess

    @property
    def objects(self) -> int:
        return self.curve.objects

    @property
    def scores(self) -> Floats:
        """One per distinct score, from the strictest down. The first, infinity, has no detections."""
        return self._by_centres.scores

    @property
    def false_counts(self) -> NDArray[np.int64]:
        return self._by_centres.false_counts

    @property
    def recalls(self) -> Floats:
        return self._by_centres.recalls

    def recall_at(self, false_count: float) -> float:
        """The best recall with at most this many false detections."""
        return float(self.recalls[self.false_counts <= false_count].max(initial=0))

    @property
    def at_cut_off(self) -> tuple[float, int]:
        """The recall and the false detections at the model's own threshold."""
        point = self._by_centres.point(self.min_score)
        return float(self.recalls[point]), int(self.false_counts[point])

    @property
    def average_precision(self) -> float:
        """The mean, over all objects, of the precision at which each is found; 0 for a missed one."""
        return float(np.diff(self.recalls) @ self._by_centres.precisions[1:])

    def __repr__(self) -> str:
        return (
            f"<DetectionReport: AP50 {self.ap50:.3f}, AP {self.ap:.3f}; "
            f"precision {self.precision:.3f} and recall {self.recall:.3f} at {self.min_score:.3g}>"
        )


def check_scorable(dataset: Dataset) -> None:
    if dataset.is_crops:
        raise ValueError("evaluating a detector needs true boxes; crops alone have none")
    objects = sum(len(photo.boxes) for photo in dataset)
    if not objects:
        raise ValueError("there are no true boxes")
    flat = [
        photo.box_origin(index)
        for photo in dataset
        for index in np.flatnonzero((photo.boxes[:, 2:] <= 0).any(axis=1)).tolist()
    ]
    refuse(flat, objects, "true boxes lack a positive width and height")


def score_detections(
    found: Iterable[Detections], dataset: Dataset, min_score: float, by_label: bool = True
) -> DetectionReport:
    """Score each photo's detections, however many it has, by their unrounded boxes.

    Detections of classes that the Dataset does not label are passed over. Those without labels, or all if
    ``by_label`` is False, are of its only class. If both sides have outlines, those are scored too.
    """
    found = list(found)
    if len(found) != len(dataset):
        raise ValueError(f"there are {len(dataset)} photos and {len(found)} sets of detections")
    check_scorable(dataset)
    report = _score(found, dataset, min_score, by_label, False)
    if dataset.count_outlines() and any(own.outlines is not None for own in found):
        return replace(report, masks=_score(*only_outlined(found, dataset), min_score, by_label, True))
    return report


def _score(
    found: list[Detections], dataset: Dataset, min_score: float, by_label: bool, are_masks: bool
) -> DetectionReport:
    labels = [own.labels if by_label else None for own in found]
    if len(dataset.classes) > 1 and any(
        given is None and len(own) for own, given in zip(found, labels, strict=True)
    ):
        raise ValueError(f"the model finds one class, so choose a label among {listed(dataset.classes)}")
    names = [
        np.full(len(own), dataset.classes[0]) if given is None else given
        for own, given in zip(found, labels, strict=True)
    ]
    detections = Boxes.join([own.xywh for own in found], _numbered(names, dataset))
    objects = Boxes.join(
        [photo.boxes for photo in dataset], _numbered([photo.labels for photo in dataset], dataset)
    )
    regions = Boxes.join(
        [photo.ignore for photo in dataset], _numbered([photo.ignore_labels for photo in dataset], dataset)
    )
    scores = np.concatenate([own.scores for own in found]).astype(np.float64)
    order = np.argsort(-scores, kind="stable")
    ranks = np.argsort(order)
    order = order[detections.classes[order] >= 0]
    on_objects, on_regions = touching(detections, objects), touching(detections, regions)
    if are_masks:
        on_objects = by_masks(on_objects, detections, objects, found, dataset)
    in_crowd = np.concatenate([photo.crowds for photo in dataset])[on_regions.truths]
    cover = np.where(in_crowd, on_regions.inside, on_regions.ious)

    def outcomes(allowed: Mask, fit: Floats, ignorable: Mask) -> tuple[Indices, Indices]:
        """The detections that count, best first, and the object that each found, or -1."""
        matches = assign(on_objects, allowed, fit, ranks)
        ignored = np.zeros(len(scores), bool)
        ignored[on_regions.detections[ignorable]] = True
        counted = order[(matches[order] >= 0) | ~ignored[order]]
        return counted, matches[counted]

    by_iou = [outcomes(on_objects.ious >= at, on_objects.ious, cover >= at) for at in _IOUS]
    aps, curves = {}, {}
    counts = np.bincount(objects.classes, minlength=len(dataset.classes)).tolist()
    for number, name in enumerate(dataset.classes):
        if counts[number]:
            own = [(counted, matches, detections.classes[counted] == number) for counted, matches in by_iou]
            aps[name] = [interpolated_ap(matches[mine] >= 0, counts[number]) for _, matches, mine in own]
            counted, matches, mine = own[0]
            curves[name] = Curve.of(scores[counted[mine]], matches[mine] >= 0, counts[number])
    near, near_matches = outcomes(
        on_objects.offsets < np.inf,
        -on_objects.offsets,
        (on_regions.offsets < np.inf) | (cover >= _IOUS[0]),
    )
    counted, matches = by_iou[0]
    found_with = np.full(sum(counts), -np.inf)
    found_with[matches[matches >= 0]] = scores[counted[matches >= 0]]
    return DetectionReport(
        {name: own[0] for name, own in aps.items()},
        {name: float(np.mean(own)) for name, own in aps.items()},
        curves,
        Curve.of(scores[counted], matches >= 0, sum(counts)),
        min_score,
        Curve.of(scores[near], near_matches >= 0, sum(counts)),
        _outcomes(detections, counted, scores[counted], matches >= 0),
        _outcomes(objects, np.arange(sum(counts)), found_with, found_with > -np.inf),
        dataset.classes,
        len(dataset),
        (min_score, {}),
    )


def _outcomes(boxes: Boxes, chosen: Indices, scores: Floats, is_right: Mask) -> NDArray[np.void]:
    rows = np.zeros(len(chosen), _OUTCOME)
    rows["place"], rows["class"] = boxes.place(chosen), boxes.classes[chosen]
    rows["score"], rows["is_right"] = scores, is_right
    return rows


def _numbered(labels: Sequence[NDArray[np.str_]], dataset: Dataset) -> Indices:
    numbers = {"": ANY_CLASS, **{name: number for number, name in enumerate(dataset.classes)}}
    names = (name for own in labels for name in np.asarray(own).tolist())
    return np.fromiter((numbers.get(str(name), _OTHER_CLASS) for name in names), np.intp)
