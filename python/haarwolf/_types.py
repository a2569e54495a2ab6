"""Names for the kinds of array and argument that many modules share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
# Quoted, because naming NumPy's generators would import them, which detecting has no need of.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
