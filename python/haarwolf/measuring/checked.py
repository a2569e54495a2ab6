"""Labels as results: the finished photos' objects, and a model's for the rest."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Mask
from haarwolf.datasets import Photo, Request
from haarwolf.datasets.annotations import Status
from haarwolf.datasets.paths import identity
from haarwolf.datasets.reading import check_present, find_splits
from haarwolf.datasets.regions import DONE, read_regions
from haarwolf.datasets.request import SKIP
from haarwolf.datasets.splits import ALL
from haarwolf.detection import UNNAMED, BaseDetector, Detections
from haarwolf.measuring.columns import as_detections
from haarwolf.media.images import Pixels

# Where a photo's objects come from. Model-labelled files that nobody has checked are a model's too.
LABELS, MODEL, BOTH = "labels", "model", "both"


class Answer(NamedTuple):
    found: Detections
    # Of the photo, and of each object.
    source: str
    sources: NDArray[np.str_]


class _Labelled(NamedTuple):
    photo: Photo
    source: str
    # As shares of its sides. None if all of it is finished.
    regions: Floats | None


class Answers:
    """Without a detector, it has answers only for the finished photos."""

    def __init__(
        self,
        labelled: Iterable[Path],
        detector: BaseDetector | None,
        settings: dict[str, Any],
        format: str | None = None,
    ) -> None:
        """``labelled`` are the folders and label files of data sets."""
        self.detector, self._settings = detector, settings
        self._photos, classes = dict[str, _Labelled](), list[str]()
        for path in labelled:
            classes += self._read(Request(path, format=format, crops=None, unlabelled=SKIP))
        self._names = self.detector.classes if self.detector else ()
        if self._names == (UNNAMED,) and len(set(classes)) == 1:
            self._names = (classes[0],)
        self.classes = tuple(dict.fromkeys([*classes, *self._names]))

    def _read(self, request: Request) -> tuple[str, ...]:
        splits = find_splits(request)
        dataset = check_present(splits.gather(ALL, [ALL], set(), may_be_empty=True))
        entries = {
            key: own for source in reversed(splits.sources) for key, own in source.annotations.photos.items()
        }
        for photo in dataset:
            entry = entries[key := identity(photo.image)]
            source = MODEL if entry.status is Status.UNCHECKED else LABELS
            regions = np.array(read_regions(entry.file, DONE)) if entry.is_partial and entry.file else None
            is_outranked = source == MODEL if self.detector else regions is not None
            if not is_outranked:
                self._photos[key] = _Labelled(photo, source, regions)
        return dataset.classes

    @property
    def labelled_photos(self) -> list[Path]:
        return [Path(str(each.photo.image)) for each in self._photos.values()]

    def has_labels(self, path: Path) -> bool:
        return identity(path) in self._photos

    def of(self, path: Path, pixels: Pixels, threads: int) -> Answer:
        own, size = self._photos.get(identity(path)), np.array(pixels.shape[1::-1])
        parts = {} if own is None else {own.source: as_detections(own.photo)}
        if self.detector and (own is None or own.regions is not None):
            found = self.detector.detect(pixels, n_jobs=threads, **self._settings)
            parts[MODEL] = replace(found, labels=np.take(self._names, found.class_ids), classes=self._names)
        if own and own.regions is not None:
            parts = {
                name: each[_within(each, own.regions, size) == (name == LABELS)]
                for name, each in parts.items()
            }
        # Joining keeps only the columns that all parts have.
        joined = Detections.concatenate(
            each._with_outlines(list(each.outlines_or_empty)) for each in parts.values()
        )
        found = replace(joined, classes=self.classes).clipped(*size.tolist())
        sources = np.repeat(list(parts), list(map(len, parts.values())))
        return Answer(found, BOTH if len(parts) > 1 else next(iter(parts)), sources)


def _within(found: Detections, regions: Floats, size: NDArray[np.int64]) -> Mask:
    """An object belongs to the region that its centre lies in."""
    offsets = ((found.frames[:, :2] + found.frames[:, 2:] / 2) / size)[:, None] - regions[:, :2]
    return np.asarray(np.any(np.all((offsets >= 0) & (offsets <= regions[:, 2:]), axis=2), axis=1))
