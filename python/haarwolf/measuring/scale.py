"""The size of a pixel."""

import math
import re
from numbers import Real
from typing import NamedTuple, Self

_UNITS = ("nm", "um", "mm", "cm", "m", "km", "in", "ft")
_NUMBER = r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
_SCALE = re.compile(rf"{_NUMBER} *({'|'.join(_UNITS)})(?: */ *{_NUMBER}? *(?:px|pixels?))?")


class Scale(NamedTuple):
    pixel: float
    # Empty if it is not known.
    unit: str

    @classmethod
    def of(cls, given: object) -> Self:
        if given is None:
            return cls(1.0, "px")
        pixel, unit = math.nan, ""
        if isinstance(given, str) and (match := _SCALE.fullmatch(re.sub("[µμ]", "u", given.strip()))):
            pixel, unit = float(match[1]) / (float(match[3] or 1) or math.nan), match[2]
        elif isinstance(given, Real):
            pixel = float(given)
        if not 1e-30 < pixel < 1e30:
            raise ValueError(
                f"the scale must be the size of a pixel, such as 0.05mm or 90mm/1800px, not {given!r:.60}; "
                f"the units are {', '.join(_UNITS)}"
            )
        return cls(pixel, unit)

    def name(self, measure: str, power: int = 1) -> str:
        """Of a column."""
        return f"{measure}_{self.unit}{'2' * (power == 2 and self.unit != 'px')}" if self.unit else measure
