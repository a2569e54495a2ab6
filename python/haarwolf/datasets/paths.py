"""Finding the photos that annotation files name, and the annotation files of photos."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path, PureWindowsPath

from haarwolf.datasets.text import folded
from haarwolf.images import find_images

IMAGE_FOLDERS = ("images", "JPEGImages", "image", "imgs", "img", "photos")
ANNOTATION_FOLDERS = ("labels", "annotations", "label", "annotation", "annots", "anns", "ann", "xml", "xmls")


def identity(path: object) -> str:
    """Equal for two spellings of one path."""
    return os.path.abspath(str(path))  # noqa: PTH100 (Path.resolve would read the disk for each photo)


def above(folder: Path) -> Path:
    """The parent, of "." too."""
    return Path(os.path.normpath(folder / ".."))


def name_of(folder: Path) -> str:
    return Path(identity(folder)).name


def is_called(folder: Path, names: Iterable[str]) -> bool:
    return name_of(folder).casefold() in map(str.casefold, names)


def subfolders(folder: Path, names: Iterable[str]) -> list[Path]:
    """Those of the names that exist, in any usual case."""
    spellings = ([name, name.lower(), name.capitalize(), name.upper()] for name in names if name.strip("."))
    found = (next((folder / name for name in own if (folder / name).is_dir()), None) for own in spellings)
    return [path for path in found if path]


def counterparts(folder: Path, old: Sequence[str], new: Sequence[str]) -> list[Path]:
    """The same place in a parallel tree: ``labels/train`` for ``images/train``."""
    below = Path()
    while name_of(folder):
        if is_called(folder, old):
            return [twin / below for twin in subfolders(above(folder), new) if (twin / below).is_dir()]
        below, folder = name_of(folder) / below, above(folder)
    return []


def only_photo_folder(parent: Path) -> list[Path]:
    """The one subfolder that is not for annotations, if there is just one, whatever its name."""
    if not os.access(parent, os.R_OK):
        return []
    with os.scandir(parent) as entries:
        folders = (parent / entry.name for entry in entries if entry.is_dir() and entry.name[0] not in "._")
        others = (at for at in folders if not is_called(at, (*ANNOTATION_FOLDERS, "ImageSets")))
        found = list(islice(others, 2))
    return found if len(found) == 1 else []


class PhotoFinder:
    """Remembers the folders that it has listed, so it serves one reading only."""

    def __init__(self) -> None:
        self._stems: dict[Path, dict[str, list[Path]]] = {}
        self._near: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}
        self._shortened: dict[Path, str] = {}

    def near(self, file: Path, by_name: bool = True) -> list[Path]:
        """The folders in which a file's photos may lie, the likeliest first.

        With ``by_name``, ``instances_train.json`` also leads to ``train`` and ``images/train``.
        """
        home = file.parent
        words = (file.stem, file.stem.partition("_")[2], *re.split(r"[_\-. ]", file.stem)) if by_name else ()
        if (home, words) not in self._near:
            folders = [home]
            for base in (home, above(home)):
                own = subfolders(base, (*IMAGE_FOLDERS, "data"))
                named = [folder for parent in (base, *own) for folder in subfolders(parent, words)]
                named += subfolders(base, [f"{word}_images" for word in words])
                inner = [folder for parent in named for folder in subfolders(parent, IMAGE_FOLDERS)]
                folders += [*named, *inner, *own]
                if base == home:
                    folders += counterparts(home, ANNOTATION_FOLDERS, IMAGE_FOLDERS)
            if is_called(home, ANNOTATION_FOLDERS):
                folders += [above(home), *only_photo_folder(above(home))]
            else:
                folders += only_photo_folder(home)
            self._near[home, words] = list(dict.fromkeys(folders))
        return self._near[home, words]

    def find(self, name: str, folders: Sequence[Path]) -> Path:
        """The photo of that name. One that is nowhere gets a path in the first folder, for messages."""
        name = name.strip().replace("\\", "/")
        for folder in folders:
            if (path := folder / name).is_file():
                return path
        written = PureWindowsPath(name)
        parts = written.parts[1:] if written.anchor else written.parts
        if not parts:
            raise ValueError("the image's name is empty")
        # Lists are often written from the folder above.
        places = [*folders, above(folders[0])] if len(parts) > 1 else folders
        if found := self._loosely(parts, places):
            return found
        # A path from another machine ends as the photo's does.
        foreign = written.anchor or parts[0] == ".." or not any((at / parts[0]).is_dir() for at in folders)
        for start in range(1, len(parts) if foreign else 0):
            if found := self._loosely(parts[start:], folders):
                if (other := self._shortened.setdefault(found, name)) != name:
                    raise ValueError(f"neither {other} nor {name} exists, and {found} cannot be both")
                return found
        return folders[0] / name

    def with_stem(self, stem: str, folders: Iterable[Path]) -> list[Path]:
        """The photos with that name before their suffix, from the first folder that has any."""
        for folder in folders:
            if folder not in self._stems:
                stems = self._stems[folder] = {}
                for image in find_images(folder, deep=False) if folder.is_dir() else ():
                    stems.setdefault(folded(image.stem), []).append(image)
            if images := self._stems[folder].get(folded(stem)):
                return [image for image in images if image.stem == stem] or images
        return []

    def for_file(self, file: Path, named: str) -> Path:
        """The photo of a file that describes just one, and calls it ``named``."""
        folders, written = self.near(file, by_name=False), PureWindowsPath(named.strip() or file.stem)
        # Files are often renamed after labelling, so the file's own name counts for more.
        images = self.with_stem(file.stem, folders)
        if len(images) > 1:
            images = [image for image in images if image.suffix.lower() == written.suffix.lower()] or images
        return _only(images) if images else self.find(str(written), folders)

    def _loosely(self, parts: Sequence[str], folders: Sequence[Path]) -> Path | None:
        """Allows what Windows and macOS allow, and a name with no suffix."""
        parents = [folder.joinpath(*parts[:-1]) for folder in folders]
        name = parts[-1]
        for parent in parents:
            images = self.with_stem(Path(name).stem, [parent])
            if images := [image for image in images if folded(image.name) == folded(name)]:
                return _only(images)
        images = self.with_stem(name, parents)
        return _only(images) if images else None


def _only(images: list[Path]) -> Path:
    if len(images) > 1:
        raise ValueError(f"the photo could be {images[0]} or {images[1]}; give its name with its suffix")
    return images[0]
