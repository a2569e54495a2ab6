"""Choosing thresholds at which misses and false positives balance, so that counts come out right."""

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.evaluation import Curve, DetectionReport

# The balance tends to lie at this share of the score that half of a class's objects reach, give or take the
# spread. Small objects score lower than large ones.
_USUAL_SHARE = 0.5
_SPREAD = 0.1
_LEAST_TYPICAL_SCORE = 0.35
# New objects get about this share of the scores of learnt ones, and half of it if only so many were learnt.
_NEW_SCORE_SHARE, _LEARNT_BY_HEART = 0.9, 50
# Even so, a count on learnt photos may differ by this share from one on new photos.
_LEARNT_ERROR = 0.04


def choose_thresholds(
    held_out: DetectionReport, learnt: DetectionReport, all_learnt: int, least: float
) -> tuple[float, dict[str, float]]:
    """One for all the classes together, and one for each. Few photos move them only a little.

    The held-out photos are few, and the learnt ones flatter the model, so both count as evidence.
    ``all_learnt`` is the number of objects that it has learnt from.
    """
    candidates, typical = np.arange(least, 0.951, 0.01), _typical_score(held_out.curve)
    score_share = _NEW_SCORE_SHARE * all_learnt / (all_learnt + _LEARNT_BY_HEART)
    # By candidate, photo and class.
    unseen, seen = (
        np.array([report.with_thresholds(each / share, {}).excess_counts() for each in candidates], np.int32)
        for report, share in ((held_out, 1), (learnt, score_share))
    )

    def likeliest(columns: slice, objects: int, typical_score: float) -> float:
        """The mean of the candidates, each weighted by how well it fits the expectation and the balance."""
        misfit = np.square((candidates - _USUAL_SHARE * typical_score) / _SPREAD)
        misfit += _imbalance(unseen[..., columns], 0) + _imbalance(
            seen[..., columns], _LEARNT_ERROR * objects
        )
        return round(float(np.average(candidates, weights=np.exp((misfit.min() - misfit) / 2))), 3)

    by_class = {}
    for column, name in enumerate(held_out.min_scores):
        own = typical
        if curve := held_out.curves.get(name):
            own = (curve.objects * _typical_score(curve) + typical) / (curve.objects + 1)
        objects = learnt.curves[name].objects if name in learnt.curves else 0
        by_class[name] = likeliest(slice(column, column + 1), objects, own)
    return likeliest(slice(None), learnt.objects, typical), by_class


def _typical_score(curve: Curve) -> float:
    return float(curve.scores[curve.recalls >= 0.5].max(initial=_LEAST_TYPICAL_SCORE))


def _imbalance(excess: NDArray[np.int32], error: float) -> Floats:
    """For each candidate, the squared excess of the total, in units of what chance and ``error`` explain."""
    # Mistakes come a photo at a time, so it is the photos that count as evidence.
    by_photo = excess.sum(axis=2, dtype=float)
    return np.asarray(np.square(by_photo.sum(axis=1)) / (np.square(by_photo).sum(axis=1) + error**2 + 1))
