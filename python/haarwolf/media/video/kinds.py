"""Telling photos, files of several pages and videos apart."""

from enum import Enum, auto
from pathlib import Path

from haarwolf._files import open_input
from haarwolf.media.images import IMAGE_SUFFIXES
from haarwolf.media.images.files import describe_pages
from haarwolf.media.images.opening import starts_like_video

_VIDEO_SUFFIXES = frozenset(
    (".264", ".265", ".3g2", ".3gp", ".3gpp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".h264",
     ".h265", ".hevc", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v", ".mkv", ".mod", ".mov", ".mp4",
     ".mpe", ".mpeg", ".mpg", ".mpv", ".mts", ".mxf", ".ogm", ".ogv", ".qt", ".tod", ".ts", ".vob", ".vro",
     ".webm", ".wmv")
)  # fmt: skip
MEDIA_SUFFIXES = IMAGE_SUFFIXES | _VIDEO_SUFFIXES
_ANIMATIONS = ("AVIF", "FLI", "GIF", "PNG", "WEBP")
_JPEG_START = b"\xff\xd8\xff"
# MPEG's program and picture streams, Windows Media, Flash and MXF.
_STREAM_STARTS = (b"\0\0\1\xba", b"\0\0\1\xb3", b"\x30\x26\xb2\x75", b"FLV\1", b"\x06\x0e\x2b\x34")
_START_BYTES = 1024


class MediaKind(Enum):
    PHOTO = auto()
    PAGES = auto()
    VIDEO = auto()


def kind_of(path: Path) -> MediaKind:
    """By its content or, if that says nothing, its suffix. Reading it then reports what is wrong."""
    by_suffix = MediaKind.VIDEO if path.suffix.lower() in _VIDEO_SUFFIXES else MediaKind.PHOTO
    start = b""
    try:
        # A pipe can be read only once.
        if not path.is_file():
            return by_suffix
        with open_input(path) as file:
            start = file.read(_START_BYTES)
        if starts_like_video(start):
            return MediaKind.VIDEO
        return (
            MediaKind.PHOTO
            if start.startswith(_JPEG_START) or describe_pages(path)[1] == 1
            else MediaKind.PAGES
        )
    except (OSError, ValueError):
        return MediaKind.VIDEO if _starts_like_stream(start) else by_suffix


def holds_photos(path: Path) -> bool:
    """Whether a file's pages are separate photos, as a TIFF's are, and not the frames of an animation."""
    return kind_of(path) is MediaKind.PAGES and describe_pages(path)[0] not in _ANIMATIONS


def _starts_like_stream(start: bytes) -> bool:
    """These signs are too short to tell a video from a picture, so they count only once that is ruled out."""
    # Each packet of a transport stream begins with a G. Camcorders put four bytes of time before it.
    return start.startswith(_STREAM_STARTS) or any(
        marks.startswith(b"GGGGG") for marks in (start[::188], start[4::192])
    )
