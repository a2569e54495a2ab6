"""A file's pictures with all that a faithful copy needs: their transparency, their depth and their inks."""

import os
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._files import StrPath
from haarwolf.media.images.depth import to_bytes
from haarwolf.media.images.files import Original, decode_pages, may_be_transparent
from haarwolf.media.images.pixels import Pixels, deep_grey, picture_pixels, upright
from haarwolf.media.images.tiff import is_white_at_zero

# Where an ICC profile names the kind of pixels that it is for.
_PROFILE_SPACE = slice(16, 20)


def profile_space(picture: Image.Image) -> bytes | None:
    profile = picture.info.get("icc_profile")
    return profile[_PROFILE_SPACE] if isinstance(profile, bytes) else None


def editable_samples(original: Original, name: str, keeps_inks: bool) -> NDArray[Any]:
    """Upright, writable uint8 or uint16 samples: grey, RGB, RGBA or, if ``keeps_inks``, CMYK.

    Nothing is left of what lay unseen under transparent parts.
    """
    picture, orientation, _ = original
    if (deep := _deep_samples(original)) is not None:
        planes = [upright(Image.fromarray(plane), orientation, "I;16") for plane in np.moveaxis(deep, 2, 0)]
        samples = np.dstack(planes) if len(planes) > 1 else np.array(planes[0])
        if len(planes) == 4:
            samples[to_bytes(samples[..., 3], name) == 0] = 0
        return samples
    if picture.mode == "CMYK" and keeps_inks:
        return np.array(upright(picture, orientation, "CMYK"))
    if (layered := _layered(picture)) is not None:
        # Multiplying by alpha and back leaves only as much of each colour as can be seen.
        return np.array(upright(layered.convert("RGBa").convert("RGBA"), orientation, "RGBA"))
    if picture.mode == "P" and profile_space(picture) == b"RGB ":  # Even a palette of greys.
        return np.array(upright(picture, orientation, "RGB"))
    return np.array(picture_pixels(picture, orientation, name, colour=True))


def has_faint_parts(path: StrPath) -> bool:
    """Whether any page is partly transparent somewhere. A copy keeps colours there that hardly show."""
    return may_be_transparent(path) and any(
        layered is not None and any(layered.getchannel("A").histogram()[1:255])
        for layered in (_layered(page) for page, _ in decode_pages(path))
    )


def unveiled_pages(path: StrPath) -> Generator[Pixels]:
    """Each page as it would look if all that is not wholly transparent were opaque."""
    for page, orientation in decode_pages(path):
        if (layered := _layered(page)) is not None:
            layered.putalpha(layered.getchannel("A").point([0] + [255] * 255))
        yield picture_pixels(layered or page, orientation, os.fspath(path), colour=True)


def _layered(picture: Image.Image) -> Image.Image | None:
    """An RGBA copy, unless the picture is opaque."""
    if not picture.has_transparency_data or picture.mode.startswith(("I", "F")):
        return None
    layered = picture.convert("RGBA")
    return layered if any(layered.getchannel("A").histogram()[:255]) else None


def _deep_samples(original: Original) -> NDArray[np.uint16] | None:
    """With 1, 3 or 4 channels, for a picture of 16 bits."""
    picture, _, samples = original
    if samples is None:
        if (grey := deep_grey(picture)) is None or grey.dtype.kind != "u":
            return None
        samples = (~grey if is_white_at_zero(picture) else grey).astype(np.uint16, copy=False)[..., None]
        if "transparency" in picture.info:
            samples = np.dstack([samples, (samples != picture.info["transparency"]) * np.uint16(2**16 - 1)])
    return samples[..., [0, 0, 0, 1]] if samples.shape[2] == 2 else samples
