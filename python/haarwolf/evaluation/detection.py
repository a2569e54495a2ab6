"""Scoring detections against a Dataset, by overlap as COCO does and by the face papers' rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Indices, Mask
from haarwolf.datasets import Dataset
from haarwolf.datasets.messages import listed, refuse
from haarwolf.detection import Detections
from haarwolf.evaluation.matching import ANY_CLASS, Boxes, assign, touching
from haarwolf.evaluation.outcomes import Curve, interpolated_ap

_OVERLAPS = np.linspace(0.5, 0.95, 10)
# The class of a detection or an ignore region that the Dataset does not mark.
_OTHER_CLASS = -2


@dataclass(frozen=True, eq=False, repr=False)
class DetectionReport:
    """How well the objects were found. ``dataclasses.replace(report, min_score=...)`` tries another cut-off.

    A detection is right if it overlaps a free box of its class by 0.5, as in COCO. But ``scores``,
    ``false_counts``, ``recalls``, ``recall_at``, ``at_cut_off`` and ``average_precision`` follow the face
    papers: the centres are within 0.3 of the box's sides, and both sides within a factor of 1.5.

    Attributes
    ----------
    ap50_by_class, ap_by_class : dict
        For each class that has objects, the average precision at an overlap of 0.5, and its mean over
        overlaps of 0.5, 0.55 and so on to 0.95.
    curves : dict of Curve
        Precision against recall for each of those classes.
    curve : Curve
        The same for all the classes together.
    min_score : float
        The model's own cut-off.
    """

    ap50_by_class: dict[str, float]
    ap_by_class: dict[str, float]
    curves: dict[str, Curve]
    curve: Curve
    min_score: float
    _by_centres: Curve
    # Rows of photo and index. The false ones are in order of falling score.
    _false: Indices
    _objects: Indices
    # The score of the detection that found each object, or NaN.
    _found_with: Floats

    @property
    def ap50(self) -> float:
        """The mean over the classes of the average precision at an overlap of 0.5."""
        return float(np.mean(list(self.ap50_by_class.values())))

    @property
    def ap(self) -> float:
        """The mean over the classes, and over overlaps from 0.5 to 0.95."""
        return float(np.mean(list(self.ap_by_class.values())))

    @property
    def precision(self) -> float:
        """At the cut-off, over all the classes."""
        return self.curve.at(self.min_score)[0]

    @property
    def recall(self) -> float:
        """At the cut-off, over all the classes."""
        return self.curve.at(self.min_score)[1]

    @property
    def false_detections(self) -> Indices:
        """A row for each false detection at the cut-off, surest first: its photo, and its index there."""
        return self._false[: self.curve.false_counts[self.curve.point(self.min_score)]]

    @property
    def missed_objects(self) -> Indices:
        """A row for each object missed at the cut-off, the worst first: its photo, and its index there."""
        missed = np.flatnonzero(~(self._found_with >= self.min_score))
        order = np.argsort(np.nan_to_num(self._found_with[missed], nan=-np.inf), kind="stable")
        return self._objects[missed[order]]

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
        """The recall and the false detections at the model's own cut-off."""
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
    """Score each photo's detections, however many it has, by their ``boxes``.

    Detections of classes that the Dataset does not mark are passed over. Those without labels, or all if
    ``by_label`` is False, are of its only class.
    """
    found = list(found)
    if len(found) != len(dataset):
        raise ValueError(f"there are {len(dataset)} photos and {len(found)} sets of detections")
    check_scorable(dataset)
    labels = [own.labels if by_label else None for own in found]
    if len(dataset.classes) > 1 and any(
        given is None and len(own) for own, given in zip(found, labels, strict=True)
    ):
        raise ValueError(f"the model finds one class, so choose a label among {listed(dataset.classes)}")
    names = [
        np.full(len(own), dataset.classes[0]) if given is None else given
        for own, given in zip(found, labels, strict=True)
    ]
    detections = Boxes.join([own.boxes for own in found], _numbered(names, dataset))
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
    in_crowd = np.concatenate([photo.crowds for photo in dataset])[on_regions.truths]
    cover = np.where(in_crowd, on_regions.inside, on_regions.overlaps)

    def outcomes(allowed: Mask, fit: Floats, ignorable: Mask) -> tuple[Indices, Indices]:
        """The detections that count, best first, and the object that each found, or -1."""
        matches = assign(on_objects, allowed, fit, ranks)
        ignored = np.zeros(len(scores), bool)
        ignored[on_regions.detections[ignorable]] = True
        counted = order[(matches[order] >= 0) | ~ignored[order]]
        return counted, matches[counted]

    by_overlap = [outcomes(on_objects.overlaps >= at, on_objects.overlaps, cover >= at) for at in _OVERLAPS]
    aps, curves = {}, {}
    counts = np.bincount(objects.classes, minlength=len(dataset.classes)).tolist()
    for number, name in enumerate(dataset.classes):
        if counts[number]:
            own = [
                (counted, matches, detections.classes[counted] == number) for counted, matches in by_overlap
            ]
            aps[name] = [interpolated_ap(matches[mine] >= 0, counts[number]) for _, matches, mine in own]
            counted, matches, mine = own[0]
            curves[name] = Curve.of(scores[counted[mine]], matches[mine] >= 0, counts[number])
    near, near_matches = outcomes(
        on_objects.offsets < np.inf,
        -on_objects.offsets,
        (on_regions.offsets < np.inf) | (cover >= _OVERLAPS[0]),
    )
    counted, matches = by_overlap[0]
    found_with = np.full(sum(counts), np.nan)
    found_with[matches[matches >= 0]] = scores[counted[matches >= 0]]
    return DetectionReport(
        {name: own[0] for name, own in aps.items()},
        {name: float(np.mean(own)) for name, own in aps.items()},
        curves,
        Curve.of(scores[counted], matches >= 0, sum(counts)),
        min_score,
        Curve.of(scores[near], near_matches >= 0, sum(counts)),
        detections.place(counted[matches < 0]),
        objects.place(np.arange(sum(counts))),
        found_with,
    )


def _numbered(labels: Sequence[NDArray[np.str_]], dataset: Dataset) -> Indices:
    numbers = {"": ANY_CLASS, **{name: number for number, name in enumerate(dataset.classes)}}
    names = (name for own in labels for name in np.asarray(own).tolist())
    return np.fromiter((numbers.get(str(name), _OTHER_CLASS) for name in names), np.intp)
