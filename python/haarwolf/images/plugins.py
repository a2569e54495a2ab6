"""Choosing the reader for a file, by its content.

``Image.open`` would do this, but its limit on size is below a phone's photos and can only be lifted for
the whole process.
"""

import struct
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import IO

from PIL import Image, ImageFile, JpegImagePlugin, MpoImagePlugin, TiffImagePlugin  # noqa: F401

from haarwolf._parallel import fork_safe_lock
from haarwolf.images.tiff import Tiff

Reader = Callable[[IO[bytes], str], ImageFile.ImageFile]

# Pillow hands these to an outside program or handler, or opens whatever file they wrap.
_NOT_DECODED_BY_PILLOW = frozenset(("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"))
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# AVIF, and Canon's raw photos.
_OTHER_PHOTO_BRANDS = (b"avif", b"avis", b"crx ")
_JPEG_XL_STARTS = (b"\xff\x0a", b"\0\0\0\x0cJXL ")

# A child that is forked in the middle of an import would wait for that import for ever. For the same
# reason, the modules that Pillow imports while it reads a JPEG are imported above.
_import_lock = fork_safe_lock()


def identify(file: IO[bytes]) -> ImageFile.ImageFile:
    """The picture in a file, of which only the header is read so far."""
    file.seek(0)
    start = file.read(16)
    if not start:
        raise ValueError("the file is empty")
    if starts_like_video(start):
        raise ValueError("it is a video; use detect_video")
    for reader in _readers(start):
        file.seek(0)
        try:
            return reader(file, "")
        except (SyntaxError, IndexError, TypeError, struct.error):
            continue  # This is how Pillow's readers say that a file is not theirs.
    if start[4:11] == b"ftypavi" and "AVIF" not in Image.OPEN:
        raise ValueError("AVIF needs Pillow 11.3 or later")
    if start.startswith(_JPEG_XL_STARTS):
        raise ValueError("Pillow has no decoder for JPEG XL")
    raise ValueError("it is damaged, or not in a format that Pillow decodes")


def starts_like_video(start: bytes) -> bool:
    """Whether a file's first 16 bytes are those of MP4, MOV, MKV, WebM or AVI."""
    if start[4:8] == b"ftyp":
        return start[8:12] not in (*_HEIC_BRANDS, *_OTHER_PHOTO_BRANDS)
    return start.startswith(b"\x1a\x45\xdf\xa3") or (start.startswith(b"RIFF") and start[8:12] == b"AVI ")


def _readers(start: bytes) -> Iterator[Reader]:
    """Those that may fit. Importing them all is slow, so the common ones go first."""
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        yield Tiff
        return
    tried = set(_NOT_DECODED_BY_PILLOW)
    for register in Image.preinit, Image.init:
        with _import_lock:
            register()
            registered = [(name, *Image.OPEN[name]) for name in Image.ID if name not in tried]
        for name, reader, accepts in registered:
            tried.add(name)
            # A reader that lacks its library answers with a message.
            verdict = accepts is None or _accepts(accepts, start)
            if verdict and not isinstance(verdict, str):
                yield reader
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS:
        yield _heic_reader()


def _accepts(test: Callable[[bytes], bool | str], start: bytes) -> bool | str:
    try:
        return test(start)
    except (IndexError, struct.error):  # The file is shorter than this format's signature.
        return False


def _heic_reader() -> Reader:
    try:
        with _import_lock:
            reader: Reader = import_module("pillow_heif").HeifImageFile
    except ImportError:
        raise ValueError("HEIC needs the extra 'heic': pip install pillow-heif") from None
    return reader
