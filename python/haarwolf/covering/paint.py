"""Painting one frame's covers on a plane."""

import math

import numpy as np

from haarwolf import _core
from haarwolf.covering.covers import Rows
from haarwolf.media.video.painting import Plane

STYLES = ("blur", "mosaic", "solid")
# A cover fades out beyond its shape, over this share of its mean side and at least so many pixels.
_FEATHER_SHARE = 0.05
_LEAST_FEATHER = 1.5


def paint(rows: Rows, style: str, plane: Plane) -> None:
    samples = np.atleast_3d(plane.samples)
    blacks = np.broadcast_to(plane.black, samples.shape[2]).tolist()
    for box, is_ellipse in zip(rows["box"].tolist(), rows["is_ellipse"].tolist(), strict=True):
        x, y, width, height = (length / plane.pixels_per_sample for length in box)
        feather = max(_FEATHER_SHARE * math.sqrt(box[2] * box[3]), _LEAST_FEATHER) / plane.pixels_per_sample
        down = _within(y - feather, y + height + feather, samples.shape[0])
        across = _within(x - feather, x + width + feather, samples.shape[1])
        frame = [[x + width / 2 - across.start, y + height / 2 - down.start], [width / 2, height / 2]]
        for channel, black in enumerate(blacks):
            part = samples[down, across, channel]
            part[:] = _core.covered(part.astype(np.uint16, "C"), frame, is_ellipse, feather, style, black)


def _within(start: float, end: float, length: int) -> slice:
    return slice(min(max(math.floor(start), 0), length), min(max(math.ceil(end), 0), length))
