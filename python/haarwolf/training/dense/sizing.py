"""The working size: how large a photo is made before the network sees it."""

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.detection.dense import SIZES, Sizing
from haarwolf.detection.detector import ANY_SIDE
from haarwolf.training.scenes import Photos

# The mean side that the smallest fifth of the objects get, and the median object of any class, if that
# takes a usual size.
_AMPLE_SIDE = 24
_AMPLE_CLASS_SIDE = 20
_USUAL_SIZES = (192, 640)
# Past the usual sizes: the least that they get, and that the median object of any class gets.
_NEEDED_SIDE = 18
_NEEDED_CLASS_SIDE = 11
# Enlarging adds no detail, so it goes no further than this for the objects' sake.
_MAX_ENLARGING = 2.0
_LEAST_SIDE = 6.0


def choose_sizing(photos: Photos, any_scale: bool, size: float | None, min_size: float | None) -> Sizing:
    boxes = np.concatenate([photo.boxes[:, 2:] for photo in photos.data])
    labels = np.concatenate([photo.labels for photo in photos.data])
    longer = np.repeat(photos.sizes.max(axis=1), [len(photo.boxes) for photo in photos.data])
    if min_size is not None:
        wanted = boxes.min(axis=1) >= min_size
        if wanted.mean() < 0.1:
            raise ValueError(f"min_size is {min_size:g}, but nearly all the objects are smaller")
        boxes, labels, longer = boxes[wanted], labels[wanted], longer[wanted]
    if any_scale:
        # The photos' sizes say nothing, so they are seen as they are, with objects of any size.
        least = float(np.clip(boxes.min() / 2, 1.5 * _LEAST_SIDE, _AMPLE_SIDE))
        return Sizing(size or 2 * _USUAL_SIZES[1], 1.0, (least, ANY_SIDE))
    size = size or _size_for(np.sqrt(boxes.prod(axis=1)) / longer, labels, float(np.median(longer)))
    # A small picture may be a part of a large one, whose objects must not be blown up out of all measure.
    max_scale = float(np.clip(2 * np.quantile(size / longer, 0.95), _MAX_ENLARGING, 16))
    sides = boxes * np.minimum(size / longer, max_scale)[:, None]
    least = float(np.clip(np.quantile(sides.min(axis=1), 0.05), _LEAST_SIDE, 256))
    return Sizing(size, max_scale, (least, max(float(np.quantile(sides.max(axis=1), 0.99)), 2 * least)))


def _size_for(shares: Floats, labels: NDArray[np.str_], own_size: float) -> float:
    """``shares`` are the objects' mean sides over their photos' longer ones."""
    small = np.quantile(shares, 0.2)
    smallest_class = min(np.median(shares[labels == name]) for name in np.unique(labels))
    needed = min(max(_NEEDED_SIDE / small, _NEEDED_CLASS_SIDE / smallest_class), _MAX_ENLARGING * own_size)
    ample = max(_AMPLE_SIDE / small, _AMPLE_CLASS_SIDE / smallest_class)
    size = max(np.clip(ample, *_USUAL_SIZES), needed)
    return float(min(32 * round(size / 32), SIZES[1]))
