"""The mean of dense models on one path of training (a model soup), which is often better than each."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import haarwolf as hw
from haarwolf import _core
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.training.dense.prepare import run_for
from haarwolf.training.dense.recipe import choose_recipe
from haarwolf.training.dense.sizing import Sizing
from haarwolf.training.landmark_pairs import mirrored_landmarks
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import Augmentation
from haarwolf.training.trainer import finish

_INPUT_CHANNELS = 4
_STEPS, _BATCH = 80, 16


def averaged(models: list[State]) -> State:
    floats = [model | {"weights": _float_weights(model)} for model in models]
    means = {
        name: np.mean([model[name] for model in floats], axis=0)
        for name in ("weights", "biases", "means", "deviations")
    }
    return models[-1] | _core.quantise_network({"layers": models[-1]["layers"], **means})


def renormalised(model: State, photos: Photos, augment: tuple[Augmentation, ...], threads: int) -> State:
    """Measures the activations' statistics anew. Averaging shrinks them, and so scores and boxes."""
    sizing = Sizing.of(model)
    recipe = choose_recipe(0.1, photos, sizing, int(model["backbone_layers"]), augment)
    recipe = replace(recipe, steps=_STEPS, batch=_BATCH, backbone_rate=0, head_rate=0)
    run = run_for(photos, hw.Detector(model), sizing, recipe, mirrored_landmarks(photos.data), 0, threads)
    return finish(run, None, False, Monitor(False))


def _float_weights(model: State) -> NDArray[np.float32]:
    """Each output channel has a scale, and they are the weights' last axis."""
    layers = model["layers"]
    channels = np.r_[_INPUT_CHANNELS, layers[:, 1]]
    rows = layers[:, 2] ** 2 * np.where(layers[:, 4], 1, channels[layers[:, 0]])
    scales = np.split(model["scales"], np.cumsum(layers[:-1, 1]))
    return np.asarray(model["weights"] * np.concatenate(list(map(np.tile, scales, rows))))
