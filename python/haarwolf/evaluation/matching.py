"""Pairing detections with true boxes, for all the photos at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._types import Floats, Indices, Mask

# The class of an ignore region that holds for every class.
ANY_CLASS = -1
_PAIRS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Boxes:
    """The boxes of every photo, one photo after another."""

    boxes: Floats
    classes: Indices
    # Where each photo's boxes start, and where the last one's end.
    starts: Indices

    @classmethod
    def join(cls, boxes: Sequence[NDArray[Any]], classes: Indices) -> "Boxes":
        starts = np.cumsum([0, *map(len, boxes)])
        return cls(np.concatenate([np.empty((0, 4)), *boxes]), classes, starts)

    def place(self, indices: Indices) -> Indices:
        """For each box, its photo and its index in that photo."""
        photos = self.starts.searchsorted(indices, "right") - 1
        return np.column_stack([photos, indices - self.starts[photos]])


@dataclass(frozen=True)
class Pairs:
    """Each detection with each true box of its photo and class that it touches."""

    detections: Indices
    truths: Indices
    # The shared area over that of both together, and over the detection's own.
    ious: Floats
    inside: Floats
    # Between the centres, in sides of the true box; infinite if the two are too unlike to count as one.
    offsets: Floats


def touching(found: Boxes, truth: Boxes) -> Pairs:
    corners = [
        np.hstack([own.boxes[:, :2], own.boxes[:, :2] + own.boxes[:, 2:]]).T.copy() for own in (found, truth)
    ]
    chunks = [np.empty((2, 0), np.intp)]
    for photo in np.flatnonzero((np.diff(found.starts) > 0) & (np.diff(truth.starts) > 0)):
        first, last = truth.starts[photo : photo + 2]
        left, top, right, bottom = corners[1][:, first:last]
        step = max(_PAIRS_AT_ONCE // (last - first), 1)
        for start in range(found.starts[photo], found.starts[photo + 1], step):
            own = corners[0][:, start : min(start + step, found.starts[photo + 1]), None]
            rows, columns = np.nonzero(
                (own[0] < right) & (own[2] > left) & (own[1] < bottom) & (own[3] > top)
            )
            chunks.append(np.array([rows + start, columns + first]))
    detections, truths = np.hstack(chunks)
    alike = (truth.classes[truths] == found.classes[detections]) | (truth.classes[truths] == ANY_CLASS)
    alike &= (found.boxes[detections, 2:] > 0).all(axis=1) & (truth.boxes[truths, 2:] > 0).all(axis=1)
    detections, truths = detections[alike], truths[alike]
    (place, size), (true_place, true_size) = (
        np.hsplit(found.boxes[detections], 2),
        np.hsplit(truth.boxes[truths], 2),
    )
    shared = (np.minimum(place + size, true_place + true_size) - np.maximum(place, true_place)).prod(axis=1)
    area, ratios = size.prod(axis=1), size / true_size
    offsets = np.hypot(*((place + size / 2 - true_place) / true_size - 0.5).T)
    is_like_in_size = (ratios >= 1 / _core.MATCH_SIZE_RATIO) & (ratios <= _core.MATCH_SIZE_RATIO)
    near = (offsets <= _core.MATCH_OFFSET) & is_like_in_size.all(axis=1)
    return Pairs(
        detections,
        truths,
        shared / (area + true_size.prod(axis=1) - shared),
        shared / area,
        np.where(near, offsets, np.inf),
    )


def assign(pairs: Pairs, allowed: Mask, fit: Floats, ranks: Indices) -> Indices:
    """For each detection its true box, or -1. From rank 0 on, each takes the free box that fits it best.

    Instead of one detection after another, every one is settled at once whose choice no better ranked
    detection could still take.
    """
    detections, truths = pairs.detections[allowed], pairs.truths[allowed]
    # Of two boxes that fit equally well, pycocotools takes the later.
    order = np.lexsort((-truths, -fit[allowed], ranks[detections]))
    detections, truths = detections[order], truths[order]
    matches = np.full(len(ranks), -1)
    taken = np.zeros(truths.max(initial=0) + 1, bool)
    while len(detections):
        is_choice = np.append(True, detections[1:] != detections[:-1])
        first_claims = np.unique(truths, return_index=True)[1]
        settled = first_claims[is_choice[first_claims]]
        matches[detections[settled]] = truths[settled]
        taken[truths[settled]] = True
        still_open = (matches[detections] < 0) & ~taken[truths]
        detections, truths = detections[still_open], truths[still_open]
    return matches
