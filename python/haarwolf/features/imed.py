"""The image Euclidean distance (IMED), under which near pixels count as alike.

``d(x, y)^2 = (x - y)' G (x - y)``, where ``G[i, j] = exp(-r^2 / (2 sigma^2)) / (2 pi sigma^2)`` for pixels
``r`` apart. The standardizing transform ``G^(1/2) x`` turns it into the plain distance.
"""

import math
import os
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from PIL import Image
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.media.images import ImageLike, as_grey

MAX_SIDE = 4096
SIGMA_RANGE = (1e-3, 1e3)

ImagesOrArrays = ImageLike | Sequence[ImageLike] | ArrayLike


def imed_transform(images: ImagesOrArrays, sigma: float = 1.0, *, n_jobs: int | None = None) -> NDArray[Any]:
    """The standardizing transform, after which plain distance is IMED.

    Parameters
    ----------
    images : array of shape (rows, columns) or (n, rows, columns), path, Pillow image, or a list
        Grey arrays of any real dtype keep their values. Files, Pillow images and colour arrays become
        8-bit grey. A 3-D array is a stack, unless it is uint8 with a last axis of 3 or 4.
    sigma : float
        The width of the metric in pixels.
    n_jobs : int, optional
        Threads; every core by default.

    Returns
    -------
    array of shape (rows, columns) or (n, rows, columns)
        float32 for float32 input, otherwise float64.
    """
    return _standardize(_as_pixels(images, "images"), sigma, n_jobs, "images")


def imed_distance(
    a: ImagesOrArrays, b: ImagesOrArrays, sigma: float = 1.0, *, n_jobs: int | None = None
) -> Any:
    """IMED (not squared) between two images, an image and a stack, or two stacks pair by pair.

    The arguments are as in :func:`imed_transform`. Returns a float, or an array of shape (n,).
    """
    first, second = _as_pixels(a, "a"), _as_pixels(b, "b")
    counts = {len(pixels) for pixels in (first, second) if pixels.ndim == 3} - {1}
    if first.shape[-2:] != second.shape[-2:] or len(counts) > 1:
        raise ValueError(f"the shapes of a and b do not match: {first.shape} and {second.shape}")
    with np.errstate(invalid="ignore"):
        difference = np.subtract(first, second, dtype=np.float64)
    return np.linalg.norm(_standardize(difference, sigma, n_jobs, "a or b"), axis=(-2, -1))


class IMEDTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The standardizing transform as a pipeline step, which makes the next step's distances IMED.

    It takes rows of shape (n, pixels) or a stack of shape (n, rows, columns), and returns rows.

    Parameters
    ----------
    image_shape : (rows, columns), optional
        By default a stack's own shape; flat rows are taken as square images if they can be,
        and otherwise as images one pixel high.
    sigma, n_jobs
        As in :func:`imed_transform`.
    """

    def __init__(
        self, image_shape: tuple[int, int] | None = None, sigma: float = 1.0, n_jobs: int | None = None
    ) -> None:
        self.image_shape = image_shape
        self.sigma = sigma
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Check the settings against the data; nothing is learned."""
        rows, shape = flatten(X, self.image_shape)
        self.image_shape_ = resolve_shape(shape, validate_data(self, rows).shape[1])
        metric_roots(self.image_shape_, self.sigma, np.float64)
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        rows = validate_data(self, flatten(X, self.image_shape_)[0], reset=False)
        images = rows.reshape(-1, *self.image_shape_)
        return _standardize(images, self.sigma, self.n_jobs, "X").reshape(rows.shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def flatten(X: Any, image_shape: Any) -> tuple[Any, Any]:
    """A stack of images as rows, with their shape. Anything else passes through with ``image_shape``."""
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) == 2:
        X = np.asarray(X)
    if getattr(X, "ndim", None) != 3:
        return X, image_shape
    pixels = X.shape[1] * X.shape[2]
    if image_shape is not None and resolve_shape(image_shape, pixels) != X.shape[1:]:
        raise ValueError(f"image_shape is {image_shape}, but the images in X have shape {X.shape[1:]}")
    return X.reshape(len(X), pixels), X.shape[1:]


def resolve_shape(image_shape: Any, pixels: int) -> tuple[int, int]:
    """The (rows, columns) of flat images of this many pixels."""
    if image_shape is None:
        side = math.isqrt(pixels)
        return (side, side) if side * side == pixels else (1, pixels)
    if np.shape(image_shape) != (2,) or not all(isinstance(n, Integral) and int(n) > 0 for n in image_shape):
        raise ValueError(f"image_shape must be two positive integers, (rows, columns), not {image_shape!r}")
    rows, columns = map(int, image_shape)
    if rows * columns != pixels:
        raise ValueError(f"image_shape {image_shape} has {rows * columns} pixels, but the data has {pixels}")
    return rows, columns


def metric_roots(shape: tuple[int, ...], sigma: Any, dtype: DTypeLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """The square roots of the metric along each axis. Their Kronecker product is ``G^(1/2)``."""
    low, high = SIGMA_RANGE
    if not (isinstance(sigma, Real) and low <= float(sigma) <= high):
        raise ValueError(f"sigma must be a number from {low:g} to {high:g}, not {sigma!r}")
    if max(shape) > MAX_SIDE:
        raise ValueError(f"images of shape {shape} are past IMED's limit of {MAX_SIDE} pixels a side")
    vertical, horizontal = (_axis_root(side, float(sigma)).astype(dtype) for side in shape)
    return vertical, horizontal


@lru_cache(maxsize=4)
def _axis_root(length: int, sigma: float) -> NDArray[Any]:
    offsets = np.subtract.outer(np.arange(length), np.arange(length)) / sigma
    # The floor is far below rounding, and keeps slow subnormal numbers out of the solver.
    metric = np.exp(-np.minimum(offsets**2 / 2, 100)) / (math.sqrt(2 * math.pi) * sigma)
    values, vectors = np.linalg.eigh(metric)
    root: NDArray[Any] = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    root[np.abs(root) < 1e-20] = 0
    return root


def _as_pixels(images: Any, name: str) -> NDArray[Any]:
    if isinstance(images, str | os.PathLike | Image.Image):
        return as_grey(images, name)
    if isinstance(images, list | tuple) and images and _is_image(images[0]):
        stack = [_as_pixels(image, f"{name}[{index}]") for index, image in enumerate(images)]
        if len({image.shape for image in stack}) > 1 or stack[0].ndim != 2:
            raise ValueError(f"{name} must be images of one shape")
        return np.stack(stack)
    pixels = np.asarray(images)
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {pixels.dtype}")
    if pixels.ndim == 3 and pixels.shape[2] in (3, 4) and pixels.dtype == np.uint8:
        return as_grey(pixels, name)
    if pixels.ndim == 4 and len(pixels):
        return np.stack([as_grey(image, name) for image in pixels])
    if pixels.ndim not in (2, 3) or 0 in pixels.shape[-2:]:
        raise ValueError(f"{name} must have shape (rows, columns) or (n, rows, columns), not {pixels.shape}")
    return pixels


def _is_image(item: Any) -> bool:
    return isinstance(item, str | os.PathLike | Image.Image) or getattr(item, "ndim", 0) >= 2


def _standardize(pixels: NDArray[Any], sigma: float, n_jobs: int | None, name: str) -> NDArray[Any]:
    single = pixels.dtype == np.float32
    dtype = np.float32 if single else np.float64
    shape = pixels.shape[-2:]
    roots = metric_roots(shape, sigma, dtype)
    rows: NDArray[Any] = np.require(pixels, dtype, ["C", "A", "E"]).reshape(-1, math.prod(shape))
    out = np.empty_like(rows)
    (_core.standardize_f32 if single else _core.standardize_f64)(rows, roots, out, thread_count(n_jobs))
    # Every pixel of a result is a sum over the whole image, so one of them shows any NaN.
    if not np.isfinite(out[:, 0]).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return out.reshape(pixels.shape)
