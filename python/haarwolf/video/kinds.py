"""Telling photos, files of several pages and videos apart."""

from enum import Enum, auto
from pathlib import Path

from haarwolf._files import open_input
from haarwolf.images import IMAGE_SUFFIXES
from haarwolf.images.files import describe_pages
from haarwolf.images.plugins import starts_like_video

_VIDEO_SUFFIXES = frozenset(
    (".3g2", ".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",
     ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv")
)  # fmt: skip
MEDIA_SUFFIXES = IMAGE_SUFFIXES | _VIDEO_SUFFIXES
_JPEG_START = b"\xff\xd8\xff"


class MediaKind(Enum):
    PHOTO = auto()
    PAGES = auto()
    VIDEO = auto()


def kind_of(path: Path) -> MediaKind:
    """By its content or, if that says nothing, its suffix. Reading it then reports what is wrong."""
    by_suffix = MediaKind.VIDEO if path.suffix.lower() in _VIDEO_SUFFIXES else MediaKind.PHOTO
    try:
        # A pipe can be read only once.
        if not path.is_file():
            return by_suffix
        with open_input(path) as file:
            start = file.read(16)
        if starts_like_video(start):
            return MediaKind.VIDEO
        return (
            MediaKind.PHOTO
            if start.startswith(_JPEG_START) or describe_pages(path)[1] == 1
            else MediaKind.PAGES
        )
    except (OSError, ValueError):
        return by_suffix
