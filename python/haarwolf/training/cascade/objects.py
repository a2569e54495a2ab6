"""From the user's photos and boxes to training windows."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._messages import refuse, warn
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.datasets.grouping import near_groups
from haarwolf.datasets.survey import Fingerprint
from haarwolf.media.images import Grey, as_grey
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.hold_out import hold_out_photos, hold_out_unseen

_MIN_SHARE_INSIDE = 0.7
_MAX_SHAPE_MISMATCH = 2.0


@dataclass(frozen=True)
class ObjectWindows:
    positives: Grey
    # On an object, but too far off in place or size.
    misplaced: Grey
    held_out: Grey
    # The objects that those are cut from, with boxes of the window's shape.
    held_out_objects: list[Photo]
    # For each photo, whether nothing may be learnt from it.
    is_held_out: NDArray[np.bool_]


@dataclass(frozen=True)
class _Cut:
    """The windows of one photo. ``usable`` has the boxes that were left out as ignore regions."""

    usable: Photo
    good: Grey
    bad: Grey
    left_out: list[str]
    padded: list[str]


def merge_copies(photos: Dataset, fingerprints: Sequence[Fingerprint]) -> dict[Fingerprint, Photo]:
    """Each picture once, with all that is labelled on its copies, so that no copy hides another's box."""
    copies: dict[Fingerprint, list[Photo]] = {}
    for photo, fingerprint in zip(photos, fingerprints, strict=True):
        copies.setdefault(fingerprint, []).append(photo)
    return {fingerprint: _merged(same) for fingerprint, same in copies.items()}


def choose_window(photos: dict[Fingerprint, Photo]) -> tuple[int, int]:
    """The objects' median shape, with a shorter side of 20 pixels."""
    sizes = np.concatenate([_boxes(photo, size.width, size.height) for size, photo in photos.items()])[:, 2:]
    sizes = sizes[(sizes > 0).all(axis=1)]
    shape = float(np.median(sizes[:, 0] / sizes[:, 1]).clip(1 / 8, 8)) if len(sizes) else 1.0
    return round(20 * max(shape, 1)), round(20 / min(shape, 1))


def cut_windows(
    by_fingerprint: dict[Fingerprint, Photo], recipe: Recipe, threads: int, monitor: Monitor
) -> ObjectWindows:
    """Reads the photos one by one and keeps only the windows."""
    fingerprints, photos = list(by_fingerprint), list(by_fingerprint.values())
    cuts = _cut_each(photos, recipe, threads, monitor)
    left_out = [fault for cut in cuts for fault in cut.left_out]
    if 2 * len(left_out) > recipe.objects:
        refuse(left_out, recipe.objects, "boxes cannot be used")
    warn(left_out, recipe.objects, "boxes are left out")
    padded = [name for cut in cuts for name in cut.padded]
    warn(padded, recipe.objects, "boxes cross the image's edge and are padded")

    counts = np.array([len(cut.usable.boxes) for cut in cuts])
    held = is_held_out = hold_out_unseen(counts, fingerprints, near_groups(photos, fingerprints))
    if not any(len(cuts[index].good) for index in np.flatnonzero(held)):
        parts = _split_only_photo(max((cut.usable for cut in cuts), key=lambda photo: len(photo.boxes)))
        cuts, held = _cut_each(parts, recipe, threads, monitor), np.array([False, True])
    training, validation = ([cuts[index] for index in np.flatnonzero(side)] for side in (~held, held))
    return ObjectWindows(
        positives=np.concatenate([cut.good for cut in training]),
        misplaced=np.concatenate([cut.bad for cut in training]),
        held_out=np.concatenate([cut.good for cut in validation]),
        held_out_objects=[cut.usable for cut in validation if len(cut.usable.boxes)],
        is_held_out=is_held_out,
    )


def spread(windows: Grey, count: int) -> Grey:
    """At most ``count`` of the windows, evenly spaced."""
    return windows[np.linspace(0, len(windows), min(count, len(windows)), endpoint=False, dtype=int)]


def _merged(copies: list[Photo]) -> Photo:
    if len(copies) == 1 or copies[0].is_crop:
        return copies[0]
    origins = {
        tuple(box): photo.box_origin(index)
        for photo in copies
        for index, box in enumerate(photo.boxes.tolist())
    }
    ignore = np.concatenate([photo.ignore for photo in copies])
    return Photo(
        copies[0].image,
        list(origins),
        ignore=ignore,
        origin=copies[0].origin,
        box_origins=[*origins.values()],
    )


def _boxes(photo: Photo, width: int, height: int) -> NDArray[np.float64]:
    return np.array([[0, 0, width, height]], float) if photo.is_crop else photo.boxes


def _split_only_photo(photo: Photo) -> list[Photo]:
    """The photo twice: with the objects to train on, and with an eighth to hold out."""
    warnings.warn(
        f"all the objects are in one photo, {photo.origin}, so those that are held out are from it too, "
        "and the model may do worse on other photos than it does on them",
        stacklevel=2,
    )
    held = hold_out_photos(np.ones(len(photo.boxes)))
    return [
        Photo(photo.image, photo.boxes[side], ignore=np.concatenate([photo.ignore, photo.boxes[~side]]))
        for side in (~held, held)
    ]


def _cut_each(photos: Sequence[Photo], recipe: Recipe, threads: int, monitor: Monitor) -> list[_Cut]:
    counts = np.array([len(photo.labels) for photo in photos])
    # Rounding a running total spreads a fractional number of windows evenly over the photos.
    quotas = np.diff(np.rint(np.cumsum(counts) * (recipe.positives / counts.sum())), prepend=0).astype(int)
    no_windows = np.empty((0, *recipe.window[::-1]), np.uint8)

    def cut(index: int, _threads: int) -> _Cut:
        if not counts[index]:
            return _Cut(photos[index], no_windows, no_windows, [], [])
        image = as_grey(photos[index].image)
        usable, left_out, padded = _screen(photos[index], image, recipe.window)
        each = math.ceil(quotas[index] / counts[index])
        good, bad = _core.cut_windows(
            image, usable.boxes.tolist(), usable.ignore.tolist(), recipe.window, (each, each), recipe.mirror,
            recipe.seed_for("cut", index),
        )  # fmt: skip
        return _Cut(usable, spread(good, quotas[index]), bad[: quotas[index]], left_out, padded)

    cuts = map_on_threads(cut, range(len(photos)), threads)
    return list(monitor.track(cuts, len(photos), "reading objects"))


def _screen(photo: Photo, image: Grey, window: tuple[int, int]) -> tuple[Photo, list[str], list[str]]:
    """The usable boxes, brought to the window's shape; why others are left out; and which are padded."""
    usable, ignore, left_out, padded = [], photo.ignore.tolist(), [], []
    for index, box in enumerate(_boxes(photo, image.shape[1], image.shape[0]).tolist()):
        if fault := _fault(box, image, window):
            left_out.append(f"{photo.box_origin(index)}: {fault}")
            ignore.append(box)
            continue
        x, y, width, height = box
        across, down = _extent_inside(box, image)
        if across < width - 1 or down < height - 1:
            padded.append(photo.box_origin(index))
        # The scan cannot stretch, so the box takes the window's shape and keeps its area.
        stretch = math.sqrt((width / height) / (window[0] / window[1]))
        new_width, new_height = width / stretch, height * stretch
        usable.append([x + (width - new_width) / 2, y + (height - new_height) / 2, new_width, new_height])
    return Photo(photo.image, usable, ignore=ignore, origin=photo.origin), left_out, padded


def _fault(box: list[float], image: Grey, window: tuple[int, int]) -> str | None:
    x, y, width, height = box
    if min(width, height) < 3:
        return f"{width:g}x{height:g} is too small"
    if math.prod(_extent_inside(box, image)) < _MIN_SHARE_INSIDE * width * height:
        return f"too much of it lies outside the {image.shape[1]}x{image.shape[0]} image"
    if not 1 / _MAX_SHAPE_MISMATCH <= (width / height) / (window[0] / window[1]) <= _MAX_SHAPE_MISMATCH:
        return f"{width:g}x{height:g} is far from the shape of the {window[0]}x{window[1]} window"
    if image[max(int(y), 0) : int(y + height), max(int(x), 0) : int(x + width)].std() < _core.CONTRAST_FLOOR:
        return "it has next to no contrast"
    return None


def _extent_inside(box: list[float], image: Grey) -> tuple[float, float]:
    x, y, width, height = box
    across, down = min(x + width, image.shape[1]) - max(x, 0), min(y + height, image.shape[0]) - max(y, 0)
    return max(across, 0), max(down, 0)
