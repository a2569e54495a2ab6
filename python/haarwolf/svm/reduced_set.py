"""The reduced-set iteration, on any Gaussian kernel expansion."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.features.imed import metric_roots, resolve_shape
from haarwolf.svm import checks

MAX_VECTORS = 5000


@dataclass(frozen=True)
class Reduction:
    """What :func:`reduce_expansion` found.

    Attributes
    ----------
    vectors : array of shape (m, n_features)
        In the order found: an earlier stop gives the first rows.
    betas : array of shape (m,) or (m, n_outputs)
    errors : array of shape (m,)
        After each vector, the squared norm of the residual over that of the expansion.
    iterations : array of shape (m,)
        The fixed-point steps tried for each vector, over all its starts.
    """

    vectors: NDArray[np.float64]
    betas: NDArray[np.float64]
    errors: NDArray[np.float64]
    iterations: NDArray[np.uint32]


def reduce_expansion(
    points: ArrayLike,
    coefficients: ArrayLike,
    gamma: float,
    n_vectors: int | None = None,
    *,
    tol: float = 0.0,
    image_shape: tuple[int, int] | None = None,
    sigma: float = 1.0,
    non_negative: bool = False,
    bounds: tuple[float, float] | None = None,
    n_starts: int = 2,
    max_iter: int = 100,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Reduction:
    """Approximate ``sum_i coefficients[i] * exp(-gamma * d(points[i], x)^2)`` with fewer terms.

    Parameters
    ----------
    points : array of shape (n, n_features)
    coefficients : array of shape (n,) or (n, n_outputs)
        Several columns are several expansions, which share the new vectors.
    gamma : float
    n_vectors : int, optional
        The most vectors to find; never more than ``n``. Fewer come back if more would not help.
    tol : float
        Stop when J, the relative fall of the error per vector, averages less over ten vectors.
    image_shape : (rows, columns), optional
        If given, ``d`` is IMED of width ``sigma``; otherwise it is the Euclidean distance.
    non_negative : bool
        Keep the betas non-negative. This is for one class at a time, with positive coefficients.
    bounds : (low, high), optional
        The range of the vectors' values.
    n_starts, max_iter : int
        The searches for each vector, and the most steps in one search.
    random_state, n_jobs
        The result depends on the seed alone, not on the threads.
    """
    rows = check_array(points, dtype=np.float64, input_name="points")
    if np.ndim(coefficients) not in (1, 2) or np.shape(coefficients)[0] != len(rows):
        raise ValueError(f"coefficients must have one row for each of the {len(rows)} points")
    alphas = check_array(coefficients, dtype=np.float64, ensure_2d=False, input_name="coefficients")
    if non_negative and (alphas < 0).any():
        raise ValueError("non_negative needs coefficients that are not negative: reduce one class at a time")
    wanted = len(rows) if n_vectors is None else min(checks.count(n_vectors, "n_vectors"), len(rows))
    if wanted > MAX_VECTORS:
        raise ValueError(f"n_vectors must not pass the limit of {MAX_VECTORS}")
    if bounds is not None and not (np.shape(bounds) == (2,) and bounds[0] <= bounds[1]):
        raise ValueError(f"bounds must be (low, high), not {bounds!r}")
    low, high = (-math.inf, math.inf) if bounds is None else map(float, bounds)
    roots = None
    if image_shape is not None:
        roots = metric_roots(resolve_shape(image_shape, rows.shape[1]), sigma, np.float32)

    scale = math.sqrt(checks.positive(gamma, "gamma"))
    origin = rows.mean(axis=0) if bounds is None else rows.mean()
    limits = (low, high)
    if bounds is not None:
        # Rounded outwards, so that a value at a bound comes back exactly at it.
        limits = (
            float(np.nextafter(np.float32((low - origin) * scale), -np.inf)),
            float(np.nextafter(np.float32((high - origin) * scale), np.inf)),
        )
    size = np.abs(alphas).max() or 1.0
    settings: dict[str, object] = {
        "max_vectors": wanted,
        "min_j": checks.share(tol, "tol"),
        "starts": checks.count(n_starts, "n_starts"),
        "max_iterations": checks.count(max_iter, "max_iter"),
        "non_negative": bool(non_negative),
        "bounds": limits,
        "roots": roots,
        "seed": checks.seed(random_state),
    }
    vectors, betas, errors, iterations = _core.reduce_set(
        in_kernel_widths(rows, origin, gamma),
        np.ascontiguousarray(alphas.reshape(len(rows), -1).T / size),
        settings,
        thread_count(n_jobs),
    )
    return Reduction(
        (vectors.astype(np.float64) / scale + origin).clip(low, high),
        size * (betas[0] if alphas.ndim == 1 else betas.T),
        errors,
        iterations,
    )


def in_kernel_widths(rows: NDArray[Any], origin: Any, gamma: float) -> NDArray[np.float32]:
    """Rows for which gamma is 1. Moving the origin first keeps their digits in float32."""
    scaled = np.subtract(rows, origin, dtype=np.float64 if rows.dtype != np.float32 else None)
    scaled *= math.sqrt(gamma)
    if max(scaled.max(), -scaled.min()) > 1e15:
        raise ValueError(f"gamma, {gamma:g}, is too large for the scale of the data")
    return np.ascontiguousarray(scaled, np.float32)
