"""What the classifier sees of an image, and the sets of views that it chooses among."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf import _core
from haarwolf._state import State, field
from haarwolf.features.histograms import Features, View, describe, descriptor
from haarwolf.images import Grey

Size = tuple[int, int]

# Images are worked on at their median size, shrunk to at most this many pixels.
MAX_PIXELS = 200 * 200
MAX_SIDE = 1024
# A kernel matrix's worth of rows this long takes about 2 GB.
MAX_FEATURES = 2**16
CHOSEN_AMONG = ("texture", "coarse", "layout")
NAMES = (*CHOSEN_AMONG, "paper")


@dataclass(frozen=True)
class Describer:
    """Turns images of the working ``size`` into rows of features."""

    size: Size
    views: tuple[View, ...]
    roots: bool
    mirror: bool

    def __post_init__(self) -> None:
        if not all(1 <= side <= MAX_SIDE for side in self.size):
            raise ValueError(f"the working size {self.size} is not within 1 to {MAX_SIDE} a side")
        if self.features > MAX_FEATURES:
            raise ValueError(f"views give {self.features} features, past the limit of {MAX_FEATURES}")

    @property
    def features(self) -> int:
        return self._kernel.features

    def __call__(self, greys: Iterable[Grey], n_jobs: int | None) -> Features:
        return describe(greys, self._kernel, n_jobs)

    @cached_property
    def _kernel(self) -> _core.LbpDescriptor:
        return descriptor(self.views, self.roots, self.mirror)

    def __reduce__(self) -> tuple[Any, ...]:
        return Describer, (self.size, self.views, self.roots, self.mirror)

    def to_state(self) -> State:
        columns = zip(*(view.settings() for view in self.views), strict=True)
        names = "regions", "sizes", "points", "radii", "methods", "grids"
        state = {f"view_{name}": np.array(column) for name, column in zip(names, columns, strict=True)}
        return {**state, "roots": np.array(self.roots), "mirror": np.array(self.mirror)}

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]], size: Size) -> Self:
        count = len(field(state, "view_points", "i", None))
        columns = (
            map(tuple, field(state, "view_sizes", "i", count, 2).tolist()),
            map(tuple, field(state, "view_grids", "i", count, 2).tolist()),
            state["view_points"].tolist(),
            field(state, "view_radii", "f", count).tolist(),
            field(state, "view_methods", "U", count).tolist(),
            map(tuple, field(state, "view_regions", "f", count, 4).tolist()),
        )
        views = tuple(View(*settings) for settings in zip(*columns, strict=True))
        return cls(size, views, bool(field(state, "roots", "b")), bool(field(state, "mirror", "b")))


def working_size(shapes: Sequence[tuple[int, ...]]) -> Size:
    height, width = np.median(shapes, axis=0)
    shrink = min(1.0, (MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
    return max(1, round(width * shrink)), max(1, round(height * shrink))


def at_size(grey: Grey, size: Size) -> Grey:
    if grey.shape[::-1] == size:
        return grey
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BICUBIC))


def named_views(name: str, size: Size) -> tuple[View, ...]:
    half = max(1, size[0] // 2), max(1, size[1] // 2)
    if name == "paper":
        return (View(size, 1, method="default"),)
    if name == "texture":
        return (
            View(size, 1),
            View(size, 1, radius=2),
            View(size, 1, 16, 2, "uniform"),
            View(size, 1, 24, 3, "uniform"),
            View(half, 1, radius=2),
            View(half, 1, 16, 3, "uniform"),
        )
    if name == "coarse":
        return _gridded(size, 1, 128, 2, 1), _gridded(size, 1, 96, 4, 2), _gridded(size, 1, 48, 4, 2)
    return (
        _gridded(size, 0.6, 48, 12, 2),
        _gridded(size, 0.6, 96, 10, 2),
        _gridded(size, 0.6, 96, 16, 2, points=4),
        _gridded(size, 1, 160, 6, 2),
    )


def _gridded(size: Size, share: float, side: int, cells: int, radius: float, points: int = 8) -> View:
    """The central ``share`` of the image. Small images are enlarged at most twice, and get fewer cells."""
    width, height = (min(side, max(4, round(2 * share * length))) for length in size)
    grid = min(cells, width // 4), min(cells, height // 4)
    low, high = (1 - share) / 2, (1 + share) / 2
    method = "nri_uniform" if points > 4 else "default"
    return View((width, height), grid, points, radius, method, (low, low, high, high))
