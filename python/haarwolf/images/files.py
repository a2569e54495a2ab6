"""Opening and decoding image files."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from PIL import Image, ImageFile

from haarwolf._files import StrPath, open_input
from haarwolf._parallel import fork_safe_lock
from haarwolf.images.deep_colour import decode_by_depth
from haarwolf.images.plugins import identify

MAX_PIXELS = 2**28
_PILLOWS_DEFAULT = 2**30 // 12
_ORIENTATION = 0x0112

# Pillow decodes on first use, and two threads that do so together share one file position.
# Each picture takes one of these, so that different pictures seldom wait for each other.
_picture_locks = [fork_safe_lock() for _ in range(61)]


def decode_file(path: StrPath) -> tuple[Image.Image, int]:
    """A file's first frame as it is stored, and its EXIF orientation."""
    with _opened(path) as (picture, file):
        return decode_by_depth(picture, lambda: identify(file), os.fspath(path)), _orientation(picture)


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
def _opened(path: StrPath) -> Iterator[tuple[ImageFile.ImageFile, IO[bytes]]]:
    with open_input(path) as source, _naming(os.fspath(path)):
        file = source if source.seekable() else io.BytesIO(source.read())
        picture = identify(file)
        if picture.width * picture.height > (limit := _pixel_limit()):
            raise ValueError(
                f"its {picture.width}x{picture.height} pixels are past the limit of {limit / 1e6:.4g} "
                "megapixels; shrink it or cut it into tiles"
            )
        yield picture, file


def _pixel_limit() -> float:
    """A program that has chosen a limit for Pillow, which refuses from twice its setting, has it here too."""
    chosen = Image.MAX_IMAGE_PIXELS
    return MAX_PIXELS if chosen is None or chosen == _PILLOWS_DEFAULT else 2 * chosen


def _orientation(picture: Image.Image) -> int:
    stated = picture.getexif().get(_ORIENTATION)
    return int(stated) if stated is not None and stated in range(1, 9) else 1


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Pillow's decoders raise many types on damaged data.
        raise ValueError(f"{name}: cannot decode the image: {str(error) or type(error).__name__}") from error
