"""The part of a video's frames that its container shows. FFmpeg's decoders give the whole frames."""

import os
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from haarwolf.media.video.elements import Element, matroska_elements, mp4_boxes, read_at

# In an MP4's description of its frames: where their size stands, and where the boxes within it begin.
_SIZE_AT, _BOXES_AT = 24, 78
_SEGMENT, _TRACKS, _TRACK, _VIDEO = b"\x18\x53\x80\x67", b"\x16\x54\xae\x6b", b"\xae", b"\xe0"
# The width and the height, and then the pixels to cut from the left, the top, the right and the bottom.
_MATROSKA_FIELDS = (b"\xb0", b"\xba", b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa")


class Crop(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def mp4_crop(file: BinaryIO, track_id: int) -> Crop | None:
    """The track's clean aperture, which is stated as a size and an offset from the centre."""
    for track in _descend(file, mp4_boxes, _whole(file), b"moov", b"trak"):
        headers = (read_at(file, box.start, 24) for box in _descend(file, mp4_boxes, track, b"tkhd"))
        # Version 1 has longer dates before the number.
        if not any(
            track_id.to_bytes(4, signed=True) == (own[20:] if own[:1] == b"\1" else own[12:16])
            for own in headers
        ):
            continue
        for table in _descend(file, mp4_boxes, track, b"mdia", b"minf", b"stbl", b"stsd"):
            for entry in mp4_boxes(file, table.start + 8, table.end):
                for box in _descend(file, mp4_boxes, entry._replace(start=entry.start + _BOXES_AT), b"clap"):
                    return _aperture(read_at(file, entry.start + _SIZE_AT, 4), read_at(file, box.start, 32))
    return None


def matroska_crop(file: BinaryIO, video_number: int) -> Crop | None:
    """That of one video track, counted from 0."""
    for number, video in enumerate(
        _descend(file, matroska_elements, _whole(file), _SEGMENT, _TRACKS, _TRACK, _VIDEO)
    ):
        if number == video_number:
            fields = {
                name: int.from_bytes(read_at(file, start, min(end - start, 8)))
                for name, start, end in matroska_elements(file, video.start, video.end)
            }
            width, height, left, top, right, bottom = (fields.get(name, 0) for name in _MATROSKA_FIELDS)
            return Crop(left, top, width - right, height - bottom) if left or top or right or bottom else None
    return None


def _aperture(size: bytes, fractions: bytes) -> Crop | None:
    numbers = struct.unpack(">8i", fractions.ljust(32, b"\0"))
    if not all(numbers[1::2]):
        return None
    width, height, across, down = (
        over / under for over, under in zip(numbers[::2], numbers[1::2], strict=True)
    )
    left = round((int.from_bytes(size[:2]) - width) / 2 + across)
    top = round((int.from_bytes(size[2:]) - height) / 2 + down)
    return Crop(left, top, left + round(width), top + round(height))


def _whole(file: BinaryIO) -> Element:
    return Element(b"", 0, file.seek(0, os.SEEK_END))


def _descend(
    file: BinaryIO, children: Callable[[BinaryIO, int, int], Iterator[Element]], parent: Element, *path: bytes
) -> Iterator[Element]:
    """The elements that a path of names leads to."""
    for child in children(file, parent.start, parent.end):
        if child.name == path[0]:
            child = child._replace(end=min(child.end, parent.end))
            yield from _descend(file, children, child, *path[1:]) if path[1:] else [child]
