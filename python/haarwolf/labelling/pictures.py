"""Photos and frames in a form that a browser shows exactly as haarwolf sees them."""

import io
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from threading import Lock

from PIL import Image, ImageOps

from haarwolf.labelling.server import Content
from haarwolf.media.images import Pixels, as_pixels
from haarwolf.media.images.opening import open_picture
from haarwolf.media.video.sources import lazy_frames

_JPEG = ("JPEG", "MPO")
_THUMBNAIL = (160, 120)
_MAX_CACHED_BYTES = 300e6
# On the way to a frame, so many before it are kept, since people step back.
_KEPT_BEFORE = 30


def whole_photo(path: Path) -> Content:
    """A plain JPEG goes as it is, which spares decoding it. Browsers turn it by its EXIF."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        picture = open_picture(file)
        if picture.format in _JPEG and picture.mode in ("L", "RGB") and "xmp" not in picture.info:
            return Content(path.read_bytes())
    return encoded(as_pixels(path))


def thumbnail(path: Path) -> Content:
    with suppress(OSError, ValueError), path.open("rb") as file:
        if (picture := open_picture(file)).format in _JPEG:
            picture.draft("RGB", _THUMBNAIL)
            return encoded(as_pixels(picture), _THUMBNAIL)
    return encoded(as_pixels(path), _THUMBNAIL)


def encoded(pixels: Pixels, within: tuple[int, int] | None = None) -> Content:
    picture, file = Image.fromarray(pixels), io.BytesIO()
    (ImageOps.contain(picture, within) if within else picture).save(file, "JPEG", quality=90, subsampling=0)
    return Content(file.getvalue())


class Frames:
    """Any frame of any file. It never seeks, so that it counts frames exactly as blur does."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._cache = OrderedDict[tuple[Path, int], Content]()
        self._bytes = 0
        self._open(None)

    def get(self, path: Path, index: int) -> Content:
        with self._lock:
            if (path, index) not in self._cache:
                self._read_to(path, index)
            self._cache.move_to_end((path, index))
            return self._cache[path, index]

    def _open(self, path: Path | None) -> None:
        self._path, self._next = path, 0
        self._frames = lazy_frames(path) if path else iter(())

    def _read_to(self, path: Path, index: int) -> None:
        if path != self._path or index < self._next:
            self._open(path)
        for pixels in self._frames:
            key, self._next = (path, self._next), self._next + 1
            if key[1] >= index - _KEPT_BEFORE and key not in self._cache:
                self._cache[key] = encoded(pixels())
                self._bytes += len(self._cache[key].content)
            while self._bytes > _MAX_CACHED_BYTES and len(self._cache) > 1:
                self._bytes -= len(self._cache.popitem(last=False)[1].content)
            if key[1] == index:
                return
        raise ValueError(f"{path}: has no frame {index}")
