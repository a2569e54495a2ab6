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
from haarwolf.datasets import Dataset, Photo, Request
from haarwolf.datasets.paths import identity
from haarwolf.datasets.reading import find_splits
from haarwolf.datasets.request import SKIP
from haarwolf.datasets.splits import TEST, TRAIN, TRAINVAL, VAL
from haarwolf.datasets.text import read_json
from haarwolf.formats import check_destination, save
from haarwolf.labelling.store import Store
from haarwolf.training.material import MIN_PER_CLASS
from haarwolf.training.settings import Settings
from haarwolf.training.trainer import train_and_validate

_HELD_OUT_EVERY = 8
_MAX_HELD_OUT = 200


def tell(**news: object) -> None:
    """This fails, and so ends the training, once the page's server has gone."""
    print(json.dumps(news), flush=True)


class _Bar(tqdm):  # type: ignore[type-arg]
    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        tell(progress=self.n / (self.total or 1))


class _Reporter(Monitor):
    def share_bar(self, total: float, description: str) -> "tqdm[Any]":
        return _Bar(total=total, disable=True)


def learn(store: Store, output: Path, start: str | None, effort: float) -> None:
    check_destination(output, cascade=True)
    training, held_out = _photos(store)
    settings = Settings("dense", effort, 0, True, None, None)
    detector, result = train_and_validate(
        training, held_out, None, settings, start, None, False, None, _Reporter(False)
    )
    save(detector, output)
    report = result.report
    tell(
        figures=[
            {"name": name, "ap50": report.ap50_by_class[name], "objects": curve.objects}
            for name, curve in report.curves.items()
        ]
    )
    for line in result.caveats():
        tell(line=line)


def _photos(store: Store) -> tuple[Dataset, Dataset]:
    done = [index for index in range(len(store.photos)) if store.state(index) == "done"]
    if len(done) < 2:
        raise ValueError("finish at least two photos first; ten or twenty make a useful start")
    splits = find_splits(Request(store.folder, format="yolo", unlabelled=SKIP))
    test, validation = splits.photos(TEST), splits.photos(VAL) - splits.photos(TRAIN)
    labelled = splits.gather(TRAIN, [TRAIN, TRAINVAL, VAL, ""], test)
    name_of = {identity(store.photos[index]): store.names[index] for index in done}
    photos = {name_of[key]: photo for photo in labelled if (key := identity(photo.image)) in name_of}
    is_held = _held_out(store, photos, validation)
    training, held_out = (
        [photo for name, photo in photos.items() if is_held[name] == side] for side in (False, True)
    )
    counts = Dataset(training).counts()
    rare = {name for name in Dataset(photos.values()).classes if counts.get(name, 0) < MIN_PER_CLASS}
    if rare and rare.issuperset(counts):
        raise ValueError(
            f"label more first: training needs {MIN_PER_CLASS} objects of a class, and ten in all"
        )
    if rare:
        tell(line=f"Not learnt yet, for having under {MIN_PER_CLASS} objects: {listed(sorted(rare))}.")
    names = labelled.classes
    return Dataset((_without(photo, rare) for photo in training), names), Dataset(
        (_without(photo, rare) for photo in held_out), names
    )


def _held_out(store: Store, photos: dict[str, Photo], validation: set[str]) -> dict[str, bool]:
    """A photo stays on its side for good, since each model goes on from one that has learnt the others."""
    path = store.private("held-out.json")
    sides: dict[str, bool] = read_json(path) if path.exists() else {}
    has_own = any(identity(photo.image) in validation for photo in photos.values())
    new = [name for name in photos if name not in sides]
    for name in new:
        is_due = len(sides) % _HELD_OUT_EVERY == _HELD_OUT_EVERY // 2 and sum(sides.values()) < _MAX_HELD_OUT
        sides[name] = identity(photos[name].image) in validation or (is_due and not has_own)
    if not any(sides[name] and len(photo.boxes) for name, photo in photos.items()):
        filled = [name for name in [*photos, *new] if len(photos[name].boxes)]
        sides.update(dict.fromkeys(filled[-1:], True))
    store.write_private(path, sides)
    return sides


def _without(photo: Photo, classes: set[str]) -> Photo:
    is_rare = np.isin(photo.labels, list(classes))
    return Photo(photo.image, photo.boxes[~is_rare], photo.labels[~is_rare], ignore=photo.boxes[is_rare])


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
