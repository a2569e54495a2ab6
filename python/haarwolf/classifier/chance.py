"""Whether a validation score shows that anything was learnt."""

import numpy as np

from haarwolf._types import Indices
from haarwolf.classifier.fitting import HELD_OUT
from haarwolf.classifier.samples import Samples

# The images that gave the score also chose the settings, so luck reaches further than usual.
_STANDARD_ERRORS = 3
# A handful of images can never show more than luck could. A nearly perfect score on them passes.
_ENOUGH_OF_THE_GAP = 0.8


def beats_chance(score: float, counts: Indices, samples: Samples) -> bool:
    """``counts`` has the number of different images in each class."""
    shares = np.bincount(samples.labels, samples.weights(samples.labels))
    chance = shares.max()
    held_out = counts * min(1, HELD_OUT / counts.sum())
    error = np.sqrt(chance * (1 - chance) * np.sum(shares**2 / held_out))
    return bool(score > chance + min(_STANDARD_ERRORS * error, _ENOUGH_OF_THE_GAP * (1 - chance)))
