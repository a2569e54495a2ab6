"""Laying a transparent picture on a ground."""

import numpy as np
from PIL import Image

_GREY = 128
# Ink that is all this close to the grey would not show on it.
_TOO_CLOSE = 32


def flatten(colours: Image.Image, alpha: Image.Image) -> Image.Image:
    """An L or RGB picture over mid-grey, on which black ink and white ink both show."""
    lowest, highest = alpha.getextrema()
    if lowest == highest:
        # Such an alpha draws no shape. Screen grabs fill their spare channel with zeros.
        return colours
    return on_ground(colours, alpha)


def on_ground(colours: Image.Image, alpha: Image.Image) -> Image.Image:
    """:func:`flatten` that takes any alpha at its word."""
    visible = np.flatnonzero(colours.convert("L").histogram(alpha))
    level = 255 if (np.abs(visible - _GREY) < _TOO_CLOSE).all() else _GREY
    ground = Image.new(colours.mode, colours.size, (level,) * len(colours.mode))
    ground.paste(colours, mask=alpha)
    return ground
