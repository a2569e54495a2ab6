"""The settings of a network's training that hold for any task.

``schedule.rs`` and ``light.rs`` in the core's ``nn/train`` say what each one means.
"""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from haarwolf._state import State

MAX_EFFORT = 1000


@dataclass(frozen=True)
class Schedule:
    # Where the photos do not all fit in memory: the most pixels to decode for each that is learnt from.
    # This many take about a fifth of the time.
    decoded_per_pixel: ClassVar[float] = 6

    steps: int
    backbone: int
    batch: int = 8
    side: int = 256
    frozen: int = 5
    backbone_rate: float = 0.004
    head_rate: float = 0.012
    depthwise_rate: float = 2.0
    normalisation_rate: float = 1.0
    output_rate: float = 1.0
    momentum: float = 0.9
    warm_up: float = 0.03
    plateau: float = 0.0
    exact_share: float = 0.25
    adopting_steps: int = 0
    drop_path: float = 0.0
    perturbation: float = 0.0
    jitter: float = 1.0
    tinted_share: float = 0.0
    swapped_share: float = 0.0
    dimmed_share: float = 0.0

    def arrays(self) -> State:
        return {name: np.array(float(value)) for name, value in asdict(self).items()}


def check_effort(effort: float) -> None:
    if not (isinstance(effort, Real) and 0 < effort <= MAX_EFFORT):
        raise ValueError(f"effort must be above 0 and at most {MAX_EFFORT}, not {effort!r}")
