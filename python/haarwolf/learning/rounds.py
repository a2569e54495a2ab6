"""A network's training in rounds: hold some photos decoded, and take some steps on them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._state import State, field, prefixed
from haarwolf._types import Floats, Mask
from haarwolf.learning.scenes import SceneCache
from haarwolf.learning.schedule import Schedule
from haarwolf.learning.seeds import seed_for

_SAMPLES_PER_ROUND = 2000
_STEPS_PER_CALL = 25
# Of the memory for photos, where they do not all fit. The rest is for those of one round.
_KEPT_SHARE = 0.6
# The closing steps, which learn from the held-out photos too: their share of all steps, and of the rates.
_CLOSING_STEPS, _CLOSING_RATE = 0.12, 0.25
# The held-out photos are then drawn this many times as often as others.
_CATCHING_UP = 2
# The rounding to 8 bits is measured on as many photos as these steps would draw.
_CALIBRATION_STEPS = 32
_UNSEEN = "unseen_"


class Rounds:
    """Everything that changes from round to round.

    ``new_learner`` brings the task: it is given a model's arrays, the settings and a seed. ``weights`` say
    how often each photo is drawn. The held-out photos are learnt from only in some closing steps. ``unseen``
    is then the network from before those, which they can still validate.
    """

    def __init__(
        self,
        recipe: Schedule,
        arrays: State,
        new_learner: Callable[[State, State, int], _core.NetworkLearner],
        scenes: SceneCache,
        weights: Floats,
        is_held_out: Mask,
        seed: int,
        threads: int,
    ) -> None:
        self._arrays, self._new_learner, self._seed, self._threads = arrays, new_learner, seed, threads
        self._scenes, self._usual_weights, self._is_held_out = scenes, weights, is_held_out
        if not scenes.is_kept.all():
            scenes.keep_at_most(_KEPT_SHARE * scenes.cache_bytes)
        held_out = is_held_out.any()
        self._closing = replace(
            recipe,
            steps=math.ceil(_CLOSING_STEPS * recipe.steps),
            backbone_rate=_CLOSING_RATE * recipe.backbone_rate,
            head_rate=_CLOSING_RATE * recipe.head_rate,
            warm_up=0.1,
        )
        if held_out:
            recipe = replace(recipe, steps=math.ceil((1 - _CLOSING_STEPS) * recipe.steps))
        self._rounds = _rounds_of(recipe)
        self._first_closing = len(self._rounds)
        self._rounds += _rounds_of(self._closing) if held_out else []
        self._begin(recipe, arrays, "steps", 0)
        self.costs = [float(len(steps)) for steps in self._rounds]
        self.done = 0
        self.loss = math.nan
        self.unseen: State = {}

    def _begin(self, recipe: Schedule, arrays: State, name: str, held_out_weight: float) -> None:
        self._recipe = recipe
        self._learner = self._new_learner(arrays, recipe.arrays(), seed_for(self._seed, name))
        self._weights = self._usual_weights * np.where(self._is_held_out, held_out_weight, 1)

    def _begin_closing(self, unseen: State) -> None:
        self.unseen = unseen
        self._begin(self._closing, self._arrays | unseen, "closing steps", _CATCHING_UP)

    def do_round(self, advance: Callable[[float], object]) -> None:
        """``advance`` is told of each part of the round's cost as it is done."""
        if self.done == self._first_closing:
            self._begin_closing(self._learner.arrays())
        steps = self._rounds[self.done]
        scenes, weights = self._scenes_of_round(len(steps))
        self._learner.round_frozen_layers(scenes, weights, self._threads)
        losses = []
        for start in steps[::_STEPS_PER_CALL]:
            end = min(start + _STEPS_PER_CALL, steps.stop)
            losses.append(self._learner.learn(scenes, weights, (start, end), self._threads))
            advance(end - start)
        self.loss = float(np.mean(losses))
        self.done += 1

    def _scenes_of_round(self, steps: int) -> tuple[list[_core.Scene], list[float]]:
        chosen, weights = self._photos_of_round(steps)
        return list(map_on_threads(lambda index, _: self._scenes[index], chosen, self._threads)), weights

    def _photos_of_round(self, steps: int) -> tuple[list[int], list[float]]:
        """The kept photos, and as many of the others as time and memory allow, which stand for them all."""
        scenes, recipe = self._scenes, self._recipe
        kept, others = (
            np.flatnonzero(own & (self._weights > 0)) for own in (scenes.is_kept, ~scenes.is_kept)
        )
        if not len(others):
            return kept.tolist(), self._weights[kept].tolist()
        rng = np.random.default_rng(seed_for(self._seed, "photos", self.done))
        shares = self._weights[others] / self._weights[others].sum()
        drawn = rng.choice(others, 2 * steps * recipe.batch, p=shares)
        is_new = np.zeros(len(drawn), bool)
        is_new[np.unique(drawn, return_index=True)[1]] = True
        affordable = recipe.decoded_per_pixel * steps * recipe.batch * recipe.side**2
        fits = np.cumsum(is_new * scenes.bytes[drawn]) <= (1 - _KEPT_SHARE) * scenes.cache_bytes
        fits &= np.cumsum(is_new * scenes.areas[drawn]) <= affordable
        fits[0] = True
        visitors, counts = np.unique(drawn[fits], return_counts=True)
        weights = np.concatenate([self._weights[kept], self._weights[others].sum() * counts / counts.sum()])
        return [*kept.tolist(), *visitors.tolist()], weights.tolist()

    def finished_arrays(self) -> State:
        scenes, weights = self._scenes_of_round(min(self._recipe.steps, _CALIBRATION_STEPS))
        return self._arrays | self._learner.rounded_arrays(scenes, weights, self._threads)

    def unrounded_arrays(self) -> State:
        """The model in 16 bits, which is the better one to train further."""
        return self._arrays | self._learner.arrays()

    def to_state(self) -> State:
        unseen = prefixed(_UNSEEN, self.unseen)
        return {"learner": self._learner.state(), "progress": np.array(self.done), **unseen}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.done = int(field(state, "progress", "i"))
        if self.done > self._first_closing:
            self._begin_closing(
                {
                    name: field(state, _UNSEEN + name, array.dtype.kind, *array.shape).astype(array.dtype)
                    for name, array in self._learner.arrays().items()
                }
            )
        self._learner.restore(field(state, "learner", "f", None).astype(np.float32))


def _rounds_of(recipe: Schedule) -> list[range]:
    rounds = math.ceil(recipe.steps * recipe.batch / _SAMPLES_PER_ROUND)
    return [range(*ends) for ends in pairwise(np.linspace(0, recipe.steps, rounds + 1).astype(int).tolist())]
