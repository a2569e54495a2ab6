"""From the user's images and boxes to training windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets.listing import origin, refuse, warn
from haarwolf.images import Grey, ImageLike, as_grey
from haarwolf.training.recipe import Recipe

MIN_OBJECTS = 10
_MIN_SHARE_INSIDE = 0.7
_MAX_SHAPE_MISMATCH = 2.0
_MIN_CONTRAST = 2.0

Boxes = Sequence[NDArray[np.float64]]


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
    images: Sequence[ImageLike], boxes: Boxes | None, recipe: Recipe, threads: int, monitor: Monitor
) -> Windows:
    """Reads every image once and keeps only the windows."""
    counts = np.ones(len(images), int) if boxes is None else np.array([len(rows) for rows in boxes])
    held_out = _hold_out(counts)
    # Rounding a running total spreads a fractional number of windows evenly over the images.
    quotas = np.diff(np.rint(np.cumsum(counts) * (recipe.positives / counts.sum())), prepend=0).astype(int)

    def cut(index: int, _threads: int) -> _Cut | str:
        try:
            image = as_grey(images[index], "the image")
        except (OSError, ValueError) as error:
            return f"{origin(images, index, 'images')}: {error}"
        own = np.array([[0, 0, *image.shape[::-1]]], float) if boxes is None else boxes[index]
        names = [origin(images, index, "images")] if boxes is None else [
            origin(boxes, index, "boxes", part) for part in range(len(own))
        ]  # fmt: skip
        usable, left_out, padded = _screen(own, names, image, recipe.window)
        each = math.ceil(quotas[index] / max(len(own), 1))
        good, bad = _core.cut_windows(
            image, usable, recipe.window, (each, 0 if held_out[index] else each), recipe.mirror,
            recipe.seed_for("cut", index),
        )  # fmt: skip
        return _Cut(spread(good, quotas[index]), bad[: quotas[index]], len(usable), left_out, padded)

    results = list(
        monitor.track(map_on_threads(cut, range(len(images)), threads), len(images), "reading objects")
    )
    refuse([result for result in results if isinstance(result, str)], len(images), "images cannot be read")
    cuts = [result for result in results if isinstance(result, _Cut)]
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


def choose_window(images: Sequence[ImageLike], boxes: Boxes | None) -> tuple[int, int]:
    """The objects' median shape, with a shorter side of 20 pixels."""
    if boxes is None:
        sizes = np.array(
            [as_grey(images[index]).shape[::-1] for index in range(0, len(images), len(images) // 50 + 1)]
        )
    else:
        sizes = np.concatenate(boxes)[:, 2:]
    sizes = sizes[(sizes > 0).all(axis=1)]
    shape = float(np.median(sizes[:, 0] / sizes[:, 1]).clip(1 / 8, 8)) if len(sizes) else 1.0
    return round(20 * max(shape, 1)), round(20 / min(shape, 1))


def _hold_out(counts: NDArray[Any]) -> NDArray[np.bool_]:
    """An eighth of the objects, in runs: neighbours in a list often show the same one."""
    before = np.cumsum(counts) - counts
    run = int(np.clip(counts.sum() // 64, 1, 50))
    return np.asarray(before // run % 8 == 7)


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
