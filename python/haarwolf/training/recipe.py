"""How much of everything a training uses. It all follows from the number of objects and the window."""

import math
import os
from dataclasses import dataclass

import numpy as np


def knob(name: str, default: float) -> float:
    return float(os.environ.get("K_" + name, default))


@dataclass(frozen=True)
class StagePlan:
    """What the core needs to boost one stage."""

    features: str
    trees: int
    depth: int
    shrinkage: float
    draws: int
    seed: int


@dataclass(frozen=True)
class Recipe:
    window: tuple[int, int]
    features: str
    stages: int
    depth: int
    mirror: bool
    seed: int
    objects: int

    @property
    def positives(self) -> int:
        """The jittered windows to cut. Their bytes are capped, which is what keeps memory flat."""
        return int(
            min(
                max(knob("COPIES", 16) * self.objects, knob("MINPOS", 20_000)),
                knob("MAXPOS", 100e6) // math.prod(self.window),
            )
        )

    @property
    def negatives(self) -> int:
        """The size that mining fills the pool to before each stage."""
        return int(self.positives * knob("NEG", 0.5))

    def stage(self, index: int) -> StagePlan:
        """Stages grow by a fixed ratio, which keeps the repeats in exported XML to a fixed multiple."""
        trees = min(
            math.ceil(knob("FIRST", 3) * knob("GROW", 1.25) ** min(index, 50)), int(knob("MAXT", 128))
        )
        # Nearly all of a scan's time goes to the first stages, so they take whole steps.
        shrinkage = 1.0 if index < knob("FAST", 6) else knob("SHRINK", 0.5)
        draws = max(int(self.positives / knob("DRAWS", 16)), 256)
        return StagePlan(self.features, trees, self.depth, shrinkage, draws, self.seed_for("boost", index))

    def mining_budget(self, index: int) -> int:
        """The pyramid pixels that may be scanned for a stage, in step with what boosting it costs."""
        return int(knob("MINE", 100) * self.positives * max(self.stage(index).trees, 16))

    def seed_for(self, purpose: str, index: int = 0) -> int:
        return int(
            np.random.SeedSequence([self.seed, index, *purpose.encode()]).generate_state(1, np.uint64)[0]
        )
