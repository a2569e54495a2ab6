"""The loop over rounds: visit some photos, cut samples from them, and learn from those."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._state import State, field
from haarwolf.learning.seeds import seed_for
from haarwolf.training.scenes import Scenes
from haarwolf.training.two_step.plan import NetworkRound, Round, TrainingPlan, TreeRound
from haarwolf.training.two_step.waves import Waves

Cuttings = TypeVar("Cuttings")
Visit = tuple[float, float, int, int]

_STEPS_PER_CALL = 100
_THRESHOLD_PHOTOS = 400
# The verifier learns from more of the false proposals than it will be shown.
_TRAINING_SHARE = 0.5
# The networks learn from the hardest proposals. Detecting gives back this share of the trees' strictness.
_RELAXED_SHARE = 0.35


class Run:
    """Everything that changes from round to round. ``arrays`` are a whole model at all times."""

    def __init__(
        self, plan: TrainingPlan, arrays: State, scenes: Scenes, held_out: Scenes, seed: int, threads: int
    ) -> None:
        self._plan, self._scenes, self._held_out = plan, scenes, held_out
        self._seed, self._threads = seed, threads
        self._learners = {
            name: _core.Learner(
                {key: arrays[key] for key in (f"{name}_cells", f"{name}_layers")},
                name,
                (network.steps, network.rate, network.decay, network.disguised, seed_for(seed, name)),
            )
            for name, network in plan.networks.items()
        }
        self.arrays = dict(arrays)
        for learner in self._learners.values():
            self.arrays |= learner.arrays()
        self.costs = [each.cost for each in plan.rounds]
        self.done = 0
        # It never learns from the held-out photos.
        self.unseen: State = {}
        self._waves = Waves(scenes, plan, seed)

    def do_round(self, advance: Callable[[float], object]) -> None:
        """``advance`` is told of each part of the round's cost as it is done."""
        current = self._plan.rounds[self.done]
        if isinstance(current, TreeRound):
            self._grow_trees(current)
            advance(current.cost)
        else:
            self._train_network(current, advance)
        self.done += 1

    def _grow_trees(self, current: TreeRound) -> None:
        detector = _core.TwoStep(self.arrays)
        samples = self._visit(current, lambda scene, visit: detector.cut_windows(scene, visit))
        seed = seed_for(self._seed, "trees", self.done)
        self.arrays |= _core.add_stages(detector, samples, current, seed, self._threads)
        if isinstance(self._plan.rounds[self.done + 1], NetworkRound):
            self.arrays["marks"] = self.arrays["marks"] + round(self._plan.strictness / _core.LEAF_UNIT)

    def _train_network(self, current: NetworkRound, advance: Callable[[float], object]) -> None:
        detector, learner = _core.TwoStep(self.arrays), self._learners[current.network]
        samples = self._visit(current, lambda scene, visit: detector.cut_crops(scene, current.network, visit))
        for start in current.steps[::_STEPS_PER_CALL]:
            end = min(start + _STEPS_PER_CALL, current.steps.stop)
            learner.learn(detector, samples, (start, end), self._threads)
            advance(current.cost * (end - start) / len(current.steps))
        self.arrays |= learner.arrays()
        if current.network == "screen" and current.steps.stop == self._plan.networks["screen"].steps:
            self.arrays["screen_mark"] = self._screen_threshold(self.arrays, _TRAINING_SHARE)

    def _visit(self, current: Round, cut: Callable[[_core.Scene, Visit], Cuttings]) -> list[Cuttings]:
        wave = self._waves.next(current, self.done)
        areas = self._scenes.areas[wave]
        positives = current.positives / self._scenes.weights[wave].sum()
        # A large photo has more background than a small one, but not in proportion more variety.
        negatives = current.negatives * np.sqrt(areas) / np.sqrt(areas).sum()
        windows = np.ceil(current.windows * areas / areas.sum())

        def visit(turn: int, _threads: int) -> Cuttings:
            seed = seed_for(self._seed, f"visit {self.done}", turn)
            return cut(self._scenes[wave[turn]], (positives, negatives[turn], int(windows[turn]), seed))

        return list(map_on_threads(visit, range(len(wave)), self._threads))

    def finished_arrays(self) -> State:
        """The model as it is to detect. Training had the screen pass more, and judged each step alone."""
        plan = self._plan
        arrays = {
            **self.arrays,
            "marks": self.arrays["marks"] - round(_RELAXED_SHARE * plan.strictness / _core.LEAF_UNIT),
            "tree_weight": np.array(plan.tree_weight),
            "screen_weight": np.array(plan.screen_weight),
        }
        return {**arrays, "screen_mark": self._screen_threshold(arrays, plan.screen_share)}

    def _screen_threshold(self, arrays: State, share: float) -> NDArray[np.float64]:
        """The threshold that passes this share of the false proposals in the held-out photos."""
        detector = _core.TwoStep(arrays)

        def scores(index: int, _threads: int) -> list[float]:
            return detector.false_proposal_scores(self._held_out[index], (0, 0, 1_000_000, index))

        some = range(0, len(self._held_out), len(self._held_out) // _THRESHOLD_PHOTOS + 1)
        false = [score for part in map_on_threads(scores, some, self._threads) for score in part]
        # However many false proposals score higher, a likely object is never held back.
        return np.array(min(np.quantile(false, 1 - share), -0.5) if false else -8.0)

    def to_state(self) -> State:
        states = {f"{name}_state": learner.state() for name, learner in self._learners.items()}
        return {**self.arrays, **states, "progress": np.array([self.done, self._waves.visited])}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.arrays = {
            name: field(state, name, array.dtype.kind, *[None] * array.ndim)
            for name, array in self.arrays.items()
        }
        _core.TwoStep(self.arrays)
        for name, learner in self._learners.items():
            learner.restore(field(state, f"{name}_state", "f", None).astype(np.float32))
        self.done, self._waves.visited = field(state, "progress", "i", 2).tolist()
