"""What the classifier sees of an image, and the sets of views that it chooses among."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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

_CENTRE = (0.2, 0.2, 0.8, 0.8)
_COARSE = (View(128, 2), View(96, 4, radius=2, smooth=True), View(48, 4, radius=2, smooth=True))
# Chosen by cross-validation on faces. The narrow band holds their eyes.
_LAYOUT = (
    View(48, 12, radius=2, region=_CENTRE, smooth=True),
    View(96, 10, radius=2, region=_CENTRE, smooth=True),
    View(96, 16, 4, 2, "default", _CENTRE, smooth=True),
    View((112, 48), (14, 6), radius=2, region=(0.25, 0.3, 0.75, 0.52), smooth=True),
    View(160, 6, radius=2),
)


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
        names = "regions", "sizes", "points", "radii", "methods", "grids", "smooth"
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
            field(state, "view_smooth", "b", count).tolist(),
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
    views = _COARSE if name == "coarse" else _LAYOUT
    return tuple(_within_reason(view, size) for view in views)


def _within_reason(view: View, size: Size) -> View:
    """Small images are enlarged at most twice, and get fewer cells."""
    region, sides, *_, grid, _ = view.settings()
    spans = np.subtract(region[2:], region[:2]) * size
    width, height = np.minimum(sides, np.rint(2 * spans).clip(4)).astype(int).tolist()
    return replace(view, size=(width, height), grid=(min(grid[0], width // 4), min(grid[1], height // 4)))
