"""From a data set's sources to the Dataset of one split."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from haarwolf._messages import counted, listed, refuse, warn
from haarwolf.datasets import paths
from haarwolf.datasets.annotations import Status
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.request import EMPTY, SKIP, Request
from haarwolf.datasets.sources import Source
from haarwolf.datasets.splits import ALL, TEST, TRAIN, TRAINVAL, VAL, split_of
from haarwolf.datasets.text import spelling

# Formats differ by a pixel in where they count from, and round.
_SAME_BOX_WITHIN = 2.0
_WITHOUT_LABELS = (Status.NO_LABELS, Status.NO_BOXES, Status.PENDING)
_NOT_READY = {Status.UNFINISHED: "unfinished photo", Status.UNCHECKED: "unchecked model-labelled photo"}


@dataclass(frozen=True)
class Splits:
    """Every source that a request leads to."""

    request: Request
    sources: Sequence[Source]

    @cached_property
    def names(self) -> list[str]:
        """Photos that nothing assigns are for training, if there are splits at all."""
        found = {name for source in self.sources for name in source.splits}
        names = [name for name in (TRAIN, TRAINVAL, VAL, TEST) if name in found]
        return [TRAIN, *names] if names and "" in found and TRAIN not in found else names

    @cached_property
    def own(self) -> str | None:
        """The split that the path itself names, as ``test.csv``, ``test`` and ``test/images`` do."""
        path = Path(paths.identity(self.request.path))
        is_part = not path.is_dir() or paths.is_called(path, (*paths.IMAGE_FOLDERS, *paths.LABEL_FOLDERS))
        return split_of(path.stem) or (split_of(path.parent.name) if is_part else None)

    def photos(self, *names: str) -> set[str]:
        return {key for source in self.sources for key in source.keys(*names)}

    def default(self) -> Dataset:
        """What may be trained on, unless the path itself names another split."""
        if {TRAIN, TRAINVAL}.intersection(self.names):
            return self.read(TRAIN if TRAIN in self.names else TRAINVAL)
        if len(self.names) > 1 or (self.names == [TEST] and self.own != TEST):
            raise ValueError(
                f"{self.request.path}: it has no training split, only {listed(self.names)}; "
                "choose a split, or name its file or folder"
            )
        return self.read(ALL)

    def read(self, split: str, without_test: bool = False) -> Dataset:
        known = {name for source in self.sources for name in (source.name, *source.splits) if name}
        # Asking for train2017 does not bring train2014 along.
        name, names = split_of(split) or split, [split if split in known else split_of(split) or split]
        if name == ALL or (not self.names and name == self.own):
            name, names = (ALL if self.names[1:] else next(iter(self.names), self.own or "")), [ALL]
        elif names == [TRAIN] and {TRAIN, TRAINVAL}.intersection(self.names):
            names = [TRAIN if TRAIN in known else TRAINVAL, ""]
        elif names == [TRAINVAL] and TRAINVAL not in known and TRAIN in self.names:
            names = [TRAIN, "", VAL]
        elif names[0] not in known:
            others = f"only {listed(self.names)}" if self.names else "nor any other"
            raise ValueError(f"{self.request.path}: it has no split called {split!r}, {others}")
        left_out = (
            self.photos(TEST) if (without_test or name in (TRAIN, TRAINVAL)) and name != TEST else set()
        )
        if left_out and names != [ALL]:
            own = self.photos(*names)
            warn(sorted(left_out & own), len(own), "photos are in the test split too, and are left out")
        if name == TRAIN and self.photos(TRAINVAL, "") and names[0] in (TRAIN, TRAINVAL):
            left_out |= self.photos(VAL) - self.photos(TRAIN)
        return self.gather(name, names, left_out)

    def gather(
        self, split: str, names: Sequence[str], left_out: set[str], may_be_empty: bool = False
    ) -> Dataset:
        """The photos that go by any of the ``names``, as the split ``split``."""
        used = [
            source for source in self.sources if {ALL, source.name or ALL, *source.splits}.intersection(names)
        ]
        chosen, remarks = self._labelled(used, names, left_out)
        photos: dict[str, tuple[Source, Photo]] = {}
        joined, clashes = Dataset([]), []
        for source, keys in zip(used, chosen, strict=True):
            part, fresh = source.annotations.dataset(source.format, keys), []
            for index, (key, photo) in enumerate(zip(keys, part, strict=True)):
                first_source, first = photos.setdefault(key, (source, photo))
                if first is photo:
                    fresh.append(index)
                elif not _agree(first, photo, first_source.format == source.format):
                    clashes.append(f"{first.origin} and {photo.origin}")
            joined = part if not len(joined) else joined + part[fresh] if fresh else joined
        advice = "name the one to read" if len({source.format for source in used}) < 2 else "give --format"
        refuse(clashes, len(photos), f"photos are labelled differently in two files, so {advice}")
        if not (len(joined) or may_be_empty):
            cause = f"has no labelled photos: {'; '.join(remarks)}" if remarks else "lists no images"
            raise ValueError(f"{self.request.path}: {f'its split {split}' if self.names else 'it'} {cause}")
        joined.split, joined.remarks = split or None, remarks
        _warn_of_spellings(joined.used_classes, self.request)
        return joined

    def _labelled(
        self, sources: Sequence[Source], names: Sequence[str], left_out: set[str]
    ) -> tuple[list[list[str]], tuple[str, ...]]:
        """The keys of the photos to take from each source, and what to say of those with no labels."""
        statuses = [
            {key: source.annotations.photos[key].status for key in source.keys(*names) if key not in left_out}
            for source in sources
        ]
        # Where sources differ about a photo, the one that knows most counts.
        best = {
            key: status
            for status in reversed(Status)
            for own in statuses
            for key in own
            if own[key] is status
        }
        counts, choice, taken = Counter(best.values()), self.request.unlabelled, {Status.LABELLED}
        # A model's labels are taken only where there are no better ones.
        if not counts[Status.LABELLED]:
            taken.add(Status.UNCHECKED)
        if counts_as_empty(sum(counts[status] for status in _WITHOUT_LABELS), len(best), choice):
            taken.update(status for status in _WITHOUT_LABELS if choice or status is not Status.PENDING)
        # In a small set, one empty photo is no sign of unfinished work.
        if counts[Status.NO_BOXES] == 1 and not choice:
            taken.add(Status.NO_BOXES)
        chosen = [[key for key in own if own[key] is best[key] and own[key] in taken] for own in statuses]
        left = Counter({status: count for status, count in counts.items() if status not in taken})
        return chosen, (
            *(
                f"{counted(left[status], noun)} left out"
                for status, noun in _NOT_READY.items()
                if left[status]
            ),
            *remark(sum(left[status] for status in _WITHOUT_LABELS), False),
            *remark(
                sum(counts[status] - left[status] for status in (Status.NO_LABELS, Status.PENDING)), True
            ),
        )


def counts_as_empty(unlabelled: int, total: int, choice: str | None) -> bool:
    """Whether the photos that have no labels show no object. If not, they are not yet labelled."""
    return choice == EMPTY if choice else 4 * unlabelled <= total


def remark(count: int, is_empty: bool) -> tuple[str, ...]:
    fate, other = ("taken to show no object", SKIP) if is_empty else ("left out as not yet labelled", EMPTY)
    return (f"{counted(count, 'photo')} with no labels {fate} (--unlabelled {other} changes that)",) * bool(
        count
    )


def _agree(first: Photo, second: Photo, by_label: bool) -> bool:
    if first.boxes.shape != second.boxes.shape or (
        by_label and sorted(first.labels) != sorted(second.labels)
    ):
        return False
    return np.allclose(np.sort(first.boxes, axis=0), np.sort(second.boxes, axis=0), 0, _SAME_BOX_WITHIN)


def _warn_of_spellings(classes: Iterable[str], request: Request) -> None:
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(spelling(name), name)) != name:
            message = (
                f"the labels {other!r} and {name!r} differ only in case or punctuation, and are two classes"
            )
            warnings.warn(f"{request.path}: {message}", stacklevel=2)
