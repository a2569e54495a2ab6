"""Arithmetic on rows of rectangles.

Boxes and frames are x, y, width and height. Corners and bounds are left, top, right and bottom.
"""

import numpy as np

from haarwolf._types import Floats

# The bounds of an object whose image is not known.
NO_BOUNDS = np.array([-np.inf, -np.inf, np.inf, np.inf])


def as_corners(boxes: Floats) -> Floats:
    corners = boxes.copy()
    corners[:, 2:] += boxes[:, :2]
    return corners


def as_boxes(corners: Floats) -> Floats:
    boxes = corners.copy()
    boxes[:, 2:] -= corners[:, :2]
    return boxes


def cut_off(corners: Floats, bounds: Floats) -> Floats:
    points, limits = corners.reshape(-1, 2, 2), bounds.reshape(-1, 2, 2)
    return np.minimum(np.maximum(points, limits[:, :1]), limits[:, 1:]).reshape(-1, 4)


def bounds_that_cut(whole: Floats, boxes: Floats) -> Floats:
    """Bounds on just those sides where a box falls short of the whole one, in whole pixels."""
    kept = as_corners(np.rint(boxes))
    is_cut = (as_corners(np.rint(whole)) - kept) * np.sign(NO_BOUNDS) > 0
    return np.where(is_cut, kept, NO_BOUNDS)


def upright(frames: Floats, angles: Floats) -> Floats:
    """The upright box round each frame, once that is rotated about its centre."""
    if not np.count_nonzero(angles):
        return frames.copy()
    sides, radians = frames[:, 2:], np.radians(angles)[:, None]
    outer = np.abs(np.cos(radians)) * sides + np.abs(np.sin(radians)) * sides[:, ::-1]
    return np.hstack([frames[:, :2] - (outer - sides) / 2, outer])


def scaled_frames(frames: Floats, angles: Floats, across: float, down: float) -> Floats:
    """Unequal scales would shear a rotated frame, so it keeps its angle and grows to hold all of that."""
    cos, sin, sides = np.cos(np.radians(angles)), np.sin(np.radians(angles)), frames[:, 2:]
    along = np.column_stack([across * cos**2 + down * sin**2, across * sin**2 + down * cos**2])
    new_sides = along * sides + np.abs((across - down) * cos * sin)[:, None] * sides[:, ::-1]
    return np.hstack([(frames[:, :2] + sides / 2) * (across, down) - new_sides / 2, new_sides])
