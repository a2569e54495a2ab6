"""What the boxes say about where to look: their sizes and shapes, and how closely they stand."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._types import Floats
from haarwolf.datasets import Dataset
from haarwolf.detection.detector import ANY_SIDE

_LEAST_SIDE = 6.0
_MAX_SHAPES = 6
_MAX_SHAPE = 64.0
# A box whose log shape is this near a window's overlaps it by a half.
_SHAPE_REACH = 0.8
# Of a class's objects, at each end.
_UNUSUAL_SHARE = 0.08
_LEAST_FOR_CROPS = 32.0
# An object's mean side, as a share of its photo's.
_CLOSE_UP_SHARE = 0.5
_SUBJECT_SHARE = 0.35
# Over all levels, in an area the size of the smallest object.
_WINDOWS_PER_OBJECT_AREA = 173


@dataclass(frozen=True)
class Geometry:
    # The least and the greatest mean side to scan for.
    sides: tuple[float, float]
    # For each class: the least and the greatest usual mean side, and the least share of a photo's.
    usual_sides: Floats
    # Width over height.
    shapes: tuple[float, ...]
    max_iou: float
    part_penalty: float
    windows_per_photo: float


def measure_geometry(
    data: Dataset, areas: NDArray[np.int64], from_crops: bool, min_size: float | None
) -> Geometry:
    sizes = np.concatenate([photo.boxes[:, 2:] for photo in data])
    labels = np.concatenate([photo.labels for photo in data])
    classes = [labels == name for name in data.classes]
    sides = np.sqrt(sizes.prod(axis=1))
    shares = sides / np.sqrt(np.repeat(areas, [len(photo.boxes) for photo in data]))
    shapes = _shapes([np.log(sizes[own, 0] / sizes[own, 1]) for own in classes])
    usual = np.array([_usual_sides(sides[own], shares[own]) for own in classes])
    least = min(_least_side(sides[own]) for own in classes)
    greatest = ANY_SIDE if usual[:, 1].max() == ANY_SIDE else 1.5 * sides.max()
    if from_crops:
        # How large a crop is says little about how large its object will appear.
        least, greatest, usual[:] = min(least, _LEAST_FOR_CROPS), ANY_SIDE, (0, ANY_SIDE, 0)
    if min_size is not None:
        wanted = min_size * min(max(shape, 1 / shape) for shape in shapes) ** 0.5
        if wanted > np.quantile(sides, 0.9):
            raise ValueError(f"min_size is {min_size:g}, but nearly all the objects are smaller")
        if wanted < least:
            usual[:, [0, 2]] = 0
        least = wanted
    windows = float(areas.mean()) * _WINDOWS_PER_OBJECT_AREA / least**2 * len(shapes)
    return Geometry((least, max(float(greatest), 2 * least)), usual, shapes, *_crowding(data), windows)


def _usual_sides(sides: Floats, shares: Floats) -> tuple[float, float, float]:
    least, greatest = np.quantile(sides, [_UNUSUAL_SHARE, 1 - _UNUSUAL_SHARE])
    has_close_ups = np.mean(shares >= _CLOSE_UP_SHARE) >= 0.002
    # Where the object is what photos are taken of, its size follows theirs.
    least_share = min(np.quantile(shares, _UNUSUAL_SHARE), 1) if np.median(shares) >= _SUBJECT_SHARE else 0
    return least, ANY_SIDE if has_close_ups else greatest, float(least_share)


def _least_side(sides: Floats) -> float:
    """Near the smallest objects. Enlarging is slow, so there the first level has to reach further."""
    few = np.quantile(sides, 0.03)
    # A short list may well miss the smallest.
    margin = 1.1 + 2 / np.sqrt(len(sides))
    return float(max(few / min(margin, 1.5), min(1.35 * few, _core.OBJECT_SIDE), _LEAST_SIDE))


def _shapes(log_shapes: list[Floats]) -> tuple[float, ...]:
    """The fewest shapes that lie near nearly every box, with each class counting the same."""
    grid = np.linspace(0, 1, 200)
    values = np.concatenate([np.quantile(own, grid, method="nearest") for own in log_shapes])
    values = values.clip(-np.log(_MAX_SHAPE), np.log(_MAX_SHAPE))
    lowest, highest = np.quantile(values, [0.02, 0.98])
    for count in range(1, _MAX_SHAPES + 1):
        centres = np.linspace(lowest, highest, 2 * count + 1)[1::2]
        for _ in range(20):
            nearest = np.abs(values[:, None] - centres).argmin(axis=1)
            centres = np.array([np.median(values[nearest == index]) for index in np.unique(nearest)])
        if np.mean(np.abs(values[:, None] - centres).min(axis=1) <= _SHAPE_REACH) >= 0.95:
            break
    return tuple(np.exp(centres).tolist())


def _crowding(data: Dataset) -> tuple[float, float]:
    """An IoU that true boxes seldom reach, and the penalty of a box that lies within one of its class."""
    ious, is_within = [np.zeros(1)], [np.zeros(1, bool)]
    labelled = [photo for photo in data if len(photo.boxes)]
    for photo in labelled[:: len(labelled) // 2000 + 1]:
        low, high = photo.boxes[:, :2], photo.boxes[:, :2] + photo.boxes[:, 2:]
        some = slice(0, 200)
        shared = (np.minimum(high[some, None], high) - np.maximum(low[some, None], low)).clip(0).prod(axis=2)
        np.fill_diagonal(shared, 0)
        areas = photo.boxes[:, 2:].prod(axis=1)
        ious.append((shared / (areas[some, None] + areas - shared)).max(axis=1))
        is_alike = photo.labels[some, None] == photo.labels
        is_within.append((shared * is_alike).max(axis=1) >= 0.7 * areas[some])
    max_iou = np.clip(np.quantile(np.concatenate(ious), 0.98) + 0.1, 0.35, 0.6)
    penalty = np.clip(-np.log(np.concatenate(is_within).mean() + 1e-3) - 1, 0, 3)
    return float(max_iou), float(penalty)
