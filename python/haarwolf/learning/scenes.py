"""Photos as the core takes them, kept decoded as far as the memory budget allows."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from haarwolf import _core
from haarwolf._types import Floats

CACHE_BYTES = 900e6


def scene_bytes(area: ArrayLike) -> Floats:
    return np.asarray(1.5 * np.asarray(area) + 20_000)


class SceneCache(ABC):
    """The first photos are kept, and the others are decoded again at each visit.

    ``areas`` are the photos' own, and ``shrinking`` is the factor by which each is made smaller.
    """

    def __init__(self, areas: ArrayLike, shrinking: ArrayLike, cache_bytes: float) -> None:
        self.areas, self.cache_bytes = np.asarray(areas), cache_bytes
        self.bytes = scene_bytes(self.areas / np.square(shrinking))
        self._kept: dict[int, _core.Scene] = {}
        self.keep_at_most(cache_bytes)

    @abstractmethod
    def _decode(self, index: int) -> _core.Scene: ...

    def keep_at_most(self, cache_bytes: float) -> None:
        self.is_kept = np.cumsum(self.bytes) <= cache_bytes
        self._kept = {index: scene for index, scene in self._kept.items() if self.is_kept[index]}

    def __len__(self) -> int:
        return len(self.areas)

    def __getitem__(self, index: int) -> _core.Scene:
        if index in self._kept:
            return self._kept[index]
        scene = self._decode(index)
        if self.is_kept[index]:
            self._kept[index] = scene
        return scene
