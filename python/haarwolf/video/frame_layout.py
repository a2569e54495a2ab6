"""Turning a video's frames upright, as RGB to look at or as planes to paint on."""

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from haarwolf.images import Pixels

PlaneSamples = NDArray[np.uint8 | np.uint16]

# What a frame says of its colours. Its other notes, such as captions and camera data, are never copied.
COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


class FrameLayout:
    """The size and orientation of a video's first frame. Later frames of another size are scaled to it."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._stored_size = first.width, first.height
        stated = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            (1, 0, 0, 0, 1) if stated is None else np.frombuffer(bytes(stated), np.int32)[:5].tolist()
        )
        # The matrix shows the point (x, y) at (a x + c y, b x + d y).
        self.is_sideways = abs(b) > abs(a)
        across, down = (c, b) if self.is_sideways else (a, d)
        self._steps = (-1 if down < 0 else 1), (-1 if across < 0 else 1)
        self.size = (first.height, first.width) if self.is_sideways else self._stored_size
        self.is_deep = any(component.bits > 8 for component in first.format.components)
        # Each keeps the tables of its last conversion.
        self._to_planes, self._to_rgb = VideoReformatter(), VideoReformatter()

    def rgb(self, frame: av.VideoFrame) -> Pixels:
        if self.is_sideways or self._steps != (1, 1):
            frame = self.upright(frame, "yuv420p")
        return np.asarray(self._to_rgb.reformat(frame, *self.size, "rgb24", threads=1).to_ndarray(), np.uint8)

    def upright(self, frame: av.VideoFrame, pixel_format: str) -> av.VideoFrame:
        """A copy in a planar YUV format, whose samples the decoder does not refer to."""
        if frame.format.is_rgb or frame.format.has_palette:
            stored = self._to_planes.reformat(
                frame,
                *self._stored_size,
                pixel_format,
                None,
                Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
        else:
            stored = self._to_planes.reformat(frame, *self._stored_size, pixel_format)
        copy = av.VideoFrame(*self.size, pixel_format)
        for tag in COLOUR_TAGS:
            setattr(copy, tag, getattr(stored, tag))
        for source, target in zip(planes_of(stored), planes_of(copy), strict=True):
            target[:] = (source.T if self.is_sideways else source)[:: self._steps[0], :: self._steps[1]]
        return copy


def planes_of(frame: av.VideoFrame) -> list[PlaneSamples]:
    """Views of a planar frame's samples, without the padding at the end of each row."""
    sample = np.dtype("<u2" if frame.format.components[0].bits > 8 else np.uint8)
    return [
        np.ndarray(
            (plane.height, plane.width), sample, memoryview(plane), 0, (plane.line_size, sample.itemsize)
        )
        for plane in frame.planes
    ]
