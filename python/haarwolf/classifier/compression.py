"""Replacing an SVM's support vectors by a few vectors that give nearly the same decisions."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from haarwolf.classifier.machine import Machine, Solution, gaussian, rounded
from haarwolf.features.histograms import Features
from haarwolf.search.optimizers import Floats
from haarwolf.search.stages import Indices

_ITERATIONS = 30
_RIDGE = 1e-4


class Compressor:
    """Reduced sets of one SVM, which was fitted on the ``rows`` of ``points``.

    The best vectors lie in the span of the support vectors, so they are sought in coordinates of
    that span, which are far fewer than the features.
    """

    def __init__(self, solution: Solution, points: Features, products: Features, rows: Indices) -> None:
        self._points, self._rows, self._support = points, rows, solution.rows
        self._outputs = solution.decisions(products, rows)
        gram = products[np.ix_(solution.rows, solution.rows)]
        gram[np.diag_indices_from(gram)] += 1e-3 * gram.diagonal().mean() + 1e-12
        self._coordinates = cholesky(gram, lower=True, overwrite_a=True)
        # One column per class stands in for all of its pairs.
        firsts, seconds = np.triu_indices(round((2 * len(solution.biases)) ** 0.5 + 0.5), 1)
        signs = np.eye(seconds[-1] + 1)
        self._weights = solution.weights @ (signs[firsts] - signs[seconds])

    def machine(self, count: int, random: np.random.Generator) -> Machine:
        """``count`` vectors, with weights and biases fitted to the SVM's outputs on its training rows."""
        mixture = np.zeros((count, len(self._points)), np.float32)
        placed = self._place(count, random).T.astype(np.float32)
        mixture[:, self._support] = solve_triangular(self._coordinates, placed, trans="T", lower=True).T
        vectors = rounded(mixture @ self._points)
        kernel = gaussian(self._points, vectors)[self._rows]
        means = kernel.mean(axis=0)
        weights = np.linalg.lstsq(kernel - means, self._outputs, rcond=1e-5)[0]
        return Machine(vectors, weights, self._outputs.mean(axis=0) - means @ weights)

    def _place(self, count: int, random: np.random.Generator) -> Floats:
        """Move all vectors together to shrink the error in the kernel's space, which cannot overfit."""
        support = self._coordinates

        def loss(flat: Floats) -> tuple[float, Floats]:
            vectors = flat.reshape(count, -1)
            among, across = gaussian(vectors, vectors), gaussian(vectors.astype(np.float32), support)
            overlap = across @ self._weights
            weights = np.linalg.solve(among + _RIDGE * np.eye(count), overlap)
            pull, push = across * (weights @ self._weights.T), among * (weights @ weights.T)
            stay = (pull.sum(axis=1) - push.sum(axis=1))[:, np.newaxis]
            slope = 4 * (pull.astype(np.float32) @ support - push @ vectors - stay * vectors)
            captured = float(np.sum(weights * overlap)) + 1e-30
            return -np.log(captured), -slope.ravel() / captured

        start = support[random.choice(len(support), count, replace=False)].astype(np.float64) / 2
        found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
        placed: Floats = found.x.reshape(count, -1)
        return placed
