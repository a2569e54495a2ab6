"""From the user's images and boxes to training windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset
from haarwolf.datasets.messages import refuse, warn
from haarwolf.images import Grey, as_grey
from haarwolf.training.haar.recipe import Recipe
from haarwolf.training.hold_out import hold_out_photos
from haarwolf.training.survey import Fingerprint

MIN_OBJECTS = 10
_MIN_SHARE_INSIDE = 0.7
_MAX_SHAPE_MISMATCH = 2.0
_MIN_CONTRAST = 2.0


@dataclass(frozen=True)
class Windows:
    positives: Grey
    held_out: Grey
    held_out_objects: int
    # On an object, but too far off in place or size.
    misplaced: Grey


@dataclass(frozen=True)
class _Cut:
    good: Grey
    bad: Grey
    objects: int
    left_out: list[str]
    padded: list[str]


def cut_windows(
    photos: Dataset, fingerprints: Sequence[Fingerprint], recipe: Recipe, threads: int, monitor: Monitor
) -> Windows:
    """Reads every photo once and keeps only the windows."""
    counts = np.array([len(photo.labels) for photo in photos])
    # Rounding a running total spreads a fractional number of windows evenly over the images.
    quotas = np.diff(np.rint(np.cumsum(counts) * (recipe.positives / counts.sum())), prepend=0).astype(int)

    def cut(index: int, _threads: int) -> _Cut:
        photo = photos[index]
        image = as_grey(photo.image)
        own = np.array([[0, 0, *image.shape[::-1]]], float) if photo.is_crop else photo.boxes
        names = [photo.box_origin(part) for part in range(len(own))]
        usable, left_out, padded = _screen(own, names, image, recipe.window)
        each = math.ceil(quotas[index] / max(len(own), 1))
        good, bad = _core.cut_windows(
            image, usable, recipe.window, (each, each), recipe.mirror,
            recipe.seed_for("cut", index),
        )  # fmt: skip
        return _Cut(spread(good, quotas[index]), bad[: quotas[index]], len(usable), left_out, padded)

    cuts = list(
        monitor.track(map_on_threads(cut, range(len(photos)), threads), len(photos), "reading objects")
    )
    held_out = hold_out_photos([cut.objects if len(cut.good) else 0 for cut in cuts], fingerprints)
    left_out = [fault for cut in cuts for fault in cut.left_out]
    train = [cut for cut, held in zip(cuts, held_out, strict=True) if not held]
    held = [cut for cut, held in zip(cuts, held_out, strict=True) if held]
    if 2 * len(left_out) > recipe.objects or not sum(cut.objects for cut in train):
        refuse(left_out, recipe.objects, "boxes cannot be used")
    warn(left_out, recipe.objects, "boxes are left out")
    warn(
        [fault for cut in cuts for fault in cut.padded],
        recipe.objects,
        "boxes cross the image's edge and are padded",
    )
    if not sum(len(cut.good) for cut in held):
        held = train  # All the objects are in one image, which cannot be split without a leak.
    return Windows(
        np.concatenate([cut.good for cut in train]),
        np.concatenate([cut.good for cut in held]),
        sum(cut.objects for cut in held),
        np.concatenate([cut.bad for cut in train]),
    )


def spread(windows: Grey, count: int) -> Grey:
    """At most ``count`` of the windows, evenly spaced."""
    return windows[np.linspace(0, len(windows), min(count, len(windows)), endpoint=False, dtype=int)]


def choose_window(photos: Dataset, fingerprints: Sequence[Fingerprint]) -> tuple[int, int]:
    """The objects' median shape, with a shorter side of 20 pixels."""
    if photos.is_crops:
        sizes = np.array([(size.width, size.height) for size in fingerprints])
    else:
        sizes = np.concatenate([photo.boxes[:, 2:] for photo in photos])
    sizes = sizes[(sizes > 0).all(axis=1)]
    shape = float(np.median(sizes[:, 0] / sizes[:, 1]).clip(1 / 8, 8)) if len(sizes) else 1.0
    return round(20 * max(shape, 1)), round(20 / min(shape, 1))


def _screen(
    boxes: NDArray[np.float64], names: list[str], image: Grey, window: tuple[int, int]
) -> tuple[list[list[float]], list[str], list[str]]:
    """The usable boxes, brought to the window's shape; why others are left out; and which are padded."""
    usable, left_out, padded = [], [], []
    shape = image.shape
    for name, (x, y, width, height) in zip(names, boxes.tolist(), strict=True):
        if min(width, height) < 3:
            left_out.append(f"{name}: {width:g}x{height:g} is too small")
            continue
        across, down = min(x + width, shape[1]) - max(x, 0), min(y + height, shape[0]) - max(y, 0)
        mismatch = (width / height) / (window[0] / window[1])
        if max(across, 0) * max(down, 0) < _MIN_SHARE_INSIDE * width * height:
            left_out.append(f"{name}: too much of it lies outside the {shape[1]}x{shape[0]} image")
        elif not 1 / _MAX_SHAPE_MISMATCH <= mismatch <= _MAX_SHAPE_MISMATCH:
            left_out.append(
                f"{name}: {width:g}x{height:g} is far from the shape of the {window[0]}x{window[1]} window"
            )
        elif image[max(int(y), 0) : int(y + height), max(int(x), 0) : int(x + width)].std() < _MIN_CONTRAST:
            left_out.append(f"{name}: it has next to no contrast")
        else:
            if across < width - 1 or down < height - 1:
                padded.append(name)
            # The scan cannot stretch, so the box takes the window's shape and keeps its area.
            new_width, new_height = width / math.sqrt(mismatch), height * math.sqrt(mismatch)
            usable.append([x + (width - new_width) / 2, y + (height - new_height) / 2, new_width, new_height])
    return usable, left_out, padded
