"""What a detector returns."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from haarwolf._types import Floats, Indices
from haarwolf.media.images import ImageLike

# The class of objects that were given no name.
UNNAMED = "object"

_COLUMNS = ("boxes", "scores", "angles", "frames", "labels", "landmarks")
_MAX_COORDINATE = 2**30
_CLASSES_IN_REPR = 5


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Detections:
    """What was found in one image. A detector gives the best first.

    A mask, a slice, an index or a list of indices selects Detections, and iterating gives one at a time.
    To make your own, give ``boxes`` and whichever other attributes you have, as lists or arrays.

    Attributes
    ----------
    boxes : ndarray of shape (n, 4), int32
        The upright box round each object: x, y, width and height, cut off at the image's edge.
    scores : ndarray of shape (n,)
        Higher is surer. A Detector's lie between 0 and 1. By default they are 1.
    angles : ndarray of shape (n,)
        Each object's rotation about its centre, in degrees counter-clockwise.
    frames : ndarray of shape (n, 4)
        Each object's own rectangle, before it is rotated, rounded and cut off.
    labels : ndarray of shape (n,), or None
        Each object's class. None where the class has no name, as with a cascade.
    landmarks : ndarray of shape (n, k, 2), or None
        The x and y of each point, for a detector that was trained with some.
    classes : tuple of str
        All that the detector can name. By default they are the labels that occur, or else ``"object"``.
    """

    boxes: NDArray[np.int32]
    scores: Floats
    angles: Floats
    frames: Floats
    labels: NDArray[np.str_] | None
    landmarks: Floats | None
    classes: tuple[str, ...]

    def __init__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        angles: ArrayLike | None = None,
        frames: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        landmarks: ArrayLike | None = None,
        classes: Sequence[str] | None = None,
    ) -> None:
        exact = _rectangles(boxes, "boxes", None)
        count = len(exact)
        angles = np.zeros(count) if angles is None else _numbers(angles, "angles", count)
        if frames is None and angles.any():
            raise ValueError("angles need frames: each object's own rectangle, before it is rotated")
        labels, classes = _named(labels, classes, count)
        vars(self).update(
            boxes=np.rint(exact).astype(np.int32),
            scores=np.ones(count) if scores is None else _numbers(scores, "scores", count),
            angles=angles,
            frames=exact if frames is None else _rectangles(frames, "frames", count),
            labels=labels,
            landmarks=None if landmarks is None else _numbers(landmarks, "landmarks", count, None, 2),
            classes=classes,
        )

    @classmethod
    def from_xyxy(cls, xyxy: ArrayLike, scores: ArrayLike | None = None, **attributes: Any) -> Self:
        """From each box's left, top, right and bottom."""
        corners = _numbers(xyxy, "xyxy", None, 4)
        return cls(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), scores, **attributes)

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> Self:
        """The rows of each part in turn. Landmarks stay if all the rows have equally many."""
        parts = list(parts)
        filled = [part for part in parts if len(part)] or parts[:1]
        if not filled:
            return cls([])
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in filled])
            for name in ("boxes", "scores", "angles", "frames")
        }
        if any(part.labels is not None for part in filled):
            columns["labels"] = np.concatenate([part._names() for part in filled])
        points = [part.landmarks for part in filled if part.landmarks is not None]
        if len(points) == len(filled) and len({own.shape[1] for own in points}) == 1:
            columns["landmarks"] = np.concatenate(points)
        named = [part for part in parts if len(part) or part.labels is not None] or filled
        return cls(**columns, classes=list(dict.fromkeys(name for part in named for name in part.classes)))

    @property
    def xyxy(self) -> Floats:
        """``boxes`` as floats of shape (n, 4): left, top, right and bottom."""
        corners = self.boxes.astype(np.float64)
        corners[:, 2:] += corners[:, :2]
        return corners

    @property
    def upright_frames(self) -> Floats:
        """``boxes`` before they were rounded and cut off: the upright box round each rotated frame."""
        sizes, radians = self.frames[:, 2:], np.radians(self.angles)[:, None]
        outer = np.abs(np.cos(radians)) * sizes + np.abs(np.sin(radians)) * sizes[:, ::-1]
        return np.hstack([self.frames[:, :2] - (outer - sizes) / 2, outer])

    @property
    def class_ids(self) -> Indices:
        """Each object's class as an index into ``classes``, which are the detector's."""
        index_of = {name: index for index, name in enumerate(self.classes)}
        return np.array([index_of[name] for name in self._names().tolist()], np.intp)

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
        """An upright RGB copy of the image with each box, caption and landmark drawn.

        The captions are by default the classes and scores. ``bgr`` says that an array is in OpenCV's order.
        """
        from haarwolf.detection.drawing import draw  # Detecting has no need of Pillow's fonts.

        return draw(image, self, self.captions() if captions is None else captions, bgr)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int | slice | ArrayLike) -> Self:
        rows = np.arange(len(self))[index]  # type: ignore[index]
        if rows.ndim > 1:
            raise IndexError("Detections take one mask, slice, index or list of indices")
        chosen = copy.copy(self)
        for name in _COLUMNS:
            if (column := getattr(self, name)) is not None:
                vars(chosen)[name] = column[rows.reshape(-1)]
        return chosen

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        if not len(self):
            return "<Detections: none>"
        counts = [f"{count} {' '.join(name.split())}" for name, count in self.counts().items() if count]
        shown = ", ".join(counts[:_CLASSES_IN_REPR] + ["..."] * (len(counts) > _CLASSES_IN_REPR))
        if len(self) == 1:
            return f"<Detections: {shown} at {self.boxes[0].tolist()}, score {self.scores[0]:.2f}>"
        return f"<Detections: {shown}, scores {self.scores.min():.2f} to {self.scores.max():.2f}>"

    def _names(self) -> NDArray[np.str_]:
        return np.full(len(self), UNNAMED) if self.labels is None else self.labels


def _numbers(values: ArrayLike, name: str, *shape: int | None) -> Floats:
    """``None`` in the shape is any length. An empty list stands for no rows of any shape."""
    array = np.asarray(values)
    if array.shape == (0,) and not shape[0]:
        array = array.reshape([length or 0 for length in shape])
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "iuf":
        wanted = str(shape).replace("None", "any")
        raise ValueError(
            f"{name} must be numbers of shape {wanted}, not {array.dtype} of shape {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must not hold NaN or infinity")
    return array.astype(np.float64)


def _rectangles(values: ArrayLike, name: str, count: int | None) -> Floats:
    rows = _numbers(values, name, count, 4)
    if (rows[:, 2:] < 0).any() or (np.abs(rows) > _MAX_COORDINATE).any():
        raise ValueError(f"{name} must be x, y, width and height in pixels, with no negative side")
    return rows


def _named(
    labels: ArrayLike | None, classes: Sequence[str] | None, count: int
) -> tuple[NDArray[np.str_] | None, tuple[str, ...]]:
    """The labels and the classes, each filled in from the other where it is missing."""
    known = None if classes is None else tuple(map(str, classes))
    if isinstance(classes, str) or (known and len(set(known)) < len(known)):
        raise ValueError("classes must be a list of different names")
    if labels is None:
        if known in (None, (UNNAMED,)):
            return None, (UNNAMED,)
        if count and len(known) != 1:
            raise ValueError("labels are needed, unless there is exactly one class")
        labels = known[:1] * count
    names = np.asarray(labels).astype(np.str_)
    if names.shape != (count,):
        raise ValueError(f"labels must be one name for each of the {count} boxes, not of shape {names.shape}")
    present = set(names.tolist())
    if known is None:
        return names, tuple(sorted(present))
    if unknown := present.difference(known):
        raise ValueError(f"the label {min(unknown)!r} is not among the classes: {', '.join(known):.200}")
    return names, known
