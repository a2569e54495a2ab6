"""Writing a photo or a file of pages again, through Pillow."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin, TiffImagePlugin

from haarwolf.images import Pixels, as_pixels
from haarwolf.images.files import decode_pages, describe_pages
from haarwolf.images.pixels import editable_samples
from haarwolf.video.painting import Painter, Plane, changed_while_read
from haarwolf.video.sources import milliseconds_shown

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
# Where an ICC profile names the kind of pixels that it is for.
_PROFILE_SPACE = slice(16, 20)


def page_suffix(source: Path) -> str:
    own, pages = describe_pages(source)
    other = "TIFF" if pages > 1 else "JPEG" if own in _WRITTEN_AS_JPEG else "PNG"
    suffixes = _SUFFIXES.get(own, _SUFFIXES[other])
    return source.suffix if source.suffix.lower() in suffixes else suffixes[0]


class PageWriter:
    """It keeps each page's timing, resolution and colour profile, and nothing else that is not a pixel."""

    def __init__(self, source: Path, destination: Path, file: BinaryIO, comment: str) -> None:
        self._source, self._file, self._comment = source, file, comment
        self._format = _format_for(destination, describe_pages(source)[1])
        self._pages = decode_pages(source)
        self._tiff = TiffImagePlugin.AppendingTiffWriter(file) if self._format == "TIFF" else None
        self._frames: list[Image.Image] = []
        self._held_pixels = 0
        self._durations: list[float] = []
        self._settings: dict[str, Any] = {}

    def add_painted(self, paint: Painter) -> None:
        def painted(page: Image.Image, orientation: int) -> NDArray[Any]:
            samples = editable_samples(page, orientation, os.fspath(self._source))
            paint(Plane(samples, 1, (0, 0, 0, 255) if samples.shape[2:] == (4,) else 0))
            return samples

        self._add(painted)

    def add_instead(self, rgb: Pixels) -> None:
        self._add(lambda _page, _orientation: rgb)

    def finish(self) -> None:
        if next(self._pages, None) is not None:
            raise changed_while_read(self._source)
        if self._tiff is None:
            first, *rest = self._frames
            animation = self._animation_settings() | {"append_images": rest} if rest else {}
            first.save(self._file, self._format, **self._settings, **animation)

    def close(self) -> None:
        self._pages.close()

    def _add(self, samples_for: Callable[[Image.Image, int], NDArray[Any]]) -> None:
        if (decoded := next(self._pages, None)) is None:
            raise changed_while_read(self._source)
        page, samples = decoded[0], samples_for(*decoded)
        is_too_deep = samples.dtype == np.uint16 and self._format not in ("PNG", "TIFF")
        if is_too_deep or self._format == "JPEG":
            samples = as_pixels(samples)
        picture = Image.fromarray(samples)
        settings = _kept_settings(page, picture) | _format_settings(self._format, page, self._comment)
        if self._tiff is not None:
            picture.save(self._tiff, "TIFF", **settings)
            self._tiff.newFrame()
            return
        self._held_pixels += picture.width * picture.height
        if self._held_pixels > _MAX_ANIMATION_PIXELS:
            raise ValueError(
                f"{self._source}: its frames together are past the limit of "
                f"{_MAX_ANIMATION_PIXELS / 1e6:.0f} megapixels; convert it to a video first"
            )
        if self._frames and picture.size != self._frames[0].size:
            raise ValueError(f"{self._source}: its pages differ in size, so they must be written as TIFF")
        self._settings = self._settings or settings
        self._frames.append(picture)
        self._durations.append(milliseconds_shown(page) or 0)

    def _animation_settings(self) -> dict[str, Any]:
        durations = self._durations if self._format == "PNG" else list(map(round, self._durations))
        settings = {"save_all": True, "duration": durations}
        # A GIF's frames would otherwise show through the transparent parts of later ones.
        clears = self._format == "GIF" and any(frame.mode == "RGBA" for frame in self._frames)
        return settings | ({"disposal": 2} if clears else {})


def _format_for(destination: Path, pages: int) -> str:
    allowed = {name: suffixes for name, suffixes in _SUFFIXES.items() if pages == 1 or name != "JPEG"}
    for name, suffixes in allowed.items():
        if destination.suffix.lower() in suffixes:
            return name
    usual = ", ".join(suffixes[0] for suffixes in allowed.values())
    raise ValueError(f"{destination}: the name must end in one of {usual}")


def _kept_settings(page: Image.Image, picture: Image.Image) -> dict[str, Any]:
    kept: dict[str, Any] = {name: page.info[name] for name in ("dpi", "loop") if name in page.info}
    if not all(0 < value < 2**16 for value in kept.get("dpi", ())):
        del kept["dpi"]
    profile = page.info.get("icc_profile")
    space = b"RGB " if picture.mode.startswith("RGB") else b"GRAY"
    if isinstance(profile, bytes) and profile[_PROFILE_SPACE] == space:
        kept["icc_profile"] = profile
    return kept


def _format_settings(name: str, page: Image.Image, comment: str) -> dict[str, Any]:
    if name == "JPEG":
        # The source's own tables change the uncovered pixels least, and keep the file's size.
        tables = getattr(page, "quantization", None) if page.mode in ("L", "RGB") else None
        quality = {"qtables": [table for _, table in sorted(tables.items())]} if tables else {"quality": 95}
        return {"comment": comment, **quality}
    if name == "PNG":
        text = PngImagePlugin.PngInfo()
        text.add_text("comment", comment)
        return {"pnginfo": text, "compress_level": 3}
    if name == "TIFF":
        return {"description": comment, "compression": "tiff_adobe_deflate"}
    if name == "GIF":
        return {"comment": comment}
    return {"quality": 90, "xmp": f'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{comment}"/>'.encode()}
