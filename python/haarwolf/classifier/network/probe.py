"""A linear probe: ridge regression from frozen features to the classes.

Its answer for a photo, had that one been left out, costs nothing more. Those answers choose the penalty
and the confidences, and show which photos seem to be of another class.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Indices
from haarwolf.classifier.calibration import fit_slope

# As in the core's batch normalisation.
_EPSILON = 1e-3
# For each feature.
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)


@dataclass(frozen=True)
class Probe:
    """The logits are ``(features - means) * scales @ weights + biases``."""

    means: Floats
    scales: Floats
    weights: Floats
    biases: Floats
    left_out: Floats

    @classmethod
    def fit(cls, features: NDArray[np.float32], labels: Indices, classes: int) -> Self:
        means, scales = features.mean(axis=0), (features.var(axis=0) + _EPSILON) ** -0.5
        rows = (features - means) * scales
        targets = np.eye(classes, dtype=np.float32)[labels]
        usual = targets.mean(axis=0)
        values, vectors = np.linalg.eigh(rows.T @ rows)
        rows = rows @ vectors
        along, squares = rows.T @ (targets - usual), np.square(rows)

        def solved(penalty: float) -> tuple[Floats, Floats]:
            inverse = 1 / (values + penalty * len(values))
            weights = inverse[:, None] * along
            leverages = squares @ inverse + 1 / len(rows)
            return weights, targets - (targets - usual - rows @ weights) / (1 - leverages)[:, None]

        weights, left_out = min(map(solved, _PENALTIES), key=lambda own: np.square(own[1] - targets).sum())
        slope = fit_slope(left_out, labels)
        return cls(means, scales, slope * vectors @ weights, slope * usual, slope * left_out)

    def logits(self, features: NDArray[np.float32]) -> Floats:
        return np.asarray((features - self.means) * self.scales @ self.weights + self.biases)
