"""The folder that ``detect --draw`` writes to."""

import io
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from PIL import Image, PngImagePlugin

from haarwolf._files import atomic_write

# Written into each picture, so that a later run can tell its own files from the user's.
_MARK = "Drawn by haarwolf"
_JPEG_SUFFIXES = (".jpg", ".jpeg")


def encode(picture: Image.Image, source: Path) -> bytes:
    """JPEG for a JPEG's name and PNG for the rest, with none of the source's metadata."""
    file = io.BytesIO()
    picture.info = {}
    if source.suffix.lower() in _JPEG_SUFFIXES:
        picture.save(file, "JPEG", quality=92, comment=_MARK)
    else:
        text = PngImagePlugin.PngInfo()
        text.add_text("comment", _MARK)
        picture.save(file, "PNG", compress_level=1, pnginfo=text)
    return file.getvalue()


def is_drawing(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(256)


class Drawings:
    """Names each picture after its source. It only ever replaces a drawing from an earlier run."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        # Case is folded, because many file systems do.
        self._taken = {
            path.name.casefold() for path in map(Path.resolve, inputs) if path.parent == self._folder
        }
        self._numbers: dict[str, count[int]] = {}

    def write(self, source: Path, data: bytes) -> None:
        suffix = source.suffix if source.suffix.lower() in _JPEG_SUFFIXES else ".png"
        for number in self._numbers.setdefault(source.stem + suffix, count(1)):
            path = self._folder / (source.stem + (f"-{number}" if number > 1 else "") + suffix)
            is_free = not path.is_symlink() and (not path.exists() or is_drawing(path))
            if is_free and path.name.casefold() not in self._taken:
                break
        self._taken.add(path.name.casefold())
        with atomic_write(path) as file:
            file.write(data)
