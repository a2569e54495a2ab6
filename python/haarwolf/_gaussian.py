"""The Gaussian kernel, from inner products. Both steps work in place, since the matrices are large."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def to_distances(products: Array, row_lengths: Array, column_lengths: Array) -> Array:
    """Turns inner products into squared distances, given the squared lengths of both sets."""
    products *= -2
    products += row_lengths[:, np.newaxis]
    products += column_lengths
    np.maximum(products, 0, out=products)
    return products


def to_kernel(distances: Array, gamma: float = 1) -> Array:
    """Turns squared distances into the kernel's values."""
    distances *= -gamma
    np.exp(distances, out=distances)
    return distances
