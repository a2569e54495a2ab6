"""Training the outliner on polygons. ``outline/train.rs`` in the core says what the settings mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf._types import Floats
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections
from haarwolf.detection.outliner import Outliner, Stage
from haarwolf.detection.polygons import is_upright_rectangle, mask_ious
from haarwolf.learning.checkpoint import finish
from haarwolf.learning.rounds import Rounds
from haarwolf.learning.scenes import CACHE_BYTES
from haarwolf.learning.schedule import Schedule
from haarwolf.learning.seeds import seed_for
from haarwolf.training.material import Material
from haarwolf.training.scenes import Photos, Scenes, pixels_of

_LEAST_POLYGONS = 10
# For the small or the large network, if all the objects are of its size.
_SAMPLES = 12_000
_BATCHES = (32, 16)
_DESCRIPTIONS = ("learning small outlines", "learning large outlines")
# A network learns from the objects that are nearly of its size too, and from those that it would see shrunk.
_LEAST_SIDES = (0, 0.6)
# More passes over few objects only learn them by heart.
_MOST_PASSES = 150


@dataclass(frozen=True)
class Recipe(Schedule):
    decoded_per_pixel: ClassVar[float] = 12

    frozen: int = 3
    backbone_rate: float = 0.004
    head_rate: float = 0.006
    box_noise: float = 0.2
    mirrored_share: float = 0.5
    rotated_share: float = 0.5
    rotation: float = 30.0
    inverted_share: float = 0.0
    clicked_share: float = 0.0


def outlined(photos: Photos, least_side: float = 0) -> Photos:
    """With only the objects that have an outline, which is no mere box, and this longer side."""

    def usable(photo: Photo) -> Photo:
        has_shape = [len(each) > 0 and not is_upright_rectangle(each) for each in photo.outlines_or_empty]
        return photo.with_objects(np.array(has_shape, bool) & (photo.boxes[:, 2:].max(axis=1) >= least_side))

    kept = Photos(Dataset(map(usable, photos.data), photos.data.classes), photos.sizes)
    return kept[np.array([len(photo.labels) > 0 for photo in kept.data], bool)]


def rounds_for(
    photos: Photos,
    weights: Floats,
    network: State,
    recipe: Recipe,
    seed: int,
    threads: int,
    held_out: int = 0,
    cache_bytes: float = CACHE_BYTES,
) -> Rounds:
    """Every object of the photos has an outline. The last photos are held out."""
    smallest = np.array([photo.boxes[:, 2:].max(axis=1).min() for photo in photos.data])
    # Resampling twice blurs, which a small saving does not repay.
    shrinking = np.where(smallest > 3 * recipe.side, smallest / (2 * recipe.side), 1)
    is_held_out = np.arange(len(photos)) >= len(photos) - held_out
    scenes = Scenes(photos, shrinking, cache_bytes)
    return Rounds(
        recipe, network, _core.NetworkLearner.outlining, scenes, weights, is_held_out, seed, threads
    )


class Tuned(NamedTuple):
    outliner: Outliner
    # The same, before it learnt from the held-out photos.
    unseen: Outliner


def tune(
    material: Material,
    start: Outliner,
    effort: float,
    may_mirror: bool,
    seed: int,
    threads: int,
    monitor: Monitor,
) -> Tuned | None:
    """Fits an outliner to the user's polygons, if there are enough and held-out photos gain by it."""
    (stages, large_from), training, held_out = (
        start._parts(),
        outlined(material.training),
        outlined(material.held_out),
    )
    late = held_out if material.may_learn_held_out else held_out[[]]
    sides = np.concatenate([[], *(photo.boxes[:, 2:].max(axis=1) for photo in training.data)])
    counts = [int((sides <= large_from).sum()), int((sides > large_from).sum())]
    tuned, unseen = list(stages), list(stages)
    for index in (index for index, count in enumerate(counts) if count >= _LEAST_POLYGONS):
        own, own_late = (outlined(each, _LEAST_SIDES[index] * large_from) for each in (training, late))
        samples = min(_SAMPLES * math.sqrt(counts[index] / len(sides)), _MOST_PASSES * counts[index])
        # It has no checkpoint, so it grows more slowly than the detector's training.
        steps = math.ceil(min(effort, math.sqrt(effort)) * samples / _BATCHES[index])
        network, side = stages[index]
        recipe = Recipe(
            steps, int(network["backbone_layers"]), _BATCHES[index], side, mirrored_share=may_mirror / 2
        )
        photos = own + own_late
        weights = np.array([_weight(photo, large_from, bool(index)) for photo in photos.data])
        run = rounds_for(
            photos, weights, network, recipe, seed_for(seed, "outliner", index), threads, len(own_late)
        )
        tuned[index] = Stage(finish(run, None, False, monitor, _DESCRIPTIONS[index]), side)
        unseen[index] = Stage(tuned[index].network | run.unseen, side)
    if max(counts) < _LEAST_POLYGONS:
        return None
    result = Tuned(Outliner._of(tuned, large_from), Outliner._of(unseen, large_from))
    if not len(held_out):
        return result
    before, after = mean_ious([start, result.unseen], held_out.data, threads)
    monitor.say(
        f"Held-out mask IoU from the true boxes: {max(before, after):.3f}, and {before:.3f} before training"
    )
    return result if after > before else None


def _weight(photo: Photo, large_from: float, is_large: bool) -> float:
    """Photos with objects of the network's own size come first."""
    own = (photo.boxes[:, 2:].max(axis=1) > large_from) == is_large
    return math.pow(own.sum() + 0.1 * (~own).sum(), 0.75)


def mean_ious(outliners: Sequence[Outliner], photos: Sequence[Photo], threads: int) -> list[float]:
    """Each one's mean mask IoU, from the true boxes of photos whose objects all have outlines."""

    def of(photo: Photo, _threads: int) -> Floats:
        pixels = pixels_of(photo)
        own = [each.outline(pixels, Detections(photo.boxes), n_jobs=1) for each in outliners]
        size = pixels.shape[1::-1]
        return np.array([mask_ious(each, photo.outlines_or_empty, size).diagonal() for each in own])

    return list(np.hstack(list(map_on_threads(of, photos, threads))).mean(axis=1).tolist())
