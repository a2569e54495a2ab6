"""Which photos each round visits."""

import math

import numpy as np

from haarwolf.learning.seeds import seed_for
from haarwolf.training.scenes import Scenes
from haarwolf.training.two_step.plan import Round, TrainingPlan

# A few photos are each visited several times in a round, at other scales.
_MIN_VISITS = 200
# Decoding this many pixels takes about as long as may be spent on each window that is scanned.
_PIXELS_PER_WINDOW = 3
_MIN_WINDOWS_PER_VISIT = 20_000
_WINDOWS_PER_NEGATIVE = 2000


class Waves:
    """Runs of an endless list of the photos, in which every lap has an order of its own."""

    def __init__(self, scenes: Scenes, plan: TrainingPlan, seed: int) -> None:
        self._scenes, self._seed = scenes, seed
        self._all_windows = sum(each.windows for each in plan.rounds)
        self.visited = 0

    def next(self, current: Round, number: int) -> list[int]:
        total, count = len(self._scenes), self._count(current)
        laps = range(self.visited // total, (self.visited + count) // total + 1)
        order = [np.random.default_rng(seed_for(self._seed, "lap", lap)).permutation(total) for lap in laps]
        wave = np.concatenate(order)[self.visited % total :][:count].tolist()
        self.visited += count
        return [*wave, *self._more_objects(wave, number)]

    def _count(self, current: Round) -> int:
        scenes, total = self._scenes, len(self._scenes)
        decoding = float(np.mean(scenes.areas * ~scenes.is_kept)) / _PIXELS_PER_WINDOW
        windows = max(current.windows, _WINDOWS_PER_NEGATIVE * current.negatives)
        affordable = windows / max(decoding, _MIN_WINDOWS_PER_VISIT)
        # Whatever it costs, every photo is seen.
        least = max(total * current.windows / self._all_windows, min(total, 8))
        return math.ceil(max(min(affordable, max(total, _MIN_VISITS)), least))

    def _more_objects(self, wave: list[int], number: int) -> list[int]:
        """Where photos are huge or mostly empty, those that are kept decoded add objects at little cost."""
        has_objects = self._scenes.weights > 0
        missing = _MIN_VISITS // 2 - int(has_objects[wave].sum())
        spare = np.setdiff1d(np.flatnonzero(has_objects & self._scenes.is_kept), wave)
        if not (len(spare) or has_objects[wave].any()):
            spare, missing = np.flatnonzero(has_objects), 8
        rng = np.random.default_rng(seed_for(self._seed, "objects", number))
        return list(map(int, rng.permutation(spare)[: max(missing, 0)]))
