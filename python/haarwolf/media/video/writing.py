"""Writing a photo, a file of pages or a video again, frame by frame, with changed pixels and no metadata."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from haarwolf._files import atomic_write
from haarwolf.media.video.kinds import MediaKind, kind_of
from haarwolf.media.video.page_writer import PageWriter, page_suffix
from haarwolf.media.video.painting import Writer
from haarwolf.media.video.sources import require_pyav


def output_suffix(source: Path, kind: MediaKind) -> str:
    """The source's own suffix if that format can be written, and otherwise that of a like one."""
    if kind is not MediaKind.VIDEO:
        return page_suffix(source)
    require_pyav(source)
    from haarwolf.media.video.video_writer import video_suffix

    return video_suffix(source)


@contextmanager
def rewritten(source: Path, destination: Path, comment: str, threads: int) -> Iterator[Writer]:
    """A writer that must be given each of the source's frames. The file appears only when it is whole."""
    with (
        atomic_write(destination) as file,
        rewritten_to(file, source, destination, comment, threads) as writer,
    ):
        yield writer


@contextmanager
def rewritten_to(
    file: BinaryIO, source: Path, destination: Path, comment: str, threads: int
) -> Iterator[Writer]:
    """The same into the open file that is to become ``destination``."""
    writer: Writer
    if kind_of(source) is MediaKind.VIDEO:
        require_pyav(source)
        from haarwolf.media.video.video_writer import VideoWriter

        writer = VideoWriter(source, destination, file, comment, threads)
    else:
        writer = PageWriter(source, destination, file, comment)
    with closing(writer):
        yield writer
        writer.finish()
