"""Images that do not show the object."""

import os
from collections.abc import Iterable
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.sources import listed_images
from haarwolf.images import ImageLike, each_image, find_images


def as_backgrounds(source: Iterable[ImageLike] | StrPath) -> Dataset:
    """Photos with no objects, from a folder, a file that lists one image per line, or the images."""
    if not isinstance(source, str | os.PathLike):
        photos = [
            Photo(image, (), origin="" if isinstance(image, str | os.PathLike) else name)
            for name, image in each_image(source, "backgrounds")
        ]
        return Dataset(photos, format="backgrounds")
    path = Path(source)
    if path.is_dir():
        photos = [Photo(image, ()) for image in find_images(path)]
    else:
        photos = [Photo(image, (), origin=where) for where, image in listed_images(path)]
    if not photos:
        raise ValueError(f"{source}: there are no images in it")
    return Dataset(photos, format="backgrounds")


def read_backgrounds(source: StrPath) -> list[Path]:
    """The images in a folder, or those that a list names."""
    return [Path(str(photo.image)) for photo in as_backgrounds(source)]
