"""``Inspection``."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf.media.images import ImageLike, as_pixels

# The overlay begins a little under the threshold, so that a near miss shows too.
_SCORES = (0.85, 1.0, 1.3)
_COLOURS = ((255, 214, 0, 0), (255, 145, 0, 110), (255, 0, 0, 150))
_GOOD, _BAD = "#00e676", "#ff1744"


@dataclass(frozen=True, eq=False)
class Inspection:
    """What an inspector makes of one photo.

    Attributes
    ----------
    score : float
        The highest value of the heat map. The threshold is 1.
    is_good : bool
    """

    score: float
    is_good: bool
    _patch_scores: NDArray[np.float32] = field(repr=False)
    _size: tuple[int, int] = field(repr=False)

    @property
    def verdict(self) -> str:
        """``"good"`` or ``"bad"``."""
        return "good" if self.is_good else "bad"

    @cached_property
    def heatmap(self) -> NDArray[np.float32]:
        """A score for each pixel of the upright photo, of shape (rows, columns)."""
        return np.array(Image.fromarray(self._patch_scores).resize(self._size, Image.Resampling.BILINEAR))

    def plot(self, image: ImageLike, *, bgr: bool = False) -> Image.Image:
        """An upright RGB copy of the photo with the verdict, and its faults in orange and red."""
        from PIL import ImageDraw, ImageFont  # Inspecting has no need of Pillow's fonts.

        drawn = Image.fromarray(as_pixels(image, bgr=bgr)).convert("RGB")
        # Round a severe fault much else is over the threshold too, and would hide where it lies.
        scores = self._patch_scores / max(self.score / _SCORES[-1], 1)
        bands = [np.interp(scores, _SCORES, band) for band in zip(*_COLOURS, strict=True)]
        overlay = Image.fromarray(np.dstack(bands).astype(np.uint8))
        overlay = overlay.resize(drawn.size, Image.Resampling.BILINEAR)
        drawn.paste(overlay, mask=overlay)
        size = max(10, min(drawn.size) // 20)
        caption, colour = f"{self.verdict} {self.score:.2f}", _GOOD if self.is_good else _BAD
        font = ImageFont.load_default(size)
        ImageDraw.Draw(drawn).text(
            (size / 3, size / 4), caption, colour, font, stroke_width=1, stroke_fill="black"
        )
        return drawn
