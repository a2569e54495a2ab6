"""Whether a video file is shorter than it says. FFmpeg takes such an end for the real one."""

import os
from typing import BinaryIO

_MATROSKA_START = b"\x1a\x45\xdf\xa3"
# Some cameras append data of their own, which is not in boxes.
_BOXES_THAT_MATTER = (b"mdat", b"moof", b"moov")
_UNFINISHED_RIFF = (0, 0xFFFFFFFF)


def is_cut_short(file: BinaryIO) -> bool:
    """For MP4, MOV, MKV, WebM and AVI. Other formats do not state their length."""
    size = file.seek(0, os.SEEK_END)
    start = _read(file, 0, 4)
    if start == _MATROSKA_START:
        return _matroska_end(file) > size
    return (_riff_end(file) if start == b"RIFF" else _boxes_end(file, size)) > size


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(position)
    return file.read(length)


def _matroska_end(file: BinaryIO) -> int:
    """A file is a header and a segment. Each has a name of four bytes, and a length of one to eight."""
    end = 0
    for _ in range(2):
        field = _read(file, end + 4, 8).ljust(8, b"\0")
        width = min(9 - field[0].bit_length(), 8)
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width]) & unknown
        if length == unknown:  # A live recording.
            break
        end += 4 + width + length
    return end


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while (head := _read(file, end, 8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length in _UNFINISHED_RIFF:
            break
        end += 8 + length
    return end


def _boxes_end(file: BinaryIO, size: int) -> int:
    position = end = 0
    while position < size:
        head = _read(file, position, 16)
        length = int.from_bytes(head[:4])
        if length == 1:  # The real length follows, in 64 bits.
            length = int.from_bytes(head[8:])
        if length < 8:
            break
        position += length
        if head[4:8] in _BOXES_THAT_MATTER:
            end = position
    return end
