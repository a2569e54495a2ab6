"""What every reader fills in, whatever the format, and how that becomes a Dataset."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.messages import refuse, warn
from haarwolf.datasets.paths import identity
from haarwolf.datasets.photo import UNNAMED, Photo
from haarwolf.datasets.text import clean_name, flag
from haarwolf.images import Grey, upright_size

Point = tuple[float, float]
_UNKNOWN = (math.nan, math.nan)


class MarkKind(Enum):
    OBJECT = auto()
    # One object that need not be found.
    DIFFICULT = auto()
    # Many objects of one class.
    CROWD = auto()
    # As a crowd, but its label may be a mere note, such as "blurred".
    REGION = auto()


# The columns and attributes that make a box something other than an object.
FLAGS = {"iscrowd": MarkKind.CROWD, "ignore": MarkKind.REGION, "difficult": MarkKind.DIFFICULT}


def flagged_kind(values: Mapping[str, object]) -> MarkKind:
    kinds = (kind for name, kind in FLAGS.items() if name in values and flag(values[name], name))
    return next(kinds, MarkKind.OBJECT)


class Status(Enum):
    LABELLED = auto()
    # It may show no object, or be waiting for its labels.
    NO_LABELS = auto()
    # It is known to be waiting.
    PENDING = auto()


class Mark(NamedTuple):
    box: Sequence[float] | None
    label: str
    origin: str
    kind: MarkKind
    points: Mapping[str, Point] | None
    rough: bool


@dataclass(slots=True)
class Marks:
    """One photo's marks, as the file gives them."""

    image: Path
    origin: str
    # The size that the file says the photo has.
    size: Point | None = None
    # Whether coordinates run from 0 to 1.
    in_shares: bool = False
    group: str = ""
    splits: tuple[str, ...] = ()
    status: Status = Status.LABELLED
    # Its own label file, which is read only if the photo is wanted.
    file: Path | None = None
    # A .vec file holds the pixels themselves, and ``image`` is only a name.
    pixels: Grey | None = None
    marks: list[Mark] = field(default_factory=list)

    def add(
        self,
        box: Sequence[float] | None,
        label: str,
        origin: str,
        kind: MarkKind = MarkKind.OBJECT,
        points: Mapping[str, Point] | None = None,
        rough: bool = False,
    ) -> None:
        """With no box, the whole image is the object."""
        if box is not None and not (len(box) == 4 and all(map(math.isfinite, box))):
            raise ValueError("a box must be four finite numbers")
        if points and not all(math.isfinite(x + y) for x, y in points.values()):
            raise ValueError("a landmark must be two finite numbers")
        mark = Mark(box, clean_name(label), origin, kind, points, rough)
        if box is not None or not self.marks:
            self.marks.append(mark)
        elif (mark.label, points) != (self.marks[0].label, self.marks[0].points):
            raise ValueError(f"{self.marks[0].origin} says something else about {self.image.name}")

    def state_size(self, width: float, height: float) -> None:
        # Some tools write 0 for a size that they do not know.
        if 0 < width < math.inf and 0 < height < math.inf:
            if self.size not in (None, (width, height)):
                raise ValueError(f"{self.origin} gives another size for {self.image.name}")
            self.size = (width, height)


class Annotations:
    """Marks by photo, in the order met. Faults are gathered, so that one message can count them all."""

    def __init__(self) -> None:
        self.photos: dict[str, Marks] = {}
        # The order that the files declare, if they do.
        self.classes: list[str] = []
        self.landmark_names: list[str] = []
        self.faults: list[str] = []
        # Given only if these annotations are used.
        self._remarks: dict[str, list[str]] = {}
        self._entries = 0
        self.read_files: Callable[[Sequence[tuple[Path, Marks]], Annotations], None] | None = None

    @contextmanager
    def entry(self, where: str) -> Iterator[str]:
        self._entries += 1
        try:
            yield where
        except (OSError, ValueError, OverflowError) as error:
            self.faults.append(_placed(error, where))

    def photo(self, image: Path, origin: str) -> Marks:
        key = identity(image)
        if key not in self.photos:
            self.photos[key] = Marks(image, origin)
        return self.photos[key]

    def described(self, image: Path, origin: str) -> Marks:
        """For formats that have one entry for each photo."""
        if (photo := self.photo(image, origin)).origin != origin:
            raise ValueError(f"{photo.origin} describes {image} too")
        return photo

    def remark(self, what: str, where: str) -> None:
        """Those with the same ``what`` make one warning."""
        self._remarks.setdefault(what, []).append(where)

    def dataset(self, format: str, keys: Iterable[str]) -> Dataset:
        """Of the photos with those keys."""
        chosen = [self.photos[key] for key in keys]
        if self.read_files:
            self.read_files([(marks.file, marks) for marks in chosen if marks.file and not marks.marks], self)
        if len(self.faults) == 1 and self._entries <= 1:
            raise ValueError(self.faults[0])
        refuse(self.faults, self._entries, "entries cannot be read")
        for what in list(self._remarks):
            warn(self._remarks.pop(what), None, what)
        _check_units(chosen)
        objects = [mark for photo in chosen for mark in photo.marks if mark.kind is MarkKind.OBJECT]
        classes = _ordered({mark.label or UNNAMED for mark in objects}, map(clean_name, self.classes))
        if len(classes) > 1:
            unnamed = [mark.origin for mark in objects if not mark.label]
            warn(unnamed, len(objects), f"objects have no label, and are of the class {UNNAMED!r}")
        points = {name for mark in objects for name in mark.points or ()}
        landmark_names = _ordered({*points, *self.landmark_names} if points else set(), self.landmark_names)
        photos, faults, known = [], [], frozenset(classes)
        for marks in chosen:
            try:
                photos.append(_photo(marks, known, landmark_names))
            except (OSError, ValueError) as error:
                faults.append(_placed(error, marks.origin))
        refuse(faults, len(chosen), "photos do not fit their annotations")
        return Dataset(photos, classes, landmark_names, format)


def _placed(error: Exception, where: str) -> str:
    return str(error) if str(error).startswith(where) else f"{where}: {error}"


def _ordered(names: set[str], declared: Iterable[str]) -> list[str]:
    first = [name for name in dict.fromkeys(declared) if name in names]
    # By length first, so that numbers sort as numbers.
    return first + sorted(names.difference(first), key=lambda at: (len(at) if at.isdigit() else 99, at))


def _check_units(photos: list[Marks]) -> None:
    marks = [mark for photo in photos if not photo.in_shares for mark in photo.marks if mark.box]
    if marks and all(-0.5 <= value <= 1.5 for mark in marks for value in mark.box or ()):
        raise ValueError(f"{marks[0].origin}: the boxes look like shares of the image; give them in pixels")


def _photo(marks: Marks, classes: frozenset[str], landmark_names: list[str]) -> Photo:
    objects = [mark for mark in marks.marks if mark.kind is MarkKind.OBJECT]
    regions = [mark for mark in marks.marks if mark.kind is not MarkKind.OBJECT]
    scale = np.array(_scale(marks) * 2 if marks.marks else (1, 1, 1, 1), float)
    landmarks = None
    if landmark_names:
        points = [[(mark.points or {}).get(name, _UNKNOWN) for name in landmark_names] for mark in objects]
        landmarks = np.array(points, float).reshape(-1, len(landmark_names), 2) * scale[:2]
    return Photo(
        marks.image if marks.pixels is None else marks.pixels,
        None if objects and objects[0].box is None else _boxes(objects) * scale,
        [mark.label or UNNAMED for mark in objects],
        _boxes(regions) * scale,
        landmarks,
        [mark.rough for mark in objects],
        marks.origin,
        [mark.label if mark.kind is not MarkKind.REGION or mark.label in classes else "" for mark in regions],
        [mark.kind is not MarkKind.DIFFICULT for mark in regions],
        [mark.origin for mark in objects],
    )


def _boxes(marks: list[Mark]) -> NDArray[np.float64]:
    return np.array([mark.box for mark in marks], float).reshape(-1, 4)


def _scale(marks: Marks) -> Point:
    """From the file's coordinates to the upright photo's pixels."""
    if marks.size is None and not marks.in_shares:
        return 1.0, 1.0
    try:
        width, height = upright_size(marks.image)
    except (OSError, ValueError):
        if marks.in_shares and marks.image.exists():
            raise
        return 1.0, 1.0  # The photo is named later, along with the other missing or unreadable ones.
    if marks.in_shares or marks.size is None:
        return width, height
    if _same_shape(marks.size, (width, height)):
        return width / marks.size[0], height / marks.size[1]
    cause = "cropped or stretched after labelling"
    if _same_shape(marks.size, (height, width)):
        cause = "labelled with its EXIF rotation ignored, or turned afterwards"
    stated = "{:g}x{:g}".format(*marks.size)
    raise ValueError(f"{marks.image} is {width}x{height}, not {stated} as stated; it was probably {cause}")


def _same_shape(first: Point, second: Point) -> bool:
    """To within the rounding of the smaller one's sides, or a hundredth."""
    difference = abs(first[0] * second[1] / (first[1] * second[0]) - 1)
    return difference <= max(0.01, 1 / min(*first, *second))
