"""A few patches that stand for very many, by farthest-point sampling."""

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core

Patches = NDArray[np.int8]

# So many of the farthest patches are compared with each other before all distances are brought up to date.
_BLOCK = 1024
# For each place in the memory, how many patches may wait to be sampled.
_WAITING = 4


class Coreset:
    """Takes any number of patches, in bounded memory. Those near a patch that it has are dropped at once."""

    def __init__(self, capacity: int, threads: int) -> None:
        self._capacity, self._threads = capacity, threads
        self._waiting = list[Patches]()
        self._memory: _core.Memory | None = None
        self._radius = 0.0

    def add(self, patches: Patches) -> None:
        if self._memory:
            patches = patches[self._memory.distances(patches, self._threads) > self._radius]
        self._waiting.append(patches.clip(-_core.LARGEST_REMEMBERED, _core.LARGEST_REMEMBERED))
        if sum(map(len, self._waiting)) > _WAITING * self._capacity:
            self.sample()

    def sample(self) -> Patches:
        chosen, radius = farthest_points(np.concatenate(self._waiting), self._capacity, self._threads)
        self._waiting, self._memory, self._radius = [chosen], _core.Memory(chosen), max(radius, self._radius)
        return chosen


def farthest_points(points: Patches, count: int, threads: int) -> tuple[Patches, float]:
    """At most ``count``, each the farthest from those before it, and how far any other lies from them."""
    chosen, distances = [points[:1]], np.full(len(points), np.inf, np.float32)
    rank = min(_BLOCK, len(points)) - 1
    while len(chosen[-1]):
        distances = np.minimum(distances, _core.Memory(chosen[-1]).distances(points, threads))
        floor = -np.partition(-distances, rank)[rank]
        block = np.flatnonzero(distances >= floor)
        block = block[np.argsort(-distances[block], kind="stable")[:_BLOCK]]
        most = count - sum(map(len, chosen))
        chosen.append(points[block[_greedy(points[block], distances[block], floor, most)]])
    return np.concatenate(chosen), float(distances.max())


def _greedy(points: Patches, distances: NDArray[np.float32], floor: float, most: int) -> list[int]:
    """The sampling's next choices, for as long as no point outside the block, at ``floor``, is farther."""
    # These sums are whole numbers that floats hold exactly, so every machine makes the same choices.
    rows = points.astype(np.float32)
    squares, ones = np.vecdot(rows, rows), np.ones(len(rows), np.float32)
    between = np.column_stack([rows, squares, ones]) @ np.vstack([-2 * rows.T, ones, squares])
    # The core's distances can be one squared step too long.
    left, least = np.square(_core.STEPS_PER_UNIT * distances), max(np.square(_core.STEPS_PER_UNIT * floor), 2)
    chosen = list[int]()
    for _ in range(most):
        if left[best := int(left.argmax())] < least:
            break
        chosen.append(best)
        np.minimum(left, between[best], out=left)
    return chosen
