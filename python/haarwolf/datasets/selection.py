"""From a data set's sources to the Dataset of one split."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.messages import listed, refuse, warn
from haarwolf.datasets.paths import identity, name_of
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.sources import Source
from haarwolf.datasets.splits import TEST, TRAIN, TRAINVAL, VAL, split_of
from haarwolf.datasets.text import folded

ALL = "all"
# Formats differ by a pixel in where they count from, and round.
_SAME_BOX_WITHIN = 2.0


@dataclass(frozen=True)
class Splits:
    """Every source that ``path`` leads to."""

    path: Path
    sources: Sequence[Source]

    @property
    def names(self) -> list[str]:
        """Photos that nothing assigns are for training, if there are splits at all."""
        names = [source.split for source in self.sources]
        return list(dict.fromkeys(name or TRAIN for name in names)) if any(names) else []

    def default(self) -> Dataset:
        """What may be trained on, unless the path itself names another split."""
        names = self.names
        if TRAIN in names or TRAINVAL in names:
            return self.read(TRAIN if TRAIN in names else TRAINVAL)
        if len(names) > 1 or (names == [TEST] and self.path.is_dir() and not self._own_split()):
            raise ValueError(
                f"{self.path}: it has no training split, only {listed(names)}; "
                "choose a split, or name its file or folder"
            )
        return self.read(ALL)

    def for_training(self, split: str | None) -> Dataset:
        if split is not None and split_of(split) == TEST:
            raise ValueError(f"{self.path}: training never takes the test split")
        train = self.default() if split is None else self.read(split, without_test=True)
        if train.split == TEST:
            warnings.warn(
                f"{self.path}: by its name this is a test split; do not evaluate on it", stacklevel=3
            )
        return train

    def for_validation(self, train: Dataset) -> Dataset | None:
        """Some sets give their training or their test photos as the validation split too."""
        if VAL not in self.names:
            return None
        others = {identity(photo.image) for photo in train} | _photos_of(self._of(TEST))
        validation = self._gather(self._of(VAL), VAL, others)
        return validation if len(validation) else None

    def for_evaluation(self, split: str | None) -> Dataset:
        if split is not None:
            return self.read(split)
        if TEST in self.names and VAL in self.names:
            # Public sets often list test photos but keep their annotations back.
            if any(marks.marks for source in self._of(TEST) for marks in source.annotations.photos.values()):
                return self.read(TEST)
            faults = [fault for source in self._of(TEST) for fault in source.annotations.faults]
            cause = faults[0] if faults else f"{self.path}: nothing is marked in the test split"
            warnings.warn(f"{cause}; taking the validation split", stacklevel=3)
            return self.read(VAL)
        return self.read(next((name for name in (TEST, VAL) if name in self.names), ALL))

    def read(self, split: str, without_test: bool = False) -> Dataset:
        if not isinstance(split, str):
            raise ValueError(f"split must be a name such as 'train', not {split!r}")
        name = split_of(split, whole=True) or split
        sources = self._chosen(split, name)
        # Asking for train2017 does not bring train2014 along.
        if name != split and (exact := [source for source in sources if source.name == split]):
            sources = exact
        left_out: set[str] = set()
        if without_test or name in (TRAIN, TRAINVAL):
            sources = [source for source in sources if source.split != TEST]
            left_out = _photos_of(self._of(TEST))
            shared = sorted(left_out & _photos_of(sources)) if name != ALL else []
            warn(shared, len(_photos_of(sources)), "photos are in the test split too, and are left out")
        if name == TRAIN and any(source.split != TRAIN for source in sources):
            left_out |= _photos_of(self._of(VAL)) - _photos_of(self._of(TRAIN))
        if name == ALL and len(self.names) < 2:
            name = next(iter(self.names), self._own_split() or "")
        dataset = self._gather(sources, name or None, left_out)
        if not len(dataset):
            raise ValueError(f"{self.path}: {f'its split {name}' if self.names else 'it'} lists no images")
        return dataset

    def _own_split(self) -> str | None:
        return split_of(name_of(self.path), whole=True) if self.path.is_dir() else None

    def _of(self, *splits: str | None) -> list[Source]:
        return [source for source in self.sources if source.split in splits]

    def _chosen(self, split: str, name: str) -> list[Source]:
        if name == ALL or (not self.names and name == self._own_split()):
            return list(self.sources)
        if name == TRAIN:
            chosen = (self._of(TRAIN) or self._of(TRAINVAL)) + (
                self._of(None) if not self._own_split() else []
            )
        elif name == TRAINVAL:
            chosen = self._of(TRAINVAL) or (self._of(TRAIN, None) and self._of(TRAIN, None, VAL))
        else:
            chosen = self._of(name) or [source for source in self.sources if source.name == split]
        if not chosen:
            others = f"only {listed(self.names)}" if self.names else "nor any other"
            raise ValueError(f"{self.path}: it has no split called {split!r}, {others}")
        return chosen

    def _gather(self, sources: list[Source], split: str | None, left_out: set[str]) -> Dataset:
        if not all(source.is_crops for source in sources):
            crops = [str(source.path) for source in sources if source.is_crops]
            warn(crops, len(sources), "tables have no boxes, and are passed over")
            sources = [source for source in sources if not source.is_crops]
        photos: dict[str, tuple[Source, Photo]] = {}
        joined: Dataset | None = None
        clashes: list[str] = []
        overruled: list[str] = []
        for source in sources:
            keys = [key for key in source.annotations.photos if key not in left_out]
            part = source.annotations.dataset(source.format, keys)
            fresh = []
            for index, (key, photo) in enumerate(zip(keys, part, strict=True)):
                first_source, first = photos.setdefault(key, (source, photo))
                if first is photo:
                    fresh.append(index)
                elif not _agree(first, photo, first_source.format == source.format):
                    (clashes if first_source.format == source.format else overruled).append(
                        f"{first.origin} and {photo.origin}"
                    )
            if joined is None:
                joined = part
            elif fresh:
                joined += part[fresh]
        refuse(clashes, len(photos), "photos are marked differently in two files, so name the one to read")
        warn(overruled, len(photos), "photos are marked differently in two formats, and the first is taken")
        if joined is None:
            return Dataset([])
        joined.split = split
        _warn_of_spellings(joined.classes, self.path)
        return joined


def _photos_of(sources: Iterable[Source]) -> set[str]:
    return {key for source in sources for key in source.annotations.photos}


def _agree(first: Photo, second: Photo, by_label: bool) -> bool:
    if first.boxes.shape != second.boxes.shape or (
        by_label and sorted(first.labels) != sorted(second.labels)
    ):
        return False
    return np.allclose(np.sort(first.boxes, axis=0), np.sort(second.boxes, axis=0), 0, _SAME_BOX_WITHIN)


def _warn_of_spellings(classes: Iterable[str], path: Path) -> None:
    """Single letters may well be classes in both cases."""
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(folded(name), name)) != name and len(name) > 1:
            message = f"{path}: the labels {other!r} and {name!r} differ only in case, and are two classes"
            warnings.warn(message, stacklevel=2)
