"""16-bit colour files, of which Pillow keeps only each sample's high byte.

That leaves a 10-bit photo four levels. Decoding it again as if the bytes were in the other order gives
the low bytes.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION

from haarwolf.images.depth import bits_in_use, to_bytes

_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LOW_BYTE_LAYOUTS = {
    f"{bands};16{order}": f"{bands};16{other}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_ORDER.items()
}
# Pillow has grey with alpha in one order only, but its four bytes can be taken as four channels.
_GREY_WITH_ALPHA = "LA;16B"


Reopen = Callable[[], ImageFile.ImageFile]


def decode_by_depth(picture: ImageFile.ImageFile, reopen: Reopen, name: str) -> Image.Image:
    """Decode any file. 16-bit colours are scaled by the depth in use."""
    samples = deep_colours(picture, reopen, even_if_full=False)
    if samples is None:
        return picture
    if samples.shape[2] == 3:
        return Image.fromarray(to_bytes(samples, name))
    return Image.fromarray(np.dstack([to_bytes(samples[..., :-1], name), to_bytes(samples[..., -1], name)]))


def deep_colours(
    picture: ImageFile.ImageFile, reopen: Reopen, even_if_full: bool
) -> NDArray[np.uint16] | None:
    """Decode any file, and give its 16-bit samples if Pillow has lost some of their bits.

    Where all 16 bits are in use, the high bytes are all that 8-bit pixels need.
    """
    _unpack_ppm_directly(picture)
    layout = _layout(picture.tile[0]) if picture.tile else None
    tags = getattr(picture, "tag_v2", {})
    planes = tags.get(PLANAR_CONFIGURATION) == 2 and picture.mode.startswith("RGB")
    if planes and tags[BITSPERSAMPLE][0] == 16:
        _decode_planes(picture, layout)
        return None
    if layout == _GREY_WITH_ALPHA:
        return np.asarray(_decode_as(picture, "RGBA").view(">u2"), np.uint16)
    picture.load()
    if layout not in _LOW_BYTE_LAYOUTS or (not even_if_full and _high_bits(picture) == 8):
        return None
    again = reopen()
    _unpack_ppm_directly(again)
    samples = np.asarray(picture).astype(np.uint16)
    samples <<= np.uint16(8)
    samples |= _decode_as(again, _LOW_BYTE_LAYOUTS[layout])
    return samples


def _decode_planes(picture: ImageFile.ImageFile, layout: str | None) -> None:
    """Pillow garbles separate planes unless they are compressed, and cannot reach their low bytes."""
    if layout not in _LOW_BYTE_LAYOUTS or _high_bits(picture) < 7:
        raise ValueError("its 16-bit colours lie in separate planes; save it with interleaved colours")


def _high_bits(picture: Image.Image) -> int:
    """How many bits of the high bytes are in use, from 6 up."""
    return bits_in_use(np.asarray(picture)[..., :3], least=6)


def _unpack_ppm_directly(picture: ImageFile.ImageFile) -> None:
    """Pillow's own decoder for these rounds each sample to 8 bits."""
    if picture.format == "PPM" and picture.tile[0][::3] == ("ppm", ("RGB", 65535)):
        picture.tile = [picture.tile[0]._replace(codec_name="raw", args="RGB;16B")]


def _layout(tile: Any) -> str | None:
    first = tile[3][0] if isinstance(tile[3], tuple) and tile[3] else tile[3]
    return first if isinstance(first, str) else None


def _decode_as(picture: ImageFile.ImageFile, layout: str) -> Any:
    picture.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in picture.tile
    ]
    return np.asarray(picture)
