"""``train_inspector``."""

import os
from collections.abc import Iterable
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import map_on_threads, thread_count
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.datasets.good_photos import find_good_photos
from haarwolf.inspection.inspector import SIZES, Inspector
from haarwolf.learning.limits import prediction_limit, without_outliers
from haarwolf.media.images import ImageLike, each_image
from haarwolf.training.inspector.coreset import Coreset, Patches, farthest_points
from haarwolf.training.inspector.patches import fit_patch_network
from haarwolf.training.inspector.photos import GoodPhotos

# The patches that the fine pass and the coarse pass remember.
_CAPACITIES = (12_288, 4096)
_SAMPLED_PHOTOS, _TESTED_PHOTOS, _FOLDS = 12, 100, 5
# Of the good parts, in each pass.
_PASSED_SHARE = 0.995
# Photos that hardly differ must not make a fault of the least noise.
_LEAST_DISTANCE = 1.0


def train_inspector(
    images: Iterable[ImageLike] | StrPath,
    *,
    size: int | None = None,
    bgr: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Inspector:
    """Train an inspector on photos of good parts. Every photo is checked before training starts.

    Parameters
    ----------
    images : folder or list of images
        At least 6, and better some hundreds. If the folder has a subfolder ``good`` or ``train``, only
        that one is read.
    size : int
        Each photo is scaled to the area of a square of this side, from 96 to 1024. By default it is 576,
        or less for small photos. A larger one finds smaller faults.
    bgr : bool
        Whether the images that are arrays have OpenCV's order of colours.
    n_jobs : int
        Threads; by default every core. They do not change the model.
    verbose : bool
        Report progress on standard error.
    """
    if size is not None and not (isinstance(size, Integral) and SIZES[0] <= size <= SIZES[1]):
        raise ValueError("size must be from {} to {}, not {!r}".format(*SIZES, size))
    threads, monitor = thread_count(n_jobs), Monitor(verbose)
    if isinstance(images, str | os.PathLike):
        images = find_good_photos(Path(images))
    photos = GoodPhotos(list(each_image(images)), bgr, threads, monitor)
    # The last bits of a matrix product vary with its threads, and would change the model.
    with threadpool_limits(1):
        sampled = _evenly_spaced(len(photos), _SAMPLED_PHOTOS)
        arrays = fit_patch_network((photos[row] for row in sampled), photos.sizing(size), threads)
        arrays |= _remember(photos, _core.Patcher(arrays), threads, monitor)
    usual = photos.sizes[np.argsort(photos.sizes[:, 0] / photos.sizes[:, 1])[len(photos) // 2]]
    return Inspector(arrays | {"photos": np.array(len(photos), np.int64), "photo_size": usual})


class _Fold:
    """What one pass keeps of a run of photos: a coreset, and all patches of some photos to test."""

    def __init__(self, capacity: int, threads: int) -> None:
        self.coreset, self.tested = Coreset(capacity // 2, threads), list[Patches]()


def _remember(photos: GoodPhotos, patcher: _core.Patcher, threads: int, monitor: Monitor) -> State:
    passes = [[_Fold(capacity, threads) for _ in range(_FOLDS)] for capacity in _CAPACITIES]
    tested = set(_evenly_spaced(len(photos), _TESTED_PHOTOS))

    def patches(row: int, own_threads: int) -> list[Patches]:
        return patcher.patches(np.atleast_3d(photos[row]), own_threads)

    results = map_on_threads(patches, range(len(photos)), threads)
    for row, grids in enumerate(monitor.track(results, len(photos), "training", "photo")):
        for folds, grid in zip(passes, grids, strict=True):
            # Neighbouring files often show one part or one sitting, so they are held out together.
            fold = folds[row * _FOLDS // len(photos)]
            fold.coreset.add(grid.reshape(-1, grid.shape[2]))
            fold.tested += [grid] * (row in tested)
    memories, thresholds = zip(
        *map(partial(_cross_validated, threads=threads), passes, _CAPACITIES), strict=True
    )
    return {f"memory{index}": each for index, each in enumerate(memories)} | {
        "most_distances": np.array(thresholds)
    }


def _cross_validated(folds: list[_Fold], capacity: int, threads: int) -> tuple[Patches, float]:
    """The memory of all the folds, and a threshold from each one's distances to a memory of the others."""
    samples = {fold: fold.coreset.sample() for fold in folds}

    def without(left_out: _Fold | None) -> Patches:
        others = np.concatenate([samples[fold] for fold in folds if fold is not left_out])
        return farthest_points(others, capacity, threads)[0]

    distances = []
    for fold in folds:
        memory = _core.Memory(without(fold))
        distances += [memory.greatest_distance(grid, threads) for grid in fold.tested]
    logarithms = np.log(np.maximum(distances, _LEAST_DISTANCE))
    return without(None), float(np.exp(prediction_limit(without_outliers(logarithms), _PASSED_SHARE)))


def _evenly_spaced(count: int, most: int) -> list[int]:
    return list(map(int, np.linspace(0, count - 1, min(count, most))))
