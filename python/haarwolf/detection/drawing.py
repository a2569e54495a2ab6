"""Drawing detections on their picture. This needs Pillow alone."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarwolf import _core
from haarwolf._types import Floats, Indices
from haarwolf.detection.iou import intersections
from haarwolf.detection.polygons import Outlines, box_round, rectangle
from haarwolf.media.images import ImageLike, as_pixels

_COLOURS = ("#00e676", "#ffd600", "#00e5ff", "#ff4081", "#ff9100", "#b388ff", "#ffffff", "#c6ff00")
# A caption may cover this share of another object's box, and nothing of another caption.
_MOST_HIDDEN = 0.15
# Among more objects than this, a caption wider than its object would hide those that were missed.
_CROWD = 20

_font = cache(ImageFont.load_default)


def colour_of(class_id: int) -> str:
    return _COLOURS[class_id % len(_COLOURS)]


def draw(
    image: ImageLike,
    boxes: Floats,
    outlines: Outlines | None,
    class_ids: Indices,
    landmarks: Floats | None,
    captions: Sequence[str],
    bgr: bool,
) -> Image.Image:
    """The best come first. An object with an outline is drawn without its box."""
    if len(captions) != len(boxes):
        raise ValueError(f"there are {len(captions)} captions for {len(boxes)} detections")
    drawn = Image.fromarray(as_pixels(image, bgr=bgr)).convert("RGB")
    pen, boxes = ImageDraw.Draw(drawn), boxes.copy()
    colours = list(map(colour_of, class_ids.tolist()))
    # The best are drawn last, on top.
    for index in reversed(range(len(boxes))):
        rings = [rectangle(boxes[index])]
        if outlines is not None and len(outlines[index]):
            rings, boxes[index] = _core.split_rings(outlines[index]), box_round(outlines[index])
        thickness = max(1, round(min(boxes[index, 2:].min() / 40, max(drawn.size) / 300)))
        for ring in rings:
            pen.line(np.vstack([ring, ring[:2]]).ravel().tolist(), colours[index], thickness, "curve")
        for point in [] if landmarks is None else landmarks[index].tolist():
            pen.circle(point, max(0.7, boxes[index, 2:].min() / 60), colours[index])
    _write_captions(pen, drawn.size, boxes, captions, colours)
    return drawn


def _write_captions(
    pen: ImageDraw.ImageDraw,
    picture: tuple[int, int],
    boxes: Floats,
    captions: Sequence[str],
    colours: list[str],
) -> None:
    # The objects, and then each one's caption once it is written.
    taken = np.vstack([boxes, np.zeros_like(boxes)])
    spare = _MOST_HIDDEN * taken[:, 2:].prod(axis=1)
    for index, (left, top, width, height) in enumerate(boxes.tolist()):
        size = max(10, round(min(width, height, *picture) / 7))
        length = 0.55 * size * len(captions[index])
        if not length or (len(boxes) > _CROWD and length > width):
            continue
        place = np.array(
            [max(min(left, picture[0] - length), 0), max(top - 1.3 * size, 0), length, 1.2 * size]
        )
        is_hidden = intersections(place, taken) > spare
        is_hidden[index] = False
        if not is_hidden.any():
            taken[len(boxes) + index] = place
            pen.text(
                place[:2].tolist(),
                captions[index],
                colours[index],
                _font(size),
                stroke_width=1,
                stroke_fill="black",
            )
