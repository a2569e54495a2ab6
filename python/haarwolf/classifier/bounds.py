"""Where each class lies, so that an image which lies elsewhere can be called unknown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from haarwolf._state import State, field
from haarwolf._types import Floats, Indices
from haarwolf.classifier.samples import Samples
from haarwolf.classifier.views import Describer, Size
from haarwolf.features.histograms import Features, Prepared

_MAX_IMAGES = 3000
_MAX_DECOYS = 400
_FOLDS = 10
# A class has as many centres as this many numbers hold.
_NUMBERS_PER_CLASS = 2**16
_CENTRES = (2, 16)
_MOVES = 6
# The share of a class's own images that may lie beyond each of its two limits. A few images cannot
# show so small a share, and a limit that far out would let most strangers in.
_LEAST_BEYOND = 0.0025
_BEYOND_PER_CLASS = 0.07
# Of a log distance: images that are all but equal still get some margin.
_LEAST_SPREAD = 0.02
_LEAST_DISTANCE = 1e-4
# A class with few images leans on the others, as if it had so many more that were like theirs.
_BORROWED_FOR_MEAN = 4
_BORROWED_FOR_SPREAD = 30


@dataclass(frozen=True)
class Bounds:
    """An image belongs to a class if it is near one of the class's centres, and has the class's layout.

    Distance alone is not enough, because busy pictures have even histograms, which are near everything.
    The layout is the direction in which the class differs from decoys: training images that were shifted
    and turned at random. It is zero where that makes little difference, as for textures.
    """

    describer: Describer
    # Of shape (classes, centres, features).
    centres: NDArray[np.float16]
    max_distances: Floats
    layouts: NDArray[np.float16]
    min_fits: Floats

    def hold(self, points: Features, classes: Indices) -> NDArray[np.bool_]:
        """Whether each row lies within the bounds of the class that it was given."""
        directions, lengths = self._directions
        inside, own_lengths = np.empty(len(points), bool), np.vecdot(points, points)
        for label in np.unique(classes):
            rows = classes == label
            products = points[rows] @ directions[label].T
            distances = own_lengths[rows] + (lengths[label] - 2 * products[:, 1:]).min(axis=1)
            inside[rows] = (distances <= self.max_distances[label]) & (products[:, 0] >= self.min_fits[label])
        return inside

    @cached_property
    def _directions(self) -> tuple[Features, Features]:
        """Each class's layout and then its centres, and the centres' squared lengths."""
        directions = np.concatenate([self.layouts[:, None], self.centres], axis=1).astype(np.float32)
        return directions, np.vecdot(directions[:, 1:], directions[:, 1:])

    def __reduce__(self) -> tuple[Any, ...]:
        return Bounds, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def to_state(self) -> State:
        names = "centres", "max_distances", "layouts", "min_fits"
        return {**self.describer.to_state(), **{name: getattr(self, name) for name in names}}

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]], size: Size, classes: int) -> Self:
        describer = Describer.from_state(state, size)
        centres = field(state, "centres", "f", classes, None, describer.features)
        if not centres.size:
            raise ValueError("each class needs a centre")
        layouts = field(state, "layouts", "f", classes, describer.features)
        max_distances, min_fits = (field(state, name, "f", classes) for name in ("max_distances", "min_fits"))
        return cls(describer, centres, max_distances, layouts, min_fits)


def measure_bounds(
    samples: Samples, describer: Describer, random: np.random.Generator, threads: int
) -> Bounds:
    """The limits are set on images that were left out, group by group, of the centres and the layout."""
    part = samples.part(samples.draw(_MAX_IMAGES, random))
    shown = random.integers(len(part), size=_MAX_DECOYS)
    decoys = describer([_decoy(part.images[row], random) for row in shown], threads)
    count = int(np.clip(_NUMBERS_PER_CLASS // describer.features, *_CENTRES))
    count = min(count, np.bincount(part.labels).max())
    classes = (part.part(np.flatnonzero(part.labels == label)) for label in range(part.labels.max() + 1))
    measured = [
        _measure_class(describer(own.images, threads), own.groups, decoys.mean(axis=0), count, random)
        for own in classes
    ]
    centres, layouts, distances, fits = zip(*measured, strict=True)
    shares = np.maximum(_BEYOND_PER_CLASS / np.bincount(samples.labels), _LEAST_BEYOND)
    logs = [np.log(np.maximum(own, _LEAST_DISTANCE)) for own in distances]
    common = np.mean([own.mean() for own in logs])
    means = [(own.sum() + _BORROWED_FOR_MEAN * common) / (len(own) + _BORROWED_FOR_MEAN) for own in logs]
    max_distances = np.exp(_upper_limits(logs, means, shares, _LEAST_SPREAD))
    misfits = [-own for own in fits]
    min_fits = -_upper_limits(
        misfits, [own.mean() for own in misfits], np.full(len(fits), _LEAST_BEYOND), 1e-3
    )
    has_layout = np.mean(decoys @ np.transpose(layouts) < min_fits, axis=0) > 0.5
    return Bounds(
        describer,
        np.array(centres, np.float16),
        max_distances,
        np.array(layouts, np.float16) * has_layout[:, None],
        np.where(has_layout, min_fits, -1),
    )


def _decoy(image: Prepared, random: np.random.Generator) -> Prepared:
    shift, quarters = random.random(2), int(random.integers(4))

    def moved(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        rolled = np.roll(pixels, (shift * pixels.shape[:2]).astype(int), (0, 1))
        return np.ascontiguousarray(np.rot90(rolled, quarters))

    return Prepared(moved(image.grey), None if image.colours is None else moved(image.colours))


def _measure_class(
    points: Features, groups: Indices, decoy_mean: Features, count: int, random: np.random.Generator
) -> tuple[Features, Features, Floats, Floats]:
    """Its centres and its layout, and each image's distance and fit while it was left out."""
    centred = points - points.mean(axis=0)
    products = centred @ centred.T
    distances, fits = np.empty(len(points)), np.empty(len(points))
    for kept, left_out in _folds(groups, random):
        weights = _cluster(products, kept, count, random)
        distances[left_out] = _to_centres(products, weights)[left_out].min(axis=1)
        mean = (kept / kept.sum()).astype(np.float32) @ points
        fits[left_out] = points[left_out] @ _unit(mean - decoy_mean)
    weights = _cluster(products, np.ones(len(points), bool), count, random)
    # Classes with fewer centres repeat some.
    centres = (weights.T @ points)[np.arange(count) % weights.shape[1]]
    return centres, _unit(points.mean(axis=0) - decoy_mean), distances, fits


def _folds(
    groups: Indices, random: np.random.Generator
) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    names, numbers = np.unique(groups, return_inverse=True)
    folds = random.permutation(len(names))[numbers] % _FOLDS
    return ((folds != fold, folds == fold) for fold in np.unique(folds))


def _cluster(
    products: Features, kept: NDArray[np.bool_], count: int, random: np.random.Generator
) -> Features:
    """k-means on the kept rows. A centre is a column of weights on the rows."""
    starts = random.permutation(np.flatnonzero(kept))[:count]
    weights: Features = (np.arange(len(kept))[:, None] == starts).astype(np.float32)
    for _ in range(_MOVES):
        nearest = _to_centres(products, weights).argmin(axis=1)
        members = kept[:, None] & (nearest[:, None] == np.unique(nearest[kept]))
        weights = (members / members.sum(axis=0)).astype(np.float32)
    return weights


def _to_centres(products: Features, weights: Features) -> Features:
    """Squared distances, of shape (rows, centres)."""
    mixed = products @ weights
    distances: Features = products.diagonal()[:, None] - 2 * mixed + (weights * mixed).sum(axis=0)
    return distances


def _unit(direction: Features) -> Features:
    return direction / np.float32(np.linalg.norm(direction) + 1e-12)


def _upper_limits(values: list[Floats], means: list[Any], shares: Floats, least_spread: float) -> Floats:
    """For each class, what that share of its values exceeds. The classes lend each other the tail's shape."""
    offsets = [own - mean for own, mean in zip(values, means, strict=True)]
    common = np.mean(np.square(np.hstack(offsets)))
    variances = np.array(
        [
            (np.square(own).sum() + _BORROWED_FOR_SPREAD * common) / (len(own) + _BORROWED_FOR_SPREAD)
            for own in offsets
        ]
    )
    spreads = np.maximum(np.sqrt(variances), least_spread)
    standard = np.hstack([own / spread for own, spread in zip(offsets, spreads, strict=True)])
    # A normal tail stands in where too few values lie out there.
    is_seen = shares * len(standard) >= 2
    tails = np.maximum(-ndtri(shares), np.where(is_seen, np.quantile(standard, 1 - shares), 0))
    limits: Floats = means + tails * spreads
    return limits
