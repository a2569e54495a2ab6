"""The files that name a YOLO set's classes, among them Ultralytics' data.yaml, and which of them counts."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, above, counterparts, identity, is_called
from haarwolf.datasets.recognising import opening
from haarwolf.datasets.splits import TRAIN, VAL, split_of
from haarwolf.datasets.text import MODEL_LABELLED, clean_name, flag, read_text
from haarwolf.media.images import find_files

NAME_LISTS = ("classes.txt", "class_names.txt", "labels.txt", "names.txt")
NAME_SUFFIXES = (".names", ".labels")
YAML_SUFFIXES = (".yaml", ".yml")
# A model's configuration has nc too, but no train.
_DESCRIBES = re.compile(r"""(?ms)^["']?names["']? *:|\A(?=.*^nc *:)(?=.*^train *:)""")
_NULLS = ("", "~", "null", "None")
# The labelling page's own folder, which lies beside the class names of each set that it has changed.
PRIVATE = ".haarwolf"
# The page's data.yaml points to this list of finished photos, which it writes for other trainers.
FINISHED_LIST = "labelled.txt"
_HIGHEST_NUMBER = 99_999


@dataclass(frozen=True)
class Names:
    """What the numbers in label files stand for."""

    path: Path
    classes: Mapping[int, str]
    # The points in each row of a pose data set, and the numbers that each has.
    keypoints: tuple[int, int] | None = None
    model_labelled: bool = False
    # Whether the page made the file. It then stands for all the photos in its folder.
    is_pages_own: bool = False

    @cached_property
    def is_on_page(self) -> bool:
        """Whether the set is labelled on the page, where a photo with no label file is not begun."""
        return self.is_pages_own or self.path.with_name(PRIVATE).is_dir()

    def in_order(self) -> list[str]:
        """Each class at its number. A number that has no name stands for itself."""
        count = max(self.classes, default=-1) + 1
        return [clean_name(self.classes.get(number, "")) or str(number) for number in range(count)]


class NameFinder:
    """Finds the names for each folder of label files.

    They are those of the data.yaml that is ``given``, or else the nearest. But a subfolder that was labelled
    alone keeps its own, and one that has none takes those of the set that it is part of.
    """

    def __init__(self, root: Path, given: Names | None = None) -> None:
        self._root, self.given = root, given
        self._is_root_on_page = (root / PRIVATE).is_dir()
        self.of, self._set_in = cache(self._find), cache(_set_in)

    def is_on_page(self, photo_folder: Path, label_folder: Path) -> bool:
        names = self.of(photo_folder, label_folder)
        return names.is_on_page if names else self._is_root_on_page

    def _find(self, photo_folder: Path, label_folder: Path) -> Names | None:
        usual = self.given
        if not usual or usual.is_pages_own:
            usual = _nearest_names(label_folder, self._root)
        around = self._around(photo_folder.resolve())
        if usual and around and around.is_pages_own:
            return max(usual, around, key=lambda names: len(names.path.parent.resolve().parts))
        return usual or around or self.given

    def _around(self, home: Path) -> Names | None:
        folders = (home, *home.parents)
        sets = filter(None, map(self._set_in, folders))
        return next((names for names, places in sets if places.intersection(folders)), None)


def _set_in(folder: Path) -> tuple[Names, set[Path]] | None:
    """The names in a folder, and the folders that they are known to be for."""
    if os.access(folder / PRIVATE, os.F_OK) and (names := _names_in(folder)):
        return names, {folder}
    # A file that nobody named need not describe a data set.
    with suppress(OSError, ValueError):
        names, splits = read_yaml(folder / "data.yaml")
        return names, {place.resolve() for places in splits.values() for place in places}
    return None


def _nearest_names(home: Path, root: Path) -> Names | None:
    """From the label files' folder up to the one that was named, or to the one that holds ``labels``."""
    folders = [home]
    while Path(identity(root)) in Path(identity(folders[-1])).parents:
        folders.append(above(folders[-1]))
    if counterparts(home, LABEL_FOLDERS, IMAGE_FOLDERS):
        while not any(is_called(folder, LABEL_FOLDERS) for folder in folders[:-1]):
            folders.append(above(folders[-1]))
    if names := next(filter(None, map(_names_in, filter(Path.is_dir, folders))), None):
        return names
    # Roboflow's data.yaml lies beside the splits' folders.
    top, description = Path(identity(folders[-1])), above(folders[-1]) / "data.yaml"
    return read_yaml(description)[0] if split_of(top.name) and description.is_file() else None


def _names_in(folder: Path) -> Names | None:
    files = list(find_files(folder, {".txt", *NAME_SUFFIXES, *YAML_SUFFIXES}, deep=False))
    if description := _choose_yaml(files):
        return read_yaml(description)[0]
    lists = [at for at in files if at.name.lower() in NAME_LISTS or at.suffix.lower() in NAME_SUFFIXES]
    found = list(map(read_names, lists))
    if others := [names.path for names in found if names.classes != found[0].classes]:
        raise ValueError(f"{found[0].path} and {others[0]} name the classes differently; keep one")
    return found[0] if found else None


def read_names(path: Path) -> Names:
    is_yaml = path.suffix.lower() in YAML_SUFFIXES
    return read_yaml(path)[0] if is_yaml else Names(path, dict(enumerate(_name_lines(path))))


def _name_lines(path: Path) -> list[str]:
    lines = [line.strip() for line in read_text(path).strip().split("\n")]
    if "" in lines[1:]:
        raise ValueError(f"{path}: an empty line among the names leaves their numbers in doubt")
    return lines if lines[0] else []


def description_of(folder: Path, files: Iterable[Path]) -> Path | None:
    """The data.yaml, among a folder's files, that says which photos to read.

    One that the page made in a subfolder says nothing of the other subfolders.
    """
    found = [file for file in files if file.suffix.lower() in YAML_SUFFIXES]
    inner = (file for file in found if file.name == "data.yaml" and file.parent != folder)
    parts = {file for file in inner if (own := _set_in(file.parent)) and own[0].is_pages_own}
    description = _choose_yaml(file for file in found if file not in parts)
    return description if description and any(read_yaml(description)[1].values()) else None


def _choose_yaml(files: Iterable[Path]) -> Path | None:
    """The file that describes a data set, among those nearest the top."""
    found = [at for at in files if at.suffix.lower() in YAML_SUFFIXES]
    found = [file for file in found if file.name == "data.yaml" or _DESCRIBES.search(opening(file))]
    found = [file for file in found if len(file.parts) == min(len(other.parts) for other in found)]
    found = [file for file in found if file.stem.lower() == "data"] or found
    if len(found) > 1:
        raise ValueError(f"both {found[0]} and {found[1]} describe a data set; name the one to read")
    return found[0] if found else None


def read_yaml(path: Path, images: Path | None = None) -> tuple[Names, dict[str, list[Path]]]:
    """The names, and each split's folders or lists of photos. A place that is nowhere stays as written."""
    import yaml

    try:
        # This loader leaves every value as text, so that a class called "no" or "007" keeps its name.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: not well-formed YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path}: not an Ultralytics data.yaml, with train, val and names")
    given = content.get("names", [])
    keys = list(given) if isinstance(given, dict) else None
    if isinstance(given, str) or not all(
        key.isdecimal() and int(key) <= _HIGHEST_NUMBER for key in keys or ()
    ):
        raise ValueError(f"{path}: names must be a list, or map each class's number to its name")
    texts = _texts(list(given.values()) if isinstance(given, dict) else given, path, "names")
    classes = dict(zip(map(int, keys or range(len(texts))), texts, strict=True))
    shape = _texts(content.get("kpt_shape", []), path, "kpt_shape")
    if shape and not (len(shape) == 2 and shape[0].isdecimal() and shape[1] in ("2", "3")):
        raise ValueError(f"{path}: kpt_shape must be the number of points, then 2 or 3")
    root = next(iter(_texts(content.get("path", ""), path, "path")), "")
    bases = [images, above(images)] if images else [*(path.parent / end for end in _tails(root)), path.parent]
    bases.append(path.parent / "datasets" / _tails(root)[0])
    splits = {
        key: [_place(entry, bases) for entry in _texts(value, path, key) if entry not in _NULLS]
        for key, value in content.items()
        if split_of(key) and key.isalpha()
    }
    if is_pages_own := content.get(TRAIN) == content.get(VAL) == FINISHED_LIST:
        splits |= {TRAIN: [path.parent], VAL: [path.parent]}
    model_labelled = flag(content.get(MODEL_LABELLED, ""), f"{path}: {MODEL_LABELLED}")
    keypoints = (int(shape[0]), int(shape[1])) if shape else None
    return Names(path, classes, keypoints, model_labelled, is_pages_own), splits


def _texts(value: Any, path: Path, key: str) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{path}: {key} must be text, or a list of texts")
    return [text.strip() for text in texts]


def _tails(path: str) -> list[Path]:
    """The path, and if it leads out of its folder, as one from another machine does, its shorter ends."""
    written = PureWindowsPath(path)
    starts = range(1, len(written.parts)) if written.anchor or path.startswith("..") else ()
    return [Path(path.replace("\\", "/")), *(Path(*written.parts[start:]) for start in starts)]


def _place(entry: str, bases: list[Path]) -> Path:
    """Roboflow puts a ``../`` too many before each entry."""
    first, *ends = _tails(entry)
    # A last "images" alone would be the folder of every split.
    ends = [end for end in ends if len(end.parts) > 1 or not any(map(split_of, first.parts[-2:-1]))]
    places = [base / name for name in (first, *ends) for base in bases]
    return next(filter(Path.exists, places), places[0])
