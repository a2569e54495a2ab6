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
        Higher is surer. A Detector's lie between 0 and 1.
    angles : ndarray of shape (n,)
        How far each object leans about its box's centre, in degrees counter-clockwise.
    frames : ndarray of shape (n, 4)
        The boxes before they were rounded and cut off.
    labels : ndarray of shape (n,), or None for a cascade
        Each object's class.
    landmarks : ndarray of shape (n, k, 2), or None
        The x and y of each point, for a detector that was trained with some.
    """

    boxes: NDArray[np.int32]
    scores: NDArray[np.float64]
    angles: NDArray[np.float64]
    frames: NDArray[np.float64]
    labels: NDArray[np.str_] | None = None
    landmarks: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def captions(self) -> list[str]:
        """For drawings: each one's class and score."""
        if self.labels is None:
            return [f"{score:.1f}" for score in self.scores]
        return [f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)]
