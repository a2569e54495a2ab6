"""Whether a video file is shorter than it says. FFmpeg takes such an end for the real one."""

import os
from itertools import islice
from typing import BinaryIO

from haarwolf.media.video.elements import MATROSKA_START, matroska_elements, mp4_boxes, read_at

# Some cameras append data of their own, which is not in boxes.
_BOXES_THAT_MATTER = (b"mdat", b"moof", b"moov")
_UNFINISHED_RIFF = (0, 0xFFFFFFFF)


def is_cut_short(file: BinaryIO) -> bool:
    """For MP4, MOV, MKV, WebM and AVI. Other formats do not state their length."""
    size = file.seek(0, os.SEEK_END)
    start = read_at(file, 0, 4)
    if start == b"RIFF":
        return _riff_end(file) > size
    if start == MATROSKA_START:  # A file is a header and a segment.
        return any(element.end > size for element in islice(matroska_elements(file, 0, size), 2))
    return any(box.end > size and box.name in _BOXES_THAT_MATTER for box in mp4_boxes(file, 0, size))


def _riff_end(file: BinaryIO) -> int:
    end = 0
    while (head := read_at(file, end, 8)).startswith(b"RIFF"):
        length = int.from_bytes(head[4:], "little")
        if length in _UNFINISHED_RIFF:
            break
        end += 8 + length
    return end
