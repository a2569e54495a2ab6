"""Which boxes of one frame are covered, and the shape and size of each one's cover."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from haarwolf._types import Floats, Mask
from haarwolf.detection import Detections

_USUAL_SIDE, _LARGE_SIDE = 64, 160
# Padding makes up for a box that is not placed exactly: so many pixels for a sure box of the usual side, and
# up to three times that for an unsure one. It grows slowly, as large boxes are placed well for their size.
_PADDING, _PADDING_POWER = 6.5, 0.4
# The ellipse of a face's cover, against the one within its box.
_ELLIPSE_SCALE = 1.05
# A face that the picture's edge cuts is taken to go on beyond it for this share of its side.
_BEYOND_EDGE = 0.8


@dataclass(frozen=True)
class Rule:
    min_score: float
    # A large weak box is seldom an object and would hide much, so its threshold rises to this.
    min_score_if_large: float
    margin: float
    # How unsure the detector is of each box, from 0 to 1.
    uncertainties: Callable[[Detections], Floats] = lambda found: np.ones(len(found))

    def passes(self, found: Detections) -> Mask:
        ends = self.min_score, self.min_score_if_large
        thresholds = np.interp(_sides(found), (_USUAL_SIDE, _LARGE_SIDE), ends)
        passing: Mask = found.scores >= thresholds
        return passing

    def edges(self, found: Detections, size: tuple[int, int]) -> Floats:
        """The left, top, right and bottom of each cover, in a picture of this width and height."""
        boxes, sides, is_face = found.upright_frames, _sides(found)[:, None], are_faces(found)[:, None]
        starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
        padding = (
            _PADDING * (sides / _USUAL_SIDE) ** _PADDING_POWER * (1 + 2 * self.uncertainties(found)[:, None])
        )
        beyond = _BEYOND_EDGE * boxes[:, 2:] * is_face
        # Fading in, so that the cover does not jump as a face nears the edge.
        starts = starts - beyond * (2 - np.abs(starts) / padding).clip(0, 1)
        ends = ends + beyond * (2 - np.abs(size - ends) / padding).clip(0, 1)
        halves = (ends - starts) / 2 * np.where(is_face, _ELLIPSE_SCALE, 1) + padding + self.margin * sides
        return np.hstack([(starts + ends) / 2 - halves, (starts + ends) / 2 + halves])


def are_faces(found: Detections) -> Mask:
    return np.array([name.casefold() == "face" for name in found.classes], bool)[found.class_ids]


def _sides(found: Detections) -> Floats:
    sides: Floats = np.sqrt(found.frames[:, 2:].prod(axis=1))
    return sides
