"""What makes a frame like the photos that detectors learn from: square pixels, and an ordinary range."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageFilter import Color3DLUT

from haarwolf.media.images import Pixels

# Encoders state shapes such as 1280:1281 to make up for a rounded size.
_LEAST_STRETCH = 1.02
# No camera goes further, and a damaged header must not fill the memory.
_MOST_STRETCH = 4.0


class Correction(NamedTuple):
    # A pixel's width over its height, in the upright picture.
    pixel_shape: float = 1
    tone_map: Color3DLUT | None = None

    def applied_to(self, pixels: Pixels) -> Pixels:
        """One side is stretched, since shrinking the other would lose small objects."""
        stretches = np.array([self.pixel_shape, 1 / self.pixel_shape]).clip(1, _MOST_STRETCH)
        is_square = stretches.max() < _LEAST_STRETCH
        if is_square and self.tone_map is None:
            return pixels
        picture = Image.fromarray(pixels)
        if self.tone_map is not None:
            picture = picture.filter(self.tone_map)
        if not is_square:
            picture = picture.resize(np.rint(stretches * picture.size).astype(int).tolist())
        return np.array(picture)


class TimedPixels(NamedTuple):
    # Seconds since the first frame, if the source has a clock.
    time: float | None
    pixels: Pixels
    correction: Correction = Correction()
