"""The nested parts of which MP4, MOV and Matroska files are made, for what PyAV does not tell of them."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

MATROSKA_START = b"\x1a\x45\xdf\xa3"


class Element(NamedTuple):
    name: bytes
    # Where its content lies in the file.
    start: int
    end: int


def read_at(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(position)
    return file.read(length)


def mp4_boxes(file: BinaryIO, start: int, end: int) -> Iterator[Element]:
    """Those that begin between two positions. The last may say that it ends later."""
    while start < end:
        head = read_at(file, start, 16)
        length, header = int.from_bytes(head[:4]), 8
        if length == 1:  # The real length follows, in 64 bits.
            length, header = int.from_bytes(head[8:]), 16
        length = length or end - start
        if len(head) < header or length < header:
            return
        yield Element(head[4:8], start + header, start + length)
        start += length


def matroska_elements(file: BinaryIO, start: int, end: int) -> Iterator[Element]:
    """The same for Matroska, where a name and a length each tell their own width by their leading zeros."""
    while start < end:
        head = read_at(file, start, 17).ljust(17, b"\0")
        name = head[: 9 - head[0].bit_length()]
        width = 9 - head[len(name)].bit_length()
        if len(name) > 4 or width > 8:
            return
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[len(name) : len(name) + width]) & unknown
        content = start + len(name) + width
        # A live recording does not know its length.
        start = end if length == unknown else content + length
        yield Element(name, content, start)
