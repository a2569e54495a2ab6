"""Opening files, and writing them so that nothing of the user's is lost."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

StrPath = str | os.PathLike[str]

# What is wrong with one input, and need not stop the rest.
FILE_ERRORS = (ImportError, OSError, ValueError)
PLOT_MARK = "Plotted by haarwolf"
_LONGEST_SHOWN = 300
_BLOCK_BYTES, _LONGEST_MARK = 2**20, 256


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def open_input(path: StrPath) -> BinaryIO:
    """Open a file to read. A file's content, given by mistake as its name, is not echoed whole."""
    try:
        return Path(path).open("rb")
    except OSError as error:
        name = os.fspath(path)
        shown = name if len(name) <= _LONGEST_SHOWN else f"{name[:60]}...{name[-60:]}"
        raise OSError(error.errno, error.strerror, shown) from None


def check_writable(path: StrPath) -> None:
    """Raise now, before long work, if ``path`` could not be written, or holds a file that is not ours."""
    check_place(path)
    target = Path(path)
    if target.exists() and target.stat().st_size and not _is_ours(target):
        raise FileExistsError(
            f"{path}: exists, and is not an earlier output of this kind; remove it or choose another name"
        )


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of ``path`` only once it is complete. Every file is written so."""
    check_place(path)
    target = Path(path).resolve()
    partial = target.with_name(f".haarwolf-{os.urandom(6).hex()}.partial")
    try:
        with _CheckedFile(str(partial), "x+") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            try:
                yield file
            except Exception:
                file.check()
                raise
            file.sync()
        partial.replace(target)
    except OSError as error:
        # A full disk names no file, and the partial file's name means nothing to the user.
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode(errors="surrogateescape"))


def check_new_folder(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(f"{folder}: exists, and is not an empty folder; choose another name")


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """A folder that gets its name, which must be new or that of an empty one, only once it is complete."""
    check_new_folder(folder)
    target = folder.resolve()
    partial = target.with_name(f".haarwolf-{os.urandom(6).hex()}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        if target.exists():
            # It may be a shell's working folder, so it stays the same folder.
            check_new_folder(folder)
            for entry in list(partial.iterdir()):
                entry.rename(target / entry.name)
        else:
            partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


class _CheckedFile(io.FileIO):
    """Writes all that it is given or fails, and remembers a failure that a library hides or rewords."""

    _failure: OSError | None = None

    def write(self, content: Any) -> int:
        whole = rest = memoryview(content).cast("B")
        try:
            # A disk that fills up takes a part, and says why only when it is given the rest.
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
            raise
        return len(whole)

    def fileno(self) -> int:
        # Given the descriptor, Pillow writes to it directly and takes a short write for a whole one.
        raise io.UnsupportedOperation("fileno")

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def sync(self) -> None:
        self.check()
        os.fsync(super().fileno())


def mark_in(path: Path, pattern: str) -> str | None:
    """The first text in a file that fits the pattern. Formats keep a comment in many different places."""
    if not (path.is_file() and os.access(path, os.R_OK) and path.stat().st_size):
        return None
    with path.open("rb") as file:
        return next((mark.decode() for _, mark in marks_in(file, pattern)), None)


def marks_in(file: BinaryIO, pattern: str) -> Iterator[tuple[int, bytes]]:
    """Where each such text begins, and the text. The file may be a video, so it is never held whole."""
    for start in range(0, file.seek(0, os.SEEK_END), _BLOCK_BYTES):
        file.seek(start)
        for found in re.finditer(pattern.encode(), file.read(_BLOCK_BYTES + _LONGEST_MARK)):
            if found.start() < _BLOCK_BYTES:
                yield start + found.start(), found[0]


def check_place(path: StrPath) -> None:
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{path}: is a folder; give a file name")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"{path}: the folder {target.parent} is not writable")
    # Renaming would replace these, though the system would not let them be written.
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(f"{path}: is read-only, or not an ordinary file")


def _is_ours(path: Path) -> bool:
    """Whether haarwolf wrote this model, checkpoint or plot."""
    with path.open("rb") as file:
        start = file.read(2048)
        if start.startswith(b"PK"):  # A zip names its first member at byte 30.
            return start.startswith(b"haarwolf_version.npy", 30)
        if start.startswith(b"\x12\x08haarwolf", 2):  # An ONNX file names its producer after its version.
            return True
        if start.startswith(b"%PDF-1.4\n%\xac\xdc"):  # matplotlib's, which keeps its metadata near the end.
            file.seek(max(0, path.stat().st_size - 2**16))
            return PLOT_MARK.encode() in file.read()
    # OpenCV's own writers indent these lines.
    return PLOT_MARK.encode() in start or b"\n<stageType>BOOST</stageType>\n<featureType>" in start
