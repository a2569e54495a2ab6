"""The frames of a video file, of a file of pages, or of any iterable of images."""

import os
import re
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from PIL import Image

from haarwolf._files import StrPath
from haarwolf.media.images import ImageLike, Pixels, as_pixels, each_image, find_images, upright_size
from haarwolf.media.images.files import decode_pages, describe_pages
from haarwolf.media.images.pixels import picture_pixels
from haarwolf.media.video.correction import Correction, TimedPixels
from haarwolf.media.video.kinds import MediaKind, holds_photos, kind_of
from haarwolf.media.video.live_source import Gap, LiveSource

VideoSource = StrPath | Iterable[ImageLike]


def is_file(source: VideoSource) -> bool:
    return isinstance(source, str | os.PathLike) and not os.path.isdir(source)  # noqa: PTH112


def is_file_of_photos(source: VideoSource) -> bool:
    return isinstance(source, str | os.PathLike) and holds_photos(Path(source))


def read_live(source: LiveSource) -> Generator[TimedPixels | Gap]:
    require_pyav(source)
    from haarwolf.media.video.live import live_frames

    return live_frames(source)


def read_frames(source: VideoSource) -> Generator[TimedPixels]:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if is_file(path):
            if kind_of(path) is not MediaKind.VIDEO:
                return _pages(path)
            return (
                TimedPixels(time, pixels(), correction) for time, pixels, correction in _video_frames(path)
            )
        source = sorted(find_images(path), key=_by_numbers)
    return (TimedPixels(None, as_pixels(image, name)) for name, image in each_image(source, "source"))


def count_frames(path: Path, kind: MediaKind) -> int | None:
    """For a progress bar. A video's header may be a little off, or silent."""
    if kind is not MediaKind.VIDEO:
        return describe_pages(path)[1]
    require_pyav(path)
    from haarwolf.media.video.decoding import VideoReader

    with closing(VideoReader(path)) as reader:
        return reader.stated_frames


def measure(path: Path) -> tuple[int, tuple[int, int]]:
    """The true number of frames, and the greatest width and height. It decodes them all."""
    kind = kind_of(path)
    if kind is MediaKind.PHOTO:
        return 1, upright_size(path)
    count, size = 0, (0, 0)
    for count, pixels in enumerate(lazy_frames(path), 1):
        if count == 1 or kind is MediaKind.PAGES:
            height, width = pixels().shape[:2]
            size = max(size[0], width), max(size[1], height)
    return count, size


def lazy_frames(path: Path) -> Generator[Callable[[], Pixels]]:
    """For a reader that passes over most frames. Each gives its pixels until the next is taken."""
    if kind_of(path) is MediaKind.VIDEO:
        return (pixels for _, pixels, _ in _video_frames(path))
    return (page.pixels.view for page in _pages(path))


def corrected_frames(path: Path) -> Generator[Callable[[], Pixels]]:
    """:func:`lazy_frames` as a detector sees them."""
    if kind_of(path) is not MediaKind.VIDEO:
        return lazy_frames(path)
    return (partial(_corrected, pixels, correction) for _, pixels, correction in _video_frames(path))


def require_pyav(source: Path | LiveSource) -> None:
    if find_spec("av") is None:
        raise ImportError(f"{source}: video needs the extra 'video': pip install av")


def milliseconds_shown(page: Image.Image) -> float | None:
    duration = page.info.get("duration")
    return None if duration is None else float(duration)


def _by_numbers(path: Path) -> list[list[str | int]]:
    """A key that puts frame9 before frame10."""
    pieces = (re.split(r"([0-9]+)", name) for name in (*path.parent.parts, path.stem))
    return [[int(piece) if place % 2 else piece for place, piece in enumerate(own)] for own in pieces]


def _corrected(pixels: Callable[[], Pixels], correction: Correction) -> Pixels:
    return correction.applied_to(pixels())


def _video_frames(path: Path) -> Generator[tuple[float, Callable[[], Pixels], Correction]]:
    require_pyav(path)
    from haarwolf.media.video.decoding import VideoReader

    with closing(VideoReader(path)) as reader:
        layout, start = None, 0
        for frame in reader.frames():
            if layout is None:
                layout, start = reader.layout(frame.picture), frame.ticks
            correction = layout.correction(frame.picture)
            yield float((frame.ticks - start) * reader.tick), partial(layout.rgb, frame.picture), correction


def _pages(path: Path) -> Generator[TimedPixels]:
    elapsed = 0.0
    for page, orientation in decode_pages(path):
        shown = milliseconds_shown(page)
        pixels = picture_pixels(page, orientation, os.fspath(path), colour=True)
        yield TimedPixels(None if shown is None else elapsed / 1000, pixels)
        elapsed += shown or 0
