"""Where the known photos' embeddings lie. ``rust/core/src/classify/unknown.rs`` measures the distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from haarwolf._state import State
from haarwolf._types import Floats, Indices
from haarwolf.learning.limits import prediction_limit

_DIRECTIONS = 64
# Of the mean variance. It is added in every direction, since a few photos leave most with none.
_RIDGE = 0.1
_KNOWN_SHARE = 0.99


@dataclass(frozen=True)
class Spread:
    means: NDArray[np.float32]
    directions: NDArray[np.float32]

    @classmethod
    def fit(cls, embeddings: NDArray[np.float32], labels: Indices) -> Self:
        means = np.array([embeddings[labels == own].mean(axis=0) for own in range(labels.max() + 1)])
        offsets = embeddings - means[labels]
        # With few photos, the weaker directions would be those photos' own.
        count = int(np.clip((len(labels) - len(means)) // 2, 1, _DIRECTIONS))
        _, lengths, directions = randomized_svd(offsets, count, random_state=0)
        variances = np.square(lengths) / len(labels) + _RIDGE * offsets.var(axis=0).mean() + 1e-9
        # Each is shrunk to about the spread that the other directions have.
        shares = np.sqrt(1 - variances[-1] / 2 / variances)
        return cls(means, (directions.T * shares).astype(np.float32))

    def distances(self, embeddings: NDArray[np.float32], classes: Indices) -> Floats:
        offsets = embeddings - self.means[classes].astype(float)
        squares = np.square(offsets).sum(axis=1) - np.square(offsets @ self.directions).sum(axis=1)
        return np.asarray(np.sqrt(squares.clip(0)))

    def arrays(self, held_out_distances: Floats) -> State:
        return {
            "class_means": self.means,
            "usual_directions": np.ascontiguousarray(self.directions),
            "most_distance": np.array(_limit(held_out_distances)),
        }


def _limit(distances: Floats) -> float:
    # One photo says nothing of the spread.
    return prediction_limit(distances, _KNOWN_SHARE) if len(distances) > 1 else 3 * float(distances[0])
