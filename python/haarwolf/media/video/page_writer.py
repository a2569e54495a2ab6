"""Writing a photo or a file of pages again, through Pillow."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin

from haarwolf.media.images import Pixels
from haarwolf.media.images.deep_files import write_deep_png, write_deep_tiff
from haarwolf.media.images.editable import editable_samples
from haarwolf.media.images.files import Original, decode_originals, describe_pages
from haarwolf.media.images.transparency import on_ground
from haarwolf.media.video.gif_writer import write_transparent_gif
from haarwolf.media.video.page_settings import PageSettings
from haarwolf.media.video.painting import Painter, Plane, changed_while_read
from haarwolf.media.video.sources import milliseconds_shown

# The first suffix of each is the usual one.
_SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png", ".apng"),
    "TIFF": (".tif", ".tiff"),
    "GIF": (".gif",),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
}
_WRITTEN_AS_JPEG = ("MPO", "HEIF")
# Pillow holds a whole animation before it writes any of it.
_MAX_ANIMATION_PIXELS = 2**29


def page_suffix(source: Path) -> str:
    own, pages = describe_pages(source)
    other = "TIFF" if pages > 1 else "JPEG" if own in _WRITTEN_AS_JPEG else "PNG"
    suffixes = _SUFFIXES.get(own, _SUFFIXES[other])
    return source.suffix if source.suffix.lower() in suffixes else suffixes[0]


class PageWriter:
    """It keeps how each page looks and for how long, and nothing else that is not a pixel."""

    def __init__(self, source: Path, destination: Path, file: BinaryIO, comment: str) -> None:
        self._source, self._file = source, file
        own_format, count = describe_pages(source)
        self._format = _format_for(destination, count)
        self._keeps_depth = self._format == "TIFF" or (self._format == "PNG" and count == 1)
        self._page_settings = PageSettings(source, own_format, self._format, comment)
        self._pages = decode_originals(source)
        self._tiff = _TiffPages(file) if self._format == "TIFF" else None
        self._frames: list[Image.Image] = []
        self._held_pixels = 0
        self._durations: list[float] = []
        self._settings: dict[str, Any] = {}
        # An animated PNG may begin with a still for programs that do not play it. Players never show that.
        self._has_still = False

    def add_painted(self, paint: Painter) -> None:
        def painted(page: Original) -> NDArray[Any]:
            samples = editable_samples(page, os.fspath(self._source), self._keeps_inks(page))
            # The fourth channel is alpha or black ink, and a black cover needs all of either.
            black = (0, 0, 0, np.iinfo(samples.dtype).max) if samples.shape[2:] == (4,) else 0
            paint(Plane(samples, 1, black))
            return samples

        self._add(painted)

    def add_instead(self, rgb: Pixels) -> None:
        self._add(lambda _: rgb)

    def finish(self) -> None:
        if next(self._pages, None) is not None:
            raise changed_while_read(self._source)
        if not self._frames:
            return
        frames, durations = self._frames, self._durations
        if self._has_still:
            durations = durations[1:]
            frames = frames if self._format == "PNG" else frames[1:]
        if any(frame.mode == "RGBA" for frame in frames):
            frames = [frame if frame.mode == "RGBA" else frame.convert("RGBA") for frame in frames]
            if self._format == "GIF":
                write_transparent_gif(self._file, frames, durations, self._settings)
                return
        animation = {
            "save_all": True,
            "append_images": frames[1:],
            "duration": durations if self._format == "PNG" else list(map(round, durations)),
            "default_image": self._has_still,
        }
        frames[0].save(self._file, self._format, **self._settings, **(animation if frames[1:] else {}))

    def close(self) -> None:
        self._pages.close()

    def _keeps_inks(self, page: Original) -> bool:
        return page.picture.mode == "CMYK" and self._format in ("JPEG", "TIFF")

    def _add(self, samples_for: Callable[[Original], NDArray[Any]]) -> None:
        if (page := next(self._pages, None)) is None:
            raise changed_while_read(self._source)
        samples = samples_for(page)
        if samples.dtype == np.uint16 and not self._keeps_depth:
            samples = (samples >> 8).astype(np.uint8)
        mode = "L" if samples.ndim == 2 else "RGB" if samples.shape[2] == 3 else "RGBA"
        mode = "CMYK" if mode == "RGBA" and self._keeps_inks(page) else mode
        settings = self._page_settings.for_page(page.picture, mode, page.orientation >= 5)
        is_deep_colour = samples.dtype == np.uint16 and mode != "L"
        if self._tiff is not None:
            if is_deep_colour:
                write_deep_tiff(self._tiff, samples, settings)
            else:
                _picture(samples, mode).save(self._tiff, "TIFF", **settings)
            self._tiff.newFrame()
        elif is_deep_colour:
            write_deep_png(self._file, samples, settings)
        else:
            self._settings = self._settings or settings
            self._hold(_picture(samples, mode), page.picture)

    def _hold(self, frame: Image.Image, page: Image.Image) -> None:
        self._held_pixels += frame.width * frame.height
        if self._held_pixels > _MAX_ANIMATION_PIXELS:
            raise ValueError(
                f"{self._source}: its frames together are past the limit of "
                f"{_MAX_ANIMATION_PIXELS / 1e6:.0f} megapixels; convert it to a video first"
            )
        if self._frames and frame.size != self._frames[0].size:
            raise ValueError(f"{self._source}: its pages differ in size, so they must be written as TIFF")
        if self._format == "JPEG" and frame.mode == "RGBA":
            frame = on_ground(frame.convert("RGB"), frame.getchannel("A"))
        self._has_still |= bool(page.info.get("default_image"))
        self._frames.append(frame)
        self._durations.append(milliseconds_shown(page) or 0)


class _TiffPages(TiffImagePlugin.AppendingTiffWriter):
    def close(self) -> None:
        """Python calls this when it collects the writer, by when Pillow's would seek in a closed file."""


def _picture(samples: NDArray[Any], mode: str) -> Image.Image:
    if mode == "CMYK":
        return Image.frombytes(mode, samples.shape[1::-1], samples.tobytes())
    return Image.fromarray(samples)


def _format_for(destination: Path, pages: int) -> str:
    allowed = {name: suffixes for name, suffixes in _SUFFIXES.items() if pages == 1 or name != "JPEG"}
    for name, suffixes in allowed.items():
        if destination.suffix.lower() in suffixes:
            return name
    usual = ", ".join(suffixes[0] for suffixes in allowed.values())
    raise ValueError(f"{destination}: the name must end in one of {usual}")
