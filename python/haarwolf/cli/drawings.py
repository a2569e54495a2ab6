"""The folder that ``--draw`` writes to."""

import hashlib
import io
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from PIL import Image, PngImagePlugin

from haarwolf._files import atomic_write, mark_in
from haarwolf._names import OutputNames
from haarwolf.cli.console import Failures, input_files
from haarwolf.video.kinds import MEDIA_SUFFIXES, MediaKind
from haarwolf.video.painting import Writer

# Written into each picture with a digest of its source's path, so that a later run can tell its own
# files from the user's, and the drawing of one photo from that of another.
_MARK = "Drawn by haarwolf"
_MARK_PATTERN = f"{_MARK}( from [0-9a-f]{{64}})?"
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


def inputs_and_drawings(
    inputs: tuple[Path, ...], folder: Path | None, failures: Failures
) -> tuple[list[Path], "Drawings | None"]:
    """The folder may lie inside an input folder, and hold an earlier run's pictures, which are no inputs."""
    paths = list(input_files(inputs, failures, MEDIA_SUFFIXES))
    if folder is None:
        return paths, None
    named, home = set(inputs), folder.resolve()
    paths = [
        path
        for path in paths
        if path in named or path.parent.resolve() != home or not mark_in(path, _MARK_PATTERN)
    ]
    return paths, Drawings(folder, paths)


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
        from haarwolf.video.writing import output_suffix, rewritten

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
