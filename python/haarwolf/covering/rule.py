"""Which boxes of one frame are covered, and the shape and size of each one's cover."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from haarwolf._types import Floats, Mask
from haarwolf.detection import Detections

_USUAL_SIDE = 64
# Padding makes up for a box that is not placed exactly: so many pixels, and shares of its mean side.
_LEAST_PADDING = 1.0
_RECTANGLE_PADDING = 0.08
_PADDING_IF_UNSURE = 0.08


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

    def edges(self, found: Detections) -> Floats:
        """The left, top, right and bottom of each cover. An ellipse holds the corners of its box too."""
        boxes, is_ellipse = found.upright_frames, are_faces(found)[:, None]
        shares = (
            self.margin + _PADDING_IF_UNSURE * self.doubts(found)[:, None] + _RECTANGLE_PADDING * ~is_ellipse
        )
        halves = boxes[:, 2:] / 2 * np.where(is_ellipse, math.sqrt(2), 1)
        halves += _LEAST_PADDING + shares * _sides(found)[:, None]
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        return np.hstack([centres - halves, centres + halves])


def are_faces(found: Detections) -> Mask:
    return np.array([name.casefold() == "face" for name in found.classes], bool)[found.class_ids]


def _sides(found: Detections) -> Floats:
    sides: Floats = np.sqrt(found.frames[:, 2:].prod(axis=1))
    return sides
