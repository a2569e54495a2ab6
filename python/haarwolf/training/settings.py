"""What the user may choose about a detector's training."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from haarwolf.detection.dense import SIZES
from haarwolf.learning.schedule import check_effort

Kind = Literal["dense", "two-step"]
Augmentation = Literal["rotate", "scale", "crop", "light", "focus", "bgr"]
AUGMENTATIONS: tuple[Augmentation, ...] = get_args(Augmentation)

MIN_OBJECT_SIZE = 6


@dataclass(frozen=True)
class Settings:
    """All that decides the model, besides the data and the model to start from."""

    kind: Kind | None
    effort: float
    seed: int
    mirror: bool
    min_size: float | None
    size: int | None
    augment: tuple[Augmentation, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise ValueError(f"kind must be 'dense' or 'two-step', not {self.kind!r}")
        check_effort(self.effort)
        if self.min_size is not None and not (
            isinstance(self.min_size, Real) and MIN_OBJECT_SIZE <= self.min_size < math.inf
        ):
            raise ValueError(f"min_size must be a number from {MIN_OBJECT_SIZE} up, not {self.min_size!r}")
        if self.size is not None and not (isinstance(self.size, Real) and SIZES[0] <= self.size <= SIZES[1]):
            raise ValueError(f"size must be a number from {SIZES[0]} to {SIZES[1]}, not {self.size!r}")
        if unknown := [name for name in self.augment if name not in AUGMENTATIONS]:
            raise ValueError(f"augment takes {', '.join(AUGMENTATIONS)}, and not {unknown[0]!r}")
