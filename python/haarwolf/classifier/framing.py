"""Cutting a detected object out of a picture as the training images were cut."""

import warnings
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from haarwolf import _core
from haarwolf._types import Floats
from haarwolf.classifier.views import COLOUR_SIDE, at_size
from haarwolf.detection import BaseDetector, Cascade
from haarwolf.features.histograms import Prepared
from haarwolf.media.images import Pixels, as_grey

# The side at which a Detector is shown a mean image or a box. It is known to hold an object, so a low
# score will do.
_SHOWN_SIDE = 96
_MIN_SCORE = 0.1


class Framer:
    """Each detector draws its boxes in its own way, so each is run once on the mean training image.

    With ``stretches``, the training images need not be aligned: if their mean shows the detector nothing,
    each box is stretched to a whole image.
    """

    def __init__(self, mean_image: Pixels, stretches: bool = False) -> None:
        self.mean_image, self._stretches = mean_image, stretches
        self._boxes: WeakKeyDictionary[BaseDetector, Floats | None] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Framer, (self.mean_image, self._stretches)

    def crops(self, pixels: Pixels, boxes: Floats, angles: Floats, detector: BaseDetector) -> list[Pixels]:
        if detector not in self._boxes:
            self._boxes[detector] = self._find(detector)
        usual, (height, width) = self._boxes[detector], self.mean_image.shape[:2]
        if usual is None:
            return list(_crop(pixels, np.column_stack([boxes, angles]).tolist(), (width, height)))
        size = np.array([width, height])
        across, down = size / 2 - usual[:2] - usual[2:] / 2
        scales = np.sqrt(boxes[:, 2:].prod(axis=1, keepdims=True) / usual[2:].prod())
        if detector.landmark_names:
            across = across + _turns(pixels, boxes, angles, detector) * usual[2]
        cos, sin = np.cos(np.radians(angles)), np.sin(np.radians(angles))
        steps = np.column_stack([cos * across + sin * down, cos * down - sin * across])
        corners = boxes[:, :2] + boxes[:, 2:] / 2 + scales * (steps - size / 2)
        frames = np.column_stack([corners, scales * size, angles])
        return list(_crop(pixels, frames.tolist(), (width, height)))

    def _find(self, detector: BaseDetector) -> Floats | None:
        """The box that the detector gives the mean image's object."""
        size = np.array(self.mean_image.shape[1::-1])
        settings: dict[str, Any]
        if isinstance(detector, Cascade):
            scale, settings = min(size / detector.window) / 6, {"scale_factor": 1.05}
        else:
            scale = min(size) / _SHOWN_SIDE
            settings = _lenient_settings(detector, _SHOWN_SIDE / 6, 2 * _SHOWN_SIDE)
        # With a border, for boxes that are wider than the training images.
        canvas = np.minimum(np.ceil(1.5 * size / scale), 2048).astype(int)
        corner = (size - scale * canvas) / 2
        (scene,) = _crop(self.mean_image, [[*corner, *(scale * canvas), 0]], (canvas[0], canvas[1]))
        found = detector.detect(scene, n_jobs=1, **settings)
        if not len(found):
            if self._stretches:
                return None
            warnings.warn(
                "the detector finds nothing in the classifier's mean training image, "
                "so each box is classified as if it were a whole training image",
                stacklevel=4,
            )
            return np.array([0, 0, *size], np.float64)
        box = found.frames[0].copy()
        if found.landmarks is not None:
            box[0] = found.landmarks[0, :, 0].mean() - box[2] / 2
        return np.hstack([corner + box[:2] * scale, box[2:] * scale])


def _lenient_settings(detector: BaseDetector, min_size: float, max_size: float) -> dict[str, Any]:
    sizes = {"min_size": min_size, "max_size": max_size}
    try:
        detector.check_settings(**sizes)
    except TypeError:  # A detector of the user's own need not take sizes.
        sizes = {}
    return {**sizes, "min_score": _MIN_SCORE} if detector.scores_are_probabilities else sizes


def _turns(pixels: Pixels, boxes: Floats, angles: Floats, detector: BaseDetector) -> Floats:
    """How far each object's landmarks lie to the right of its box's middle, in widths of the box.

    When a head turns, its box moves sideways, while the training images stay centred on its features.
    """
    sides = np.sqrt(boxes[:, 2:].prod(axis=1, keepdims=True))
    around = np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2 - sides, 2 * sides, 2 * sides, angles])
    turns, settings = np.zeros(len(boxes)), _lenient_settings(detector, _SHOWN_SIDE / 4, _SHOWN_SIDE)
    for index, scene in enumerate(_crop(pixels, around.tolist(), (_SHOWN_SIDE, _SHOWN_SIDE))):
        found = detector.detect(scene, n_jobs=1, **settings)
        apart = np.abs(found.frames[:, :2] + found.frames[:, 2:] / 2 - _SHOWN_SIDE / 2).max(axis=1)
        if found.landmarks is not None and len(same := np.flatnonzero(apart < _SHOWN_SIDE / 6)):
            shift = found.landmarks[same[0], :, 0].mean() / _SHOWN_SIDE - 0.5
            turns[index] = shift * 2 * sides[index, 0] / boxes[index, 2]
    return turns


def _crop(pixels: Pixels, frames: list[list[float]], size: tuple[int, int]) -> Pixels:
    if pixels.ndim == 2:
        return _core.crop(pixels, frames, size)
    return np.stack(
        [_core.crop(np.ascontiguousarray(pixels[..., band]), frames, size) for band in range(3)], 3
    )


def mean_picture(images: Sequence[Prepared]) -> Pixels:
    """In colour if the images have some, since a detector may need it."""
    mean = sum((image.grey.astype(np.int64) for image in images), np.zeros(images[0].grey.shape)) / len(
        images
    )
    if coloured := [image.colours for image in images if image.colours is not None]:
        total = sum(coloured, np.zeros((COLOUR_SIDE, COLOUR_SIDE, 3)))
        colours = at_size(np.rint(total / len(coloured)).astype(np.uint8), (mean.shape[1], mean.shape[0]))
        mean = (mean - as_grey(colours))[..., None] + colours
    picture: Pixels = np.rint(mean).clip(0, 255).astype(np.uint8)
    return picture


def checked_boxes(boxes: Any, angles: Any) -> tuple[Floats, Floats]:
    frames = np.asarray(boxes) if np.size(boxes) else np.empty((0, 4))
    if frames.shape[1:] != (4,) or frames.dtype.kind not in "iuf":
        raise ValueError(f"boxes must be numbers of shape (n, 4), not {frames.dtype} of shape {frames.shape}")
    if not ((np.abs(frames) < 2**31).all() and (frames[:, 2:] >= 1).all()):
        raise ValueError("boxes must be finite, and at least one pixel wide and high")
    rotations = np.zeros(len(frames)) if angles is None else np.asarray(angles)
    if (
        rotations.shape != (len(frames),)
        or rotations.dtype.kind not in "iuf"
        or not np.isfinite(rotations).all()
    ):
        raise ValueError("angles must be one finite number for each box")
    return frames.astype(np.float64), rotations.astype(np.float64)
