"""Choosing thresholds at which misses and false boxes balance, so that counts come out right."""

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.evaluation import Curve, DetectionReport

# The balance tends to lie at this share of the score that half of a class's objects reach, give or take the
# spread. Small objects score lower than large ones.
_USUAL_SHARE = 0.55
_SPREAD = 0.08
_LEAST_TYPICAL_SCORE = 0.35


def choose_thresholds(report: DetectionReport, least: float) -> tuple[float, dict[str, float]]:
    """One for all the classes together, and one for each. Few photos move them only a little."""
    candidates, typical = np.arange(least, 0.951, 0.01), _typical_score(report.curve)
    # By candidate, photo and class.
    excess = np.array([report.with_thresholds(each, {}).excess_counts() for each in candidates], np.int32)
    columns, by_class = {name: column for column, name in enumerate(report.min_scores)}, {}
    for name, curve in report.curves.items():
        own = (curve.objects * _typical_score(curve) + typical) / (curve.objects + 1)
        by_class[name] = _likeliest(candidates, excess[..., columns[name]], own)
    return _likeliest(candidates, excess.sum(axis=2), typical), by_class


def _typical_score(curve: Curve) -> float:
    return float(curve.scores[curve.recalls >= 0.5].max(initial=_LEAST_TYPICAL_SCORE))


def _likeliest(candidates: Floats, excess: NDArray[np.int32], typical_score: float) -> float:
    """The mean of the candidates, each weighted by how well it fits the expectation and the balance."""
    # Mistakes come a photo at a time, so it is the photos that count as evidence.
    imbalance = np.square(excess.sum(axis=1, dtype=float)) / (np.square(excess, dtype=float).sum(axis=1) + 1)
    misfit = imbalance + np.square((candidates - _USUAL_SHARE * typical_score) / _SPREAD)
    return round(float(np.average(candidates, weights=np.exp((misfit.min() - misfit) / 2))), 3)
