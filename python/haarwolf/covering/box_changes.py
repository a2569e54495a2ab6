"""Noticing that a track's box has come to show something else, by a cut or by a dissolve."""

from collections import deque
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._types import Floats, Indices
from haarwolf.media.images import Pixels
from haarwolf.tracking.detecting import VideoFrame

Crop = NDArray[np.floating]

_SIDE = 10
# Added to the variance, so that the noise in two blank crops does not tell them apart.
_VARIANCE_FLOOR = 25.0
# A difference is 0 for equal crops and about 1 for unrelated ones. From one frame to the next, a face that is
# seen well differs by less than half of this, and 99% of the pairs of people in the ORL photos by more.
_CHANGED = 0.15
# In a dissolve the middle is the mean of the ends, to within this share of their difference. In motion it is
# not. These are the lengths that are tried, in sightings, and the first is a cut.
_BLEND_ERROR = 0.04
_SPANS = np.array([1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64])
# A weak box jitters, so a cut must be one wherever the box is laid, up to this share of its sides away.
_NUDGES = np.array(list(product(np.linspace(-0.2, 0.2, 5), repeat=2)))
# A track that has not been seen for so many frames is forgotten.
_MEMORY = 2 * _SPANS[-1]


class _Sighting(NamedTuple):
    frame: int
    box: Floats
    crop: Crop


class BoxChanges:
    """Holds a tiny crop of each track's latest boxes."""

    def __init__(self) -> None:
        self._latest: dict[int, deque[_Sighting]] = {}

    def changed_since(self, frame: VideoFrame) -> Indices:
        """For each box, the frame in which its track showed something else, or else this frame."""
        since = np.full(len(frame.found), frame.index)
        if frame.image is None or not len(since):
            return since
        self._latest = {
            own: seen for own, seen in self._latest.items() if seen[0].frame > frame.index - _MEMORY
        }
        for row, box in enumerate(frame.found.upright_frames):
            seen = self._latest.setdefault(int(frame.tracks[row]), deque(maxlen=int(_SPANS[-1]) + 1))
            seen.appendleft(_Sighting(frame.index, box, _crop(frame.image, box)))
            since[row] = seen[_length_of_change(seen, frame.image)].frame
        return since


def _length_of_change(seen: deque[_Sighting], pixels: Pixels) -> int:
    """That of the shortest one that ends with the latest sighting, which is first. 0 if there is none."""
    latest, spans = seen[0].crop, _SPANS[: np.searchsorted(_SPANS, len(seen))]
    if not len(spans):
        return 0
    starts, middles = (np.array([seen[back].crop for back in backs]) for backs in (spans, spans // 2))
    changes = _differences(starts, latest)
    if changes[0] > _CHANGED:
        box, sides = seen[0].box, seen[1].box[2:]
        corners = box[:2] + (box[2:] - sides) / 2 + _NUDGES * sides
        nearby = np.array([_crop(pixels, np.append(corner, sides)) for corner in corners])
        changes[0] = _differences(nearby, starts[0]).min()
    is_blend = (spans == 1) | (_differences(middles, (starts + latest) / 2) < _BLEND_ERROR * changes)
    return int(next(iter(spans[is_blend & (changes > _CHANGED)]), 0))


def _crop(pixels: Pixels, box: Floats) -> Crop:
    """Of the part of the box that is in the picture, and to a fraction of a pixel."""
    size = np.array(pixels.shape[1::-1])
    start = box[:2].clip(0, size - 1)
    end = (box[:2] + box[2:]).clip(start + 1, size)
    (left, top), (right, bottom) = start.astype(int), np.ceil(end).astype(int)
    part = Image.fromarray(pixels[top:bottom, left:right]).convert("RGB")
    within = start[0] - left, start[1] - top, end[0] - left, end[1] - top
    return np.asarray(part.resize((_SIDE, _SIDE), Image.Resampling.BOX, within), np.float32).ravel()


def _differences(crops: Crop, others: Crop) -> Floats:
    """One less their correlation, so that a change of light is none."""

    def standardised(own: Crop) -> Floats:
        spread = np.sqrt(own.var(axis=-1, keepdims=True) + _VARIANCE_FLOOR)
        return np.asarray((own - own.mean(axis=-1, keepdims=True)) / spread)

    return np.asarray(np.square(standardised(crops) - standardised(others)).mean(axis=-1) / 2)
