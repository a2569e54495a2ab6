"""Where one object is, and where it is going. Times are in seconds, and boxes are x, y, width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from haarwolf._types import Floats

# A speed is the mean over about this long, or over a way of this many sides if that takes less.
_SPEED_MEMORY, _WAY_MEMORY = 0.2, 1.0
# A box that shrinks may show only a part of its object, whose size is remembered for about this long.
_SIZE_MEMORY = 0.3
# An object may have gone between these shares of the way that its speed predicts.
_LEAST_TRAVEL, _MOST_TRAVEL = 0.6, 1.2
# What the log of a change in size counts for, against a shift by one side.
_GROWTH_WEIGHT = 2.0
# An object has left the picture when this share of its width or height lies outside.
_OUTSIDE = 0.65
# A lane reaches this many sides to the left and right of an object's path, and this far back in time.
_LANE_WIDTH, _LANE_LENGTH = 0.7, 1.5


@dataclass(eq=False)
class Motion:
    # The whole object, where it was last seen, moved since then with the camera.
    centre: Floats
    sides: Floats
    # Of its last box, which may have shown less.
    seen_sides: Floats
    seen_at: float
    # Apart from the camera's. It is a guess until the object has been seen twice, and so has an age.
    speed: Floats
    age: float = 0.0

    @classmethod
    def starting(cls, box: Floats, time: float, others: Sequence["Motion"]) -> "Motion":
        """With the speed of the nearest one ahead in its lane, or fast rows would seem to run backwards."""
        centre, sides, speed = box[:2] + box[2:] / 2, box[2:], np.zeros(2)
        if known := [other for other in others if other.age]:
            offsets = (centre - [other.centre for other in known]) / sides
            lanes = np.array([other.speed for other in known]) * -_LANE_LENGTH / sides
            is_ahead = np.hypot(*_beside(offsets, lanes, 0, 1).T) < _LANE_WIDTH
            if is_ahead.any():
                speed = known[np.where(is_ahead, np.hypot(*offsets.T), np.inf).argmin()].speed
        return cls(centre, sides, sides, time, speed)

    def travel(self, time: float) -> Floats:
        return self.speed * (time - self.seen_at)

    def expected_box(self, time: float) -> Floats:
        return np.hstack([self.centre + self.travel(time) - self.seen_sides / 2, self.seen_sides])

    def whole_box(self, time: float) -> Floats:
        return np.hstack([self.centre + self.travel(time) - self.sides / 2, self.sides])

    def has_left(self, time: float, size: tuple[int, int]) -> bool:
        """Whether it is mostly outside a picture of this width and height by now."""
        beyond = np.abs(self.centre + self.travel(time) - np.divide(size, 2)) - np.divide(size, 2)
        return bool((beyond > (_OUTSIDE - 0.5) * self.sides).any())

    def move_to(self, box: Floats, time: float, frames: int) -> None:
        """It is seen again, after this many frames."""
        elapsed, sides = max(time - self.seen_at, 1e-3), box[2:]
        centre, shrinkage = box[:2] + sides / 2, self.sides - sides
        surprise = centre - self.centre - self.travel(time)
        # As it goes behind something or out of the picture, only one edge of its box moves with it.
        doubt = np.abs(shrinkage) / 2 if self.age else 0
        self.age += elapsed
        sides_per_second = max(math.hypot(*self.speed / self.sides), 1e-9)
        span = max(min(self.age, _SPEED_MEMORY, _WAY_MEMORY / sides_per_second), elapsed)
        self.speed = self.speed + (surprise - _limited(surprise, doubt)) / span
        hidden = np.maximum(shrinkage, 0) * math.exp(-elapsed / frames / _SIZE_MEMORY)
        self.centre, self.sides = centre - _limited(surprise, hidden / 2), sides + hidden
        self.seen_sides, self.seen_at = sides, time


def distances_from(motions: Sequence[Motion], boxes: Floats, time: float) -> Floats:
    """From each box to where each object may be by now, in the larger one's sides. Growth counts too."""
    centres, sides = np.array([own.centre for own in motions]), np.array([own.sides for own in motions])
    travels = np.array([own.travel(time) for own in motions])
    least = np.array([_LEAST_TRAVEL if own.age else 0 for own in motions])
    units = np.maximum(boxes[:, None, 2:], sides)
    shifts = (boxes[:, None, :2] + boxes[:, None, 2:] / 2 - centres) / units
    shifts = _beside(shifts, travels / units, least, _MOST_TRAVEL)
    # Something in front of an object changes one of its sides. Another object differs in both.
    growth = _GROWTH_WEIGHT * np.abs(np.log(boxes[:, None, 2:] / sides)).min(axis=2)
    distances: Floats = np.sqrt(np.square(shifts).sum(axis=2) + np.square(growth))
    return distances


def _limited(values: Floats, limit: Floats | float) -> Floats:
    limited: Floats = np.minimum(np.maximum(values, -limit), limit)
    return limited


def _beside(points: Floats, ways: Floats, least: Floats | float, most: float) -> Floats:
    """Each point's offset from the nearest one that lies between these shares of its way."""
    shares = (points * ways).sum(axis=-1) / (np.square(ways).sum(axis=-1) + 1e-9)
    offsets: Floats = points - shares.clip(least, most)[..., None] * ways
    return offsets
