"""The way that one track took, and where it leads while the object is not seen."""

import math
from typing import NamedTuple

import numpy as np

from haarwolf._types import Floats

# An object has passed a line or an outline once its centre is this share of its mean side beyond it, so that
# one that stands on it is not counted again and again.
_CLEARANCE = 0.15
# An object's heading is taken over at least this share of its sides, which a box's jitter does not reach.
_STRIDE = 0.3
# A detector may lose an object this many sides, and this many frames, before its centre is at the edge.
_EDGE_SIDES, _EDGE_FRAMES = 1.0, 1


class Sighting(NamedTuple):
    frame: int
    time: float
    centre: Floats
    sides: Floats

    @property
    def clearance(self) -> float:
        return _CLEARANCE * math.sqrt(self.sides.prod())

    def is_a_stride_from(self, other: "Sighting") -> bool:
        return bool(np.hypot(*(self.centre - other.centre) / np.maximum(self.sides, other.sides)) >= _STRIDE)

    def way_out(self, inner: "Sighting", size: tuple[int, int], frames: float) -> Floats | None:
        """Where it is after ``frames``, if its way from ``inner`` through here soon leads out of view."""
        if not self.is_a_stride_from(inner):
            return None
        step = (self.centre - inner.centre) / abs(self.frame - inner.frame)
        unseen = _EDGE_SIDES / np.hypot(*step / np.maximum(self.sides, inner.sides)) + _EDGE_FRAMES
        is_in_view = _is_within(self.centre + unseen * step, size)
        return None if is_in_view else self.centre + min(unseen, frames) * step


class Trail:
    """A detector sees nothing at the picture's very edge, so the way is continued there at both ends."""

    def __init__(self, first: Sighting, size: tuple[int, int], shot_start: int) -> None:
        self.first = self.last = first
        self.frames, self.shot_end = 0, math.inf
        # Where it came into view. That is known once it has made a stride.
        self.before: Floats | None = None
        self._size, self._shot_start = size, shot_start
        # The latest two sightings that are a stride apart.
        self._strides = first, first

    def add(self, sighting: Sighting) -> None:
        self.frames, self.last, self.shot_end = self.frames + 1, sighting, math.inf
        if sighting.is_a_stride_from(self._strides[1]):
            if self._strides[1] is self.first:
                self.before = self.first.way_out(sighting, self._size, self.first.frame - self._shot_start)
            self._strides = self._strides[1], sighting

    def after(self, latest_frame: float) -> Floats | None:
        """Where it has got to, if it was on its way out of view."""
        frames = min(latest_frame, self.shot_end) - self.last.frame
        return self.last.way_out(self._strides[0], self._size, frames)

    def has_left(self, time: float) -> bool:
        """Whether its shot has ended, or its speed has taken it out of the picture by now."""
        return self.shot_end < math.inf or not _is_within(self.last.centre + self._travel(time), self._size)

    def distance_to(self, sighting: Sighting, may_have_moved: bool) -> float:
        """In sides, from the nearest place that it may have got to."""
        sides = np.minimum(sighting.sides, self.last.sides)
        offset = (sighting.centre - self.last.centre) / sides
        way = self._travel(sighting.time) / sides * may_have_moved
        return float(np.hypot(*offset - np.clip(offset @ way / (way @ way + 1e-9), 0, 1) * way))

    def _travel(self, time: float) -> Floats:
        inner, last = self._strides[0], self.last
        if not last.is_a_stride_from(inner):
            return np.zeros(2)
        travel: Floats = (last.centre - inner.centre) * (time - last.time) / max(last.time - inner.time, 1e-3)
        return travel


def _is_within(point: Floats, size: tuple[int, int]) -> bool:
    return bool(((point >= 0) & (point <= size)).all())
