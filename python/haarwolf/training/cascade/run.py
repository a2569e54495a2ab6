"""A cascade's rounds, each of which adds a stage: mine, boost, set the threshold."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._progress import Monitor
from haarwolf._state import State, field
from haarwolf.detection.stages import Stages
from haarwolf.media.images import Grey
from haarwolf.training.cascade.enhance import virtual_windows
from haarwolf.training.cascade.mining import MIN_NEGATIVES, Miner, Supply
from haarwolf.training.cascade.objects import ObjectWindows, spread
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.material import refuse_without_negatives

# A stage may always lose the first share of the held-out windows, and up to the second to reach
# the false rate. An object is seen through many windows, so far fewer objects are lost.
_MISS_RATES = (0.002, 0.025)
# While mining cannot fill the pool, each stage leaves this share of it for the next to learn from.
_KEPT_WHEN_SCARCE = 0.7
_MISPLACED_SHARE = 0.2
# The stages before this one see every window of an image, and are kept for the common ones.
_MISPLACED_FROM_STAGE = 3
# The stages of a trial run whose false detections are the non-objects that enhancement starts from.
_PILOT_STAGES = 5


class Run:
    """Everything that changes from stage to stage. ``enhance`` is a bool or a sampler."""

    def __init__(
        self,
        recipe: Recipe,
        windows: ObjectWindows,
        miner: Miner,
        enhance: Any,
        threads: int,
        monitor: Monitor,
    ) -> None:
        self._recipe, self._windows, self._miner, self._enhance = recipe, windows, miner, enhance
        self._threads, self._monitor = threads, monitor
        self.costs = [float(recipe.stage(index).trees) for index in range(recipe.stages)]
        self.supply = Supply()
        self.stages = Stages.empty(recipe.window, recipe.features)
        self.pool: Grey = windows.positives[:0]
        # Extra positives and negatives, from boundary enhancement.
        self.virtual: tuple[Grey, Grey] = (self.pool, self.pool)

    @property
    def done(self) -> int:
        return len(self.stages.stage_sizes)

    def do_round(self, advance: Callable[[float], object]) -> None:
        """Adds a stage, or ends the training if the negatives have run out."""
        if self._enhance and not self.done:
            self._add_virtual_samples()
        if self._add_stage():
            advance(self.costs[self.done - 1])
        elif self.done:
            del self.costs[self.done :]
        else:
            refuse_without_negatives("the backgrounds and the photos' unlabelled parts are blank")

    def _add_virtual_samples(self) -> None:
        pilot = Run(self._recipe, self._windows, self._miner, False, self._threads, Monitor(verbose=False))
        pilot._refill()
        negatives = pilot.pool
        while pilot.done < _PILOT_STAGES and pilot._add_stage():
            pilot._refill()
            negatives = pilot.pool if 2 * len(pilot.pool) > len(negatives) else negatives
        if len(negatives):
            self.virtual = virtual_windows(
                self._windows.positives, negatives, self._recipe, self._enhance, self._threads
            )
        self._monitor.say(
            "added {} virtual positives and {} virtual negatives".format(*map(len, self.virtual))
        )

    def _refill(self) -> None:
        self.pool = self._miner.refill(self.pool, self.stages.scanner(), self.supply, self.done)

    def _add_stage(self) -> bool:
        """False, with no stage added, if there are too few negatives left to learn from."""
        start = time.perf_counter()
        self._refill()
        if len(self.pool) < (MIN_NEGATIVES if self.done else 1):
            return False
        trees = self._boost()
        unbounded = self.stages.with_stage(trees, -1e9)
        held_out, pool = self._sums(unbounded, self._windows.held_out), self._sums(unbounded, self.pool)
        threshold = self._pass_threshold(held_out[np.isfinite(held_out)], pool)
        # Sums are multiples of this unit, so a threshold half of it lower is beyond any rounding.
        self.stages = self.stages.with_stage(trees, threshold - _core.CARRIED_UNIT / 2)
        false_rate = float(np.mean(pool >= threshold))
        self.supply.rate *= max(false_rate, 1e-3)
        self.pool = self.pool[pool >= threshold]
        self._monitor.say(
            f"stage {self.done}/{self._recipe.stages}: {len(trees['tree_sizes'])} trees, "
            f"hit rate {np.sum(held_out >= threshold) / np.isfinite(held_out).sum():.2%} "
            f"({np.mean(held_out >= threshold):.1%} overall), false rate {false_rate:.1%} of {len(pool)} "
            "negatives "
            f"({self.supply.accepted_share:.1e} overall), {time.perf_counter() - start:.1f} s"
        )
        return True

    def _boost(self) -> dict[str, NDArray[Any]]:
        windows = self._windows
        misplaced, _ = self._survivors([windows.misplaced])
        share = _MISPLACED_SHARE if self.done >= _MISPLACED_FROM_STAGE else 0
        misplaced = spread(misplaced, int(share * len(self.pool)))
        positives = self._survivors([windows.positives, self.virtual[0]])
        negatives = self._survivors([self.pool, misplaced, self.virtual[1]])
        return _core.boost_stage(positives, negatives, self._recipe.stage(self.done), self._threads)

    def _pass_threshold(self, held_out: NDArray[np.float64], pool: NDArray[np.float64]) -> float:
        safe, boldest = np.quantile(held_out, _MISS_RATES, method="lower")
        # A few held-out objects say little about the hardest ones, so they leave a wider margin.
        safe -= (
            3 * held_out.std() / math.sqrt(sum(len(photo.boxes) for photo in self._windows.held_out_objects))
        )
        if len(self.pool) < self._recipe.negatives:
            threshold = min(safe, np.quantile(pool, 1 - _KEPT_WHEN_SCARCE, method="lower"))
        else:
            threshold = np.clip(
                np.quantile(pool, 1 - self._recipe.false_rate, method="lower") + _core.CARRIED_UNIT,
                safe,
                boldest,
            )
        return math.floor(threshold / _core.CARRIED_UNIT) * _core.CARRIED_UNIT

    def _sums(self, stages: Stages, windows: Grey) -> NDArray[np.float64]:
        return stages.scanner().sums(windows, self._threads)

    def _survivors(self, parts: list[Grey]) -> tuple[Grey, NDArray[np.float64]]:
        sums = np.concatenate([self._sums(self.stages, part) for part in parts])
        windows = np.concatenate(parts) if any(map(len, parts[1:])) else parts[0]
        return windows[np.isfinite(sums)], sums[np.isfinite(sums)]

    def finished_arrays(self) -> State:
        return self.stages.to_state()

    def to_state(self) -> State:
        return {
            **self.stages.to_state(),
            "pool": self.pool,
            "virtual_positives": self.virtual[0],
            "virtual_negatives": self.virtual[1],
            "supply": np.array(astuple(self.supply), float),
            "rounds": np.array(len(self.costs)),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        def windows(name: str) -> Grey:
            return field(state, name, "u", None, *self._recipe.window[::-1]).astype(np.uint8)

        self.stages = Stages.from_state(state)
        self.pool = windows("pool")
        self.virtual = (windows("virtual_positives"), windows("virtual_negatives"))
        visits, spent, rate = field(state, "supply", "f", 3).tolist()
        self.supply = Supply(int(visits), spent, rate)
        del self.costs[int(field(state, "rounds", "i")) :]
