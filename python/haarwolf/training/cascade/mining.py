"""Mining: filling the pool of negatives with windows that the cascade so far accepts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.media.images import Grey, as_grey
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.cascade.scenes import Scene

# Eight flips and quarter turns, each on this many ladders of scales. More would only repeat windows.
_LOOKS = 8 * 4
# Visits are planned this many at a time, however many threads then run them.
_WAVE = 64
_PYRAMID_PIXELS_PER_PIXEL = 6
_MAX_PIXELS_PER_VISIT = 4e6
# A stage cannot be learnt from fewer.
MIN_NEGATIVES = 200


@dataclass
class Supply:
    """How far mining has got."""

    visits: int = 0
    # The scanned shares of all visits, added up.
    spent: float = 0.0
    # Accepted windows per pyramid pixel, as last seen.
    rate: float = 0.25

    @property
    def accepted_share(self) -> float:
        """Of the windows. Mining tries a quarter as many as the pyramid has pixels."""
        return min(4 * self.rate, 1)

    @property
    def accepted_per_pixel(self) -> float:
        """Of a picture, in a scan that tries every window."""
        return self.accepted_share * _PYRAMID_PIXELS_PER_PIXEL


@dataclass(frozen=True)
class Visit:
    """One look at one scene, as the core takes it."""

    orientation: int
    min_scale: float
    share: float
    limit: int
    seed: int


class Miner:
    """Holds no pixels: a scene is decoded again at each visit."""

    def __init__(self, scenes: Sequence[Scene], recipe: Recipe, threads: int, monitor: Monitor) -> None:
        self._scenes, self._recipe, self._threads, self._monitor = scenes, recipe, threads, monitor

    def refill(self, pool: Grey, scanner: _core.Cascade, supply: Supply, stage: int) -> Grey:
        """The pool, topped up with windows that the scanner accepts and that it does not hold yet."""
        wanted = self._recipe.negatives - len(pool)
        # Few windows from each of many pictures; a busy one may give several times its share.
        per_visit = max(math.ceil(wanted / min(8 * len(self._scenes), max(wanted / 40, 64))), 1)
        seen = {_checksum(window) for window in pool}
        found: list[Grey] = []
        budget = self._recipe.mining_budget(stage)
        all_orientations = supply.spent + 8 * len(self._scenes)

        def may_go_on() -> bool:
            # The budget must not end a training while there are scenes left to look at.
            starving = len(pool) + len(found) < 2 * MIN_NEGATIVES and supply.spent < all_orientations
            return (budget > 0 or starving) and supply.spent < _LOOKS * len(self._scenes)

        with self._monitor.bar(wanted, f"stage {stage + 1}: mining") as bar:
            while len(found) < wanted and may_go_on():
                wave = [self._plan_visit(supply, per_visit) for _ in range(min(_WAVE, 8 * len(self._scenes)))]
                visit = partial(_mine, scanner)
                windows, accepted, positions = zip(*map_on_threads(visit, wave, self._threads), strict=True)
                for window in np.concatenate(windows):
                    if (checksum := _checksum(window)) not in seen:
                        seen.add(checksum)
                        found.append(window)
                supply.rate = (sum(accepted) + 1) / (sum(positions) + 1)
                budget -= sum(positions) + 1
                bar.update(min(len(found), wanted) - bar.n)
        return np.concatenate([pool, np.array(found[:wanted], np.uint8).reshape(-1, *pool.shape[1:])])

    def _plan_visit(self, supply: Supply, per_visit: int) -> tuple[Scene, Visit]:
        """The next scene, and the share of it that should give enough windows."""
        lap, place = divmod(supply.visits, len(self._scenes))
        scene, seed = self._scenes[place], self._recipe.seed_for("visit", supply.visits)
        enough = 1.5 * per_visit / (supply.rate * _PYRAMID_PIXELS_PER_PIXEL)
        share = min(1, min(enough, _MAX_PIXELS_PER_VISIT) / scene.pixels)
        supply.visits += 1
        # However little is taken, a visit counts for something, so that mining always ends.
        supply.spent += max(share, 1 / 64)
        # Slightly enlarged, because detecting may enlarge too.
        min_scale = 0.9 * 1.1 ** (seed % 1000 / 1000)
        return scene, Visit((lap + place) % 8, min_scale, share, 4 * per_visit, seed)


def _mine(scanner: _core.Cascade, planned: tuple[Scene, Visit], _threads: int) -> tuple[Grey, int, int]:
    scene, visit = planned
    return _core.mine(scanner, as_grey(scene.image), scene.keep_out.tolist(), visit)


def _checksum(window: Grey) -> bytes:
    return hashlib.blake2b(window.data, digest_size=8).digest()
