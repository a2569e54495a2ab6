"""The comment in every copy, by which a later run tells it from the user's files and from a retouched copy.

It has a digest of the source and one of the copy itself, since editors often keep a file's comments.
"""

import hashlib
import os
import zlib
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from haarwolf._files import mark_in, marks_in, open_input

_DIGITS = 16
_DIGEST = f"[0-9a-f]{{{_DIGITS}}}"
_OPENING = "Blurred by haarwolf from"
_COMMENT = f"{_OPENING} {_DIGEST} to {_DIGEST}"
# In a PNG, this precedes the comment, and a checksum of both follows it.
_PNG_CHUNK, _PNG_CHECKSUM_BYTES = b"tEXtcomment\0", 4
_BLOCK_BYTES = 2**20


def fingerprint_of(source: Path) -> str:
    """It comes from the content, since a published file should say nothing of where its source lay."""
    with open_input(source) as file:
        digest = hashlib.file_digest(cast(BufferedReader, file), "sha256")
    digest.update(str(source.stat().st_size).encode())
    return digest.hexdigest()[:_DIGITS]


def origin_in(path: Path) -> str | None:
    """The fingerprint of this file's source, if it is a copy."""
    mark = mark_in(path, f"{_OPENING} {_DIGEST}")
    return mark and mark[-_DIGITS:]


def blank_comment(fingerprint: str) -> str:
    """For :func:`sign` to complete."""
    return f"{_OPENING} {fingerprint} to {'0' * _DIGITS}"


def sign(copy: BinaryIO) -> None:
    """Put the digest of a finished copy into its comment, of which a format may keep several."""
    digest, comments = _digest(copy)
    for start, blank in comments:
        comment, has_checksum = blank[:-_DIGITS] + digest, _has_checksum(copy, start)
        copy.seek(start)
        copy.write(comment + zlib.crc32(_PNG_CHUNK + comment).to_bytes(_PNG_CHECKSUM_BYTES) * has_checksum)


def is_as_signed(path: Path) -> bool:
    with open_input(path) as copy:
        digest, comments = _digest(copy)
    return {comment[-_DIGITS:] for _, comment in comments} == {digest}


def _digest(copy: BinaryIO) -> tuple[bytes, list[tuple[int, bytes]]]:
    """That of all that signing does not change, and each comment with its place."""
    comments, digest = list(marks_in(copy, _COMMENT)), hashlib.sha256()

    def add(start: int, end: int) -> None:
        copy.seek(start)
        for place in range(start, end, _BLOCK_BYTES):
            digest.update(copy.read(min(_BLOCK_BYTES, end - place)))

    position = 0
    for start, comment in comments:
        add(position, start + len(comment) - _DIGITS)
        position = start + len(comment) + _PNG_CHECKSUM_BYTES * _has_checksum(copy, start)
    add(position, copy.seek(0, os.SEEK_END))
    return digest.hexdigest()[:_DIGITS].encode(), comments


def _has_checksum(copy: BinaryIO, comment_start: int) -> bool:
    copy.seek(max(comment_start - len(_PNG_CHUNK), 0))
    return copy.read(len(_PNG_CHUNK)) == _PNG_CHUNK
