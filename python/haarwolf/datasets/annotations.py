"""What every reader fills in, whatever the format, and how that becomes a Dataset."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf._messages import refuse, warn
from haarwolf._types import Floats
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.paths import identity
from haarwolf.datasets.photo import UNNAMED, Photo
from haarwolf.datasets.shapes import Figure, united_figures
from haarwolf.datasets.text import clean_name, flag
from haarwolf.detection.polygons import NO_OUTLINE, scaled_outlines
from haarwolf.media.images import Grey, upright_size

Point = tuple[float, float]
_UNKNOWN = (math.nan, math.nan)


class ShapeKind(Enum):
    OBJECT = auto()
    # One object that need not be found.
    DIFFICULT = auto()
    # Many objects of one class.
    CROWD = auto()
    # As a crowd, but its label may be a mere note, such as "blurred".
    REGION = auto()


# The columns and attributes that make a box something other than an object.
FLAGS = {
    **dict.fromkeys(("iscrowd", "isgroupof", "groupof"), ShapeKind.CROWD),
    "ignore": ShapeKind.REGION,
    "difficult": ShapeKind.DIFFICULT,
}


def flagged_kind(*groups: Mapping[str, object]) -> ShapeKind:
    """From all that a file says of a shape. Case and underscores in a flag's name do not matter."""
    kinds = {
        kind
        for values in groups
        for name, value in values.items()
        if (kind := _kind_named(name)) and flag(value, name)
    }
    return next(kind for kind in FLAGS.values() if kind in kinds) if kinds else ShapeKind.OBJECT


@lru_cache(256)
def _kind_named(name: str) -> ShapeKind | None:
    return FLAGS.get(re.sub(r"[\W_]", "", name).lower())


class Status(Enum):
    """How far a photo is labelled, from the most to the least."""

    LABELLED = auto()
    # A model made its labels, and nobody has checked them.
    UNCHECKED = auto()
    # Some of its objects may have no box yet.
    UNFINISHED = auto()
    # It has no label file. It may show no object, or be waiting for its labels.
    NO_LABELS = auto()
    # The same, but it is listed with no boxes, by a tool that also lists the photos that nobody has opened.
    NO_BOXES = auto()
    # It is known to be waiting.
    PENDING = auto()


class Shape(NamedTuple):
    box: Sequence[float] | None
    label: str
    origin: str
    kind: ShapeKind
    points: Mapping[str, Point] | None
    rough: bool
    group: str
    outline: Floats


@dataclass(slots=True)
class Entry:
    """One photo's shapes, as the file gives them."""

    image: Path
    origin: str
    # The size that the file says the photo has.
    size: Point | None = None
    # Whether coordinates run from 0 to 1.
    in_shares: bool = False
    group: str = ""
    splits: tuple[str, ...] = ()
    status: Status = Status.LABELLED
    # Whether it was finished on the labelling page, which makes it part of the set whatever a list says.
    is_checked: bool = False
    # Whether only some regions of it are finished.
    is_partial: bool = False
    # Its own label file, which is read only if the photo is wanted.
    file: Path | None = None
    # A .vec file holds the pixels themselves, and ``image`` is only a name.
    pixels: Grey | None = None
    shapes: list[Shape] = field(default_factory=list)

    def add(
        self,
        figure: Figure | Sequence[float] | None,
        label: str,
        origin: str,
        kind: ShapeKind = ShapeKind.OBJECT,
        points: Mapping[str, Point] | None = None,
        rough: bool = False,
        group: str = "",
    ) -> None:
        """With no box, the whole image is the object. Shapes with one label and ``group`` are its parts."""
        box, outline = figure if isinstance(figure, Figure) else (figure, NO_OUTLINE)
        if box is not None and not (len(box) == 4 and all(map(math.isfinite, box))):
            raise ValueError("a box must be four finite numbers")
        if points and not all(math.isfinite(x + y) for x, y in points.values()):
            raise ValueError("a landmark must be two finite numbers")
        shape = Shape(box, clean_name(label), origin, kind, points, rough, group, outline)
        for index, part in enumerate(self.shapes if group else ()):
            if box and part.box and (part.group, part.label, part.kind) == (group, shape.label, kind):
                whole = united_figures(Figure(part.box, part.outline), Figure(box, outline))
                self.shapes[index] = part._replace(box=whole.box, outline=whole.outline)
                return
        if box is not None or not self.shapes:
            self.shapes.append(shape)
        elif (shape.label, points) != (self.shapes[0].label, self.shapes[0].points):
            raise ValueError(f"{self.shapes[0].origin} says something else about {self.image.name}")

    def state_size(self, width: float, height: float) -> None:
        # Some tools write 0 for a size that they do not know.
        if 0 < width < math.inf and 0 < height < math.inf:
            if self.size not in (None, (width, height)):
                raise ValueError(f"{self.origin} gives another size for {self.image.name}")
            self.size = (width, height)


class Annotations:
    """Shapes by photo, in the order met. Faults are gathered, so that one message can count them all."""

    def __init__(self) -> None:
        self.photos: dict[str, Entry] = {}
        # The order that the files declare, if they do.
        self.classes: list[str] = []
        self.landmark_names: list[str] = []
        self.faults: list[str] = []
        # Given only if these annotations are used.
        self._remarks: dict[str, list[str]] = {}
        self._entries = 0
        self.read_files: Callable[[Sequence[tuple[Path, Entry]], Annotations], None] | None = None

    @contextmanager
    def entry(self, where: str) -> Iterator[str]:
        self._entries += 1
        try:
            yield where
        except (OSError, ValueError, OverflowError) as error:
            self.faults.append(_placed(error, where))

    def photo(self, image: Path, origin: str) -> Entry:
        key = identity(image)
        if key not in self.photos:
            self.photos[key] = Entry(image, origin)
        return self.photos[key]

    def described(self, image: Path, origin: str) -> Entry:
        """For formats that have one entry for each photo."""
        if (photo := self.photo(image, origin)).origin != origin:
            raise ValueError(f"{photo.origin} describes {image} too")
        return photo

    def doubt_empty_photos(self) -> None:
        """For a format that lists a photo whether or not anyone has labelled it."""
        for photo in self.photos.values():
            if not photo.shapes:
                photo.status = Status.NO_BOXES

    def remark(self, what: str, where: str) -> None:
        """Those with the same ``what`` make one warning."""
        self._remarks.setdefault(what, []).append(where)

    def dataset(self, format: str, keys: Iterable[str]) -> Dataset:
        """Of the photos with those keys."""
        chosen = [self.photos[key] for key in keys]
        if self.read_files:
            self.read_files(
                [(entry.file, entry) for entry in chosen if entry.file and not entry.shapes], self
            )
        if len(self.faults) == 1 and self._entries <= 1:
            raise ValueError(self.faults[0])
        refuse(self.faults, self._entries, "entries cannot be read")
        for what in list(self._remarks):
            warn(self._remarks.pop(what), None, what)
        _check_units(chosen)
        objects = [shape for photo in chosen for shape in photo.shapes if shape.kind is ShapeKind.OBJECT]
        used = frozenset(shape.label or UNNAMED for shape in objects)
        classes = _ordered(used, (clean_name(name) or UNNAMED for name in self.classes))
        if len(used) > 1:
            unnamed = [shape.origin for shape in objects if not shape.label]
            warn(unnamed, len(objects), f"objects have no label, and are of the class {UNNAMED!r}")
        points = {name for shape in objects for name in shape.points or ()}
        landmark_names = _ordered(points, self.landmark_names) if points else []
        photos, faults = [], []
        for entry in chosen:
            try:
                photos.append(_photo(entry, used, landmark_names))
            except (OSError, ValueError) as error:
                faults.append(_placed(error, entry.origin))
        refuse(faults, len(chosen), "photos do not fit their annotations")
        dataset = Dataset(photos, classes, landmark_names, format)
        dataset.model_labelled = any(entry.status is Status.UNCHECKED for entry in chosen)
        return dataset


def _placed(error: Exception, where: str) -> str:
    return str(error) if str(error).startswith(where) else f"{where}: {error}"


def _ordered(names: Set[str], declared: Iterable[str]) -> list[str]:
    """A declared name keeps its place, even if nothing has it."""
    first = list(dict.fromkeys(declared))
    # By length first, so that numbers sort as numbers.
    return first + sorted(names - set(first), key=lambda at: (len(at) if at.isdigit() else 99, at))


def _check_units(photos: list[Entry]) -> None:
    shapes = [shape for photo in photos if not photo.in_shares for shape in photo.shapes if shape.box]
    if shapes and all(-0.5 <= value <= 1.5 for shape in shapes for value in shape.box or ()):
        raise ValueError(f"{shapes[0].origin}: the boxes look like shares of the image; give them in pixels")


def _photo(entry: Entry, classes: frozenset[str], landmark_names: list[str]) -> Photo:
    objects = [shape for shape in entry.shapes if shape.kind is ShapeKind.OBJECT]
    regions = [shape for shape in entry.shapes if shape.kind is not ShapeKind.OBJECT]
    scale = np.array(_scale(entry) * 2 if entry.shapes else (1, 1, 1, 1), float)
    landmarks, outlines = None, [shape.outline for shape in objects]
    if landmark_names:
        points = [[(shape.points or {}).get(name, _UNKNOWN) for name in landmark_names] for shape in objects]
        landmarks = np.array(points, float).reshape(-1, len(landmark_names), 2) * scale[:2]
    return Photo(
        entry.image if entry.pixels is None else entry.pixels,
        None if objects and objects[0].box is None else _boxes(objects) * scale,
        [shape.label or UNNAMED for shape in objects],
        _boxes(regions) * scale,
        landmarks,
        [shape.rough for shape in objects],
        entry.origin,
        [
            shape.label if shape.kind is not ShapeKind.REGION or shape.label in classes else ""
            for shape in regions
        ],
        [shape.kind is not ShapeKind.DIFFICULT for shape in regions],
        [shape.origin for shape in objects],
        outlines=scaled_outlines(outlines, scale[:2]) if any(map(len, outlines)) else None,
    )


def _boxes(shapes: list[Shape]) -> NDArray[np.float64]:
    return np.array([shape.box for shape in shapes], float).reshape(-1, 4)


def _scale(entry: Entry) -> Point:
    """From the file's coordinates to the upright photo's pixels."""
    if entry.size is None and not entry.in_shares:
        return 1.0, 1.0
    try:
        width, height = upright_size(entry.image)
    except (OSError, ValueError):
        if entry.in_shares and entry.image.exists():
            raise
        return 1.0, 1.0  # The photo is named later, along with the other missing or unreadable ones.
    if entry.in_shares or entry.size is None:
        return width, height
    if _same_shape(entry.size, (width, height)):
        return width / entry.size[0], height / entry.size[1]
    cause = "cropped or stretched after labelling"
    if _same_shape(entry.size, (height, width)):
        cause = "labelled with its EXIF rotation ignored, or turned afterwards"
    stated = "{:g}x{:g}".format(*entry.size)
    raise ValueError(f"{entry.image} is {width}x{height}, not {stated} as stated; it was probably {cause}")


def _same_shape(first: Point, second: Point) -> bool:
    """To within the rounding of the smaller one's sides, or a hundredth."""
    difference = abs(first[0] * second[1] / (first[1] * second[0]) - 1)
    return difference <= max(0.01, 1 / min(*first, *second))
