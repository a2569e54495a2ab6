"""Any image as an upright array of 8-bit pixels."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._files import StrPath
from haarwolf.media.images.depth import bits_in_use, to_bytes
from haarwolf.media.images.files import decode_file, decode_picture
from haarwolf.media.images.tiff import is_white_at_zero
from haarwolf.media.images.transparency import flatten

ImageLike = StrPath | Image.Image | NDArray[Any]
Grey = NDArray[np.uint8]
# Of shape (rows, columns) or (rows, columns, 3).
Pixels = NDArray[np.uint8]

# A large picture is turned and converted this many pixels at a time, so that it is never copied whole.
_BAND_PIXELS = 2**20

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def as_pixels(image: ImageLike, name: str = "image", *, bgr: bool = False) -> Pixels:
    """The upright picture as C-ordered uint8: (rows, columns) if it is grey, else (rows, columns, 3) RGB.

    The result may be read-only, and is the caller's own array if that was right already.

    Parameters
    ----------
    image : path, Pillow image or array
        Arrays are grey, RGB or RGBA. uint16 is scaled by the depth in use, floats lie in [0, 1] or
        [0, 255], and other integers in [0, 255]. Transparent parts are laid on grey.
    name : str
        What error messages call an image that has no path.
    bgr : bool
        Whether an array's colours are in OpenCV's order, BGR or BGRA. Files and Pillow images state theirs.
    """
    return _convert(image, name, colour=True, bgr=bgr)


def as_grey(image: ImageLike, name: str = "image", *, bgr: bool = False) -> Grey:
    """The brightness of :func:`as_pixels`, as a C-ordered (rows, columns) uint8 array."""
    return _convert(image, name, colour=False, bgr=bgr)


def as_8_bit(picture: Image.Image, mode: str, name: str = "image") -> Image.Image:
    """An upright copy in the mode ``"L"`` or ``"RGB"``, by the rules of :func:`as_pixels`."""
    copy = Image.fromarray(as_pixels(picture, name))
    return copy if copy.mode == mode else copy.convert(mode)


def _swap_red_and_blue(samples: NDArray[Any]) -> NDArray[Any]:
    """A C-ordered copy of (rows, columns, 3 or 4) samples: RGB for BGR, and the reverse."""
    # This is eight times as fast as copying a reversed view, which NumPy does three samples at a time.
    swapped = samples.copy()
    swapped[..., 0], swapped[..., 2] = samples[..., 2], samples[..., 0]
    return swapped


def _convert(image: ImageLike, name: str, colour: bool, bgr: bool) -> Pixels:
    if isinstance(image, np.ndarray):
        return _from_array(image, name, colour, bgr)
    if isinstance(image, str | os.PathLike):
        name = os.fspath(image)
        picture, orientation = decode_file(image)
    elif isinstance(image, Image.Image):
        name = getattr(image, "filename", "") or name
        picture, orientation = decode_picture(image, name)
    else:
        raise ValueError(f"{name} must be a path, a Pillow image or an array, not {type(image).__name__}")
    return picture_pixels(picture, orientation, name, colour)


def picture_pixels(picture: Image.Image, orientation: int, name: str, colour: bool) -> Pixels:
    """:func:`as_pixels` or :func:`as_grey` for a decoded picture."""
    if 0 in picture.size:
        raise ValueError(f"{name} is empty: its size is {picture.size}")
    picture = _opaque_8_bit(picture, name)
    return upright(picture, orientation, "RGB" if colour and not _is_grey(picture) else "L")


def deep_grey(picture: Image.Image) -> NDArray[Any] | None:
    """The samples of a grey picture of more than 8 bits."""
    if not picture.mode.startswith(("I", "F")):
        return None
    pixels = np.asarray(picture)
    # Pillow opens 16-bit PGM as 32-bit integers.
    fits_16_bits = picture.mode == "I" and pixels.min() >= 0 and pixels.max() < 2**16
    return pixels.astype(np.uint16) if fits_16_bits else pixels


def _from_array(array: NDArray[Any], name: str, colour: bool, bgr: bool) -> Pixels:
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise ValueError(
            f"{name} must have shape (rows, columns) or (rows, columns, 3 or 4), not {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if array.ndim == 2 or array.shape[2] == 1:
        return np.ascontiguousarray(to_bytes(array if array.ndim == 2 else array[..., 0], name))
    rgb = to_bytes(array if array.shape[2] == 3 else array[..., :3], name)
    if bgr:
        rgb = _swap_red_and_blue(rgb)
    if array.shape[2] == 4 and (array[..., 3] != array[0, 0, 3]).any():
        alpha = to_bytes(array[..., 3], f"the alpha of {name}")
        rgb = np.asarray(flatten(Image.fromarray(rgb), Image.fromarray(alpha)))
    if colour:
        return np.ascontiguousarray(rgb)
    grey = np.empty(rgb.shape[:2], np.uint8)
    for rows in _bands(rgb.shape[0], rgb.shape[1]):
        grey[rows] = np.asarray(Image.fromarray(rgb[rows]).convert("L"))
    return grey


def _is_grey(picture: Image.Image) -> bool:
    if picture.mode in ("P", "PA"):
        palette = picture.getpalette() or []
        return palette[0::3] == palette[1::3] == palette[2::3]
    return Image.getmodebase(picture.mode) == "L"


def _opaque_8_bit(picture: Image.Image, name: str) -> Image.Image:
    """Does what Pillow's conversions do not: they clip deep pixels, and drop alpha."""
    if (deep := deep_grey(picture)) is not None:
        return _from_deep_grey(picture, deep, name)
    if not picture.has_transparency_data:
        return picture
    mode = "L" if _is_grey(picture) else "RGB"
    if picture.mode != f"{mode}A":
        picture = picture.convert("LA" if picture.mode == "La" else "RGBA")
    return flatten(picture.convert(mode), picture.getchannel("A"))


def _from_deep_grey(picture: Image.Image, pixels: NDArray[Any], name: str) -> Image.Image:
    if not is_white_at_zero(picture):
        grey = to_bytes(pixels, name)
    elif pixels.dtype.kind == "u" and bits_in_use(~pixels) < bits_in_use(pixels):
        grey = to_bytes(~pixels, name)  # The bits in use count down from 65,535.
    else:
        grey = ~to_bytes(pixels, name)
    if "transparency" in picture.info:
        return flatten(Image.fromarray(grey), Image.fromarray(pixels != picture.info["transparency"]))
    return Image.fromarray(grey)


def upright(picture: Image.Image, orientation: int, mode: str) -> NDArray[Any]:
    """The picture's samples in one of Pillow's modes, turned by an EXIF orientation."""

    def converted(part: Image.Image) -> NDArray[Any]:
        if part.mode == "LAB":  # It converts to nothing else.
            part = part.convert("RGB")
        part = part if part.mode == mode else part.convert(mode)
        return np.asarray(part.transpose(_TURNS[orientation]) if orientation in _TURNS else part)

    if picture.width * picture.height <= _BAND_PIXELS:
        return converted(picture)
    sideways, backwards = orientation >= 5, orientation in (3, 4, 7, 8)
    height, width = picture.size if sideways else picture.size[::-1]
    corner = converted(picture.crop((0, 0, 1, 1)))
    pixels = np.empty((height, width, *corner.shape[2:]), corner.dtype)
    for rows in _bands(height, width):
        start, stop = (height - rows.stop, height - rows.start) if backwards else (rows.start, rows.stop)
        box = (start, 0, stop, width) if sideways else (0, start, width, stop)
        pixels[rows] = converted(picture.crop(box))
    return pixels


def _bands(height: int, width: int) -> list[slice]:
    step = max(1, _BAND_PIXELS // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]
