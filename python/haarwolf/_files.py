"""Writing a file so that a failure never damages the one it replaces."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath) -> None:
    """Raise now, before long work, if ``path`` could not be written afterwards."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{path}: is a folder; give a file name")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"{path}: the folder {target.parent} is not writable")


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of ``path`` only once it is complete."""
    check_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".haarwolf-{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
