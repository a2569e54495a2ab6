"""Where the known photos' embeddings lie. ``rust/core/src/classify/unknown.rs`` measures the distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from haarwolf import _core
from haarwolf._state import State
from haarwolf._types import Floats, Indices
from haarwolf.learning.backbone import EMBEDDING
from haarwolf.learning.limits import prediction_limit
from haarwolf.network import Network

_DIRECTIONS = 64
# Of the mean variance. It is added in every direction, since a few photos leave most with none.
_RIDGE = 0.1
_KNOWN_SHARE = 0.99
# A channel with a smaller weight in the pooling is left out.
_LEAST_WEIGHT = 1e-3
_NAMES = ("embedding_origin", "embedding_scales", "class_means", "usual_directions")


@dataclass(frozen=True)
class Spread:
    origin: NDArray[np.float32]
    scales: NDArray[np.float32]
    means: NDArray[np.float32]
    directions: NDArray[np.float32]

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(*(arrays[name] for name in _NAMES))

    @classmethod
    def fit(cls, network: Network, embeddings: NDArray[np.float32], labels: Indices) -> Self:
        pool = network.layers[network.outputs[EMBEDDING].map - 1]
        weights = np.abs(pool.weights.ravel())
        origin = pool.biases.astype(np.float32)
        scales = ((weights >= _LEAST_WEIGHT) / weights.clip(_LEAST_WEIGHT)).astype(np.float32)
        roots = _roots_of_shares(embeddings, origin, scales)
        means = np.array([roots[labels == own].mean(axis=0) for own in range(labels.max() + 1)])
        offsets = roots - means[labels]
        # With few photos, the weaker directions would be those photos' own.
        count = int(np.clip((len(labels) - len(means)) // 2, 1, _DIRECTIONS))
        _, lengths, directions = randomized_svd(offsets, count, random_state=0)
        variances = np.square(lengths) / len(labels) + _RIDGE * offsets.var(axis=0).mean() + 1e-12
        # Each is shrunk to about the spread that the other directions have.
        shares = np.sqrt(1 - variances[-1] / 2 / variances)
        return cls(origin, scales, means, (directions.T * shares).astype(np.float32))

    def distances(self, embeddings: NDArray[np.float32], classes: Indices) -> Floats:
        offsets = _roots_of_shares(embeddings, self.origin, self.scales) - self.means[classes].astype(float)
        squares = np.square(offsets).sum(axis=1) - np.square(offsets @ self.directions).sum(axis=1)
        return np.asarray(np.sqrt(squares.clip(0)))

    def arrays(self, held_out_distances: Floats) -> State:
        own = map(np.ascontiguousarray, (self.origin, self.scales, self.means, self.directions))
        return dict(zip(_NAMES, own, strict=True)) | {"most_distance": np.array(_limit(held_out_distances))}


def _roots_of_shares(
    embeddings: NDArray[np.float32], origin: NDArray[np.float32], scales: NDArray[np.float32]
) -> NDArray[np.float32]:
    activities = np.abs((embeddings - origin) * scales)
    totals = activities.sum(axis=1, keepdims=True) + _core.LEAST_ACTIVITY
    return np.asarray(np.sqrt(activities / totals))


def _limit(distances: Floats) -> float:
    # One photo says nothing of the spread.
    return prediction_limit(distances, _KNOWN_SHARE) if len(distances) > 1 else 3 * float(distances[0])
