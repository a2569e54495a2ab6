"""Drawing detections on their picture. This needs Pillow alone."""

from collections.abc import Sequence

from PIL import Image

from haarwolf.detection import Detections
from haarwolf.media.images import ImageLike


def annotate(
    picture: ImageLike, found: Detections, captions: Sequence[str] | None = None, *, bgr: bool = False
) -> Image.Image:
    """:meth:`haarwolf.Detections.plot` as a function."""
    return found.plot(picture, captions=captions, bgr=bgr)
