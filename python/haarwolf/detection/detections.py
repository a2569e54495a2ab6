"""What a detector returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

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

    def _rows(self, chosen: Sequence[int]) -> Self:
        rows = np.array(chosen, np.intp)
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    def _joined(self, other: Self) -> Self:
        theirs = other._columns()
        return replace(self, **{name: np.r_[own, theirs[name]] for name, own in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if column is not None}

    def captions(self) -> list[str]:
        """For drawings: each one's class and score."""
        if self.labels is None:
            return [f"{score:.1f}" for score in self.scores]
        return [f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)]
