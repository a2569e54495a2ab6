"""How much of everything a training uses. It all follows from the number of objects and the window."""

import math
from dataclasses import dataclass

from haarwolf.learning.seeds import seed_for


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
    false_rate: float
    mirror: bool
    seed: int
    objects: int

    @property
    def windows(self) -> int:
        """The jittered windows to cut. Their bytes are capped, which is what keeps memory flat."""
        return min(max(16 * self.objects, 20_000), 100_000_000 // math.prod(self.window))

    @property
    def held_out_windows(self) -> int:
        """Those of them that set the stages' thresholds, however many objects are held out."""
        return self.windows // 8

    @property
    def negatives(self) -> int:
        """The size that mining fills the pool to before each stage."""
        return self.windows // 2

    def stage(self, index: int) -> StagePlan:
        """Stages grow by a fixed ratio, which keeps the repeats in exported XML to a fixed multiple."""
        trees = min(math.ceil(4 * 1.25 ** min(index, 50)), 128)
        # Nearly all of a scan's time goes to the first stages, so they take whole steps.
        shrinkage = 1.0 if index < 6 else 0.5
        draws = max(self.windows // 16, 256)
        return StagePlan(self.features, trees, self.depth, shrinkage, draws, self.seed_for("boost", index))

    def mining_budget(self, index: int) -> int:
        """The pyramid pixels that may be scanned for a stage. Few objects gain little from long mining."""
        return int(self.windows**1.5 / 5 * max(self.stage(index).trees, 16))

    def seed_for(self, purpose: str, index: int = 0) -> int:
        return seed_for(self.seed, purpose, index)
