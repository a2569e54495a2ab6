"""Which boxes of one frame are covered, and how much padding each gets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from haarwolf._types import Floats, Mask
from haarwolf.covering.cover import Regions
from haarwolf.detection import Detections

# The padding, in pixels across and down, that makes up for the placing of a sure box of the usual side. It
# grows more slowly than the box, because large boxes are placed more exactly for their size.
_USUAL_SIDE = 64
_PADDING = np.array([10, 15])
_PADDING_POWER = 0.3


@dataclass(frozen=True)
class Rule:
    min_score: float
    # A large weak box is seldom an object and would hide much, so its threshold may rise as far as this.
    min_score_if_large: float
    margin: float
    # How unsure the detector is of each box, from 0 to 1.
    doubts: Callable[[Detections], Floats] = lambda found: np.ones(len(found))

    def passes(self, found: Detections) -> Mask:
        rise = np.sqrt(np.maximum(_sides(found) / _USUAL_SIDE, 1))
        thresholds = np.clip(self.min_score * rise, self.min_score, self.min_score_if_large)
        passing: Mask = found.scores >= thresholds
        return passing

    def regions(self, found: Detections) -> Regions:
        """Round each box, at any rotation. An unsure box gets up to twice the padding."""
        boxes, sides = found.upright_frames, _sides(found)[:, None]
        padding = _PADDING * (sides / _USUAL_SIDE) ** _PADDING_POWER * (1 + self.doubts(found)[:, None])
        padding += self.margin * sides
        return np.hstack([boxes[:, :2] - padding, boxes[:, :2] + boxes[:, 2:] + padding])


def _sides(found: Detections) -> Floats:
    sides: Floats = np.sqrt(found.frames[:, 2:].prod(axis=1))
    return sides
