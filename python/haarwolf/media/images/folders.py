"""The images of a folder or of a collection."""

import os
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from haarwolf._files import StrPath
from haarwolf._parallel import backend_is_chosen
from haarwolf.media.images.pixels import ImageLike

# Pillow also claims suffixes that more often mean something else, such as .h5, .pcd and .fit.
# Photos that may lack a decoder are listed, so that they are reported instead of passed over.
IMAGE_SUFFIXES = frozenset(
    (".apng", ".avif", ".blp", ".bmp", ".bw", ".dcx", ".dds", ".dib", ".fits", ".gif", ".heic", ".heif",
     ".hif", ".icns", ".ico", ".im", ".j2c", ".j2k", ".jfif", ".jp2", ".jpc", ".jpe", ".jpeg", ".jpf", ".jpg",
     ".jpx", ".jxl", ".mpo", ".pbm", ".pcx", ".pfm", ".pgm", ".png", ".pnm", ".ppm", ".psd", ".qoi", ".ras",
     ".rgb", ".rgba", ".sgi", ".tga", ".tif", ".tiff", ".webp", ".xbm", ".xpm")
)  # fmt: skip

OnError = Callable[[OSError], None]


def each_image(
    images: Iterable[ImageLike] | StrPath, name: str = "images"
) -> Iterator[tuple[str, ImageLike]]:
    """Each image of a collection, with what error messages call it. A folder stands for its images."""
    # Path.is_dir would raise on a very long string, and quote it whole.
    if isinstance(images, str | os.PathLike) and os.path.isdir(images):  # noqa: PTH112
        images = find_images(images)
    # One image would fall apart into letters or rows. No stack has images only 3 or 4 pixels wide.
    shape: tuple[int, ...] = (
        images.shape if isinstance(images, np.ndarray) and images.dtype.kind in "biuf" else ()
    )
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[-1] in (3, 4))
    if one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise ValueError(
            f"{name} must be a folder, or a list or stack of images; put a single image in a list"
        )
    return ((f"{name}[{index}]", image) for index, image in enumerate(images))


def image_list(images: Iterable[ImageLike] | StrPath, name: str = "images") -> Sequence[ImageLike]:
    """A collection that can be read more than once."""
    return images if isinstance(images, list) else [image for _, image in each_image(images, name)]


def _warn(error: OSError) -> None:
    warnings.warn(f"{error.filename}: {error.strerror}; it is passed over", stacklevel=2)


def find_images(folder: StrPath, deep: bool = True, on_error: OnError = _warn) -> Iterator[Path]:
    return find_files(folder, IMAGE_SUFFIXES, deep, on_error)


def find_files(
    folder: StrPath, suffixes: Container[str], deep: bool = True, on_error: OnError = _warn
) -> Iterator[Path]:
    """The files in a folder and, if ``deep``, its subfolders, in name order, without hidden ones.

    A subfolder that cannot be read goes to ``on_error``, which by default warns, and the rest go on.
    """
    return (path for path, reason in _walk(Path(folder), suffixes, deep, on_error) if reason is None)


def passed_over(folder: StrPath, suffixes: Container[str]) -> Iterator[tuple[Path, str]]:
    """What :func:`find_files` leaves out in silence, with the reason for each."""
    return ((path, reason) for path, reason in _walk(Path(folder), suffixes, True, lambda _: None) if reason)


def _walk(
    folder: Path, suffixes: Container[str], deep: bool, on_error: OnError
) -> Iterator[tuple[Path, str | None]]:
    """Each file, and each folder that is not entered, with the reason if it does not count."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        try:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                yield path, "it is hidden"
            elif not entry.is_dir():
                yield path, None if path.suffix.lower() in suffixes else "its suffix is not of a known format"
            elif entry.is_symlink() and path.resolve() in map(Path.resolve, path.absolute().parents):
                yield path, "it is a link to a folder above"
            elif deep:
                yield from _walk(path, suffixes, deep, on_error)
        except OSError as error:
            on_error(error)


def for_workers(named: Iterable[tuple[str, ImageLike]]) -> Iterable[tuple[str, ImageLike]]:
    """With absolute paths if joblib's workers will read them, which have working folders of their own."""
    if not backend_is_chosen():
        return named
    return (
        (name, Path(image).absolute() if isinstance(image, str | os.PathLike) else image)
        for name, image in named
    )
