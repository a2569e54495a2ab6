"""Cutting a detected object out of a picture as the training images were cut."""

import math
import warnings
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from haarwolf.classifier.views import Size
from haarwolf.detection import Cascade
from haarwolf.images import Grey
from haarwolf.search.optimizers import Floats


class Framer:
    """Each cascade draws its boxes in its own way, so each is run once on the mean training image."""

    def __init__(self, mean_image: Grey) -> None:
        self.mean_image = mean_image
        self._boxes: WeakKeyDictionary[Cascade, Floats] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Framer, (self.mean_image,)

    def crops(self, grey: Grey, boxes: Floats, angles: Floats, cascade: Cascade) -> list[Grey]:
        if cascade not in self._boxes:
            self._boxes[cascade] = self._find(cascade)
        usual, (height, width) = self._boxes[cascade], self.mean_image.shape
        across, down = np.array([width, height]) / 2 - usual[:2] - usual[2:] / 2
        picture, crops = Image.fromarray(grey), []
        for box, angle in zip(boxes, angles, strict=True):
            scale = math.sqrt(box[2:].prod() / usual[2:].prod())
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            step = np.array([cos * across + sin * down, cos * down - sin * across])
            crops.append(
                _upright(picture, box[:2] + box[2:] / 2 + scale * step, scale, angle, (width, height))
            )
        return crops

    def _find(self, cascade: Cascade) -> Floats:
        """The box that the cascade gives the mean image's object."""
        size = np.array(self.mean_image.shape[::-1])
        # Several windows wide, and with a border for boxes that are wider than the training images.
        scale = min(size / cascade.window) / 6
        canvas = np.minimum(np.ceil(1.5 * size / scale), 2048).astype(int)
        scene = _cut(Image.fromarray(self.mean_image), size / 2, scale, canvas)
        found = cascade.detect(scene, scale_factor=1.05, n_jobs=1)
        if not len(found):
            warnings.warn(
                "the cascade finds nothing in the classifier's mean training image, "
                "so each box is classified as if it were a whole training image",
                stacklevel=4,
            )
            return np.array([0, 0, *size], np.float64)
        box = found.frames[0]
        return np.hstack([(box[:2] - canvas / 2) * scale + size / 2, box[2:] * scale])


def _upright(picture: Image.Image, centre: Floats, scale: float, angle: float, size: Size) -> Grey:
    if angle == 0:
        return _cut(picture, centre, scale, np.array(size))
    left, top = (math.ceil((math.hypot(*size) - side) / 2) + 2 for side in size)
    around = _cut(picture, centre, scale, np.array(size) + 2 * np.array([left, top]))
    turned = Image.fromarray(around).rotate(-angle, Image.Resampling.BICUBIC)
    return np.asarray(turned.crop((left, top, left + size[0], top + size[1])))


def _cut(picture: Image.Image, centre: Floats, scale: float, size: Any) -> Grey:
    """``size`` pixels that are each ``scale`` wide. Past the picture's edge, border pixels repeat."""
    corner, limits = centre - scale * size / 2, np.array(picture.size)
    first = np.ceil(-corner / scale).clip(0, size - 1).astype(int)
    last = np.floor((limits - corner) / scale).clip(first + 1, size).astype(int)
    low = (corner + scale * first).clip(0, limits - min(scale, 1))
    high = (corner + scale * last).clip(low, limits)
    box = low[0], low[1], high[0], high[1]
    inside = picture.resize(tuple((last - first).tolist()), Image.Resampling.BICUBIC, box)
    return np.pad(np.asarray(inside), np.column_stack([first, size - last])[::-1], mode="edge")
