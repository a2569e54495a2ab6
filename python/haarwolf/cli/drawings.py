"""The folder that ``--draw`` writes to."""

import hashlib
import io
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path

from PIL import Image, PngImagePlugin

from haarwolf._files import atomic_write, mark_in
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
        # Case is folded, because many file systems do.
        self._taken = {
            path.name.casefold() for path in map(Path.resolve, inputs) if path.parent == self._folder
        }
        self._numbers: defaultdict[str, count[int]] = defaultdict(lambda: count(1))
        # The files that were passed on the way to a free name, by the name that was wanted and their mark.
        self._passed: dict[tuple[str, str | None], Path] = {}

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
        path = self._place(source, suffix)
        self._taken.add(path.name.casefold())
        return path

    def _place(self, source: Path, suffix: str) -> Path:
        wanted, mark = source.stem + suffix, mark_for(source)
        while (wanted, mark) not in self._passed:
            number = next(self._numbers[wanted])
            path = self._folder / (wanted if number == 1 else f"{source.stem}-{number}{suffix}")
            if path.name.casefold() in self._taken or path.is_symlink():
                continue
            if not path.exists():
                return path
            self._passed[wanted, mark_in(path, _MARK_PATTERN)] = path
        return self._passed.pop((wanted, mark))
