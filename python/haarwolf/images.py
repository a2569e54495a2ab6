"""Turning files, Pillow images and arrays into the grey 8-bit pixels that the kernels take."""

import os
import threading
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from haarwolf._files import StrPath

ImageLike = StrPath | Image.Image | NDArray[Any]
Grey = NDArray[np.uint8]

# A closed list keeps Pillow from handing a file to an outside program, as it does for PostScript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_SUFFIXES = frozenset(
    (".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif",
     ".tiff", ".webp")
)  # fmt: skip
# Photos that cannot be read are still listed, so that they are reported instead of passed over.
_UNREADABLE_SUFFIXES = frozenset((".avif", ".heic", ".heif", ".jp2", ".jxl"))

_ORIENTATION = 0x0112

# Warning filters are shared by all threads.
_filters_lock = threading.Lock()


def as_grey(image: ImageLike, name: str = "image") -> Grey:
    """The upright picture as a C-ordered (rows, columns) uint8 array.

    Parameters
    ----------
    image : path, Pillow image or array
        Arrays are grey, RGB or RGBA; alpha is ignored. uint16 is scaled to 8 bits, floats lie in
        [0, 1] or [0, 255], and other integers in [0, 255].
    name : str
        What error messages call an image that has no path.
    """
    if isinstance(image, str | os.PathLike):
        name, image = os.fspath(image), read_picture(image)
    elif isinstance(image, Image.Image):
        image = _upright(image, getattr(image, "filename", "") or name)
    if isinstance(image, Image.Image):
        image = np.asarray(as_8_bit(image, "L", name))
    if not isinstance(image, np.ndarray):
        raise ValueError(f"{name} must be a path, a Pillow image or an array, not {type(image).__name__}")
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))):
        raise ValueError(
            f"{name} must have shape (rows, columns) or (rows, columns, 3 or 4), not {image.shape}"
        )
    if image.size == 0:
        raise ValueError(f"{name} is empty: its shape is {image.shape}")
    if image.ndim == 3 and image.shape[2] > 1:
        return np.asarray(Image.fromarray(_to_bytes(image[..., :3], name)).convert("L"))
    return np.ascontiguousarray(_to_bytes(image.reshape(image.shape[:2]), name))


def each_image(
    images: Iterable[ImageLike] | StrPath, name: str = "images"
) -> Iterator[tuple[str, ImageLike]]:
    """Each image of a collection, with what error messages call it. A folder stands for its images."""
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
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


def as_8_bit(picture: Image.Image, mode: str, name: str = "image") -> Image.Image:
    """Convert to ``"L"`` or ``"RGB"``, scaling the deep pixels that Pillow would clip."""
    if picture.mode.startswith(("I", "F")):
        pixels = np.asarray(picture)
        # Pillow opens 16-bit PGM as 32-bit integers.
        if picture.mode == "I" and pixels.size and pixels.min() >= 0:
            deep = pixels.max() > 255 or picture.format == "PPM"
            pixels = pixels.astype(np.uint16) if deep and pixels.max() < 2**16 else pixels
        picture = Image.fromarray(_to_bytes(pixels, name))
    elif picture.mode == "LAB":
        picture = picture.getchannel("L")
    elif picture.mode == "P":
        picture = picture.convert("RGBA")
    return picture if picture.mode == mode else picture.convert(mode)


def read_picture(path: StrPath) -> Image.Image:
    """Decode a file in its own colours, turned upright by its EXIF orientation."""
    with _opened(path) as picture:
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def upright_size(path: StrPath) -> tuple[int, int]:
    """The (width, height) that :func:`read_picture` would give, from the file's header."""
    with _opened(path) as picture:
        # Pillow reports a TIFF's size upright already.
        turned = picture.format != "TIFF" and picture.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
        return picture.size[::-1] if turned else picture.size


def find_images(folder: StrPath, deep: bool = True) -> Iterator[Path]:
    return find_files(folder, _SUFFIXES | _UNREADABLE_SUFFIXES, deep)


def find_files(folder: StrPath, suffixes: Container[str], deep: bool = True) -> Iterator[Path]:
    """The files in a folder and, if ``deep``, its subfolders, in name order, without hidden ones."""
    for entry in sorted(Path(folder).iterdir()):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            if entry.suffix.lower() in suffixes:
                yield entry
        # A link to a folder above would never end.
        elif deep and not (
            entry.is_symlink() and entry.resolve() in map(Path.resolve, entry.absolute().parents)
        ):
            yield from find_files(entry, suffixes)


@contextmanager
def _opened(path: StrPath) -> Iterator[Image.Image]:
    with Path(path).open("rb") as file:
        try:
            # Pillow warns from half of its pixel limit upwards, on opening and for TIFF on decoding.
            with _filters_lock, warnings.catch_warnings(action="ignore"):
                picture = Image.open(file, formats=_FORMATS)
                if picture.width * picture.height > (Image.MAX_IMAGE_PIXELS or np.inf):
                    picture.load()
            yield picture
        except UnidentifiedImageError:
            empty = os.fstat(file.fileno()).st_size == 0
            cause = "the file is empty" if empty else "not a JPEG, PNG, BMP, GIF, PGM, TIFF or WebP image"
            raise ValueError(f"{path}: {cause}") from None
        except Exception as error:  # Pillow's decoders raise many types on damaged data.
            raise ValueError(f"{path}: cannot decode the image: {error}") from error


def _upright(picture: Image.Image, name: str) -> Image.Image:
    try:
        picture.load()
        return picture if picture.getexif().get(_ORIENTATION, 1) == 1 else ImageOps.exif_transpose(picture)
    except OSError as error:
        raise ValueError(f"{name}: cannot decode the image: {error}") from error


def _to_bytes(pixels: NDArray[Any], name: str) -> Grey:
    kind = pixels.dtype.kind
    if pixels.dtype == np.uint8:
        return pixels
    if kind == "b":
        return pixels.astype(np.uint8) * np.uint8(255)
    if kind == "u" and pixels.itemsize == 2:
        return ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if kind not in "iuf":
        raise ValueError(f"{name} must hold integers or floats, not {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{name} holds NaN or infinity")
    # Filters and resizing overshoot a little, and that must not turn [0, 1] into a black picture.
    scale = 255 if kind == "f" and high < 2 else 1
    overshoot = 64 if kind == "f" else 0
    if low * scale < -overshoot or high * scale > 255 + overshoot:
        allowed = "[0, 1] or [0, 255]" if kind == "f" else "[0, 255], or be uint16"
        raise ValueError(f"{name} runs from {low:g} to {high:g}; {pixels.dtype} pixels must lie in {allowed}")
    if kind == "f":
        pixels = np.rint(pixels * np.float32(scale)).clip(0, 255)
    return pixels.astype(np.uint8)
