"""Boxes that show only a part of an object: on either side of something thin, or within its own box."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from haarwolf._types import Floats, Indices, Mask
from haarwolf.detection import Detections
from haarwolf.detection.iou import intersections

# How far the parts may reach beyond the whole object, or fall short of each other, in its sides.
_SLACK = 0.2
# The share of a part that lies in the box of the whole.
_WITHIN = 0.7


def split_objects(wholes: Floats, boxes: Floats) -> Iterator[tuple[int, Indices]]:
    """The index of each whole box that is seen in two parts, with theirs. No part is given twice."""
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    corners, sides = wholes[:, None, :2], wholes[:, None, 2:]
    is_inside = ((starts > corners - _SLACK * sides) & (ends < corners + (1 + _SLACK) * sides)).all(axis=2)
    # A box that fits two wholes may be an object of its own.
    is_inside &= is_inside.sum(axis=0) == 1
    for whole in np.flatnonzero(is_inside.sum(axis=1) == 2).tolist():
        pair = np.flatnonzero(is_inside[whole])
        overlaps = (ends[pair].min(axis=0) - starts[pair].max(axis=0)) / wholes[whole, 2:]
        # They lie apart in one direction, and each is as long as the object in the other.
        if overlaps.min() < 0 and overlaps.max() > 1 - _SLACK:
            yield whole, pair


def holds(wholes: Floats, boxes: Floats) -> Mask:
    """For each box and each whole one, whether the first lies in the second."""
    return np.asarray(intersections(boxes[:, None], wholes) >= _WITHIN * boxes[:, None, 2:].prod(axis=2))


def joined(found: Detections, pairs: list[tuple[int, int]]) -> Detections:
    """The first box of each pair grows to hold the second, which goes."""
    frames = found.frames.copy()
    for first, second in pairs:
        both = frames[[first, second]]
        start, end = both[:, :2].min(axis=0), (both[:, :2] + both[:, 2:]).max(axis=0)
        frames[first] = *start, *(end - start)
    kept = np.delete(np.arange(len(found)), [second for _, second in pairs])
    return replace(found, frames=frames)[kept]
