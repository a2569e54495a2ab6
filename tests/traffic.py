"""Made-up traffic, and a detector that finds whatever part of it is in view."""

from collections import Counter

import numpy as np
from scipy import ndimage

import haarwolf as hw
from haarwolf.counting.counter import EventCounter
from haarwolf.counting.shapes import Shapes
from haarwolf.detection import as_detector
from haarwolf.tracking.detecting import track

WIDTH, HEIGHT, SIDE = 240, 160, 20
RED, BLUE = (220, 30, 30), (30, 60, 220)


def ground(kind, width=WIDTH, seed=0):
    """It is grey, whether smooth or rough."""
    cells = np.random.default_rng(seed).integers(60, 180, (HEIGHT // 5, width // 5, 1), np.uint8)
    rough = cells.repeat(5, 0).repeat(5, 1).repeat(3, 2)
    return rough if kind == "rough" else np.full_like(rough, 120)


def frame_of(background, corners, colours=None):
    pixels = background.copy()
    for (x, y), colour in zip(corners, colours or [RED] * len(corners), strict=True):
        pixels[max(y, 0) : max(y + SIDE, 0), max(x, 0) : max(x + SIDE, 0)] = colour
    return pixels


class Patches:
    """Finds each coloured patch that is at least ``least`` pixels wide and high."""

    classes = ("patch",)

    def __init__(self, least=8):
        self._least = least

    def detect(self, image):
        parts = ndimage.find_objects(ndimage.label(np.ptp(image, axis=2) > 60)[0])
        boxes = [[x.start, y.start, x.stop - x.start, y.stop - y.start] for y, x in parts]
        return hw.Detections([box for box in boxes if min(box[2:]) >= self._least], classes=self.classes)


def tracked(frames, least=8):
    return list(track(as_detector(Patches(least)), frames, None, False, 1, {}))


def counted(frames, *lines, least=8):
    """The objects, and then each line's crossings in each direction."""
    counter = EventCounter(Shapes.of(dict(enumerate(lines))))
    events = [event for each in tracked(frames, least) for event in counter.add(each)] + counter.finish()
    crossings = Counter((event.name, event.direction) for event in events)
    return [
        counter.objects()["patch"],
        *(tuple(crossings[str(at), way] for way in line.directions) for at, line in enumerate(lines)),
    ]
