"""Training on a folder's finished photos, in a process of its own. It prints its progress as JSON."""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from haarwolf._files import describe
from haarwolf._messages import listed
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Request
from haarwolf.datasets.paths import identity
from haarwolf.datasets.reading import find_splits
from haarwolf.datasets.request import SKIP
from haarwolf.datasets.splits import TEST, TRAIN, TRAINVAL, VAL
from haarwolf.formats import DETECTORS, check_destination, save
from haarwolf.labelling.store import Store
from haarwolf.training.material import MIN_PER_CLASS
from haarwolf.training.settings import Settings
from haarwolf.training.trainer import train_and_validate


def tell(**news: object) -> None:
    """This fails, and so ends the training, once the page's server has gone."""
    print(json.dumps(news), flush=True)


class _Bar(tqdm):  # type: ignore[type-arg]
    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        tell(progress=self.n / (self.total or 1))


class _Reporter(Monitor):
    def share_bar(self, total: float, description: str) -> "tqdm[Any]":
        tell(stage=description)
        return _Bar(total=total, disable=True)


def learn(store: Store, output: Path, start: str | None, effort: float) -> None:
    check_destination(output, DETECTORS)
    training, held_out = _photos(store)
    settings = Settings("dense", effort, 0, True, None, None)
    detector, result = train_and_validate(
        training, held_out, None, settings, start, None, False, None, _Reporter(False)
    )
    save(detector, output)
    report = result.report
    figures = [
        {
            "name": name,
            "ap50": report.ap50_by_class[name],
            "objects": own.objects,
            "error": report.count_errors[name],
        }
        for name, own in report.curves.items()
    ]
    tell(figures=figures, likely_error=result.likely_error(), advice=result.advice())


def _photos(store: Store) -> tuple[Dataset, Dataset | None]:
    """The finished photos to train on, and those of the set's own validation split, if it has any."""
    done = {identity(photo) for index, photo in enumerate(store.photos) if store.has_finished_part(index)}
    if len(done) < 2:
        raise ValueError(
            "finish at least two photos first, or a region in each; a few dozen objects make a start"
        )
    splits = find_splits(Request(store.folder, format="yolo", unlabelled=SKIP))
    test, validation = splits.photos(TEST), splits.photos(VAL) - splits.photos(TRAIN)
    photos = splits.gather(TRAIN, [TRAIN, TRAINVAL, VAL, ""], test)
    photos = photos[[identity(photo.image) in done for photo in photos]]
    is_validation = np.array([identity(photo.image) in validation for photo in photos], bool)
    counts = photos[~is_validation].counts()
    rare = {name for name in photos.used_classes if counts[name] < MIN_PER_CLASS}
    if rare and rare.issuperset(photos.used_classes):
        raise ValueError(
            f"label more first: training needs {MIN_PER_CLASS} objects of a class, and ten in all"
        )
    if rare:
        tell(line=f"Not learnt yet, for having under {MIN_PER_CLASS} objects: {listed(sorted(rare))}.")
    photos = Dataset((photo.ignoring(np.isin(photo.labels, list(rare))) for photo in photos), photos.classes)
    return photos[~is_validation], photos[is_validation] if photos[is_validation].used_classes else None


def main() -> None:
    folder, output, start, effort = sys.argv[1:]
    if hasattr(os, "nice"):
        os.nice(10)  # The page comes first.
    warnings.showwarning = lambda message, *_, **__: tell(line=f"Warning: {message}")
    try:
        learn(Store(Path(folder)), Path(output), start or None, float(effort))
    except (BrokenPipeError, KeyboardInterrupt):
        os._exit(1)
    except (OSError, ValueError) as error:
        tell(error=describe(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
