"""From checked photos and a model to start from, to a dense training that is ready for its first round."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from haarwolf import _core
from haarwolf._state import State
from haarwolf._types import Floats
from haarwolf.datasets import Dataset
from haarwolf.detection import Detector
from haarwolf.detection.dense import DenseModel, Sizing
from haarwolf.learning.rounds import Rounds
from haarwolf.learning.scenes import CACHE_BYTES
from haarwolf.training.dense.classes import shared_classes
from haarwolf.training.dense.recipe import Recipe, choose_recipe
from haarwolf.training.dense.sizing import choose_sizing
from haarwolf.training.material import Material
from haarwolf.training.scenes import Photos, Scenes
from haarwolf.training.settings import Settings

STARTING_MODEL = Path(__file__).with_name("start.npz")
# Photos are kept this much larger than the working size, for the samples that enlarge them.
_SPARE_DETAIL = 1.2
# Photos with no object are drawn, together, at most this often.
_EMPTY_SHARE = 0.15
LEAST_THRESHOLD = 0.1


def prepare_run(
    material: Material, settings: Settings, start: Detector, pairs: list[int] | None, threads: int
) -> Rounds:
    any_scale = material.from_crops or "scale" in settings.augment
    sizing = choose_sizing(material.training, any_scale, settings.size, settings.min_size)
    backbone = start._parts().network.backbone
    recipe = choose_recipe(settings.effort, material.training, sizing, backbone, settings.augment)
    late = material.held_out if material.may_learn_held_out else material.held_out[[]]
    photos = material.training + late
    return run_for(photos, start, sizing, recipe, pairs, settings.seed, threads, len(late))


def run_for(
    photos: Photos,
    start: Detector,
    sizing: Sizing,
    recipe: Recipe,
    pairs: list[int] | None,
    seed: int,
    threads: int,
    held_out: int = 0,
    cache_bytes: float = CACHE_BYTES,
) -> Rounds:
    shrinking = 1 / (_SPARE_DETAIL * sizing.scales(photos.sizes))
    # Resampling twice blurs, which a small saving does not repay.
    shrinking[shrinking < 1.25] = 1
    arrays = _first_arrays(start, photos.data, sizing)
    if recipe.enlarged_side:
        # Objects that are larger than any that it is shown are left to the coarser passes.
        shown = recipe.most_zoom * _large_side(photos, sizing)
        arrays["tuning_max_side"] = np.array(np.clip(shown, recipe.enlarged_side, arrays["tuning_max_side"]))
    scenes = Scenes(photos, shrinking, cache_bytes, may_alias=True)
    is_held_out = np.arange(len(photos)) >= len(photos) - held_out

    def new_learner(arrays: State, settings: State, seed: int) -> _core.NetworkLearner:
        return _core.NetworkLearner.detecting(arrays, settings, seed, pairs)

    return Rounds(
        recipe, arrays, new_learner, scenes, _photo_weights(scenes.weights), is_held_out, seed, threads
    )


def _photo_weights(object_weights: Floats) -> Floats:
    """How often each photo is drawn. A piece of a crowded one shows several objects at once."""
    weights = np.sqrt(object_weights)
    is_empty = weights == 0
    if is_empty.any():
        share = min(is_empty.mean(), _EMPTY_SHARE)
        weights[is_empty] = weights.sum() * share / (1 - share) / is_empty.sum()
    return weights


def _large_side(photos: Photos, sizing: Sizing) -> float:
    """The longer side that a tenth of the objects reach, at the working size."""
    pairs = zip(photos.data, sizing.scales(photos.sizes), strict=True)
    return float(
        np.quantile(np.concatenate([scale * each.boxes[:, 2:].max(axis=1) for each, scale in pairs]), 0.9)
    )


def _first_arrays(start: Detector, data: Dataset, sizing: Sizing) -> State:
    """The start's network, with the data's classes and landmarks. Those of the same name carry over."""
    # A lone class was never told from another, so there is nothing of it to keep.
    classes = _places(data.classes, start.learnt_classes if len(start.learnt_classes) > 1 else ())
    landmarks = _places(data.landmark_names, start.landmark_names)
    model = DenseModel.new(
        start._parts().network_for(classes, landmarks), data.classes, data.landmark_names, sizing
    )
    return model.arrays | {"shared_classes": shared_classes(data)}


def _places(names: Sequence[str], known: Sequence[str]) -> list[int | None]:
    return [known.index(name) if name in known else None for name in names]
