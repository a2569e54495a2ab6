"""A Gaussian SVM as stored vectors, and the confidences that its margins give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.svm import SVC

from haarwolf._state import State, field
from haarwolf.features.histograms import Features
from haarwolf.search.folds import fit_capped
from haarwolf.search.optimizers import Floats
from haarwolf.search.stages import Indices


@dataclass(frozen=True)
class Machine:
    """``exp(-|x - vectors|^2) @ weights + biases``, with a column for each pair of classes.

    Features are centred and scaled beforehand, so gamma is 1. A positive value favours the
    pair's first class. Vectors are saved at half precision, and are rounded to it from the start.
    """

    vectors: Features
    weights: Floats
    biases: Floats

    def decisions(self, points: Features) -> Floats:
        return gaussian(points, self.vectors) @ self.weights + self.biases

    def to_state(self) -> State:
        return {"vectors": self.vectors.astype(np.float16), "weights": self.weights, "biases": self.biases}

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]], features: int, classes: int) -> Self:
        pairs = classes * (classes - 1) // 2
        vectors = bounded(state, "vectors", None, features).astype(np.float32)
        return cls(vectors, bounded(state, "weights", len(vectors), pairs), bounded(state, "biases", pairs))


@dataclass(frozen=True)
class Solution:
    """A fitted SVM whose vectors are the ``rows`` of the training set."""

    rows: Indices
    weights: Floats
    biases: Floats

    def decisions(self, products: Features, rows: Indices) -> Floats:
        return kernel_of(products, rows, self.rows) @ self.weights + self.biases

    def machine(self, points: Features) -> Machine:
        return Machine(rounded(points[self.rows]), self.weights, self.biases)


def solve(products: Features, labels: Indices, rows: Indices, svm: SVC) -> Solution:
    """Fit ``svm``, whose kernel is precomputed, on some rows of a matrix of inner products."""
    fit_capped(svm, kernel_of(products, rows, rows), labels[rows], {})
    owners = labels[rows[svm.support_]]
    firsts, seconds = np.triu_indices(len(svm.classes_), 1)
    weights = np.zeros((len(owners), len(firsts)))
    # libsvm keeps one row for each of a vector's opponents.
    for pair, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        weights[owners == first, pair] = svm.dual_coef_[second - 1, owners == first]
        weights[owners == second, pair] = svm.dual_coef_[first, owners == second]
    sign = -1 if len(firsts) == 1 else 1  # scikit-learn turns a two-class SVM round.
    return Solution(rows[svm.support_], sign * weights, sign * svm.intercept_)


def gaussian(points: Any, vectors: Any) -> Floats:
    return _exponential(points @ vectors.T, np.vecdot(points, points), np.vecdot(vectors, vectors))


def kernel_of(products: Features, rows: Indices, columns: Indices) -> Floats:
    norms = products.diagonal()
    return _exponential(products[np.ix_(rows, columns)], norms[rows], norms[columns])


def _exponential(products: Any, row_norms: Any, column_norms: Any) -> Floats:
    kernel: Floats = np.multiply(products, 2, dtype=np.float64)
    kernel -= row_norms[:, np.newaxis]
    kernel -= column_norms
    return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)


def rounded(vectors: Any) -> Features:
    return np.asarray(vectors, np.float16).astype(np.float32)


def margins(decisions: Floats) -> Floats:
    """For each class, its decision against the opponent that it does worst against."""
    classes = round((2 * decisions.shape[1]) ** 0.5 + 0.5)
    firsts, seconds = np.triu_indices(classes, 1)
    table = np.full((len(decisions), classes, classes), np.inf)
    table[:, firsts, seconds], table[:, seconds, firsts] = decisions, -decisions
    worst: Floats = table.min(axis=2)
    return worst


def calibrate(held_out: Floats, labels: Indices, weights: Floats) -> float:
    """The factor on margins that makes their softmax fit held-out labels best."""
    classes = held_out.shape[1]
    # Platt's softened targets keep a small set without errors from giving certainty.
    right = (1 - 1 / (np.bincount(labels) + 2))[labels, np.newaxis]
    targets = np.where(labels[:, np.newaxis] == np.arange(classes), right, (1 - right) / (classes - 1))
    targets *= weights[:, np.newaxis]

    def loss(exponent: float) -> float:
        return -float(np.sum(targets * log_softmax(np.exp(exponent) * held_out, axis=1)))

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 6), method="bounded").x))


def bounded(state: Mapping[str, NDArray[Any]], name: str, *shape: int | None) -> NDArray[Any]:
    """An array of floats that are small enough for no prediction to overflow."""
    array = field(state, name, "f", *shape)
    if array.size and max(float(array.max()), -float(array.min())) > 1e8:
        raise ValueError(f"the array {name!r} holds a value that is too large")
    return array
