"""Moving a reduced set's vectors, and fitting its coefficients, to match the full SVM.

Everything here is in kernel widths, so that gamma is 1. There are two measures of the match. The *gap* is
the squared distance between the two expansions in the kernel's own space: it is exact, and bounds the
error anywhere. The *error* is that of the outputs on some rows: it knows where the data lies, but can be
overfitted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from haarwolf._gaussian import Array, to_distances, to_kernel

_RIDGE = 1e-9
# Two vectors that nearly coincide would otherwise get huge coefficients of opposite signs.
_GAP_RIDGE = 1e-6
_ERROR_STEPS = 45


class Expansion(NamedTuple):
    vectors: Array
    coefficients: Array
    intercepts: Array


class Probes:
    """Rows, each with a value for every output: a decision value or, for support vectors, a coefficient."""

    def __init__(self, rows: Array, values: Array) -> None:
        self.rows = rows
        self.values = values
        self._lengths = np.vecdot(rows, rows)

    def kernel(self, vectors: Array) -> Array:
        vectors = vectors.astype(np.float32)
        distances = to_distances(self.rows @ vectors.T, self._lengths, np.vecdot(vectors, vectors))
        # The limit keeps products clear of slow subnormal numbers.
        return to_kernel(np.minimum(distances, 40, out=distances)).astype(np.float64)

    def pull(self, vectors: Array, weights: Array) -> Array:
        """For each vector, the weighted sum of the steps from it to the rows."""
        steps: Array = weights.T.astype(np.float32) @ self.rows - weights.sum(axis=0)[:, None] * vectors
        return steps

    def error(self, small: Expansion) -> float:
        outputs = self.kernel(small.vectors) @ small.coefficients + small.intercepts
        return float(np.mean((outputs - self.values) ** 2))


class Match(NamedTuple):
    """The best coefficients for some vectors, their loss, and its gradient in the vectors."""

    coefficients: Array
    intercepts: Array
    loss: float
    gradient: Array


def fit_outputs(vectors: Array, probes: Probes) -> Expansion:
    """The least-squares coefficients and intercepts."""
    kernel = probes.kernel(vectors)
    means = kernel.mean(axis=0)
    centred = kernel - means
    normal = centred.T @ centred
    normal[np.diag_indices_from(normal)] += _RIDGE * np.trace(normal) / len(normal) + 1e-12 * len(kernel)
    coefficients = np.linalg.solve(normal, centred.T @ probes.values)
    return Expansion(vectors, coefficients, probes.values.mean(axis=0) - means @ coefficients)


def match(vectors: Array, support: Probes, probes: Probes | None = None, gap_weight: float = 1) -> Match:
    """The loss is the weighted gap, less the full SVM's own constant part, plus the error on ``probes``."""
    lengths = np.vecdot(vectors, vectors)
    among = to_kernel(to_distances(vectors @ vectors.T, lengths, lengths))
    to_support = support.kernel(vectors)
    normal = gap_weight * (among + _GAP_RIDGE * np.eye(len(vectors)))
    wanted = gap_weight * to_support.T @ support.values
    if probes is not None:
        kernel = probes.kernel(vectors)
        means = kernel.mean(axis=0)
        centred, targets = kernel - means, probes.values - probes.values.mean(axis=0)
        normal += centred.T @ centred / len(kernel)
        wanted += centred.T @ targets / len(kernel)
    coefficients = np.linalg.solve(normal, wanted)
    loss, intercepts = -float(np.sum(coefficients * wanted)), np.zeros(wanted.shape[1])
    pairs = coefficients @ coefficients.T * among
    apart = pairs @ vectors - pairs.sum(axis=0)[:, None] * vectors
    gradient = 4 * gap_weight * (apart - support.pull(vectors, support.values @ coefficients.T * to_support))
    if probes is not None:
        loss += float(np.sum(targets**2)) / len(kernel)
        intercepts = probes.values.mean(axis=0) - means @ coefficients
        misses = centred @ coefficients - targets
        gradient += 4 / len(kernel) * probes.pull(vectors, misses @ coefficients.T * kernel)
    return Match(coefficients, intercepts, loss, gradient)


def close_gap(vectors: Array, support: Probes, steps: int) -> tuple[Array, Match]:
    """Moves all vectors together. It needs no rows, and so cannot overfit."""
    return _descend(lambda moved: match(moved, support), vectors, steps)


def lower_error(start: Expansion, gap: float, support: Probes, probes: Probes) -> Expansion:
    """Moves the vectors on for the probes' sake, while the gap holds them back."""
    error = probes.error(fit_outputs(start.vectors, probes)) * probes.values.shape[1]
    # The two start out counting the same.
    gap_weight = max(error / max(gap, 1e-12), 1e-9)
    vectors, found = _descend(
        lambda moved: match(moved, support, probes, gap_weight), start.vectors, _ERROR_STEPS
    )
    return Expansion(vectors, found.coefficients, found.intercepts)


def _descend(measure: Callable[[Array], Match], start: Array, steps: int) -> tuple[Array, Match]:
    def objective(flat: Array) -> tuple[float, Array]:
        found = measure(flat.reshape(start.shape))
        return found.loss, found.gradient.ravel()

    # The loss has no natural scale, so only the number of steps ends the descent.
    options = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": 5, "ftol": 0, "gtol": 0}
    flat = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
    return flat.reshape(start.shape), measure(flat.reshape(start.shape))
