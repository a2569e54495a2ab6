"""What scoring by masks needs besides scoring by boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from haarwolf.datasets import Dataset
from haarwolf.detection import BaseDetector, Detections
from haarwolf.detection.polygons import NO_OUTLINE, box_round, mask_ious
from haarwolf.evaluation.matching import Boxes, Pairs
from haarwolf.media.images import Pixels

# Outlining every faint box would take long, so mask AP counts this many of those under their threshold.
_DOUBTFUL = 100
# The picture's side, where detections do not know theirs.
_ANY_SIDE = 2**20


def outlined_for_scoring(
    detector: BaseDetector, pixels: Pixels, found: Detections, threads: int
) -> Detections:
    is_outlined = detector._firm_and_best(found, _DOUBTFUL)
    outlines = iter(detector.outlined(pixels, found[is_outlined], n_jobs=threads).outlines_or_empty)
    return found._with_outlines([next(outlines) if own else NO_OUTLINE for own in is_outlined])


def only_outlined(found: Sequence[Detections], dataset: Dataset) -> tuple[list[Detections], Dataset]:
    """Detections get the boxes round their outlines. A true object with no outline is ignored."""
    kept = [own[np.array([len(each) > 0 for each in own.outlines_or_empty], bool)] for own in found]
    boxed = [replace(own, frames=list(map(box_round, own.outlines_or_empty)), angles=None) for own in kept]  # type: ignore[arg-type]
    photos = (
        own.ignoring(np.array([not len(each) for each in own.outlines_or_empty], bool)) for own in dataset
    )
    return boxed, Dataset(photos, dataset.classes)


def by_masks(
    pairs: Pairs, detections: Boxes, objects: Boxes, found: Sequence[Detections], dataset: Dataset
) -> Pairs:
    """With the IoUs of the outlines in place of those of the boxes."""
    (photos, rows), columns = detections.place(pairs.detections).T, objects.place(pairs.truths)[:, 1]
    ious = np.zeros(len(rows))
    # The pairs come photo by photo.
    for own in filter(len, np.split(np.arange(len(rows)), np.flatnonzero(np.diff(photos)) + 1)):
        photo = int(photos[own[0]])
        size = np.ceil(found[photo].bounds[0, 2:].clip(1, _ANY_SIDE)).astype(int).tolist()
        table = mask_ious(found[photo].outlines_or_empty, dataset[photo].outlines_or_empty, size)
        ious[own] = table[rows[own], columns[own]]
    return replace(pairs, ious=ious)
