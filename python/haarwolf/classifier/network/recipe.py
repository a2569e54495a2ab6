"""How the network is fine-tuned. ``classify/train.rs`` in the core says what each setting means."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from haarwolf.classifier.network.embeddings import STRIDE, USUAL_SIZE
from haarwolf.learning.schedule import Schedule

# At the usual size, and an effort of 1.
_STEPS = 640
# The optimizer's share of such a step, which does not shrink with the sample.
_OPTIMIZER_SHARE = 0.25
# Between these numbers of photos the work is the same.
_USUAL_PHOTOS = (400, 1000)
_LEAST_SIZE = 128
# From this much work, four more of the first layers are trained, and batches are doubled.
_LONG_WORK = 4
_TURNED_SHARE = 0.3


@dataclass(frozen=True)
class Recipe(Schedule):
    decoded_per_pixel: ClassVar[float] = 60

    batch: int = 16
    frozen: int = 9
    backbone_rate: float = 0.0015
    head_rate: float = 0.002
    warm_up: float = 0.05
    adopting_steps: int = 4
    jitter: float = 0.5
    least_crop: float = 0.6
    stretch: float = 1.3
    mirrored_share: float = 0.0
    turned_share: float = 0.0
    rotated_share: float = 0.0
    rotation: float = 30.0
    label_smoothing: float = 0.1


def choose_size(sizes: NDArray[np.int64]) -> int:
    """Tiny photos are enlarged, since the network's first layers lose fine detail."""
    side = 2 * np.sqrt(np.median(sizes.prod(axis=1)))
    return int(np.clip(STRIDE * round(side / STRIDE), _LEAST_SIZE, USUAL_SIZE))


def choose_recipe(effort: float, photos: int, size: int, backbone: int, mirrors: bool, turns: bool) -> Recipe:
    """Samples have the working size. The network's last maps are so small that another would change them."""
    work = effort * min(photos / _USUAL_PHOTOS[0], 1) ** 0.5 * max(photos / _USUAL_PHOTOS[1], 1) ** 0.6
    is_long = work >= _LONG_WORK
    batch, fixed_share = (1 + is_long) * Recipe.batch, _OPTIMIZER_SHARE / (1 + is_long)
    cost = (1 + is_long) * (fixed_share + (1 - fixed_share) * min(size / USUAL_SIZE, 1) ** 2)
    return Recipe(
        math.ceil(work * _STEPS / cost),
        backbone,
        batch,
        size,
        Schedule.frozen if is_long else Recipe.frozen,
        mirrored_share=0.5 * mirrors,
        turned_share=_TURNED_SHARE * turns,
        rotated_share=_TURNED_SHARE * turns,
    )
