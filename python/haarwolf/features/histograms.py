"""Grid histograms of local binary patterns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.features.lbp import checked_operator
from haarwolf.media.images import Grey, ImageLike, Pixels, as_grey, each_image

Images = Iterable[ImageLike]
Features = NDArray[np.float32]
Sides = int | tuple[int, int]
Region = tuple[float, float, float, float]

WHOLE = (0.0, 0.0, 1.0, 1.0)
# Images are decoded this many bytes at a time.
_BATCH_BYTES = 2**26


@dataclass(frozen=True)
class View:
    """One way of looking at an image. The first seven fields are those of :class:`LBPHistograms`.

    Attributes
    ----------
    channel : {"grey", "blue", "red", "colour"}
        The first three count LBP codes, on brightness or on one plane of chroma. ``"colour"`` counts
        eight hues and four greys instead, at a size of up to 256.
    weight : float
        What its features are multiplied by.
    """

    size: Sides = 64
    grid: Sides = 8
    points: int = 8
    radius: float = 1
    method: str = "nri_uniform"
    region: Region = WHOLE
    smooth: bool = False
    channel: str = "grey"
    weight: float = 1

    def checked(self) -> "View":
        """With pairs for its sides, and plain numbers. The core checks their ranges."""
        region = np.asarray(self.region)
        if region.shape != (4,) or region.dtype.kind not in "iuf":
            raise ValueError(f"region must be (left, top, right, bottom), not {self.region!r}")
        operator = checked_operator(self.points, self.radius, self.method)
        size, grid = _sides(self.size, "size"), _sides(self.grid, "grid")
        if not (isinstance(self.channel, str) and isinstance(self.weight, Real)):
            raise ValueError(
                f"channel must be text and weight a number, not {self.channel!r} and {self.weight!r}"
            )
        edges = tuple(region.astype(float).tolist())
        return View(size, grid, *operator, edges, bool(self.smooth), self.channel, float(self.weight))


class Prepared(NamedTuple):
    """An image as views take it."""

    grey: Grey
    # A small RGB copy, or None where there is no colour, or none is needed.
    colours: Pixels | None = None


def descriptor(views: Sequence[View], roots: bool = True, mirror: bool = False) -> _core.LbpDescriptor:
    return _core.LbpDescriptor([view.checked() for view in views], roots, mirror)


def describe(images: Sequence[Prepared], kernel: _core.LbpDescriptor, n_jobs: int | None) -> Features:
    """One row per image."""
    rows = np.empty((len(images), kernel.features), np.float32)
    kernel.describe(images, rows, thread_count(n_jobs))
    return rows


class LBPHistograms(TransformerMixin, BaseEstimator):
    """Turns images into histograms of LBP codes, one for each cell of a grid.

    It learns nothing, so it needs no ``fit``.

    Parameters
    ----------
    size : int or (width, height)
        Each image's region is resized to this, up to 2,048 a side.
    grid : int or (across, down)
        The number of cells. 1 gives one histogram of the whole region.
    points, radius, method
        As in :func:`haarwolf.lbp`.
    region : (left, top, right, bottom)
        The part of each image to use, as shares of its width and height.
    smooth : bool
        Share each pixel among the four nearest cells, so that a small shift changes little.
    norm : {"sqrt", None}
        ``"sqrt"`` gives square roots of shares, so that a row has length 1; ``None`` gives counts.
    mirror : bool
        Count each image together with its mirror image, so that both give one row. Only the left
        half of the grid is kept, since the right half repeats it.
    n_jobs : int
        Threads; by default every core.
    """

    def __init__(
        self,
        size: Sides = 64,
        grid: Sides = 8,
        points: int = 8,
        radius: float = 1,
        method: str = "nri_uniform",
        region: Region = WHOLE,
        smooth: bool = False,
        norm: str | None = "sqrt",
        mirror: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.size = size
        self.grid = grid
        self.points = points
        self.radius = radius
        self.method = method
        self.region = region
        self.smooth = smooth
        self.norm = norm
        self.mirror = mirror
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Any = None) -> Self:
        """Only checks the settings."""
        self._descriptor()
        return self

    def transform(self, X: Images) -> Features:
        """An array of shape (n_images, cells * bins), from a list or stack of images of any sizes."""
        kernel = self._descriptor()
        blocks, batch, held = [], [], 0
        for name, image in each_image(X):
            batch.append(Prepared(as_grey(image, name)))
            held += batch[-1].grey.nbytes
            if held > _BATCH_BYTES:
                blocks.append(describe(batch, kernel, self.n_jobs))
                batch, held = [], 0
        last = describe(batch, kernel, self.n_jobs)
        return np.vstack([*blocks, last]) if blocks else last

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        across, down = _sides(self.grid, "grid")
        across = (across + 1) // 2 if self.mirror else across
        shape = down, across, self._descriptor().features // (across * down)
        return np.array([f"row{y}_column{x}_code{code}" for y, x, code in np.ndindex(shape)], object)

    def _descriptor(self) -> _core.LbpDescriptor:
        if self.norm not in ("sqrt", None):
            raise ValueError(f"norm must be 'sqrt' or None, not {self.norm!r}")
        view = View(self.size, self.grid, self.points, self.radius, self.method, self.region, self.smooth)
        return descriptor([view], self.norm == "sqrt", bool(self.mirror))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _sides(value: Any, name: str) -> tuple[int, int]:
    sides = np.asarray(value)
    if sides.shape not in ((), (2,)) or sides.dtype.kind not in "iu" or (sides < 1).any():
        raise ValueError(f"{name} must be a positive integer or a pair of them, not {value!r}")
    across, down = np.broadcast_to(sides, 2).tolist()
    return across, down
