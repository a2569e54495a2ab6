"""The mean of dense models on one path of training (a model soup), which is often better than each."""

from dataclasses import replace

import numpy as np

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.learning.checkpoint import finish
from haarwolf.training.dense.prepare import run_for
from haarwolf.training.dense.recipe import choose_recipe
from haarwolf.training.landmark_pairs import mirrored_landmarks
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import Augmentation

_STEPS, _BATCH = 80, 16


def averaged(models: list[hw.Detector]) -> hw.Detector:
    networks = [model._parts().network for model in models]
    layers = [
        replace(
            alike[-1],
            **{
                name: np.mean([getattr(layer, name) for layer in alike], axis=0)
                for name in ("weights", "biases", "means", "deviations")
            },
        )
        for alike in zip(*(network.layers for network in networks), strict=True)
    ]
    return hw.Detector(models[-1]._parts().arrays | replace(networks[-1], layers=tuple(layers)).to_arrays())


def renormalised(
    model: hw.Detector, photos: Photos, augment: tuple[Augmentation, ...], threads: int
) -> State:
    """Measures the activations' statistics anew. Averaging shrinks them, and so scores and boxes."""
    parts = model._parts()
    recipe = choose_recipe(0.1, photos, parts.sizing, parts.network.backbone, augment)
    recipe = replace(recipe, steps=_STEPS, batch=_BATCH, backbone_rate=0, head_rate=0)
    run = run_for(photos, model, parts.sizing, recipe, mirrored_landmarks(photos.data), 0, threads)
    return finish(run, None, False, Monitor(False))
