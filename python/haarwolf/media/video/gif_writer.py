"""Writing a GIF that has transparent parts.

Pillow's own way merges colours that need not be merged, and leaves an opaque frame with no transparent
colour, to which players then cannot clear it.
"""

from typing import Any, BinaryIO

from PIL import GifImagePlugin, Image

_TRANSPARENT = 255
_CLEARS = 2


def write_transparent_gif(
    file: BinaryIO, frames: list[Image.Image], milliseconds: list[float], settings: dict[str, Any]
) -> None:
    """``frames`` are RGBA, and ``settings`` those of Pillow's ``save``."""
    for number, (frame, shown) in enumerate(zip(frames, milliseconds, strict=True)):
        indexed = frame.convert("RGB").quantize(_TRANSPARENT, Image.Quantize.MEDIANCUT)
        indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * 256, b"\0"))
        # A GIF knows no half-tones of alpha.
        indexed.paste(_TRANSPARENT, mask=frame.getchannel("A").point([255] * 128 + [0] * 128))
        own = {"transparency": _TRANSPARENT, "duration": shown, "disposal": _CLEARS}
        if number == 0:
            header, _ = GifImagePlugin.getheader(indexed, info=settings | own | {"background": _TRANSPARENT})
            file.writelines(header)
        file.writelines(GifImagePlugin.getdata(indexed, (0, 0), include_color_table=True, **own))
    file.write(b";")
