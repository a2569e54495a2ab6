"""Local binary patterns of one image."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.media.images import ImageLike, as_grey


def lbp(
    image: ImageLike, points: int = 8, radius: float = 1, method: str = "default", n_jobs: int | None = None
) -> NDArray[np.unsignedinteger[Any]]:
    """The local binary pattern of every pixel.

    A bit is set where the neighbour is at least as bright as the centre. The arithmetic is exact,
    so a flat area is all ones and adding a constant to an integer image changes nothing. Past the
    edge, border pixels repeat.

    Parameters
    ----------
    image : path, Pillow image or array
        A grey integer array keeps its full depth, and may span up to 65,536 levels.
        Anything else becomes 8-bit grey first.
    points : int
        Neighbours on the circle, 1 to 24.
    radius : float
        The circle's radius in pixels, up to 1,024.
    method : {"default", "ror", "uniform", "nri_uniform"}
        As in scikit-image.
    n_jobs : int
        Threads; by default every core.

    Returns
    -------
    ndarray of shape (rows, columns)
        Of the narrowest unsigned type that holds the method's codes.
    """
    pixels = _levels(image)
    # Counting the cores takes as long as coding a small image, which is one task anyway.
    threads = 1 if n_jobs is None and pixels.size <= 2**19 else thread_count(n_jobs)
    return _core.lbp_codes(pixels, *checked_operator(points, radius, method), threads)


def checked_operator(points: Any, radius: Any, method: Any) -> tuple[int, float, str]:
    """The settings in the types that the core takes."""
    if not (isinstance(points, int | Integral) and 1 <= int(points) <= 24):
        raise ValueError(f"points must be an integer from 1 to 24, not {points!r}")
    if not isinstance(radius, int | float | Real):
        raise ValueError(f"radius must be a number, not {radius!r}")
    return int(points), float(radius), str(method)


def _levels(image: ImageLike) -> NDArray[np.uint8] | NDArray[np.int16]:
    is_grey_array = isinstance(image, np.ndarray) and image.ndim == 2 and image.size > 0
    pixels = np.asarray(image) if is_grey_array else as_grey(image)
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    if pixels.dtype.kind not in "iu":
        return as_grey(pixels)
    low, high = int(pixels.min()), int(pixels.max())
    if high - low >= 2**16:
        raise ValueError(f"image runs from {low} to {high}, past the limit of 65,536 levels")
    # Both steps wrap around, and together they put the darkest pixel at the bottom of int16.
    return (pixels.astype(np.uint16, order="C") - np.uint16((low + 2**15) % 2**16)).view(np.int16)
