"""From checked photos to a two-step training that is ready for its first round."""

import math

import numpy as np

from haarwolf import _core
from haarwolf._state import State
from haarwolf.datasets import Dataset
from haarwolf.learning.scenes import CACHE_BYTES
from haarwolf.training.material import Material
from haarwolf.training.scenes import Scenes
from haarwolf.training.settings import Settings
from haarwolf.training.two_step.geometry import Geometry, measure_geometry
from haarwolf.training.two_step.plan import TrainingPlan, make_plan
from haarwolf.training.two_step.run import Run

# A photo is halved while its smallest objects keep this mean side, which is more than a network sees.
_KEPT_SIDE = 32
# Its second guess of a class scores under this.
LEAST_THRESHOLD = 0.25


def prepare_run(material: Material, settings: Settings, pairs: list[int] | None, threads: int) -> Run:
    photos = material.training
    geometry = measure_geometry(photos.data, photos.areas, material.from_crops, settings.min_size)
    plan = make_plan(settings.effort, material.objects, len(photos.data.classes), geometry.windows_per_photo)
    shrinking = 2 ** max(math.floor(math.log2(geometry.sides[0] / _KEPT_SIDE)), 0)
    scenes, held_out = Scenes(photos, shrinking, CACHE_BYTES), Scenes(material.held_out, shrinking, 0)
    arrays = _first_arrays(photos.data, geometry, plan, pairs)
    return Run(plan, arrays, scenes, held_out, settings.seed, threads)


def _first_arrays(data: Dataset, geometry: Geometry, plan: TrainingPlan, pairs: list[int] | None) -> State:
    """A model with no trees yet, and without its networks' parameters."""
    points = len(data.landmark_names)
    outputs = _core.output_channels(len(data.classes), points)
    arrays = {
        "family": np.array("two-step"),
        **_core.default_tuning("two-step"),
        "classes": np.array(data.classes),
        "landmark_names": np.array(data.landmark_names, str),
        "mirror": np.array(pairs is not None),
        "mirrored_landmarks": np.array(range(points) if pairs is None else pairs, np.int32),
        "sides": np.array(geometry.sides),
        "usual_sides": geometry.usual_sides,
        "shapes": np.array(geometry.shapes),
        "max_overlap": np.array(geometry.max_iou),
        "part_doubt": np.array(geometry.part_penalty),
        "tree_values": np.empty((0, 8), np.int16),
        "tree_thresholds": np.empty((0, 4), np.int8),
        "tree_leaves": np.empty((0, 16), np.int8),
        "marks": np.empty(0, np.int16),
        "screen_mark": np.array(0.0),
        "tree_weight": np.array(0.0),
        "screen_weight": np.array(0.0),
        "min_score": np.array(0.5),
    }
    for name, network in plan.networks.items():
        arrays[f"{name}_cells"] = np.array(network.cells, np.int32)
        arrays[f"{name}_layers"] = np.array([*network.layers, (outputs, 0)], np.int32)
    return arrays
