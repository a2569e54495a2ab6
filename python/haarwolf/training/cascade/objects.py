"""From the photos' boxes to training windows."""

import math
from dataclasses import dataclass

import numpy as np

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.media.images import Grey, as_grey
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.material import Material


@dataclass(frozen=True)
class ObjectWindows:
    positives: Grey
    # On an object, but too far off in place or size.
    misplaced: Grey
    held_out: Grey
    # The objects that those are cut from, with boxes of the window's shape.
    held_out_objects: list[Photo]


def cut_windows(material: Material, recipe: Recipe, threads: int, monitor: Monitor) -> ObjectWindows:
    """Reads the photos one by one and keeps only the windows."""

    def cut(name: str, photos: list[Photo], total: int) -> tuple[Grey, Grey]:
        counts = np.array([len(photo.boxes) for photo in photos])
        # Rounding a running total spreads a fractional number of windows evenly over the photos.
        quotas = np.diff(np.rint(np.cumsum(counts) * (total / counts.sum())), prepend=0).astype(int)
        cuts = map_on_threads(
            lambda at, _: _cut(photos[at], quotas[at], recipe, recipe.seed_for(name, at)),
            range(len(photos)),
            threads,
        )
        good, bad = zip(*monitor.track(cuts, len(photos), f"reading {name} objects"), strict=True)
        return np.concatenate(good), np.concatenate(bad)

    training, held_out = (
        _shaped(part.data, recipe.window) for part in (material.training, material.held_out)
    )
    positives, misplaced = cut("training", training, recipe.windows - recipe.held_out_windows)
    return ObjectWindows(
        positives, misplaced, cut("held-out", held_out, recipe.held_out_windows)[0], held_out
    )


def spread(windows: Grey, count: int) -> Grey:
    """At most ``count`` of the windows, evenly spaced."""
    return windows[np.linspace(0, len(windows), min(count, len(windows)), endpoint=False, dtype=int)]


def _shaped(photos: Dataset, window: tuple[int, int]) -> list[Photo]:
    """The photos with objects. The scan cannot stretch, so each box takes the window's shape at its area."""

    def shaped(photo: Photo) -> Photo:
        corners, sides = photo.boxes[:, :2], photo.boxes[:, 2:]
        new_sides = np.sqrt(sides.prod(axis=1, keepdims=True) / math.prod(window)) * window
        return photo.replace(boxes=np.hstack([corners + (sides - new_sides) / 2, new_sides]))

    return [shaped(photo) for photo in photos if len(photo.boxes)]


def _cut(photo: Photo, count: int, recipe: Recipe, seed: int) -> tuple[Grey, Grey]:
    """So many windows on the photo's objects, and up to as many misplaced ones."""
    each = math.ceil(count / len(photo.boxes))
    good, bad = _core.cut_windows(
        as_grey(photo.image), photo.boxes.tolist(), photo.ignore.tolist(), recipe.window, (each, each),
        recipe.mirror, seed,
    )  # fmt: skip
    return spread(good, count), bad[:count]
