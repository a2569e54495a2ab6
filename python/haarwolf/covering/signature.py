"""The comment in every copy, by which a later run tells it from the user's files and from a retouched copy.

It has a digest of the source and one of the copy itself, since editors often keep a file's comments.
"""

import hashlib
import mmap
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from haarwolf._files import mark_in, open_input

_DIGITS = 16
_DIGEST = f"[0-9a-f]{{{_DIGITS}}}"
_ORIGIN = f"Blurred by haarwolf from {_DIGEST}"
_COMMENT = re.compile(f"{_ORIGIN} to ({_DIGEST})".encode())
# In a PNG, this precedes the comment, and a checksum of both follows it.
_PNG_CHUNK, _PNG_CHECKSUM_BYTES = b"tEXtcomment\0", 4


def origin_for(source: Path) -> str:
    """It comes from the content, since a published file should say nothing of where its source lay."""
    with open_input(source) as file:
        digest = hashlib.sha256(file.read(2**20) + str(source.stat().st_size).encode())
    return f"Blurred by haarwolf from {digest.hexdigest()[:_DIGITS]}"


def origin_in(path: Path) -> str | None:
    """What :func:`origin_for` gave for the source of this file, if it is a copy."""
    return mark_in(path, _ORIGIN)


def blank_comment(source: Path) -> str:
    """For :func:`sign` to complete."""
    return f"{origin_for(source)} to {'0' * _DIGITS}"


def sign(copy: BinaryIO) -> None:
    """Put the digest of a finished copy into its comment, of which a format may keep several."""
    with _mapped(Path(copy.name)) as content:
        digest, places = _digest(content)
        for start, end in places:
            copy.seek(end - _DIGITS)
            copy.write(digest)
            if _has_checksum(content, start):
                copy.write(zlib.crc32(_PNG_CHUNK + content[start : end - _DIGITS] + digest).to_bytes(4))


def is_as_signed(path: Path) -> bool:
    with _mapped(path) as content:
        digest, places = _digest(content)
        return {content[end - _DIGITS : end] for _, end in places} == {digest}


def _digest(content: mmap.mmap) -> tuple[bytes, list[tuple[int, int]]]:
    """That of all that signing does not change, and where the comments begin and end."""
    places = [found.span() for found in _COMMENT.finditer(content)]
    digest, position = hashlib.sha256(), 0
    with memoryview(content) as view:
        for start, end in places:
            digest.update(view[position : end - _DIGITS])
            position = end + _PNG_CHECKSUM_BYTES * _has_checksum(content, start)
        digest.update(view[position:])
    return digest.hexdigest()[:_DIGITS].encode(), places


def _has_checksum(content: mmap.mmap, comment_start: int) -> bool:
    return content[comment_start - len(_PNG_CHUNK) : comment_start] == _PNG_CHUNK


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with open_input(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content
