"""Whether a validation score shows that anything was learnt."""

import warnings

import numpy as np

from haarwolf._types import Floats

LEARNT_NOTHING = "no better than chance, so the model may have learnt nothing"
# The images that gave the score also chose the settings, so luck reaches further than usual.
_STANDARD_ERRORS = 3
# A handful of images can never show more than luck could. A nearly perfect score on them passes.
_ENOUGH_OF_THE_GAP = 0.8


def beats_chance(score: float, held_out: Floats, shares: Floats) -> bool:
    """For each class, the number of different held-out images, and its share of the score."""
    chance = shares.max()
    error = np.sqrt(chance * (1 - chance) * np.sum(shares**2 / held_out))
    return bool(score > chance + min(_STANDARD_ERRORS * error, _ENOUGH_OF_THE_GAP * (1 - chance)))


def warn_of_chance(score: float) -> None:
    warnings.warn(
        f"a validation accuracy of {score:.1%} is {LEARNT_NOTHING}; check the labels, or add images",
        stacklevel=3,
    )
