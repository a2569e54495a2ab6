"""16-bit colour files. Pillow keeps only each sample's high byte, which leaves a 10-bit photo four levels."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin
from PIL.TiffImagePlugin import BITSPERSAMPLE, EXTRASAMPLES, PLANAR_CONFIGURATION

from haarwolf.media.images.depth import to_bytes

# Gives so many bytes from a file's start, or with -1 all.
Read = Callable[[int], bytes]

# Each matches from the file's start to its samples' depth. A PNG of plain grey is left to Pillow.
_DEEP_PNG = re.compile(rb"\x89PNG.{20}\x10[^\0]", re.DOTALL)
_DEEP_PPM = re.compile(rb"P6(?:(?:\s|#.*\n)+\d+){2}(?:\s|#.*\n)+65535\s")
_HEADER_BYTES = 4096
_PREMULTIPLIED, _IN_PLANES = 1, 2


def deep_colours(picture: Image.Image, read: Read) -> NDArray[np.uint16] | None:
    """The samples of the picture's present page as they are stored, if they are 16-bit colours."""
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        tags = picture.tag_v2
        if not picture.mode.startswith("RGB") or tags[BITSPERSAMPLE][0] != 16:
            return None
        from imagecodecs import tiff_decode

        samples: NDArray[np.uint16] = tiff_decode(read(-1), index=picture.tell())
        if tags.get(PLANAR_CONFIGURATION) == _IN_PLANES:
            samples = np.moveaxis(samples, 0, 2)
        if picture.mode == "RGBA" and tags.get(EXTRASAMPLES, ())[:1] == (_PREMULTIPLIED,):
            alpha = samples[..., 3:4]
            samples[..., :3] = (samples[..., :3] * (np.float32(alpha.max()) / alpha.clip(1))).clip(0, 65535)
        return samples[..., : len(picture.mode)]
    start = read(_HEADER_BYTES)
    if _DEEP_PNG.match(start) and not getattr(picture, "is_animated", False):
        from imagecodecs import png_decode

        return np.asarray(png_decode(read(-1)))
    if header := _DEEP_PPM.match(start):
        values = np.frombuffer(read(-1), ">u2", 3 * picture.width * picture.height, header.end())
        return values.reshape(picture.height, picture.width, 3).astype(np.uint16)
    return None


def scaled_by_depth(samples: NDArray[np.uint16], name: str) -> Image.Image:
    """Alpha has a depth of its own."""
    if samples.shape[2] == 3:
        return Image.fromarray(to_bytes(samples, name))
    return Image.fromarray(np.dstack([to_bytes(samples[..., :-1], name), to_bytes(samples[..., -1], name)]))
