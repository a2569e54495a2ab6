"""Running a trained cascade on what it never saw, to set its threshold and to say how well it does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Photo
from haarwolf.detection import Cascade
from haarwolf.evaluation.matching import Boxes, touching
from haarwolf.media.images import Grey, as_grey
from haarwolf.training.cascade.scenes import Scene, Scenes

_MAX_OBJECTS = 300
# The most background that is scanned to set the threshold.
MAX_PIXELS = 60e6
# A cascade of few stages accepts so much that a small area is all that can be afforded.
_MAX_WINDOWS = 300_000
# Windows further than this ratio from an object's size do not vote for it.
_SIZE_RANGE = 1.7
# In a picture under this many windows a side, false detections cannot gather their usual votes.
_MIN_TELLING_SIDE = 3


@dataclass(frozen=True)
class HeldOutScores:
    # Of each object; 0 where it was not found.
    objects: NDArray[np.float64]
    # Of the false detections, highest first, and the area that they were found in.
    false: NDArray[np.float64]
    megapixels: float
    # The part of that area which is like the pictures that the cascade will meet: large, and never mined.
    telling_megapixels: float


def score_held_out(
    cascade: Cascade,
    photos: Sequence[Photo],
    scenes: Scenes,
    windows_per_pixel: float,
    threads: int,
    monitor: Monitor,
) -> HeldOutScores:
    """``windows_per_pixel`` is about how many windows the cascade accepts."""
    objects = _object_scores(cascade, photos, threads)
    affordable = min(_MAX_WINDOWS / windows_per_pixel, MAX_PIXELS)
    chosen = scenes.held_out or scenes.mined
    chosen = chosen[: np.searchsorted(np.cumsum([scene.pixels for scene in chosen]), affordable) + 1]
    scans = map_on_threads(partial(_false_scores, cascade, affordable), chosen, threads)
    scores, pixels = zip(*monitor.track(scans, len(chosen), "setting the threshold"), strict=True)
    sides = np.array([(scene.width, scene.height) for scene in chosen])
    telling = (sides >= _MIN_TELLING_SIDE * np.array(cascade.window)).all(axis=1) & bool(scenes.held_out)
    megapixels = np.array(pixels) / 1e6
    false = np.sort(np.concatenate(scores))[::-1]
    return HeldOutScores(objects, false, megapixels.sum(), megapixels[telling].sum())


def _object_scores(cascade: Cascade, photos: Sequence[Photo], threads: int) -> NDArray[np.float64]:
    objects = [(photo, box) for photo in photos for box in photo.boxes]
    sample: dict[Photo, list[NDArray[np.float64]]] = {}
    for photo, box in objects[:: math.ceil(len(objects) / _MAX_OBJECTS)]:
        sample.setdefault(photo, []).append(box)

    def score(photo: Photo, threads: int) -> list[float]:
        image = as_grey(photo.image)
        return [_object_score(cascade, image, box, threads) for box in sample[photo]]

    return np.concatenate(list(map_on_threads(score, sample, threads)))


def _object_score(cascade: Cascade, image: Grey, box: NDArray[np.float64], threads: int) -> float:
    """From a scan of the object's surroundings, near its size; 0 unless `evaluate` would count it found."""
    size, window = box[2:], min(cascade.window)
    start = np.maximum(box[:2] - size / 2, 0).astype(int)
    end = np.ceil(box[:2] + 1.5 * size).astype(int)
    # No smaller than a scan starts by default, unless the object is.
    smallest = max(size.min() / _SIZE_RANGE, min(window, size.min()), window * _core.MIN_SCALE)
    found = cascade.detect(
        image[start[1] : end[1], start[0] : end[0]],
        min_size=smallest,
        max_size=max(size.min() * _SIZE_RANGE, smallest),
        min_score=0,
        n_jobs=threads,
    )
    frames, truth = (
        Boxes.join([rows], np.zeros(len(rows), np.intp))
        for rows in (found.frames + np.array([*start, 0, 0]), box[None])
    )
    pairs = touching(frames, truth)
    return float(found.scores[pairs.detections[np.isfinite(pairs.offsets)]].max(initial=0))


def _false_scores(
    cascade: Cascade, affordable: float, scene: Scene, threads: int
) -> tuple[NDArray[np.float64], float]:
    rows = min(max(int(affordable / scene.width), 3 * cascade.window[1]), scene.height)
    found = cascade.detect(as_grey(scene.image)[:rows], min_score=0, n_jobs=threads)
    false = np.array(_core.are_background(found.frames.tolist(), scene.keep_out.tolist()), bool)
    return found.scores[false], Scene(scene.image, scene.width, rows, scene.keep_out).free_pixels()
