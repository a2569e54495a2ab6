"""Text files that list images: backgrounds, crops, and the photos of a split."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf._messages import refuse, warn
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.paths import IMAGE_FOLDERS, above, identity, is_called, subfolders
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.request import Request
from haarwolf.datasets.splits import split_of
from haarwolf.datasets.text import read_lines
from haarwolf.media.images import ImageLike, each_image, find_images

# A flag, a class or the annotation's path may follow the image.
_SECOND_COLUMN = re.compile(r"\s+(-?\d+|\S+\.xml)$|(?<=\.\w{3})\s+\w+$")


def voc_root(listing: Path) -> Path | None:
    """The data set's folder, if the list is where Pascal VOC keeps those for detection."""
    sets = above(listing.parent) if is_called(listing.parent, ["Main"]) else listing.parent
    return above(sets) if is_called(sets, ["ImageSets"]) else None


def listed_images(path: Path, request: Request) -> list[tuple[str, Path]]:
    """Each line of a list of images: where it is, and the image that it names."""
    finder, images = request.set_finder(path), []
    if request.images is None:
        root = voc_root(path)
        finder.folders += [*subfolders(root, IMAGE_FOLDERS), root] if root else [request.root]
    for number, line in read_lines(path):
        try:
            image = finder.find(line.strip('"'))
            if _SECOND_COLUMN.search(line) and not image.is_file():
                image = finder.find(_SECOND_COLUMN.sub("", line))
        except (OSError, ValueError) as error:
            raise ValueError(f"{path} line {number}: {error}") from error
        images.append((f"{path} line {number}", image))
    return images


def listed_splits(files: Sequence[Path], request: Request) -> dict[str, set[str]]:
    """The photos that lists such as ``train.txt`` name, by their split and by the list's own name."""
    found: dict[str, set[str]] = {}
    # VOC's other tasks have lists of their own, in ImageSets/Layout and the like.
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    for file in filter(lambda at: voc_root(at) or not is_called(above(at.parent), ["ImageSets"]), texts):
        # Beside train.txt, VOC has a list for each class, such as train_val.txt for railway trains.
        is_of_class = "_" in file.stem and voc_root(file) and file.with_name("train.txt").exists()
        split = None if is_of_class else split_of(file.stem, (other.stem for other in texts))
        if split or file.stem == request.split:
            entries = listed_images(file, request)
            missing = [f"{where}: there is no {image}" for where, image in entries if not image.is_file()]
            if len(missing) == len(entries):
                warn(missing[:1] or [str(file)], None, "a list that names no photo is passed over")
                continue
            refuse(missing, len(entries), "listed photos are missing")
            for name in {split or file.stem, file.stem}:
                found.setdefault(name, set()).update(identity(image) for _, image in entries)
    return found


def as_backgrounds(source: Iterable[ImageLike] | StrPath, bgr: bool = False) -> Dataset:
    """Photos with no objects, from a folder, a file that lists one image per line, or the images."""
    named: Iterable[tuple[str, ImageLike]]
    if not isinstance(source, str | os.PathLike):
        given = each_image(source, "backgrounds")
        named = [("" if isinstance(image, str | os.PathLike) else name, image) for name, image in given]
    elif Path(source).is_dir():
        named = [("", image) for image in find_images(source)]
    else:
        named = listed_images(Path(source), Request(source))
    if not named and isinstance(source, str | os.PathLike):
        raise ValueError(f"{source}: there are no images in it")
    return Dataset([Photo(image, (), origin=name) for name, image in named], format="backgrounds", bgr=bgr)
