"""Opening and decoding image files."""

import io
import os
import struct
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from haarwolf._files import StrPath, open_input
from haarwolf._parallel import fork_safe_lock
from haarwolf.media.images.deep_colour import Read, deep_colours, scaled_by_depth
from haarwolf.media.images.opening import check_size, open_picture, size_limit
from haarwolf.media.images.tiff import Tiff

_ORIENTATION = 0x0112
# A phone's JPEG carries previews and depth maps, and Photoshop's frames are layers.
_EXTRAS_ARE_NOT_PAGES = ("MPO", "PSD")

# Pillow decodes on first use, and two threads that do so together share one file position.
# Each picture takes one of these, so that different pictures seldom wait for each other.
_picture_locks = [fork_safe_lock() for _ in range(61)]


class Original(NamedTuple):
    """A page that is not scaled to 8 bits, with all that its file says of it."""

    picture: Image.Image
    orientation: int
    # Its samples, if they are 16-bit colours. The picture then stands only for what the file says.
    deep_colours: NDArray[np.uint16] | None


def decode_file(path: StrPath) -> tuple[Image.Image, int]:
    """A file's one picture as it is stored, and its EXIF orientation."""
    with _opened(path) as (picture, read):
        if (count := len(_page_numbers(picture))) == 1:
            return _decode_page(picture, read, 0, os.fspath(path))
    raise ValueError(
        f"{path}: has {count} pages or frames; use detect_video for them all, or open the file with "
        "Pillow and seek to the one that you mean"
    )


def decode_pages(path: StrPath) -> Generator[tuple[Image.Image, int]]:
    """The same for each page or frame. A picture holds good until the next is taken."""
    with _opened(path) as (picture, read):
        for number in _page_numbers(picture):
            yield _decode_page(picture, read, number, os.fspath(path))


def decode_originals(path: StrPath) -> Generator[Original]:
    """Each page or frame, to make a copy of. One holds good until the next is taken."""
    with _opened(path) as (picture, read):
        for number in _page_numbers(picture):
            yield _original(picture, read, number)


def may_be_transparent(path: StrPath) -> bool:
    """From the file's headers. Only in a TIFF does each page have its own."""
    with _opened(path) as (picture, _):
        numbers = _page_numbers(picture) if isinstance(picture, Tiff) else [0]
        return any(_turned_to(picture, number).has_transparency_data for number in numbers)


def describe_pages(path: StrPath) -> tuple[str, int]:
    """Pillow's name for a file's format, and the number of its pages."""
    with _opened(path) as (picture, _):
        return picture.format or "", len(_page_numbers(picture))


def decode_picture(picture: Image.Image, name: str) -> tuple[Image.Image, int]:
    """The same for the current frame of a caller's image, which other threads may hold too."""
    with _picture_locks[id(picture) % len(_picture_locks)], _naming(name):
        picture.load()
        return picture, _orientation(picture)


def upright_size(path: StrPath) -> tuple[int, int]:
    """The (width, height) of the upright picture, from the file's header."""
    with _opened(path) as (picture, _):
        # Pillow reports a TIFF's size upright already.
        turned = picture.format != "TIFF" and _orientation(picture) >= 5
        return picture.size[::-1] if turned else picture.size


@contextmanager
def _opened(path: StrPath) -> Iterator[tuple[ImageFile.ImageFile, Read]]:
    with open_input(path) as source, _naming(os.fspath(path)):
        file = source if source.seekable() else io.BytesIO(source.read())
        yield open_picture(file), cache(partial(_read, file))


def _read(file: IO[bytes], length: int) -> bytes:
    """From the start, and without moving the place at which Pillow goes on."""
    place = file.tell()
    file.seek(0)
    content = file.read(length)
    file.seek(place)
    return content


@size_limit()
def _page_numbers(picture: ImageFile.ImageFile) -> Sequence[int]:
    if picture.format in _EXTRAS_ARE_NOT_PAGES or not getattr(picture, "is_animated", False):
        return [0]
    numbers = range(getattr(picture, "n_frames"))  # noqa: B009
    if not isinstance(picture, Tiff):
        return numbers
    return [number for number in numbers if number == 0 or picture.is_page(number)]


def _decode_page(picture: ImageFile.ImageFile, read: Read, number: int, name: str) -> tuple[Image.Image, int]:
    _, orientation, deep = _original(picture, read, number)
    return picture if deep is None else scaled_by_depth(deep, name), orientation


def _original(picture: ImageFile.ImageFile, read: Read, number: int) -> Original:
    if (deep := deep_colours(_turned_to(picture, number), read)) is None:
        # Pillow applies half of its setting while it decodes an AVIF, which would refuse 48 megapixels.
        with size_limit() if picture.format == "AVIF" else nullcontext():
            picture.load()  # This turns a TIFF upright, and takes its orientation away.
    return Original(picture, _orientation(picture), deep)


def _turned_to(picture: ImageFile.ImageFile, number: int) -> ImageFile.ImageFile:
    with size_limit() as limit:
        if picture.format not in _EXTRAS_ARE_NOT_PAGES and getattr(picture, "is_animated", False):
            picture.seek(number)
            check_size(picture, limit)
    return picture


def _orientation(picture: Image.Image) -> int:
    try:
        stated = picture.getexif().get(_ORIENTATION)
    except (SyntaxError, ValueError, struct.error):  # Viewers show a photo with unreadable EXIF as it is.
        return 1
    return int(stated) if stated is not None and stated in range(1, 9) else 1


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise ValueError(f"{name}: cannot decode the image: {str(error) or type(error).__name__}") from error
