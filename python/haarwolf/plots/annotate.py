"""Drawing detections on their picture. This needs Pillow alone."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarwolf.detection import Detections
from haarwolf.images import as_8_bit

_COLOURS = ("#00e676", "#ffd600", "#00e5ff", "#ff4081", "#ff9100", "#b388ff", "#ffffff", "#c6ff00")


def annotate(picture: Image.Image, found: Detections, captions: Sequence[str] | None = None) -> Image.Image:
    """An RGB copy of an upright picture with each box and landmark drawn.

    A box stands under its caption or else its class and score.
    """
    drawn = as_8_bit(picture, "RGB")
    pen = ImageDraw.Draw(drawn)
    texts = found.captions() if captions is None else captions
    classes = (
        np.zeros(len(found), int) if found.labels is None else np.unique(found.labels, return_inverse=True)[1]
    )
    # The best are drawn last, on top.
    for index, text in reversed(list(zip(range(len(found)), texts, strict=True))):
        (x, y, width, height), angle = found.frames[index], found.angles[index]
        colour = _COLOURS[classes[index] % len(_COLOURS)]
        sin, cos = math.sin(math.radians(angle)), math.cos(math.radians(angle))
        corners = [
            (x + width / 2 + cos * across + sin * down, y + height / 2 - sin * across + cos * down)
            for across, down in (
                (a * width / 2, b * height / 2) for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))
            )
        ]
        thickness = max(1, round(min(width, height) / 40))
        pen.line([*corners, *corners[:2]], colour, thickness, joint="curve")
        for point in [] if found.landmarks is None else found.landmarks[index].tolist():
            pen.circle(point, 0.7 * thickness, colour)
        size = max(10, round(min(width, height) / 7))
        place = (max(min(x for x, _ in corners), 0), max(min(y for _, y in corners) - 1.3 * size, 0))
        pen.text(place, text, colour, ImageFont.load_default(size), stroke_width=1, stroke_fill="black")
    return drawn
