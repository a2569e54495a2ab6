"""The intersection over union of boxes, which are x, y, width and height."""

import numpy as np
from numpy.typing import ArrayLike

from haarwolf._types import Floats


def ious(box: ArrayLike, others: ArrayLike) -> Floats:
    own, rest = np.asarray(box, float), np.asarray(others, float)
    ends = np.minimum(own[:2] + own[2:], rest[:, :2] + rest[:, 2:])
    shared = (ends - np.maximum(own[:2], rest[:, :2])).clip(0).prod(axis=1)
    return np.asarray(shared / (own[2:].prod() + rest[:, 2:].prod(axis=1) - shared))
