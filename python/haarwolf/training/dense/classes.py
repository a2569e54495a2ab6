"""Which classes may share one object."""

from collections import Counter

import numpy as np

from haarwolf import _core
from haarwolf._types import Mask
from haarwolf.datasets import Dataset
from haarwolf.detection.iou import ious

# Of the rarer class's objects. Fewer are slips of the labeller, or objects that hide each other.
_LEAST_SHARE, _LEAST_OBJECTS = 0.03, 2
_ENOUGH_OBJECTS = 20_000


def shared_classes(data: Dataset) -> Mask:
    """For each class, whether its boxes often lie on those of another."""
    mixed = [photo for photo in data if len(set(photo.labels.tolist())) > 1]
    step = sum(len(photo.boxes) for photo in mixed) // _ENOUGH_OBJECTS + 1
    pairs, counts = Counter[tuple[str, str]](), data.counts()
    for photo in mixed:
        for box, label in zip(photo.boxes[::step], photo.labels[::step].tolist(), strict=True):
            others = set(photo.labels[ious(box, photo.boxes) >= _core.RIVAL_IOU].tolist()) - {label}
            pairs.update((label, other) for other in others)
    shared = {
        name
        for pair, count in pairs.items()
        if count >= max(_LEAST_SHARE * min(counts[name] for name in pair) / step, _LEAST_OBJECTS)
        for name in pair
    }
    return np.isin(data.classes, list(shared))
