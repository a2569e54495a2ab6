"""What a detector returns.

To add a column, give the class a field and its constructor an argument. Selecting, joining and the hand-over
from the core then carry it. A column whose rows differ in length is an array of objects. Only ``scaled``
needs to know what a column means.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from haarwolf._types import Floats, Indices
from haarwolf.detection.column_checks import (
    UNNAMED,
    checked_bounds,
    checked_names,
    checked_numbers,
    checked_rectangles,
)
from haarwolf.detection.geometry import (
    NO_BOUNDS,
    as_boxes,
    as_corners,
    bounds_that_cut,
    cut_off,
    scaled_frames,
    upright,
)
from haarwolf.detection.polygons import NO_OUTLINE, Outlines, as_outlines, checked_outlines, scaled_outlines
from haarwolf.media.images import ImageLike

_CLASSES_IN_REPR = 5
# The columns that hold pairs of x and y, and so change with the image's scale.
_POINT_COLUMNS = ("landmarks", "bounds")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Detections:
    """What was found in one image. A detector gives the best first.

    A mask, a slice, an index or a list of indices selects Detections, and iterating gives one at a time.
    To make your own, give ``boxes`` or ``frames``, and whichever other attributes you have, as lists or
    arrays. Fractions of a pixel are kept. Beside ``frames``, ``boxes`` say only where the edge cuts them.
    ``dataclasses.replace`` changes some attributes and keeps the others.

    ``boxes``, ``xyxy``, ``xywh`` and ``upright_frames`` follow from ``frames``, ``angles`` and ``bounds``.

    Attributes
    ----------
    frames : ndarray of shape (n, 4)
        Each object's own rectangle, before it is rotated and cut off: x, y, width and height.
    angles : ndarray of shape (n,)
        Each object's rotation about its centre, in degrees counter-clockwise.
    bounds : ndarray of shape (n, 4)
        The left, top, right and bottom of each object's image. By default they are infinite.
    scores : ndarray of shape (n,)
        Higher is surer. A Detector's lie between 0 and 1. By default they are 1.
    labels : ndarray of shape (n,), or None
        Each object's class. None where the class has no name, as with a cascade.
    landmarks : ndarray of shape (n, k, 2), or None
        The x and y of each point, for a detector that was trained with some.
    outlines : array of n polygons, or None
        Each of shape (k, 2): the x and y of its corners. ``detect(image, outlines=True)`` gives them.
    classes : tuple of str
        All that the detector can name. By default they are the labels that occur, or else ``"object"``.
    """

    frames: Floats
    angles: Floats
    bounds: Floats
    scores: Floats
    labels: NDArray[np.str_] | None
    landmarks: Floats | None
    outlines: Outlines | None
    classes: tuple[str, ...]

    def __init__(
        self,
        boxes: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        frames: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        landmarks: ArrayLike | None = None,
        classes: Sequence[str] | None = None,
        *,
        bounds: ArrayLike | None = None,
        outlines: Iterable[ArrayLike] | None = None,
    ) -> None:
        frames, angles, bounds = _geometry(boxes, frames, angles, bounds)
        count = len(frames)
        labels, classes = checked_names(labels, classes, count)
        vars(self).update(
            frames=frames,
            angles=angles,
            bounds=bounds,
            scores=np.ones(count) if scores is None else checked_numbers(scores, "scores", count),
            labels=labels,
            landmarks=None if landmarks is None else checked_numbers(landmarks, "landmarks", count, None, 2),
            outlines=None if outlines is None else checked_outlines(outlines, count),
            classes=classes,
        )

    @classmethod
    def from_xyxy(cls, xyxy: ArrayLike, scores: ArrayLike | None = None, **attributes: Any) -> Self:
        """From each box's left, top, right and bottom."""
        return cls(as_boxes(checked_numbers(xyxy, "xyxy", None, 4)), scores, **attributes)

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> Self:
        """The rows of each part in turn. A column, such as the landmarks, stays if all have it alike."""
        parts = list(parts)
        filled = [part for part in parts if len(part)] or parts[:1]
        if not filled:
            return cls([])
        named = [part for part in parts if len(part) or part.labels is not None] or filled
        columns = {name: _joined([getattr(part, name) for part in filled]) for name in _COLUMNS}
        if columns["labels"] is None and any(part.labels is not None for part in named):
            columns["labels"] = np.concatenate([part._names() for part in filled])
        return cls._unchecked(columns, tuple(dict.fromkeys(name for part in named for name in part.classes)))

    @classmethod
    def _unchecked(cls, columns: Mapping[str, Any], classes: tuple[str, ...]) -> Self:
        """From columns that are known to fit together, with no copy. Those that are missing are None."""
        found = object.__new__(cls)
        vars(found).update({name: columns.get(name) for name in _COLUMNS}, classes=classes)
        return found

    @property
    def upright_frames(self) -> Floats:
        """The upright box round each rotated frame, which may reach beyond the image: x, y, width, height."""
        return upright(self.frames, self.angles)

    @property
    def xyxy(self) -> Floats:
        """Each upright box's left, top, right and bottom, cut off at the image's edge but not rounded."""
        return cut_off(as_corners(self.upright_frames), self.bounds)

    @property
    def xywh(self) -> Floats:
        """The same boxes as ``xyxy``, as x, y, width and height."""
        whole = self.upright_frames
        corners = as_corners(whole)
        kept = cut_off(corners, self.bounds)
        # Adding and subtracting again would change the last bits of a box that is not cut.
        return np.where((kept == corners).all(axis=1, keepdims=True), whole, as_boxes(kept))

    @cached_property
    def boxes(self) -> NDArray[np.int32]:
        """``xywh`` in whole pixels, for slicing and drawing."""
        return self._whole_pixels()

    def scaled(self, across: float, down: float) -> Self:
        """The same objects, in an image whose width and height are multiplied by these."""
        if not (0 < across < np.inf and 0 < down < np.inf):
            raise ValueError(f"across and down must be positive numbers, not {across!r} and {down!r}")
        columns = vars(self) | {"frames": scaled_frames(self.frames, self.angles, across, down)}
        for name in _POINT_COLUMNS:
            if (points := columns[name]) is not None:
                columns[name] = (points.reshape(-1, 2) * (across, down)).reshape(points.shape)
        if self.outlines is not None:
            columns["outlines"] = scaled_outlines(self.outlines, (across, down))
        return self._unchecked(columns, self.classes)

    def clipped(self, width: float, height: float) -> Self:
        """The same objects, with their boxes cut off at the edge of an image of this size."""
        if not (width > 0 and height > 0):
            raise ValueError(f"width and height must be positive numbers, not {width!r} and {height!r}")
        bounds = cut_off(self.bounds, np.array([0.0, 0.0, width, height]))
        return self._unchecked(vars(self) | {"bounds": bounds}, self.classes)

    @property
    def class_ids(self) -> Indices:
        """Each object's class as an index into ``classes``, which are the detector's."""
        index_of = {name: index for index, name in enumerate(self.classes)}
        return np.array([index_of[name] for name in self._names().tolist()], np.intp)

    @property
    def outlines_or_empty(self) -> Outlines:
        """``outlines``, or else a polygon with no points for each object."""
        return as_outlines([NO_OUTLINE] * len(self)) if self.outlines is None else self.outlines

    def counts(self) -> dict[str, int]:
        """How many objects each class has, zeros included."""
        totals = np.bincount(self.class_ids, minlength=len(self.classes))
        return dict(zip(self.classes, totals.tolist(), strict=True))

    def captions(self) -> list[str]:
        """For drawings: each one's class and score."""
        if self.labels is None:
            return [f"{score:.1f}" for score in self.scores]
        return [f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)]

    def plot(
        self, image: ImageLike, *, captions: Sequence[str] | None = None, bgr: bool = False
    ) -> Image.Image:
        """An upright RGB copy of the image with each box or outline, and its landmarks.

        The captions are by default the classes and scores. One that would hide an object is left out.
        ``bgr`` says that an array is in OpenCV's order.
        """
        from haarwolf.detection.drawing import draw  # Detecting has no need of Pillow's fonts.

        captions = self.captions() if captions is None else captions
        return draw(image, self.upright_frames, self.outlines, self.class_ids, self.landmarks, captions, bgr)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int | slice | ArrayLike) -> Self:
        rows = np.arange(len(self))[index]  # type: ignore[index]
        if rows.ndim > 1:
            raise IndexError("Detections take one mask, slice, index or list of indices")
        return self._rows(rows.reshape(-1))

    def __iter__(self) -> Iterator[Self]:
        # Most loops read each box, and all of them are derived in the time of one.
        boxes = self._whole_pixels()
        for rows in np.arange(len(self))[:, None]:
            one = self._rows(rows)
            vars(one)["boxes"] = boxes.take(rows, 0)
            yield one

    def __repr__(self) -> str:
        if not len(self):
            return "<Detections: none>"
        counts = [f"{count} {' '.join(name.split())}" for name, count in self.counts().items() if count]
        shown = ", ".join(counts[:_CLASSES_IN_REPR] + ["..."] * (len(counts) > _CLASSES_IN_REPR))
        if len(self) == 1:
            return f"<Detections: {shown} at {self.boxes[0].tolist()}, score {self.scores[0]:.2f}>"
        return f"<Detections: {shown}, scores {self.scores.min():.2f} to {self.scores.max():.2f}>"

    def _with_outlines(self, polygons: Sequence[Floats]) -> Self:
        return self._unchecked(vars(self) | {"outlines": as_outlines(polygons)}, self.classes)

    def _names(self) -> NDArray[np.str_]:
        return np.full(len(self), UNNAMED) if self.labels is None else self.labels

    def _rows(self, rows: Indices) -> Self:
        own = vars(self)
        chosen = {name: own[name].take(rows, 0) for name in _COLUMNS if own[name] is not None}
        return self._unchecked(chosen, self.classes)

    def _whole_pixels(self) -> NDArray[np.int32]:
        """Rounded first and then cut off, as the core does it for C."""
        corners = cut_off(as_corners(np.rint(self.upright_frames)), np.rint(self.bounds))
        return as_boxes(corners).astype(np.int32)


# Each has one row for each object, or is None.
_COLUMNS = tuple(field.name for field in fields(Detections) if field.name != "classes")


def _geometry(
    boxes: ArrayLike | None, frames: ArrayLike | None, angles: ArrayLike | None, bounds: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """The checked frames, angles and bounds, from whichever were given."""
    given = None if boxes is None else checked_rectangles(boxes, "boxes", None)
    own = (
        given
        if frames is None
        else checked_rectangles(frames, "frames", None if given is None else len(given))
    )
    if own is None:
        raise ValueError("Detections need boxes or frames")
    turns = np.zeros(len(own)) if angles is None else checked_numbers(angles, "angles", len(own))
    if frames is None and np.count_nonzero(turns):
        raise ValueError("angles need frames: each object's own rectangle, before it is rotated")
    if given is not None and frames is not None:
        if bounds is not None:
            raise ValueError("boxes follow from frames and bounds, so change the frames instead")
        return own, turns, bounds_that_cut(upright(own, turns), given)
    return (
        own,
        turns,
        NO_BOUNDS[None].repeat(len(own), 0) if bounds is None else checked_bounds(bounds, len(own)),
    )


def _joined(parts: list[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [part for part in parts if part is not None]
    are_alike = len(present) == len(parts) and len({part.shape[1:] for part in present}) == 1
    return np.concatenate(present) if are_alike else None
