"""The loop over rounds: hold some photos decoded, and take some steps on them."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._state import State, field
from haarwolf._types import Floats
from haarwolf.training.dense.recipe import Recipe
from haarwolf.training.scenes import CACHE_BYTES, Photos, Scenes
from haarwolf.training.seeds import seed_for

_SAMPLES_PER_ROUND = 2000
_STEPS_PER_CALL = 25
# Of the memory for photos, where they do not all fit. The rest is for those of one round.
_KEPT_SHARE = 0.6
# The most pixels to decode for each that is learnt from. That takes about a fifth of the time.
_DECODED_PER_PIXEL = 6
# Photos with no object are drawn, together, at most this often.
_EMPTY_SHARE = 0.15


class Run:
    """Everything that changes from round to round."""

    def __init__(
        self,
        recipe: Recipe,
        arrays: State,
        photos: Photos,
        shrinking: Floats,
        pairs: list[int] | None,
        seed: int,
        threads: int,
    ) -> None:
        self._recipe, self._arrays, self._seed, self._threads = recipe, arrays, seed, threads
        self._learner = _core.DenseLearner(arrays, recipe.arrays(), seed_for(seed, "steps"), pairs)
        self._scenes = Scenes(photos, shrinking, CACHE_BYTES, may_alias=True)
        if not self._scenes.is_kept.all():
            self._scenes = Scenes(photos, shrinking, _KEPT_SHARE * CACHE_BYTES, may_alias=True)
        self._weights = _photo_weights(self._scenes.weights)
        rounds = math.ceil(recipe.steps * recipe.batch / _SAMPLES_PER_ROUND)
        ends = np.linspace(0, recipe.steps, rounds + 1).astype(int)
        self._rounds = [range(start, end) for start, end in pairwise(ends.tolist())]
        self.costs = [float(len(steps)) for steps in self._rounds]
        self.done = 0
        self.loss = math.nan

    def do_round(self, advance: Callable[[float], object]) -> None:
        """``advance`` is told of each part of the round's cost as it is done."""
        steps = self._rounds[self.done]
        chosen, weights = self._photos_of_round(len(steps))
        scenes = list(map_on_threads(lambda index, _: self._scenes[index], chosen, self._threads))
        losses = []
        for start in steps[::_STEPS_PER_CALL]:
            end = min(start + _STEPS_PER_CALL, steps.stop)
            losses.append(self._learner.learn(scenes, weights, (start, end), self._threads))
            advance(end - start)
        self.loss = float(np.mean(losses))
        self.done += 1

    def _photos_of_round(self, steps: int) -> tuple[list[int], list[float]]:
        """The kept photos, and as many of the others as time and memory allow, which stand for them all."""
        scenes, recipe = self._scenes, self._recipe
        kept, others = np.flatnonzero(scenes.is_kept), np.flatnonzero(~scenes.is_kept)
        if not len(others):
            return kept.tolist(), self._weights.tolist()
        rng = np.random.default_rng(seed_for(self._seed, "photos", self.done))
        shares = self._weights[others] / self._weights[others].sum()
        drawn = rng.choice(others, 2 * steps * recipe.batch, p=shares)
        is_new = np.zeros(len(drawn), bool)
        is_new[np.unique(drawn, return_index=True)[1]] = True
        affordable = _DECODED_PER_PIXEL * steps * recipe.batch * recipe.side**2
        fits = np.cumsum(is_new * scenes.bytes[drawn]) <= (1 - _KEPT_SHARE) * CACHE_BYTES
        fits &= np.cumsum(is_new * scenes.areas[drawn]) <= affordable
        fits[0] = True
        visitors, counts = np.unique(drawn[fits], return_counts=True)
        weights = np.concatenate([self._weights[kept], self._weights[others].sum() * counts / counts.sum()])
        return [*kept.tolist(), *visitors.tolist()], weights.tolist()

    def finished_arrays(self) -> State:
        return self._arrays | self._learner.arrays()

    def to_state(self) -> State:
        return {"learner": self._learner.state(), "progress": np.array(self.done)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._learner.restore(field(state, "learner", "f", None).astype(np.float32))
        self.done = int(field(state, "progress", "i"))


def _photo_weights(object_weights: Floats) -> Floats:
    """How often each photo is drawn. A piece of a crowded one shows several objects at once."""
    weights = np.sqrt(object_weights)
    is_empty = weights == 0
    if is_empty.any():
        share = min(is_empty.mean(), _EMPTY_SHARE)
        weights[is_empty] = weights.sum() * share / (1 - share) / is_empty.sum()
    return weights
