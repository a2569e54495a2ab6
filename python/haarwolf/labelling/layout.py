"""Which of a folder's photos the page shows, and where their label files and class names lie."""

import os
from functools import cache
from pathlib import Path

from haarwolf.datasets import Request
from haarwolf.datasets.class_names import FINISHED_LIST, NAME_LISTS, NameFinder, description_of, read_names
from haarwolf.datasets.label_files import labels_of
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, counterparts, is_called
from haarwolf.datasets.recognising import is_label_file
from haarwolf.datasets.request import Format
from haarwolf.datasets.splits import folder_splits, split_of
from haarwolf.media.images import find_images

RESERVED = (FINISHED_LIST, *NAME_LISTS)


def photos_in(folder: Path) -> list[Path]:
    """A link to a file elsewhere is left out, so that the page shows nothing outside the folder."""
    inside = f"{folder}{os.sep}"
    photos = [photo for photo in find_images(folder) if os.path.realpath(photo).startswith(inside)]
    homes = {photo.parent for photo in photos}
    # Beside a set's "images" lie its masks and plots.
    trees = {
        home
        for home in homes
        if any(is_called(folder / part, IMAGE_FOLDERS) for part in home.relative_to(folder).parts)
    }
    is_set = (
        any(counterparts(home, IMAGE_FOLDERS, LABEL_FOLDERS) for home in trees)
        and not (folder / FINISHED_LIST).exists()
    )
    return [photo for photo in photos if photo.parent in trees or not is_set]


def label_files(folder: Path, photos: list[Path]) -> list[Path]:
    """The file that the readers take for each photo. A new one goes where those of its neighbours are."""
    entries = list(labels_of(Format.YOLO, photos, Request(folder)).photos.values())
    homes: dict[Path, Path] = {}
    for entry in entries:
        if entry.file and entry.image.parent not in homes and is_label_file(entry.file):
            homes[entry.image.parent] = entry.file.parent

    @cache
    def home_of(photo_folder: Path) -> Path:
        return homes.get(photo_folder) or _new_label_folder(folder, photo_folder)

    return [entry.file or home_of(entry.image.parent) / f"{entry.image.stem}.txt" for entry in entries]


def name_finder(folder: Path) -> NameFinder:
    """It finds the names that the readers find."""
    description = description_of(folder, folder.iterdir())
    return NameFinder(folder, read_names(description) if description else None)


def new_names_file(folder: Path, photos: list[Path]) -> Path:
    # A data.yaml for every photo would make training photos of the test photos.
    has_splits = any(folder_splits(folder, photos).values())
    return folder / (NAME_LISTS[0] if has_splits or (folder / FINISHED_LIST).exists() else "data.yaml")


def _new_label_folder(folder: Path, home: Path) -> Path:
    """Beside the photos or, as Ultralytics expects, under ``labels`` for those under ``images``."""
    if twins := [
        twin for twin in counterparts(home, IMAGE_FOLDERS, LABEL_FOLDERS) if any(twin.glob("*.txt"))
    ]:
        return twins[0]
    top = len(folder.parts) - 1 - bool(split_of(folder.name))
    places = [at for at, part in enumerate(home.parts) if part == "images" and at >= top]
    return Path(*home.parts[: places[-1]], "labels", *home.parts[places[-1] + 1 :]) if places else home
