"""The TIFF files that Pillow's reader refuses, or shows as negatives."""

from PIL import Image, TiffImagePlugin
from PIL.TiffImagePlugin import BITSPERSAMPLE, IMAGELENGTH, IMAGEWIDTH, PHOTOMETRIC_INTERPRETATION

_WHITE_IS_ZERO, _BLACK_IS_ZERO = 0, 1
_SUBFILE_TYPE, _REDUCED, _MASK = 254, 1, 4


def is_white_at_zero(picture: Image.Image) -> bool:
    """Pillow inverts such pixels only if they have 8 bits or fewer."""
    return bool(getattr(picture, "tag_v2", {}).get(PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO)


class Tiff(TiffImagePlugin.TiffImageFile):
    def is_page(self, number: int) -> bool:
        """Some of a file's pictures are only thumbnails or masks of others."""
        self.seek(number)
        return not self.tag_v2.get(_SUBFILE_TYPE, 0) & (_REDUCED | _MASK)

    def _setup(self) -> None:
        # Pillow knows most deep layouts only as black-is-zero. The pixels are inverted later.
        deep = is_white_at_zero(self) and self.tag_v2.get(BITSPERSAMPLE, (1,))[0] > 8
        if deep:
            self.tag_v2[PHOTOMETRIC_INTERPRETATION] = _BLACK_IS_ZERO
        super()._setup()
        if deep:
            self.tag_v2[PHOTOMETRIC_INTERPRETATION] = _WHITE_IS_ZERO

    def load_prepare(self) -> None:
        # Before version 13, Pillow applies its own limit on size if it has to allocate the picture itself.
        self.im = Image.new(self.mode, (self.tag_v2[IMAGEWIDTH], self.tag_v2[IMAGELENGTH])).im
        super().load_prepare()
