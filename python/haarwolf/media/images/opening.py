"""Reading an image file's headers, with a limit on size that admits a phone's photos."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO

from PIL import Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from haarwolf._parallel import fork_safe_lock
from haarwolf.media.images.tiff import Tiff

MAX_PIXELS = 2**28
_PILLOWS_DEFAULT = 2**30 // 12
# Pillow hands these to an outside program or handler, or opens whatever file they wrap.
_NOT_DECODED_BY_PILLOW = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# AVIF, and Canon's raw photos.
_OTHER_PHOTO_BRANDS = (b"avif", b"avis", b"crx ")
_JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")

# It also spans Pillow's imports of its readers: a child forked in the middle of one would wait for ever.
_limit_lock = fork_safe_lock()


def open_picture(file: IO[bytes]) -> ImageFile.ImageFile:
    """The picture in a file, of which only the header is read so far."""
    file.seek(0)
    start = file.read(16)
    if not start:
        raise ValueError("the file is empty")
    if starts_like_video(start):
        raise ValueError("it is a video; use detect_video")
    with size_limit() as limit:
        picture = _identified(file, start)
    check_size(picture, limit)
    return picture


def starts_like_video(start: bytes) -> bool:
    """Whether a file's first 16 bytes are those of MP4, MOV, MKV, WebM or AVI."""
    if start[4:8] == b"ftyp":
        return start[8:12] not in (*_HEIC_BRANDS, *_OTHER_PHOTO_BRANDS)
    return start.startswith(b"\x1a\x45\xdf\xa3") or (start.startswith(b"RIFF") and start[8:12] == b"AVI ")


@contextmanager
def size_limit() -> Iterator[int]:
    """Gives the most pixels that a file may have, and keeps Pillow from objecting to fewer.

    Pillow's setting holds for the whole process, so it is raised only while Pillow checks it. Pillow warns
    past its setting and refuses past twice that, so a program that has chosen one has twice that here too.
    """
    with _limit_lock:
        chosen = Image.MAX_IMAGE_PIXELS
        limit = MAX_PIXELS if chosen is None or chosen == _PILLOWS_DEFAULT else 2 * chosen
        Image.MAX_IMAGE_PIXELS = limit
        try:
            yield limit
        except Image.DecompressionBombError:
            raise _too_large("its pixels", limit) from None
        finally:
            Image.MAX_IMAGE_PIXELS = chosen


def check_size(picture: Image.Image, limit: int) -> None:
    if picture.width * picture.height > limit:
        raise _too_large(f"its {picture.width}x{picture.height} pixels", limit)


def _too_large(what: str, limit: int) -> ValueError:
    return ValueError(
        f"{what} are past the limit of {limit / 1e6:.4g} megapixels; shrink it or cut it into tiles"
    )


def _identified(file: IO[bytes], start: bytes) -> ImageFile.ImageFile:
    # Pillow's readers say with a SyntaxError that a file is not theirs.
    with suppress(UnidentifiedImageError, SyntaxError):
        file.seek(0)
        picture = Tiff(file) if start.startswith(tuple(TiffImagePlugin.PREFIXES)) else Image.open(file)
        if picture.format not in _NOT_DECODED_BY_PILLOW:
            return picture
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS:
        return _heic(file)
    if start.startswith(_JPEG_XL_STARTS):
        raise ValueError("Pillow has no decoder for JPEG XL")
    raise ValueError("it is damaged, or not in a format that Pillow decodes")


def _heic(file: IO[bytes]) -> ImageFile.ImageFile:
    try:
        reader = import_module("pillow_heif").HeifImageFile
    except ImportError:
        raise ValueError("HEIC needs the extra 'heic': pip install pillow-heif") from None
    file.seek(0)
    picture: ImageFile.ImageFile = reader(file)
    return picture
