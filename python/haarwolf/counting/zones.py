"""Zones of a picture, and how one object enters and leaves one."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from haarwolf._types import Floats
from haarwolf.counting.events import Event
from haarwolf.counting.lines import Line

# An object has left a zone once it has been outside for this many seconds. One that stays barely inside
# for as long has entered.
HOLD = 1.0


class Zone:
    """A polygon. No corner is the same as the one before it."""

    def __init__(self, corners: Floats) -> None:
        self.corners, self._runs = corners, np.roll(corners, -1, axis=0) - corners
        self._squared_lengths = np.square(self._runs).sum(axis=1)
        area = abs((corners[:, 0] * self._runs[:, 1] - corners[:, 1] * self._runs[:, 0]).sum()) / 2
        # Half a strip's width, and a quarter of a square's.
        self.thickness = float(area / np.sqrt(self._squared_lengths).sum())

    def depth(self, point: Floats) -> float:
        """How far a point lies inside its outline. It is negative outside."""
        offsets, runs = point - self.corners, self._runs
        shares = ((offsets * runs).sum(axis=1) / self._squared_lengths).clip(0, 1)
        distance = float(np.hypot(*(offsets - shares[:, None] * runs).T).min())
        # A ray to the right from a point inside meets the outline an odd number of times.
        is_above = offsets[:, 1] < 0
        is_to_the_right = (runs[:, 0] * offsets[:, 1] - runs[:, 1] * offsets[:, 0]) * runs[:, 1] > 0
        return distance if ((is_above != np.roll(is_above, -1)) & is_to_the_right).sum() % 2 else -distance

    def is_in_view(self, size: tuple[int, int]) -> bool:
        """Whether it covers any of a picture of this width and height."""
        return any(edge.is_in_view(size) for edge in self._edges()) or self.depth(np.divide(size, 2)) > 0

    def crosses_itself(self) -> bool:
        def parts(edge: Line, other: Line) -> bool:
            start, end = (edge.place(np.array(point))[1] for point in other)
            return min(start, end) < -1e-6 and max(start, end) > 1e-6

        return any(parts(one, other) and parts(other, one) for one, other in combinations(self._edges(), 2))

    def _edges(self) -> list[Line]:
        return [
            Line(tuple(start), tuple(start + run))
            for start, run in zip(self.corners, self._runs, strict=True)
        ]


@dataclass
class Presence:
    """That of one object in one zone, or in the whole picture."""

    zone: Zone | None
    # Of the stay that is going on.
    entry: Event | None = None
    # Since when the object has been on the other side of the outline, and whether ever clearly so.
    over_since: float | None = None
    is_clear: bool = False

    def move_to(self, point: Floats, clearance: float, time: float) -> float | None:
        """If it has now entered or left, when it went over the outline."""
        if self.zone is None:
            return None if self.entry else time
        depth = self.zone.depth(point)
        if (depth >= 0) == bool(self.entry):
            self.over_since, self.is_clear = None, False
            return None
        since = self.over_since = time if self.over_since is None else self.over_since
        # A zone may be too narrow for a large object ever to get that far in.
        self.is_clear |= abs(depth) >= (clearance if self.entry else min(clearance, self.zone.thickness / 2))
        has_held = time - since >= HOLD
        if not ((self.is_clear and has_held) if self.entry else (self.is_clear or has_held)):
            return None
        self.over_since, self.is_clear = None, False
        return since
