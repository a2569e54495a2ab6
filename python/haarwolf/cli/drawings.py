"""The folder that ``--draw`` writes to."""

import hashlib
import io
import os
from collections.abc import Container, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from PIL import Image, PngImagePlugin

from haarwolf._files import PLOT_MARK, atomic_write, mark_in
from haarwolf._messages import counted
from haarwolf._names import OutputNames
from haarwolf._progress import say
from haarwolf.cli.console import Failures, input_files
from haarwolf.media.images import IMAGE_SUFFIXES
from haarwolf.media.video.kinds import MediaKind
from haarwolf.media.video.painting import Writer

# Written into each picture with a digest of its source's path, so that a later run can tell its own
# files from the user's, and the drawing of one photo from that of another.
_MARK = "Drawn by haarwolf"
_MARK_PATTERN = f"{_MARK}( from [0-9a-f]{{64}})?"
# With those of blur's sheets and of plots.
_MARKS = (_MARK, "Tracks drawn by haarwolf", PLOT_MARK)
_JPEG_SUFFIXES = (".jpg", ".jpeg")


def mark_for(source: Path) -> str:
    return f"{_MARK} from {hashlib.sha256(os.fsencode(source.parent.resolve() / source.name)).hexdigest()}"


def encode(picture: Image.Image, source: Path) -> bytes:
    """JPEG for a JPEG's name and PNG for the rest, with none of the source's metadata."""
    file = io.BytesIO()
    picture.info = {}
    mark = mark_for(source)
    if source.suffix.lower() in _JPEG_SUFFIXES:
        picture.save(file, "JPEG", quality=92, comment=mark)
    else:
        text = PngImagePlugin.PngInfo()
        text.add_text("comment", mark)
        picture.save(file, "PNG", compress_level=1, pnginfo=text)
    return file.getvalue()


def inputs_without_drawings(
    inputs: tuple[Path, ...], failures: Failures, suffixes: Container[str]
) -> list[Path]:
    """A drawing shows its source's objects again, so it is an input only where it is named itself."""
    named, found = set(inputs), list(input_files(inputs, failures, suffixes))
    paths = [path for path in found if path in named or not _is_drawing(path)]
    if found and not paths:
        failures.report(ValueError("there are only haarwolf's own drawings; name the files to use them"))
    elif len(paths) < len(found):
        say(f"Passed over {counted(len(found) - len(paths), 'drawing')} that haarwolf made.")
    return paths


def _is_drawing(path: Path) -> bool:
    """Every format has its comment near one end, though a video's may follow a long index."""
    span = 2**17 if path.suffix.lower() in IMAGE_SUFFIXES else 2**25
    # Whoever reads the file reports what is wrong with it. A pipe can be read only once.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                ends = file.read(span)
                file.seek(max(path.stat().st_size - span, len(ends)))
                ends += file.read()
            return any(mark.encode() in ends for mark in _MARKS)
    return False


class Drawings:
    """Names each picture after its source. It only ever replaces an earlier drawing of that source."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        self._names = OutputNames(_owner_of, inputs)

    def write(self, source: Path, data: bytes, failures: Failures) -> None:
        """``data`` is from :func:`encode`."""
        suffix = source.suffix if source.suffix.lower() in _JPEG_SUFFIXES else ".png"
        try:
            with atomic_write(self._take_name(source, suffix)) as file:
                file.write(data)
        except OSError as error:
            failures.report(error)

    def video(self, source: Path, kind: MediaKind, threads: int) -> AbstractContextManager[Writer]:
        from haarwolf.media.video.writing import output_suffix, rewritten

        return rewritten(
            source, self._take_name(source, output_suffix(source, kind)), mark_for(source), threads
        )

    def _take_name(self, source: Path, suffix: str) -> Path:
        return self._names.take(self._folder / (source.stem + suffix), lambda: mark_for(source))


def _owner_of(path: Path) -> str | None:
    """The user's own files and links have an owner that is no source."""
    if path.is_symlink():
        return ""
    return (mark_in(path, _MARK_PATTERN) or "") if path.exists() else None
