"""Which boxes of one frame are covered, and how much room each gets."""

from dataclasses import dataclass

import numpy as np

from haarwolf._types import Floats, Mask
from haarwolf.covering.cover import Regions
from haarwolf.detection import Detections

# The room, in pixels across and down, that makes up for the placing of a sure box of the usual side. It
# grows more slowly than the box, because large boxes are placed more exactly for their size.
_USUAL_SIDE = 64
_ROOM = np.array([10, 15])
_ROOM_POWER = 0.3


@dataclass(frozen=True)
class Rule:
    min_score: float
    # A large weak box is seldom an object and would hide much, so its cut-off may rise as far as this.
    min_score_if_large: float
    margin: float

    def passes(self, found: Detections) -> Mask:
        rise = np.sqrt(np.maximum(_sides(found) / _USUAL_SIDE, 1))
        cut_offs = np.clip(self.min_score * rise, self.min_score, self.min_score_if_large)
        passing: Mask = found.scores >= cut_offs
        return passing

    def regions(self, found: Detections) -> Regions:
        """Round each box, however it leans. An unsure box gets up to twice the room."""
        sizes, sides = found.frames[:, 2:], _sides(found)[:, None]
        # A cascade has no labels, and its scores are no probabilities.
        doubts = 1 if found.labels is None else 1 - found.scores[:, None]
        room = _ROOM * (sides / _USUAL_SIDE) ** _ROOM_POWER * (1 + doubts) + self.margin * sides
        cos, sin = (np.abs(function(np.radians(found.angles)))[:, None] for function in (np.cos, np.sin))
        centres, halves = found.frames[:, :2] + sizes / 2, (cos * sizes + sin * sizes[:, ::-1]) / 2 + room
        return np.hstack([centres - halves, centres + halves])


def _sides(found: Detections) -> Floats:
    sides: Floats = np.sqrt(found.frames[:, 2:].prod(axis=1))
    return sides
