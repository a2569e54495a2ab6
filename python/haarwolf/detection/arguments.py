"""The arguments that every detector takes, as the plain numbers that the core checks further."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

SizeLimit = float | Sequence[float] | None


def size_limit(size: SizeLimit, name: str) -> float | list[float] | None:
    if size is None:
        return None
    sides = numbers(size, name)
    if len(sides) not in (1, 2):
        raise ValueError(f"{name} must be a positive number or (width, height), not {size!r:.100}")
    return sides if len(sides) == 2 else sides[0]


def threshold(min_score: float | None) -> float | None:
    if min_score is None:
        return None
    values = numbers(min_score, "min_score")
    if len(values) != 1:
        raise ValueError(f"min_score must be one number, not {min_score!r:.100}")
    return values[0]


def scale_step(scale_factor: float | None) -> float | None:
    if scale_factor is not None and not (isinstance(scale_factor, Real) and 1 < scale_factor < math.inf):
        raise ValueError(f"scale_factor must be a number above 1, not {scale_factor!r}")
    return scale_factor


def numbers(value: Any, name: str) -> list[float]:
    # The usual arguments are spared NumPy, which would take longer than a tiny picture's detection.
    plain = value if type(value) in (tuple, list) else (value,)
    if all(type(each) in (int, float) and abs(each) < 2**63 for each in plain):
        return [float(each) for each in plain]
    try:
        array = np.asarray(value).ravel()
    except ValueError:  # Lists of unequal lengths.
        array = np.array([np.nan])
    if array.dtype.kind not in "iuf" or np.isnan(array).any():
        raise ValueError(f"{name} must be numeric and not NaN, but is {value!r:.100}")
    return [float(number) for number in array]
