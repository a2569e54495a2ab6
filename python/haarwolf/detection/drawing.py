"""Drawing detections on their picture. This needs Pillow alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw, ImageFont

from haarwolf.media.images import ImageLike, as_pixels

if TYPE_CHECKING:
    from haarwolf.detection.detections import Detections

_COLOURS = ("#00e676", "#ffd600", "#00e5ff", "#ff4081", "#ff9100", "#b388ff", "#ffffff", "#c6ff00")


def draw(image: ImageLike, found: "Detections", captions: Sequence[str], bgr: bool) -> Image.Image:
    if len(captions) != len(found):
        raise ValueError(f"there are {len(captions)} captions for {len(found)} detections")
    drawn = Image.fromarray(as_pixels(image, bgr=bgr)).convert("RGB")
    pen = ImageDraw.Draw(drawn)
    boxes, class_ids = found.upright_frames.tolist(), found.class_ids
    # The best are drawn last, on top.
    for index in reversed(range(len(found))):
        left, top, width, height = boxes[index]
        colour = _COLOURS[class_ids[index] % len(_COLOURS)]
        corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
        thickness = max(1, round(min(width, height) / 40))
        pen.line([*corners, *corners[:2]], colour, thickness, joint="curve")
        for point in [] if found.landmarks is None else found.landmarks[index].tolist():
            pen.circle(point, 0.7 * thickness, colour)
        size = max(10, round(min(width, height, *drawn.size) / 7))
        place, font = (max(left, 0), max(top - 1.3 * size, 0)), ImageFont.load_default(size)
        pen.text(place, captions[index], colour, font, stroke_width=1, stroke_fill="black")
    return drawn
