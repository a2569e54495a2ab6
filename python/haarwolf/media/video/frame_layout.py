"""A video's frames as a player shows them: cropped, opaque and upright, as RGB or as planes to paint on."""

import struct
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from haarwolf.media.images import Pixels
from haarwolf.media.video.correction import Correction
from haarwolf.media.video.tone_mapping import tone_map_for

PlaneSamples = NDArray[np.uint8 | np.uint16]

# What a frame says of its colours. Its other notes, such as captions and camera data, are never copied.
COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


class _Crop(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class FrameLayout:
    """The size and orientation of a video's first frame. Later frames of another size are scaled to it."""

    def __init__(
        self, first: av.VideoFrame, margins: bytes | None, has_alpha: bool, pixel_shape: Fraction | None
    ) -> None:
        self._stored_size, self._has_alpha = (first.width, first.height), has_alpha
        self._crop = _within(margins, *self._stored_size)
        stated = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            (1, 0, 0, 0, 1) if stated is None else np.frombuffer(bytes(stated), np.int32)[:5].tolist()
        )
        # The matrix shows the point (x, y) at (a x + c y, b x + d y).
        self.is_sideways = abs(b) > abs(a)
        across, down = (c, b) if self.is_sideways else (a, d)
        self._steps = (-1 if down < 0 else 1), (-1 if across < 0 else 1)
        width, height = self._crop.right - self._crop.left, self._crop.bottom - self._crop.top
        self.size = (height, width) if self.is_sideways else (width, height)
        # A pixel's width over its height, if the file states it.
        self.pixel_shape = 1 / pixel_shape if pixel_shape and self.is_sideways else pixel_shape
        self.is_deep = any(component.bits > 8 for component in first.format.components)
        is_turned = self.is_sideways or self._steps != (1, 1)
        self._is_shown_as_stored = not (is_turned or has_alpha or self.size != self._stored_size)
        # Each keeps the tables of its last conversion.
        self._to_planes, self._to_layers, self._to_rgb = (VideoReformatter() for _ in range(3))

    def rgb(self, frame: av.VideoFrame) -> Pixels:
        if not self._is_shown_as_stored:
            frame = self.upright(frame, "yuv420p")
        return np.asarray(self._to_rgb.reformat(frame, *self.size, "rgb24", threads=1).to_ndarray(), np.uint8)

    def correction(self, frame: av.VideoFrame) -> Correction:
        return Correction(float(self.pixel_shape or 1), tone_map_for(frame.color_trc, frame.color_primaries))

    def upright(self, frame: av.VideoFrame, pixel_format: str) -> av.VideoFrame:
        """A copy in a planar YUV format, whose samples the decoder does not refer to."""
        stored = self._as_yuv(
            self._to_planes, self._flattened(frame) if self._has_alpha else frame, pixel_format
        )
        copy = _blank_like(stored, *self.size, pixel_format)
        for number, (source, target) in enumerate(zip(planes_of(stored), planes_of(copy), strict=True)):
            step = 2 if number and "420" in pixel_format else 1
            shown = source[self._crop.top // step :, self._crop.left // step :]
            shown = (shown.T if self.is_sideways else shown)[: target.shape[0], : target.shape[1]]
            target[:] = shown[:: self._steps[0], :: self._steps[1]]
        return copy

    def _as_yuv(
        self, reformatter: VideoReformatter, frame: av.VideoFrame, pixel_format: str
    ) -> av.VideoFrame:
        if not (frame.format.is_rgb or frame.format.has_palette):
            return reformatter.reformat(frame, *self._stored_size, pixel_format)
        return reformatter.reformat(
            frame, *self._stored_size, pixel_format, None, Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )

    def _flattened(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Laid on mid-grey, as a photo is. That is the middle of every plane's range."""
        depth, opaque = ("10le", 1023) if self.is_deep else ("", 255)
        layered = self._as_yuv(self._to_layers, frame, f"yuva444p{depth}")
        flat = _blank_like(layered, *self._stored_size, f"yuv444p{depth}")
        *colours, alpha = planes_of(layered)
        share, middle = alpha / np.float32(opaque), np.float32((opaque + 1) / 2)
        for source, target in zip(colours, planes_of(flat), strict=True):
            target[:] = np.rint(middle + (source - middle) * share)
        return flat


def planes_of(frame: av.VideoFrame) -> list[PlaneSamples]:
    """Views of a planar frame's samples, without the padding at the end of each row."""
    sample = np.dtype("<u2" if frame.format.components[0].bits > 8 else np.uint8)
    return [
        np.ndarray(
            (plane.height, plane.width), sample, memoryview(plane), 0, (plane.line_size, sample.itemsize)
        )
        for plane in frame.planes
    ]


def _blank_like(frame: av.VideoFrame, width: int, height: int, pixel_format: str) -> av.VideoFrame:
    blank = av.VideoFrame(width, height, pixel_format)
    for tag in COLOUR_TAGS:
        setattr(blank, tag, getattr(frame, tag))
    return blank


def _within(margins: bytes | None, width: int, height: int) -> _Crop:
    """FFmpeg's decoders do not apply the container's crop. Players pass over one that leaves nothing."""
    top, bottom, left, right = struct.unpack_from("<4I", margins or bytes(16))
    if left + right < width and top + bottom < height:
        return _Crop(left, top, width - right, height - bottom)
    return _Crop(0, 0, width, height)
