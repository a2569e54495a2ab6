"""From an SVM's decisions, or a network's logits, to confidences."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from haarwolf._types import Floats, Indices
from haarwolf.features.histograms import Features
from haarwolf.svm import ReducedSVC

# Of the logarithm of a network's slope.
_PRIOR_DEVIATION = 0.15


def margins(svm: ReducedSVC, points: Features) -> Floats:
    """For each class, its decision against the opponent that it does worst against."""
    classes, decisions = len(svm.classes_), svm.decision_function(points)
    if classes == 2:
        return np.column_stack([-decisions, decisions])
    firsts, seconds = np.triu_indices(classes, 1)
    worst = np.empty((len(points), classes))
    for own in range(classes):
        worst[:, own] = np.hstack([decisions[:, firsts == own], -decisions[:, seconds == own]]).min(axis=1)
    return worst


@dataclass(frozen=True)
class Calibration:
    """Confidences are the softmax of ``slope * margins + offsets``.

    Class weights do nothing to an SVM that separates its training set, so it is the offsets that
    give a rare class its due.
    """

    slope: float
    offsets: Floats

    def logits(self, margins: Floats) -> Floats:
        return self.slope * margins + self.offsets

    @classmethod
    def fit(cls, held_out: Floats, labels: Indices, weights: Floats) -> Self:
        """``weights`` sum to 1."""
        classes = held_out.shape[1]
        # Platt's softened targets keep a small set without errors from giving certainty.
        right = (1 - 1 / (np.bincount(labels) + 2))[labels, np.newaxis]
        targets = np.where(labels[:, np.newaxis] == np.arange(classes), right, (1 - right) / (classes - 1))
        ridge = 1 / len(labels)

        def loss(values: Floats) -> tuple[float, Floats]:
            slope, offsets = values[0], values[1:]
            logs = log_softmax(slope * held_out + offsets, axis=1)
            errors = weights[:, np.newaxis] * (np.exp(logs) - targets)
            gradient = np.hstack([np.sum(errors * held_out), errors.sum(axis=0) + ridge * offsets])
            return ridge * offsets @ offsets / 2 - weights @ np.vecdot(targets, logs), gradient

        bounds = [(0.01, 1000), *[(None, None)] * classes]
        found = minimize(loss, np.eye(classes + 1)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(found[0]), found[1:])


def fit_slope(logits: Floats, labels: Indices, expected: float | None = None) -> float:
    """Temperature scaling: the factor by which these held-out logits give the truest confidences.

    The fewer they are, the nearer it stays to ``expected``.
    """
    rows = np.arange(len(labels))
    # Platt's softened targets, as above.
    doubt = 1 / (len(labels) + 2)

    def loss(log_slope: float) -> float:
        logs = log_softmax(np.exp(log_slope) * logits, axis=1)
        prior = 0 if expected is None else ((log_slope - np.log(expected)) / _PRIOR_DEVIATION) ** 2 / 2
        return float(prior / len(labels) - (1 - doubt) * logs[rows, labels].mean() - doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 5), options={"xatol": 0.01}).x))
