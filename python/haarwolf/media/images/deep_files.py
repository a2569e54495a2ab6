"""Writing RGB or RGBA of 16 bits as PNG and TIFF, which Pillow cannot do."""

import struct
import zlib
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import TiffImagePlugin as tiff
from PIL.PngImagePlugin import putchunk

_METRES_PER_INCH = 0.0254
_PNG_RGB, _PNG_RGBA, _PNG_UP_FILTER = 2, 6, 2
_PNG_CHUNK_BYTES = 2**20
_TIFF_RGB, _TIFF_DEFLATE, _TIFF_ALPHA, _TIFF_INCH = 2, 8, 2, 2
_COMPRESSION_LEVEL = 3


def write_deep_png(file: IO[bytes], samples: NDArray[np.uint16], settings: dict[str, Any]) -> None:
    """``settings`` are those of Pillow's ``save``."""
    height, width, channels = samples.shape
    file.write(b"\x89PNG\r\n\x1a\n")
    putchunk(
        file, b"IHDR", struct.pack(">2I2B3x", width, height, 16, _PNG_RGB if channels == 3 else _PNG_RGBA)
    )
    if "icc_profile" in settings:
        putchunk(file, b"iCCP", b"ICC Profile\0\0", zlib.compress(settings["icc_profile"]))
    if "dpi" in settings:
        putchunk(
            file,
            b"pHYs",
            struct.pack(">2IB", *(round(dots / _METRES_PER_INCH) for dots in settings["dpi"]), 1),
        )
    for name, content, *_ in settings["pnginfo"].chunks:
        putchunk(file, name, content)
    rows = samples.astype(">u2", order="C").view(np.uint8).reshape(height, -1)
    rows[1:] = rows[1:] - rows[:-1]
    packed = zlib.compress(np.insert(rows, 0, _PNG_UP_FILTER, axis=1).tobytes(), _COMPRESSION_LEVEL)
    for start in range(0, len(packed), _PNG_CHUNK_BYTES):
        putchunk(file, b"IDAT", packed[start : start + _PNG_CHUNK_BYTES])
    putchunk(file, b"IEND")


def write_deep_tiff(file: IO[bytes], samples: NDArray[np.uint16], settings: dict[str, Any]) -> None:
    """One page, with ``settings`` as above."""
    height, width, channels = samples.shape
    packed = zlib.compress(samples.astype("<u2", copy=False).tobytes(), _COMPRESSION_LEVEL)
    tags = tiff.ImageFileDirectory_v2()
    tags.update(
        {
            tiff.IMAGEWIDTH: width,
            tiff.IMAGELENGTH: height,
            tiff.BITSPERSAMPLE: (16,) * channels,
            tiff.COMPRESSION: _TIFF_DEFLATE,
            tiff.PHOTOMETRIC_INTERPRETATION: _TIFF_RGB,
            tiff.IMAGEDESCRIPTION: settings["description"],
            tiff.STRIPOFFSETS: 0,  # Pillow counts it from the end of the tags.
            tiff.SAMPLESPERPIXEL: channels,
            tiff.ROWSPERSTRIP: height,
            tiff.STRIPBYTECOUNTS: len(packed),
        }
    )
    if channels == 4:
        tags[tiff.EXTRASAMPLES] = _TIFF_ALPHA
    if "icc_profile" in settings:
        tags[tiff.ICCPROFILE] = settings["icc_profile"]
    if "dpi" in settings:
        tags[tiff.X_RESOLUTION], tags[tiff.Y_RESOLUTION] = settings["dpi"]
        tags[tiff.RESOLUTION_UNIT] = _TIFF_INCH
    tags.save(file)
    file.write(packed)
