"""The intersection over union of boxes, which are x, y, width and height."""

import numpy as np
from numpy.typing import ArrayLike

from haarwolf._types import Floats


def intersections(boxes: Floats, others: Floats) -> Floats:
    """Their areas. The last axis holds a box, and the others are broadcast."""
    ends = np.minimum(boxes[..., :2] + boxes[..., 2:], others[..., :2] + others[..., 2:])
    return np.asarray((ends - np.maximum(boxes[..., :2], others[..., :2])).clip(0).prod(axis=-1))


def ious(box: ArrayLike, others: ArrayLike) -> Floats:
    own, rest = np.asarray(box, float), np.asarray(others, float)
    shared = intersections(own, rest)
    return np.asarray(shared / (own[2:].prod() + rest[:, 2:].prod(axis=1) - shared))
