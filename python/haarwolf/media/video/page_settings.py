"""The settings with which Pillow writes a page so that it looks like its source."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from haarwolf._files import open_input
from haarwolf.media.images.editable import profile_space
from haarwolf.media.video.elements import read_at

_PROFILE_SPACES = {"RGB": b"RGB ", "RGBA": b"RGB ", "CMYK": b"CMYK"}
# What says how a PNG's colours look, beside its profile, with the length of each.
_PNG_COLOUR_CHUNKS = {b"cHRM": 32, b"cICP": 4, b"gAMA": 4, b"sRGB": 1}
_LOSSY_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
# Pillow's numbers for a JPEG's chroma.
_FULL, _HALVED_ACROSS = 0, 1
# From an AV1 configuration's name to the byte whose bit says that chroma is halved.
_AV1_CHROMA_AT, _AV1_CHROMA_IS_HALVED = 6, 0x08
_AVIF_HEADER_BYTES = 2**14


class PageSettings:
    """Of all that is not a pixel, only the resolution, the looping and the colours' meaning are kept."""

    def __init__(self, source: Path, own_format: str, new_format: str, comment: str) -> None:
        self._format = new_format
        with open_input(source) as file:
            self._common = _common_settings(file, own_format, new_format, comment)

    def for_page(self, page: Image.Image, mode: str, is_sideways: bool) -> dict[str, Any]:
        """``mode`` is that of the copy, and ``is_sideways`` whether it was turned by a quarter."""
        settings = dict(self._common)
        if "loop" in page.info:
            settings["loop"] = page.info["loop"]
        if dots := _resolution(page):
            settings["dpi"] = dots[::-1] if is_sideways else dots
        if profile_space(page) == _PROFILE_SPACES.get(mode, b"GRAY"):
            settings["icc_profile"] = page.info["icc_profile"]
        return settings | (_jpeg_quality(page, is_sideways) if self._format == "JPEG" else {})


def _resolution(page: Image.Image) -> tuple[float, ...] | None:
    # Pillow gives a TIFF that states none one dot an inch.
    if isinstance(page, TiffImagePlugin.TiffImageFile) and TiffImagePlugin.X_RESOLUTION not in page.tag_v2:
        return None
    dots = tuple(map(float, page.info.get("dpi", ())))
    return dots if all(0 < value < 2**16 for value in dots) else None


def _jpeg_quality(page: Image.Image, is_sideways: bool) -> dict[str, Any]:
    """The source's own tables and chroma change the uncovered pixels least, and keep the file's size."""
    if not isinstance(page, JpegImagePlugin.JpegImageFile):
        return {"quality": 95, "subsampling": _FULL}
    tables = [np.reshape(table, (8, 8)) for _, table in sorted(page.quantization.items())]
    sampling = JpegImagePlugin.get_sampling(page)
    is_writable = sampling >= 0 and not (is_sideways and sampling == _HALVED_ACROSS)
    return {
        "qtables": [(table.T if is_sideways else table).ravel().tolist() for table in tables],
        "subsampling": sampling if is_writable else _FULL,
    }


def _common_settings(file: BinaryIO, own_format: str, new_format: str, comment: str) -> dict[str, Any]:
    if new_format == "PNG":
        chunks = PngImagePlugin.PngInfo()
        for name, content in _png_colour_chunks(file) if own_format == "PNG" else ():
            chunks.add(name, content)
        chunks.add_text("comment", comment)
        return {"pnginfo": chunks, "compress_level": 3}
    if new_format == "TIFF":
        return {"description": comment, "compression": "tiff_adobe_deflate"}
    if new_format in ("JPEG", "GIF"):
        return {"comment": comment}
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{comment}"/>'.encode()
    if new_format == "AVIF":
        is_halved = own_format == "AVIF" and _has_halved_chroma(file)
        return {"xmp": xmp, "quality": 90, "subsampling": "4:2:0" if is_halved else "4:4:4"}
    is_lossy = b"VP8 " in _webp_chunks(file) if own_format == "WEBP" else own_format in _LOSSY_FORMATS
    # Where nothing is lost, the quality is the effort.
    return {"xmp": xmp, "quality": 90 if is_lossy else 25, "lossless": not is_lossy}


def _png_colour_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    position = 8
    while len(head := read_at(file, position, 8)) == 8 and head[4:] != b"IDAT":
        length = int.from_bytes(head[:4])
        if _PNG_COLOUR_CHUNKS.get(head[4:]) == length:
            yield head[4:], file.read(length)
        position += 12 + length


def _webp_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Their names, with those inside an animation's frames."""
    position, size = 12, file.seek(0, os.SEEK_END)
    while position < size:
        head = read_at(file, position, 8)
        yield head[:4]
        length = 16 if head[:4] == b"ANMF" else int.from_bytes(head[4:], "little")
        position += 8 + length + length % 2


def _has_halved_chroma(avif: BinaryIO) -> bool:
    """Going by its first picture, since that of the transparency comes later."""
    header = read_at(avif, 0, _AVIF_HEADER_BYTES)
    at = header.find(b"av1C")
    return at >= 0 and bool(int.from_bytes(header[at + _AV1_CHROMA_AT :][:1]) & _AV1_CHROMA_IS_HALVED)
