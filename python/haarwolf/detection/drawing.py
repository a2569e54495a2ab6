"""Drawing detections on their picture. This needs Pillow alone."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from haarwolf._types import Floats
from haarwolf.media.images import ImageLike, as_pixels

_COLOURS = ("#00e676", "#ffd600", "#00e5ff", "#ff4081", "#ff9100", "#b388ff", "#ffffff", "#c6ff00")


def draw(
    image: ImageLike,
    boxes: Floats,
    class_ids: Sequence[int],
    landmarks: Floats | None,
    captions: Sequence[str],
    bgr: bool,
) -> Image.Image:
    if len(captions) != len(boxes):
        raise ValueError(f"there are {len(captions)} captions for {len(boxes)} detections")
    drawn = Image.fromarray(as_pixels(image, bgr=bgr)).convert("RGB")
    pen = ImageDraw.Draw(drawn)
    # The best are drawn last, on top.
    for index in reversed(range(len(boxes))):
        left, top, width, height = boxes[index].tolist()
        colour = _COLOURS[class_ids[index] % len(_COLOURS)]
        corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
        thickness = max(1, round(min(width, height) / 40))
        pen.line([*corners, *corners[:2]], colour, thickness, joint="curve")
        for point in [] if landmarks is None else landmarks[index].tolist():
            pen.circle(point, 0.7 * thickness, colour)
        size = max(10, round(min(width, height, *drawn.size) / 7))
        place, font = (max(left, 0), max(top - 1.3 * size, 0)), ImageFont.load_default(size)
        pen.text(place, captions[index], colour, font, stroke_width=1, stroke_fill="black")
    return drawn
