"""What the classifier sees of an image, and the sets of views that it chooses among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf import _core
from haarwolf._state import State, field
from haarwolf._view_names import NAMES
from haarwolf.features.histograms import Features, Prepared, View, describe, descriptor
from haarwolf.media.images import ImageLike, Pixels, as_grey, as_pixels

Size = tuple[int, int]

# Images are worked on at their median size, shrunk to at most this many pixels.
MAX_PIXELS = 200 * 200
MAX_SIDE = 1024
# A kernel matrix's worth of rows this long takes about 2 GB.
MAX_FEATURES = 2**16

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
COLOUR_GRIDS = tuple(View(24, cells, smooth=True, channel="colour") for cells in (1, 3, 6))
CHROMA_CODES = tuple(View(32, 2, radius=2, smooth=True, channel=channel) for channel in ("blue", "red"))
# The side of the copy that colour views are given. Its chroma has half of it.
COLOUR_SIDE = 64
# Channels that differ by no more than this are grey with rounding errors.
_GREY_SPREAD = 2
# For each field of a view: its array in a file, the array's kind, and the shape of one entry.
_ARRAYS = {
    "size": ("view_sizes", "i", (2,)),
    "grid": ("view_grids", "i", (2,)),
    "points": ("view_points", "i", ()),
    "radius": ("view_radii", "f", ()),
    "method": ("view_methods", "U", ()),
    "region": ("view_regions", "f", (4,)),
    "smooth": ("view_smooth", "b", ()),
    "channel": ("view_channels", "U", ()),
    "weight": ("view_weights", "f", ()),
}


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

    @property
    def colour_views(self) -> tuple[View, ...]:
        return tuple(view for view in self.views if view.channel != "grey")

    def __call__(self, images: Sequence[Prepared], n_jobs: int | None) -> Features:
        return describe(images, self._kernel, n_jobs)

    @cached_property
    def _kernel(self) -> _core.LbpDescriptor:
        return descriptor(self.views, self.roots, self.mirror)

    def __reduce__(self) -> tuple[Any, ...]:
        return Describer, (self.size, self.views, self.roots, self.mirror)

    def to_state(self) -> State:
        views = [view.checked() for view in self.views]
        state = {
            name: np.array([getattr(view, own) for view in views]) for own, (name, *_) in _ARRAYS.items()
        }
        return {**state, "roots": np.array(self.roots), "mirror": np.array(self.mirror)}

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]], size: Size) -> Self:
        count = len(field(state, "view_points", "i", None))
        columns = [field(state, name, kind, count, *shape).tolist() for name, kind, shape in _ARRAYS.values()]
        views = tuple(View(*settings).checked() for settings in zip(*columns, strict=True))
        return cls(size, views, bool(field(state, "roots", "b")), bool(field(state, "mirror", "b")))


def working_size(shapes: Sequence[tuple[int, ...]]) -> Size:
    height, width = np.median(shapes, axis=0)
    shrink = min(1.0, (MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height))
    return max(1, round(width * shrink)), max(1, round(height * shrink))


def prepare(image: ImageLike, name: str, size: Size, wants_colour: bool, bgr: bool = False) -> Prepared:
    pixels = (as_pixels if wants_colour else as_grey)(image, name, bgr=bgr)
    if pixels.ndim == 2:
        return Prepared(at_size(pixels, size))
    picture = Image.fromarray(pixels)
    colours = np.asarray(picture.resize((COLOUR_SIDE, COLOUR_SIDE), Image.Resampling.BILINEAR))
    spread = np.abs(np.diff(colours.reshape(-1, 3).T.astype(np.int16), axis=0)).max()
    return Prepared(
        at_size(np.asarray(picture.convert("L")), size), colours if spread > _GREY_SPREAD else None
    )


def at_size(pixels: Pixels, size: Size) -> Pixels:
    if pixels.shape[1::-1] == size:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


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


def name_of(describer: Describer) -> str:
    grey = [view.checked() for view in describer.views if view.channel == "grey"]
    names = (name for name in NAMES if [view.checked() for view in named_views(name, describer.size)] == grey)
    return " and ".join([next(names, "custom")] * bool(grey) + ["colour"] * bool(describer.colour_views))


def _within_reason(view: View, size: Size) -> View:
    """Small images are enlarged at most twice, and get fewer cells."""
    spans = np.subtract(view.region[2:], view.region[:2]) * size
    width, height = np.minimum(view.size, np.rint(2 * spans).clip(4)).astype(int).tolist()
    across, down = np.minimum(view.grid, (width // 4, height // 4)).tolist()
    return replace(view, size=(width, height), grid=(across, down))
