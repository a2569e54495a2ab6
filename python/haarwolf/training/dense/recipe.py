"""How the network is trained. ``dense/train/recipe.rs`` in the core says what each setting means."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from haarwolf.detection.dense import Sizing
from haarwolf.learning.schedule import Schedule
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import Augmentation

# With samples of the full side, and an effort of 1.
_STEPS = 1800
_SIDE = Schedule.side
# The optimizer's share of such a step, which does not shrink with the sample.
_OPTIMIZER_SHARE = 0.2
# Between these numbers of photos the work is the same.
_USUAL_PHOTOS = (100, 1000)
# More passes over the photos bring nothing, unless there are too few steps to learn at all.
_MOST_PASSES, _LEAST_WORK = 250, 0.15
# From this much work, two more of the first layers are trained, and batches are doubled, which spares half of
# the optimizer's time.
_LONG_WORK = 8
# A network learns its photos by heart if it passes over them often, and later the more classes it must tell
# apart. By the passes for each class, these settings go from their defaults to what prevents that.
_PASSES = (3, 12, 48)
_REGULARISED = {
    "drop_path": (0.25, 0.25),
    "perturbation": (0.5, 0.75),
    "least_zoom": (0.65, 0.6),
    "most_zoom": (1.55, 1.7),
    "stretch": (1.5, 1.7),
    "rotated_share": (0.15, 0.3),
}
_AUGMENTED: dict[Augmentation, dict[str, Any]] = {
    "rotate": {"rotation": 45.0, "rotated_share": 0.12, "turned_share": 0.18},
    "scale": {
        "shrunk_side": 16.0,
        "enlarged_side": 80.0,
        "least_side": 5.0,
        "least_zoom": 0.8,
        "most_zoom": 1.6,
    },
    "crop": {"cropped_share": 0.15},
    "light": {"tinted_share": 0.15, "dimmed_share": 0.12, "shadowed_share": 0.2},
    "focus": {"refocused_share": 0.25},
    "bgr": {"swapped_share": 0.3},
}


@dataclass(frozen=True)
class Recipe(Schedule):
    cells_per_object: int = 10
    iou_power: float = 6.0
    box_weight: float = 4.0
    class_weight: float = 1.0
    landmark_weight: float = 5.0
    least_zoom: float = 0.7
    most_zoom: float = 1.4
    stretch: float = 1.3
    rotation: float = 20.0
    rotated_share: float = 0.0
    turned_share: float = 0.0
    shrunk_side: float = math.inf
    enlarged_side: float = 0.0
    least_side: float = 2.0
    cropped_share: float = 0.0
    shadowed_share: float = 0.0
    refocused_share: float = 0.0
    mosaic: float = 0.7
    least_piece: float = 96.0
    anywhere: float = 0.2


def choose_recipe(
    effort: float, photos: Photos, sizing: Sizing, backbone: int, augment: Collection[Augmentation] = ()
) -> Recipe:
    """Smaller photos make smaller samples, of which the work buys more."""
    side, count = min(32 * math.ceil(sizing.size / 32), _SIDE), len(photos)
    pixels = (photos.areas * sizing.scales(photos.sizes) ** 2).sum()
    passes_per_work = _STEPS * Recipe.batch * _SIDE**2 / pixels
    work = min(count / _USUAL_PHOTOS[0], 1) ** 0.3 * max(count / _USUAL_PHOTOS[1], 1) ** 0.5
    work = min(effort * work, max(effort, 1) * max(_MOST_PASSES / passes_per_work, _LEAST_WORK))
    changes = _regularised(work * passes_per_work / len(photos.data.classes))
    changes |= {name: value for kind in augment for name, value in _AUGMENTED[kind].items()}
    fixed_share = _OPTIMIZER_SHARE
    if work >= _LONG_WORK:
        changes |= {"frozen": 3, "batch": 2 * Recipe.batch}
        work, fixed_share = work / 2, fixed_share / 2
    steps = math.ceil(work * _STEPS / (fixed_share + (1 - fixed_share) * (side / _SIDE) ** 2))
    # More steps need not be as long to get as far.
    pace = max(work, 1) ** -0.2
    changes |= {"backbone_rate": pace * Recipe.backbone_rate, "head_rate": pace * Recipe.head_rate}
    return Recipe(steps, backbone, side=side, **changes)


def _regularised(passes: float) -> dict[str, Any]:
    return {
        name: np.interp(np.log(passes), np.log(_PASSES), [getattr(Recipe, name), *values])
        for name, values in _REGULARISED.items()
    }
