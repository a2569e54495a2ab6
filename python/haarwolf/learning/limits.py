"""A threshold from the scores of held-out photos."""

import numpy as np
from numpy.typing import ArrayLike

from haarwolf._types import Floats

_LEAST_FOR_QUARTILES = 15


def prediction_limit(values: ArrayLike, share: float) -> float:
    """What this share of further values would stay under, if they were normal. Few values give a wide one."""
    from scipy.special import stdtrit  # Slow to import, for a command that only shows its help.

    count = np.size(values)
    deviations = stdtrit(count - 1, share) * np.sqrt(1 + 1 / count)
    return float(np.mean(np.asarray(values)) + deviations * np.std(np.asarray(values), ddof=1))


def without_outliers(values: Floats) -> Floats:
    """A few odd photos, or one odd sitting, would widen a limit until nothing is beyond it."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    # Tukey's outer fences. With very few values the quartiles say too little.
    reach = 3 * (upper - lower) if len(values) >= _LEAST_FOR_QUARTILES else np.inf
    return np.extract((lower - reach <= values) & (values <= upper + reach), values)
