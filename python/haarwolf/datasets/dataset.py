"""A sequence of labelled photos, which every trainer and ``evaluate`` take."""

import copy
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._files import StrPath
from haarwolf._messages import counted, listed
from haarwolf.datasets.photo import Photo, box_array, from_bgr
from haarwolf.media.images import ImageLike, image_list


class Dataset(Sequence[Photo]):
    """Photos with their labelled objects, from :func:`haarwolf.read_dataset` or from your own arrays.

    An index gives a :class:`Photo`. A slice, a list of indices or a mask gives a Dataset with the same
    classes, and ``+`` joins two.

    Parameters
    ----------
    photos : list of Photo
    classes : list of str
        In the order of their numbers. Some may have no objects. By default the photos' labels, sorted.
    landmark_names : list of str
        By default "0", "1" and so on. If there are any, every photo has ``landmarks``.
    format, split : str
        What was read.
    bgr : bool
        Whether the photos that are arrays have OpenCV's order of colours.
    """

    def __init__(
        self,
        photos: Iterable[Photo],
        classes: Iterable[str] | None = None,
        landmark_names: Iterable[str] = (),
        format: str = "arrays",
        split: str | None = None,
        *,
        bgr: bool = False,
    ) -> None:
        given = list(photos)
        if strays := [type(photo).__name__ for photo in given if not isinstance(photo, Photo)]:
            raise ValueError(f"a Dataset holds Photo(image, boxes) entries, not {strays[0]}")
        if len({photo.is_crop for photo in given}) > 1:
            raise ValueError("crops and photos with boxes cannot be in one Dataset")
        found = {label for photo in given for label in photo.labels.tolist()}
        self.classes = tuple(sorted(found) if classes is None else dict.fromkeys(map(str, classes)))
        if unknown := found.difference(self.classes):
            raise ValueError(f"the labels {listed(sorted(unknown))} are not among the classes")
        points = next((photo.landmarks.shape[1] for photo in given if photo.landmarks is not None), 0)
        self.landmark_names = tuple(landmark_names) or tuple(map(str, range(points)))
        self.format = format
        self.split = split
        # What the summary adds about photos that had no labels.
        self.remarks: tuple[str, ...] = ()
        # Whether the files say that a model made the labels, and nobody has checked them.
        self.model_labelled = False
        given = [photo.replace(image=from_bgr(photo.image)) for photo in given] if bgr else given
        self._photos = [self._completed(photo, index) for index, photo in enumerate(given)]

    @classmethod
    def from_lists(
        cls,
        images: Iterable[ImageLike] | StrPath,
        boxes: Iterable[ArrayLike] | None,
        labels: Iterable[ArrayLike] | None = None,
        *,
        bgr: bool = False,
    ) -> "Dataset":
        """From one (k, 4) array per image, or ``boxes=None`` for crops, and optionally k names per image."""
        images = image_list(images)
        all_boxes = [None] * len(images) if boxes is None else _one_per_image(boxes, len(images), "boxes")
        if boxes is not None and (missing := [at for at, rows in enumerate(all_boxes) if rows is None]):
            raise ValueError(f"boxes[{missing[0]}] is None; an image with no objects takes an empty list")
        photos = [_photo(image, all_boxes[index], index) for index, image in enumerate(images)]
        if labels is not None:
            names = _one_per_image(labels, len(images), "labels")
            photos = [photo.replace(labels=own) for photo, own in zip(photos, names, strict=True)]
        return cls(photos, bgr=bgr)

    def to_lists(self) -> tuple[list[ImageLike], list[NDArray[np.float64]] | None]:
        """The images and their boxes, as :meth:`from_lists` takes them."""
        return [photo.image for photo in self], None if self.is_crops else [p.boxes.copy() for p in self]

    def from_bgr(self) -> "Dataset":
        """With the photos that are arrays taken to have OpenCV's order of colours."""
        return self._with([photo.replace(image=from_bgr(photo.image)) for photo in self])

    @property
    def is_crops(self) -> bool:
        """Whether each image is one object with no box."""
        return bool(self._photos) and self._photos[0].is_crop

    @property
    def used_classes(self) -> tuple[str, ...]:
        """The classes that have objects."""
        return tuple(name for name, count in self.counts().items() if count)

    def counts(self) -> dict[str, int]:
        """The number of objects of each class."""
        counts = Counter(label for photo in self for label in photo.labels.tolist())
        return {name: counts[name] for name in self.classes}

    def count_outlines(self) -> int:
        """The number of objects that have an outline."""
        return sum(len(each) > 0 for photo in self if photo.outlines is not None for each in photo.outlines)

    def only(self, labels: str | Iterable[str]) -> "Dataset":
        """Without the objects of other classes. Their photos stay, unless they are crops."""
        wanted = {labels} if isinstance(labels, str) else set(map(str, labels))
        if unknown := sorted(wanted.difference(self.classes)):
            others = f"; there are {listed(self.classes)}" if self.classes else ""
            raise ValueError(f"nothing has the label {unknown[0]!r}{others}")
        kept = self._with([p.only(wanted) for p in self if not p.is_crop or p.labels[0] in wanted])
        kept.classes = tuple(name for name in self.classes if name in wanted)
        kept.remarks = self.remarks
        return kept

    def check_one_class(self) -> None:
        """For a cascade. Crops pass, because their subfolders need not be classes."""
        if len(used := self.used_classes) > 1 and not self.is_crops:
            raise ValueError(f"a cascade finds one class, so choose a label among {listed(used)}")

    def summary(self) -> str:
        """One line: the format, the split, the photos, and the objects of each class."""
        counts = {name: count for name, count in self.counts().items() if count}
        source = f"{self.format}, split {self.split}" if self.split else self.format
        noun = "crop" if self.is_crops else "photo"
        parts = [counted(len(self), noun)]
        if not self.is_crops:
            parts.append(counted(sum(counts.values()), "object"))
        if counts:
            parts[-1] += f" ({listed(f'{name} {count:,}' for name, count in counts.items())})"
        if regions := sum(len(photo.ignore) for photo in self):
            parts.append(counted(regions, "ignore region"))
        if outlines := self.count_outlines():
            parts.append(counted(outlines, "outline"))
        if self.landmark_names:
            parts.append(counted(len(self.landmark_names), "landmark"))
        if self.model_labelled:
            parts.append("model-labelled and not checked")
        notes = [f"{source}: {', '.join(parts)}", *self.remarks]
        if 4 * (empty := sum(not len(photo.labels) for photo in self)) > len(self) > empty > 1:
            notes.append(f"no object in {empty:,} of the photos")
        return "; ".join(notes)

    def __len__(self) -> int:
        return len(self._photos)

    def __iter__(self) -> Iterator[Photo]:
        return iter(self._photos)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Photo: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Dataset": ...
    def __getitem__(self, index: Any) -> "Photo | Dataset":
        if isinstance(index, slice):
            return self._with(self._photos[index])
        if isinstance(index, SupportsIndex) and not np.ndim(index):  # type: ignore[arg-type]
            return self._photos[operator.index(index)]
        chosen = np.arange(len(self))[np.asarray(index)].tolist() if len(index) else []
        return self._with([self._photos[at] for at in chosen])

    def __add__(self, other: "Dataset") -> "Dataset":
        if not isinstance(other, Dataset):
            return NotImplemented
        names = self.landmark_names or other.landmark_names
        if other.landmark_names not in ((), names):
            raise ValueError(f"the landmarks differ: {listed(names)} against {listed(other.landmark_names)}")
        joined = Dataset(
            [*self, *other],
            self.classes + other.classes,
            names,
            "+".join(dict.fromkeys(f"{self.format}+{other.format}".split("+"))),
            "+".join(dict.fromkeys(filter(None, (self.split, other.split)))) or None,
        )
        joined.model_labelled = self.model_labelled or other.model_labelled
        return joined

    def __repr__(self) -> str:
        return f"<Dataset from {self.summary()}>"

    def _with(self, photos: list[Photo]) -> "Dataset":
        part = copy.copy(self)
        part._photos, part.remarks = photos, ()
        return part

    def _completed(self, photo: Photo, index: int) -> Photo:
        if not photo.origin:
            photo = photo.replace(origin=f"images[{index}]")
        points = len(self.landmark_names)
        if photo.landmarks is None:
            return (
                photo.replace(landmarks=np.full((len(photo.labels), points, 2), np.nan)) if points else photo
            )
        if photo.landmarks.shape[1] != points:
            raise ValueError(f"{photo.origin}: it has {photo.landmarks.shape[1]} landmarks, not {points}")
        return photo


def _photo(image: ImageLike, boxes: ArrayLike | None, index: int) -> Photo:
    if boxes is None:
        return Photo(image, None)
    rows = box_array(boxes, f"boxes[{index}]")
    return Photo(image, rows, box_origins=[f"boxes[{index}][{part}]" for part in range(len(rows))])


def _one_per_image(entries: Iterable[Any], count: int, name: str) -> list[Any]:
    if not isinstance(entries, Iterable) or isinstance(entries, str):
        raise ValueError(f"{name} must be a list with one array per image, not {type(entries).__name__}")
    given = list(entries)
    if len(given) != count:
        raise ValueError(
            f"{name} must hold one array per image: there are {count} images and {len(given)} arrays"
        )
    return given
