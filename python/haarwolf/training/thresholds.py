"""Choosing thresholds at which misses and false boxes balance, so that counts come out right."""

import numpy as np

from haarwolf._types import Floats
from haarwolf.evaluation import Curve, DetectionReport

# How far a model's best threshold tends to lie from the usual one, and a class's from its model's.
_MODEL_SPREAD = 0.1
_CLASS_SPREAD = 0.1
# Mistakes come in clusters, a photo at a time, so their balance varies more than independent ones would.
_CLUSTERING = 2.0


def choose_thresholds(report: DetectionReport, usual: float) -> tuple[float, dict[str, float]]:
    """One for all the classes together, and one for each. Few objects move them only a little."""
    # A two-step detector's second guess of a class scores under half of its usual threshold.
    candidates = np.arange(0.25 if usual >= 0.5 else 0.08, 0.951, 0.005)
    shared = _likeliest(report.curve, candidates, usual, _MODEL_SPREAD)
    if len(report.curves) == 1:
        return shared, {}
    return shared, {
        name: _likeliest(curve, candidates, shared, _CLASS_SPREAD) for name, curve in report.curves.items()
    }


def _likeliest(curve: Curve, candidates: Floats, expected: float, spread: float) -> float:
    """The mean of the candidates, each weighted by how well it fits the expectation and the balance."""
    points = [curve.point(candidate) for candidate in candidates]
    false, missed = curve.false_counts[points], curve.objects - curve.right_counts[points]
    misfit = np.square(false - missed) / (_CLUSTERING * (false + missed) + 1) + np.square(
        (candidates - expected) / spread
    )
    return round(float(np.average(candidates, weights=np.exp((misfit.min() - misfit) / 2))), 3)
