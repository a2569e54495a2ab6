"""From checked photos and a model to start from, to a dense training that is ready for its first round."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from haarwolf import _core
from haarwolf._state import State, field
from haarwolf.datasets import Dataset
from haarwolf.detection import Detector
from haarwolf.training.dense.recipe import Recipe, choose_recipe
from haarwolf.training.dense.run import Run
from haarwolf.training.dense.sizing import Sizing, choose_sizing
from haarwolf.training.material import Material
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import Settings

STARTING_MODEL = Path(__file__).with_name("start.npz")
# Photos are kept this much larger than the working size, for the samples that enlarge them.
_SPARE_DETAIL = 1.2
_USUAL_THRESHOLD = 0.35
_NOT_INHERITED = ("min_scores", "least_scale")


def prepare_run(
    material: Material, settings: Settings, start: Detector, pairs: list[int] | None, threads: int
) -> Run:
    any_scale = material.from_crops or "scale" in settings.augment
    sizing = choose_sizing(material.training, any_scale, settings.size, settings.min_size)
    backbone = int(field(start._to_state(), "backbone_layers", "i"))
    recipe = choose_recipe(settings.effort, material.training, sizing, backbone, settings.augment)
    return run_for(material.training, start, sizing, recipe, pairs, settings.seed, threads)


def run_for(
    photos: Photos,
    start: Detector,
    sizing: Sizing,
    recipe: Recipe,
    pairs: list[int] | None,
    seed: int,
    threads: int,
) -> Run:
    shrinking = 1 / (_SPARE_DETAIL * sizing.scales(photos.sizes))
    # Resampling twice blurs, which a small saving does not repay.
    shrinking[shrinking < 1.25] = 1
    return Run(recipe, _first_arrays(start, photos.data, sizing), photos, shrinking, pairs, seed, threads)


def _first_arrays(start: Detector, data: Dataset, sizing: Sizing) -> State:
    """The start's network, with the data's classes and landmarks. Those of the same name carry over."""
    state = {name: array for name, array in start._to_state().items() if name not in _NOT_INHERITED}
    # A lone class was never told from another, so there is nothing of it to keep.
    classes = _places(data.classes, start.classes if len(start.classes) > 1 else ())
    landmarks = _places(data.landmark_names, start.landmark_names)
    return {
        **state,
        **_core.network_with_outputs(state, classes, landmarks),
        **_core.default_tuning("dense"),
        "classes": np.array(data.classes),
        "class_count": np.array(len(classes), np.int64),
        "landmark_names": np.array(data.landmark_names, str),
        "landmark_count": np.array(len(landmarks), np.int64),
        "size": np.array(sizing.size, float),
        "max_scale": np.array(sizing.max_scale, float),
        "min_score": np.array(_USUAL_THRESHOLD),
        "sides": np.array(sizing.sides, float),
    }


def _places(names: Sequence[str], known: Sequence[str]) -> list[int | None]:
    return [known.index(name) if name in known else None for name in names]
