"""Choosing a trained cascade's threshold, and saying how far it and the cascade can be trusted."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from haarwolf._progress import Monitor
from haarwolf.training.cascade.validation import HeldOutScores

FALSE_PER_MEGAPIXEL = 0.3
# This many of the best false detections may be objects that nobody labelled, and never set the threshold.
_STRAYS = 2
_MEGAPIXELS_TO_MEASURE = (_STRAYS + 1) / FALSE_PER_MEGAPIXEL
# One that is this far above the rest is taken for an object, and does not even count.
_STRAY_RATIO = 3
_TAIL_LENGTH = 20
_USELESS_RECALL = 0.1


def choose_threshold(scores: HeldOutScores) -> float:
    """The score that lets through ``FALSE_PER_MEGAPIXEL``, or a strict guess where that cannot be counted."""
    allowed = FALSE_PER_MEGAPIXEL * scores.megapixels
    if _is_measured(scores):
        beyond = scores.false[int(allowed) :]
        return math.nextafter(beyond[0], math.inf) if len(beyond) else 0.0
    return max(_extrapolate(scores.false, allowed), _below_most(scores.objects))


def report(scores: HeldOutScores, threshold: float, monitor: Monitor) -> None:
    recall = np.mean((scores.objects > 0) & (scores.objects >= threshold))
    found = f"finds {recall:.0%} of {len(scores.objects)} held-out objects"
    monitor.say(
        f"at its threshold the cascade {found}, with {np.sum(scores.false >= threshold)} false detections in "
        f"{scores.megapixels:.2f} megapixels"
    )
    if not _is_measured(scores):
        warnings.warn(
            f"the threshold of {threshold:.2f} is a strict guess: measuring one takes "
            f"{_MEGAPIXELS_TO_MEASURE:g} "
            "megapixels of held-out background, in pictures several times the window's size, and "
            f"{scores.telling_megapixels:.2f} could be scanned; give more or larger backgrounds, or choose "
            "min_score with evaluate",
            stacklevel=3,
        )
    if recall < _USELESS_RECALL:
        warnings.warn(
            f"the cascade learnt next to nothing: at its threshold it {found}; check that the boxes lie on "
            "objects that look alike and that every object is labelled, or train more stages",
            stacklevel=3,
        )


def _is_measured(scores: HeldOutScores) -> bool:
    return scores.telling_megapixels >= _MEGAPIXELS_TO_MEASURE


def _extrapolate(false: NDArray[np.float64], allowed: float) -> float:
    """The score that ``allowed`` false detections would reach, if high ones thin out exponentially."""
    if len(false) > _STRAYS:
        false = false[false <= _STRAY_RATIO * false[_STRAYS]]
    if len(false) <= _STRAYS:
        return 0.0
    tail = np.minimum(false[:_TAIL_LENGTH], false[_STRAYS])
    base = false[_TAIL_LENGTH] if len(false) > _TAIL_LENGTH else 0.0
    return float(base + (tail - base).mean() * math.log(len(tail) / max(allowed, 1e-6)))


def _below_most(objects: NDArray[np.float64]) -> float:
    """A score that costs few objects. A third of the median leaves a margin for harder ones than these."""
    found = objects[objects > 0]
    return float(min(np.quantile(found, 0.1), np.median(found) / 3)) if len(found) else 0.0
