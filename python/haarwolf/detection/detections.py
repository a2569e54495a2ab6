"""What a detector returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found in one image, best first.

    Attributes
    ----------
    boxes : ndarray of shape (n, 4), int32
        x, y, width and height, cut off at the image's edge.
    scores : ndarray of shape (n,)
        Higher is surer.
    angles : ndarray of shape (n,)
        How far each object leans about its box's centre, in degrees counter-clockwise.
    frames : ndarray of shape (n, 4)
        The boxes before they were rounded and cut off.
    """

    boxes: NDArray[np.int32]
    scores: NDArray[np.float64]
    angles: NDArray[np.float64]
    frames: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.scores)
