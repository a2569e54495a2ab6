"""From a trained network to a finished model: its thresholds and its closing figures."""

from dataclasses import replace

import numpy as np

from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.datasets import Dataset
from haarwolf.detection import Detector
from haarwolf.learning.seeds import seed_for
from haarwolf.training.material import Material
from haarwolf.training.thresholds import choose_thresholds
from haarwolf.training.validation import Validation, validate

_LEAST_SCORE = 0.003
# So many of the training photos are evidence for the thresholds.
_LEARNT_PHOTOS = 150


def calibrate(
    arrays: State, unseen: State, material: Material, least: float, seed: int, threads: int, monitor: Monitor
) -> tuple[State, Validation]:
    """``unseen`` is the model from before it learnt any held-out photo, which gives the figures.

    No threshold is under ``least``.
    """
    detector, training = Detector(arrays), material.training.data
    photos = material.held_out.data
    held_out = validate(Detector(unseen), photos, _LEAST_SCORE, threads, monitor, photos.count_outlines() > 0)
    learnt = validate(detector, _some_of(training, seed), least / 2, threads, monitor)
    shared, by_class = choose_thresholds(held_out.report, learnt.report, material.objects, least)
    thresholds = np.array([by_class[name] for name in detector.classes])
    arrays = {**arrays, "min_score": np.array(shared), "min_scores": thresholds}
    return arrays, replace(held_out, report=held_out.report.with_thresholds(shared, by_class))


def _some_of(photos: Dataset, seed: int) -> Dataset:
    order = np.random.default_rng(seed_for(seed, "evidence")).permutation(len(photos))
    first_filled = next(at for at, index in enumerate(order) if len(photos[index].boxes))
    return photos[np.roll(order, -first_filled)[:_LEARNT_PHOTOS]]
