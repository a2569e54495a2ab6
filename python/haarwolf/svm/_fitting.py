"""Fitting a reduced set's coefficients and vectors to the outputs of the full SVM.

Everything here is in kernel widths, so that gamma is 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array = NDArray[Any]

_RIDGE = 1e-9
_MAX_STEPS = 150
_PATIENCE = 15


class Probes:
    """Rows, and the decision values that the full SVM gives them."""

    def __init__(self, rows: Array, targets: Array) -> None:
        self.rows = rows
        self.targets = targets
        self._lengths = np.vecdot(rows, rows)[:, None]

    def kernel(self, vectors: Array) -> Array:
        vectors = vectors.astype(np.float32)
        exponents = self.rows @ (2 * vectors.T) - self._lengths - np.vecdot(vectors, vectors)
        # The floor keeps products clear of slow subnormal numbers.
        return np.exp(exponents.clip(-40, 0)).astype(np.float64)  # type: ignore[no-any-return]

    def error(self, vectors: Array, coefficients: Array, intercepts: Array) -> float:
        return float(np.mean((self.kernel(vectors) @ coefficients + intercepts - self.targets) ** 2))


def solve(kernel: Array, targets: Array) -> tuple[Array, Array]:
    """The least-squares coefficients and intercepts."""
    means = kernel.mean(axis=0)
    centred = kernel - means
    normal = centred.T @ centred
    normal[np.diag_indices_from(normal)] += _RIDGE * np.trace(normal) / len(normal) + 1e-12 * len(kernel)
    coefficients = np.linalg.solve(normal, centred.T @ targets)
    return coefficients, targets.mean(axis=0) - means @ coefficients


def loss_and_gradient(vectors: Array, probes: Probes) -> tuple[float, Array]:
    """The squared error with the best coefficients for these vectors, and its gradient in them."""
    kernel = probes.kernel(vectors)
    coefficients, intercepts = solve(kernel, probes.targets)
    misses = kernel @ coefficients + intercepts - probes.targets
    weights = (misses @ coefficients.T) * kernel
    gradient = weights.T.astype(np.float32) @ probes.rows - weights.sum(axis=0)[:, None] * vectors
    return float(np.sum(misses**2)), 4 * gradient


def refine(vectors: Array, probes: Probes, held_out: Probes) -> Array:
    """Moves all vectors together, and returns them as they were when best on the held-out rows."""

    def held_out_error(moved: Array) -> float:
        return held_out.error(moved, *solve(probes.kernel(moved), probes.targets))

    best, least, steps, best_step = vectors, held_out_error(vectors), 0, 0

    def objective(flat: Array) -> tuple[float, Array]:
        loss, gradient = loss_and_gradient(flat.reshape(vectors.shape), probes)
        return loss, gradient.ravel()

    def watch(flat: Array) -> None:
        nonlocal best, least, steps, best_step
        steps += 1
        if steps % 5:
            return
        moved = flat.reshape(vectors.shape)
        error = held_out_error(moved)
        if error < least:
            best, least, best_step = moved.copy(), error, steps
        if steps - best_step >= _PATIENCE:
            raise StopIteration

    options = {"maxiter": _MAX_STEPS, "maxfun": 2 * _MAX_STEPS}
    minimize(objective, vectors.ravel(), jac=True, method="L-BFGS-B", callback=watch, options=options)
    return best
