"""Lines across a picture, and how one object crosses one."""

from typing import NamedTuple, Self

import numpy as np

from haarwolf._types import Floats


class Line(NamedTuple):
    start: tuple[float, float]
    end: tuple[float, float]

    @property
    def directions(self) -> tuple[str, str]:
        """The names of a crossing that raises :meth:`place`'s distance, and of one that lowers it."""
        return ("down", "up") if self._is_level else ("right", "left")

    def place(self, point: Floats) -> tuple[float, float]:
        """How far along the line a point lies, from 0 to 1, and its distance below it or to its right."""
        run, offset = np.subtract(self.end, self.start), point - self.start
        normal = np.array([-run[1], run[0]]) / np.hypot(*run)
        return float(offset @ run / (run @ run)), float(
            offset @ normal * np.sign(normal[int(self._is_level)])
        )

    def is_in_view(self, size: tuple[int, int]) -> bool:
        """Whether it passes through a picture of this width and height."""
        ends = np.array(self)
        corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * size
        distances = [self.place(corner)[1] for corner in corners]
        # One that ends within the first pixel was given in fractions of the picture.
        overlaps = (ends.min(axis=0) < size).all() and (ends.max(axis=0) > 0).all() and ends.max() > 1
        return bool(overlaps and min(distances) < 0 < max(distances))

    @property
    def _is_level(self) -> bool:
        return abs(self.end[0] - self.start[0]) >= abs(self.end[1] - self.start[1])


class Crossings(NamedTuple):
    """Those of one line by one object, so far."""

    line: Line
    # The object's last place, as the line gives it.
    along: float
    distance: float
    # The side that it was last clearly on, and whether it has since gone over between the line's ends.
    is_beyond: bool
    went_through: bool = False
    # In each of the line's directions.
    counts: tuple[int, int] = (0, 0)

    @classmethod
    def starting_at(cls, line: Line, point: Floats) -> Self:
        along, distance = line.place(point)
        return cls(line, along, distance, distance > 0)

    def moved_to(self, point: Floats, clearance: float = 0) -> Self:
        """A crossing counts once the object is ``clearance`` past the line."""
        along, distance = self.line.place(point)
        moved, is_beyond = self._replace(along=along, distance=distance), distance > 0
        if is_beyond != (self.distance > 0):
            share = self.distance / (self.distance - distance)
            moved = moved._replace(went_through=0 <= self.along + share * (along - self.along) <= 1)
        if is_beyond == self.is_beyond or abs(distance) < clearance:
            return moved
        raised, lowered = moved.went_through and is_beyond, moved.went_through and not is_beyond
        return moved._replace(is_beyond=is_beyond, counts=(self.counts[0] + raised, self.counts[1] + lowered))
