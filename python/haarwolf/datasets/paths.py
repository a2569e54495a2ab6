"""The folders that an annotation file leads to, and the photos in them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from haarwolf.datasets.text import folded
from haarwolf.media.images import IMAGE_SUFFIXES, find_files, find_images

IMAGE_FOLDERS = ("images", "JPEGImages")
LABEL_FOLDERS = ("labels", "annotations")
# Label Studio puts this before the name of each upload, in every format that it exports.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")


class NoPhotosError(ValueError):
    """The annotations lead to none of their photos."""

    def __init__(self, message: str) -> None:
        super().__init__(f"{message}. Give the photos' folder with --images (images= in Python)")


class _EverySuffix:
    def __contains__(self, suffix: object) -> bool:
        return True


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images in a folder and its subfolders, and the other files."""
    every = [(file, file.suffix.lower() in IMAGE_SUFFIXES) for file in find_files(folder, _EverySuffix())]
    others = [file for file, is_image in every if not is_image and file.is_file()]
    return [file for file, is_image in every if is_image], others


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


class PhotoFinder:
    """Finds the photos of one annotation file, or of one folder of label files.

    The first photo decides among the ``folders``, so that a missing one is never taken from another.
    """

    def __init__(self, folders: Iterable[Path], is_given: bool = False) -> None:
        self.folders = list(dict.fromkeys(folders))
        # If the user gave the folders, those in the photos' names need not be there.
        self._is_given = is_given
        self._listings: dict[tuple[Path, bool], dict[str, list[Path]]] = {}
        self._claims: dict[Path, tuple[str, str]] = {}

    def find(self, name: str) -> Path:
        """The photo of that name. One that is nowhere gets a path in the first folder, for messages."""
        name = name.strip().replace("\\", "/")
        if name.startswith("/") and not self._is_given and Path(name).is_file():
            return Path(name)
        for folder in self.folders:
            if not name.startswith("/") and (path := folder / name).is_file():
                return self._claim(folder, path, name, "")
        written = PureWindowsPath(name)
        parts = written.parts[1:] if written.anchor else written.parts
        if not parts:
            raise ValueError("the image's name is empty")
        # A path that was written on another machine, or from another folder, ends as the photo's does.
        is_foreign = self._is_given or bool(written.anchor) or parts[0] == ".."
        is_here = not is_foreign and any((folder / parts[0]).is_dir() for folder in self.folders)
        for start in range(1 if is_here else len(parts)):
            for folder in self.folders:
                if 0 < start == len(parts) - 1 and not (is_foreign or is_called(folder, parts[-2:-1])):
                    continue
                if images := self._matches(folder.joinpath(*parts[start:-1]), parts[-1]):
                    prefix = _UPLOAD_PREFIX.match(parts[-1])
                    dropped = "/".join([*parts[:start], prefix[0] if prefix else ""])
                    return self._claim(folder, only(images), name, dropped)
        return self.folders[0] / name

    def named_as(self, file: Path) -> list[Path]:
        """The photos that have a label file's name."""
        for folder in self.folders:
            if images := self._matches(folder, file.stem):
                self.folders = [folder]
                return images
        return []

    def _claim(self, folder: Path, photo: Path, name: str, dropped: str) -> Path:
        self.folders = [folder]
        other, other_dropped = self._claims.setdefault(photo, (name, dropped))
        if other_dropped != dropped:
            raise ValueError(f"{other} and {name} are two photos, and {photo} cannot be both")
        return photo

    def _matches(self, folder: Path, name: str) -> list[Path]:
        """Allows what Windows and macOS allow, a name with no suffix, and the name of an upload."""
        images = self._listing(folder, as_uploads=False).get(folded(name), [])
        if not images and (prefix := _UPLOAD_PREFIX.match(name)):
            return self._listing(folder, as_uploads=True).get(_as_upload(unquote(name[prefix.end() :])), [])
        return [image for image in images if image.stem == name] or images if images[1:] else images

    def _listing(self, folder: Path, as_uploads: bool) -> dict[str, list[Path]]:
        if (folder, as_uploads) not in self._listings:
            listing = self._listings[folder, as_uploads] = {}
            for image in find_images(folder, deep=False) if folder.is_dir() else ():
                name = _as_upload(image.name) if as_uploads else folded(image.name)
                for key in (name, name.rpartition(".")[0]):
                    listing.setdefault(key, []).append(image)
        return self._listings[folder, as_uploads]


def only(images: list[Path]) -> Path:
    if len(images) > 1:
        raise ValueError(f"the photo could be {images[0]} or {images[1]}; give its name with its suffix")
    return images[0]


def _as_upload(name: str) -> str:
    """A file's name as Label Studio's web framework stores it."""
    return re.sub(r"[^-\w.]", "", folded(name).replace(" ", "_"))
