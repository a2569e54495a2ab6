"""What the user named and said, and where that lets an annotation file's photos lie."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf._messages import listed
from haarwolf.datasets import paths
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, PhotoFinder, subfolders
from haarwolf.datasets.splits import split_of


class Format(StrEnum):
    """In the order in which they are taken where two agree about a photo."""

    VOC = "Pascal VOC"
    LABELME = "labelme"
    CVAT = "CVAT"
    LABEL_STUDIO = "Label Studio"
    COCO = "COCO"
    IMGLAB = "imglab"
    TABLE = "table"
    OPENCV = "OpenCV list"
    YOLO = "YOLO"


FORMATS = {format.name.lower().replace("_", "-"): format for format in Format}
SKIP, EMPTY = UNLABELLED = ("skip", "empty")


@dataclass(frozen=True)
class Request:
    """The arguments of :func:`read_dataset`."""

    path: StrPath
    split: str | None = None
    labels: str | Iterable[str] | None = None
    window: tuple[int, int] | None = None
    format: str | None = None
    images: StrPath | None = None
    # None if crops would be of no use.
    crops: bool | None = False
    unlabelled: str | None = None
    # Beside backgrounds, a folder with no annotations is one of crops.
    has_backgrounds: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise ValueError(f"path must name a file or a folder, not be a {type(self.path).__name__}")
        if not isinstance(self.split, str | None):
            raise ValueError(f"split must be a name such as 'train', not {self.split!r}")
        for name, choices in ("format", FORMATS), ("unlabelled", UNLABELLED):
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"{name} must be one of {listed(choices)}, not {getattr(self, name)!r}")
        if self.crops and self.format:
            raise ValueError("crops have no annotations, so give no format with them")
        if self.images is not None and not Path(str(self.images)).is_dir():
            raise ValueError(f"{self.images}: there is no such folder of photos")

    @cached_property
    def root(self) -> Path:
        """The folder that was named, or that of the file."""
        return Path(self.path) if Path(self.path).is_dir() else Path(self.path).parent

    def allows(self, format: Format) -> bool:
        return self.format is None or FORMATS[self.format] is format

    def finder(self, file: Path, part: str = "", names_photos: bool = True) -> PhotoFinder:
        """``part`` is a subfolder that the format may keep the photos in.

        A file that ``names_photos`` may lie in a subfolder of any name, beside the data set's ``images``.
        """
        home, outer = file.parent, paths.above(file.parent)
        if self.images is not None:
            images, below = Path(self.images), Path(os.path.relpath(home, self.root)).parts
            inner = "/".join(name for name in below if name.lower() not in ("..", *LABEL_FOLDERS))
            return PhotoFinder([*subfolders(images, [part, inner]), images], is_given=True)
        is_label_folder = paths.is_called(home, LABEL_FOLDERS)
        is_inner = paths.identity(home) != paths.identity(self.root) and (
            is_label_folder or (names_photos and paths.identity(outer) == paths.identity(self.root))
        )
        trees = [*subfolders(home, IMAGE_FOLDERS), *paths.counterparts(home, LABEL_FOLDERS, IMAGE_FOLDERS)]
        trees += [*subfolders(outer, IMAGE_FOLDERS), outer] if is_inner else []
        bases = [home, *trees, *([outer] if is_label_folder else [])]
        parts = [folder for base in bases for folder in subfolders(base, [part])]
        parts += [folder for parent in parts for folder in subfolders(parent, IMAGE_FOLDERS)]
        return PhotoFinder([home, *parts, *trees])

    def set_finder(self, file: Path) -> PhotoFinder:
        """For a file of many photos: ``instances_X.json`` leads to ``X``, ``val_labels.csv`` to ``val``."""
        coco = re.fullmatch(r"(?:instances|person_keypoints)_(.+)", file.stem)
        words = filter(split_of, re.split(r"[_\-. ]", file.stem) if split_of(file.stem) else ())
        return self.finder(file, coco[1] if coco else next(words, ""))
