"""One photo and what is labelled on it."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from haarwolf.detection import UNNAMED as UNNAMED
from haarwolf.detection.polygons import NO_OUTLINE, Outlines, as_outlines, checked_outlines
from haarwolf.media.images import ImageLike, as_pixels


@dataclass(frozen=True, eq=False, init=False, slots=True)
class Photo:
    """An image with its labelled objects. Only ``image`` and ``boxes`` have to be given.

    Attributes
    ----------
    image : path, Pillow image or array
        Give ``bgr=True`` with an array from OpenCV. It is then kept as a Pillow image, in RGB.
    boxes : ndarray of shape (k, 4)
        x, y, width and height. Give None for a crop, which is one object with no box: it then has no
        ``boxes``, but one entry in ``labels``, ``landmarks`` and ``rough_landmarks``.
    labels : ndarray of shape (k,)
        Class names; by default "object". One name stands for all the boxes.
    ignore : ndarray of shape (m, 4)
        Regions that are neither objects nor background.
    landmarks : ndarray of shape (k, p, 2), or None
        NaN where a point is unknown.
    rough_landmarks : ndarray of shape (k,), bool
        Whose landmarks were placed by a model.
    origin : str
        What messages call the photo; by default its path.
    ignore_labels : ndarray of shape (m,)
        The class that each region is ignored for. An empty name, the default, stands for every class.
    crowds : ndarray of shape (m,), bool
        True, the default, where a region covers whatever lies in it; False where it is one hard object.
    box_origins : tuple of str
        The file and line of each box, where they are known.
    outlines : array of k polygons, or None
        Each of shape (n, 2), in pixels. An object that has only a box has one with no points.
    """

    image: ImageLike
    boxes: NDArray[np.float64]
    labels: NDArray[np.str_]
    ignore: NDArray[np.float64]
    landmarks: NDArray[np.float64] | None
    rough_landmarks: NDArray[np.bool_]
    origin: str
    ignore_labels: NDArray[np.str_]
    crowds: NDArray[np.bool_]
    box_origins: tuple[str, ...]
    outlines: Outlines | None

    def __init__(
        self,
        image: ImageLike,
        boxes: ArrayLike | None,
        labels: ArrayLike = UNNAMED,
        ignore: ArrayLike = (),
        landmarks: ArrayLike | None = None,
        rough_landmarks: ArrayLike = False,
        origin: str = "",
        ignore_labels: ArrayLike = "",
        crowds: ArrayLike = True,
        box_origins: Sequence[str] = (),
        *,
        outlines: Iterable[ArrayLike | None] | None = None,
        bgr: bool = False,
    ) -> None:
        rows, regions = box_array(() if boxes is None else boxes, "boxes"), box_array(ignore, "ignore")
        count = 1 if boxes is None else len(rows)
        if box_origins and len(box_origins) != count:
            raise ValueError(f"box_origins must have {count} entries, not {len(box_origins)}")
        values = {
            "image": from_bgr(image) if bgr else image,
            "boxes": rows,
            "labels": _one_each(labels, count, str, "labels"),
            "ignore": regions,
            "landmarks": None if landmarks is None else _landmark_array(landmarks, count),
            "rough_landmarks": _one_each(rough_landmarks, count, bool, "rough_landmarks"),
            "origin": origin or (os.fspath(image) if isinstance(image, str | os.PathLike) else ""),
            "ignore_labels": _one_each(ignore_labels, len(regions), str, "ignore_labels"),
            "crowds": _one_each(crowds, len(regions), bool, "crowds"),
            "box_origins": tuple(box_origins),
            "outlines": None if outlines is None else checked_outlines(outlines, len(rows)),
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def is_crop(self) -> bool:
        return len(self.labels) > len(self.boxes)

    @property
    def outlines_or_empty(self) -> Outlines:
        return as_outlines([NO_OUTLINE] * len(self.boxes)) if self.outlines is None else self.outlines

    def box_origin(self, index: int) -> str:
        """What messages call one of the objects."""
        if self.box_origins:
            return self.box_origins[index]
        return self.origin if self.is_crop else f"{self.origin} boxes[{index}]"

    def replace(self, **changes: Any) -> "Photo":
        """A copy with some attributes changed. A crop stays a crop, and new boxes lose the old outlines."""
        kept = {"outlines": None} if "boxes" in changes else {"boxes": None if self.is_crop else self.boxes}
        return replace(self, **kept | changes)

    def with_objects(self, chosen: NDArray[np.bool_]) -> "Photo":
        """The photo with only the objects for which the mask is true."""
        if chosen.all():
            return self
        return self.replace(
            boxes=self.boxes[chosen[: len(self.boxes)]],
            labels=self.labels[chosen],
            landmarks=None if self.landmarks is None else self.landmarks[chosen],
            rough_landmarks=self.rough_landmarks[chosen],
            box_origins=[self.box_origin(index) for index in np.flatnonzero(chosen).tolist()],
            outlines=None if self.outlines is None else self.outlines[chosen[: len(self.boxes)]],
        )

    def ignoring(self, unwanted: NDArray[np.bool_]) -> "Photo":
        """The photo with some of its objects made ignore regions."""
        if not unwanted.any():
            return self
        regions = self.boxes[unwanted]
        return self.with_objects(~unwanted).replace(
            ignore=np.vstack([self.ignore, regions]),
            ignore_labels=[*self.ignore_labels, *[""] * len(regions)],
            crowds=[*self.crowds, *[False] * len(regions)],
        )

    def only(self, labels: Collection[str]) -> "Photo":
        """The photo without the objects and ignore regions of other classes."""
        objects = np.array([label in labels for label in self.labels.tolist()], bool)
        regions = np.array([not label or label in labels for label in self.ignore_labels.tolist()], bool)
        if objects.all() and regions.all():
            return self
        return self.with_objects(objects).replace(
            ignore=self.ignore[regions],
            ignore_labels=self.ignore_labels[regions],
            crowds=self.crowds[regions],
        )


def from_bgr(image: ImageLike) -> ImageLike:
    """A Pillow image states its colours, so that saying ``bgr=True`` again cannot swap them back."""
    is_colour_array = isinstance(image, np.ndarray) and image.ndim == 3
    return Image.fromarray(as_pixels(image, bgr=True)) if is_colour_array else image


def box_array(boxes: ArrayLike, name: str) -> NDArray[np.float64]:
    try:
        array = np.array(boxes, float, ndmin=2)
    except (TypeError, ValueError):
        array = np.array([np.nan])
    if not array.size:
        return np.empty((0, 4))
    if array.shape[1:] != (4,) or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers of shape (k, 4): x, y, width and height")
    return array


def _one_each(values: ArrayLike, count: int, dtype: type, name: str) -> NDArray[Any]:
    array: NDArray[Any] = np.array(values, dtype)
    if not array.ndim:
        return array.repeat(count)
    if array.shape != (count,):
        raise ValueError(f"{name} must be one value or {count}, one for each box, not of shape {array.shape}")
    return array


def _landmark_array(landmarks: ArrayLike, count: int) -> NDArray[np.float64] | None:
    array = np.array(landmarks, float)
    if not count and array.shape == (0,):
        return None
    if array.ndim != 3 or array.shape[::2] != (count, 2) or np.isinf(array).any():
        raise ValueError(f"landmarks must be finite or NaN, of shape ({count}, points, 2), not {array.shape}")
    return array
