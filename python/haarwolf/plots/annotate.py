"""Drawing detections on their picture. This needs Pillow alone."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from haarwolf.detection import Detections
from haarwolf.images import as_8_bit

_COLOUR = (0, 230, 118)


def annotate(picture: Image.Image, found: Detections, captions: Sequence[str] | None = None) -> Image.Image:
    """An RGB copy of an upright picture with each box drawn, under its caption or else its score."""
    drawn = as_8_bit(picture, "RGB")
    pen = ImageDraw.Draw(drawn)
    texts = [f"{score:.1f}" for score in found.scores] if captions is None else captions
    # The best are drawn last, on top.
    for (x, y, width, height), angle, text in reversed(
        list(zip(found.frames, found.angles, texts, strict=True))
    ):
        sin, cos = math.sin(math.radians(angle)), math.cos(math.radians(angle))
        corners = [
            (x + width / 2 + cos * across + sin * down, y + height / 2 - sin * across + cos * down)
            for across, down in (
                (a * width / 2, b * height / 2) for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))
            )
        ]
        pen.line([*corners, *corners[:2]], _COLOUR, max(1, round(min(width, height) / 40)), joint="curve")
        size = max(10, round(min(width, height) / 7))
        place = (max(min(x for x, _ in corners), 0), max(min(y for _, y in corners) - 1.3 * size, 0))
        pen.text(place, text, _COLOUR, ImageFont.load_default(size), stroke_width=1, stroke_fill="black")
    return drawn
