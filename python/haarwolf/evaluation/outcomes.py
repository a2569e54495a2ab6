"""From right and false detections to a curve of precision against recall."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_RECALL_STEPS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Curve:
    """Precision against recall, with one point per distinct score, from the strictest down.

    Attributes
    ----------
    scores, right_counts, false_counts : ndarray of shape (n,)
        The first point, at a score of infinity, has no detections.
    objects : int
    """

    scores: NDArray[np.float64]
    right_counts: NDArray[np.int64]
    false_counts: NDArray[np.int64]
    objects: int

    @classmethod
    def of(cls, scores: NDArray[np.float64], right: NDArray[np.bool_], objects: int) -> "Curve":
        """From detections in order of falling score."""
        scores, hits = np.append(np.inf, scores), np.append(0, right.cumsum())
        # Detections with equal scores are accepted or refused together.
        ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
        return cls(scores[ends], hits[ends], ends - hits[ends], objects)

    @property
    def recalls(self) -> NDArray[np.float64]:
        return self.right_counts / self.objects

    @property
    def precisions(self) -> NDArray[np.float64]:
        """0 where there are no detections."""
        return np.asarray(self.right_counts / np.maximum(self.right_counts + self.false_counts, 1))

    def point(self, min_score: float) -> int:
        """The index of the point that a threshold gives."""
        return int(np.count_nonzero(self.scores >= min_score)) - 1

    def at(self, min_score: float) -> tuple[float, float]:
        """The precision and the recall at a threshold."""
        return float(self.precisions[self.point(min_score)]), float(self.recalls[self.point(min_score)])

    @property
    def best_min_score(self) -> float:
        """The strictest threshold with the highest F1; infinity if nothing was found."""
        f1 = 2 * self.right_counts / (self.right_counts + self.false_counts + self.objects)
        return float(self.scores[f1.argmax()])


def interpolated_ap(right: NDArray[np.bool_], objects: int) -> float:
    """As COCO has it: the mean, over 101 recalls, of the best precision at that recall or above."""
    hits = right.cumsum()
    best = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(np.append(best, 0)[np.searchsorted(hits / objects, _RECALL_STEPS)].mean())
