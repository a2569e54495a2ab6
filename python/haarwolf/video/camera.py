"""How the whole picture changes from frame to frame: the camera's shift, and cuts.

The shift is measured by phase correlation on thumbnails. A cut is a frame that has little in common with the
last one after that shift. A slow dissolve is not taken for one, and nor is something that crosses a still
picture.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf.images import Pixels

Thumbnail = NDArray[np.float32]
Spectrum = NDArray[np.complexfloating]

_SIDE = 96
_WINDOW = np.outer(*[np.hanning(_SIDE) ** 0.5] * 2).astype(np.float32)
_MAX_SHIFT = _SIDE // 4
# A peak of the phase correlation under this is chance.
_LEAST_PEAK = 0.08
# Added to the variance, so that the noise in two blank frames does not tell them apart.
_VARIANCE_FLOOR = 25.0
# A difference is 0 for equal frames and about 1 for unrelated ones. A smaller one is a doubtful cut, if it
# stands out from those before it, as between two speakers in one studio.
_CERTAIN_CUT = 0.55
_LEAST_CUT = 0.1
_STANDS_OUT = 5
_REMEMBERED = 8
# Where this share of the blocks with any detail stay as they were, something may only have come into view.
_BLOCK = 8
_STILL_SHARE = 0.25


class CameraStep(NamedTuple):
    is_cut: bool
    # How far the picture's content moved, in pixels across and down.
    shift: NDArray[np.float64]
    # The width and height of the new frame.
    size: tuple[int, int]
    # At a doubtful cut, the blocks of the picture that show something else.
    changed: NDArray[np.bool_] | None = None

    def replaces(self, box: NDArray[np.float64]) -> bool:
        """Whether most of this x, y, width and height may now be another object."""
        if self.changed is None:
            return False
        corners = np.array([box[:2], box[:2] + box[2:]]) / self.size * len(self.changed)
        (left, top), (right, bottom) = corners.astype(int).clip(0, len(self.changed) - 1)
        return bool(self.changed[top : bottom + 1, left : right + 1].mean() > 0.5)


def thumbnail(pixels: Pixels) -> Thumbnail:
    step = max(min(pixels.shape[:2]) // (3 * _SIDE), 1)
    green = np.ascontiguousarray(pixels[::step, ::step, 1] if pixels.ndim == 3 else pixels[::step, ::step])
    whole = (0, 0, green.shape[1], green.shape[0], 0)
    small: Thumbnail = _core.crop(green, [whole], (_SIDE, _SIDE))[0].astype(np.float32)
    small -= small.mean()
    return small


class Camera:
    def __init__(self) -> None:
        self._last: tuple[Thumbnail, Spectrum, tuple[int, int]] | None = None
        self._differences: deque[float] = deque(maxlen=_REMEMBERED)

    def step(self, small: Thumbnail, size: tuple[int, int]) -> CameraStep:
        """From the last frame to this one, whose width and height are ``size``."""
        spectrum = np.fft.rfft2(small * _WINDOW)
        last, self._last = self._last, (small, spectrum, size)
        if last is None or last[2] != size:
            return CameraStep(True, np.zeros(2), size)
        shift = _shift(last[1], spectrum)
        across, down = np.rint(shift).astype(int).tolist()
        difference = min(_difference(last[0], small, *offset) for offset in {(0, 0), (across, down)})
        usual = max(self._differences, default=_CERTAIN_CUT)
        if difference > min(_CERTAIN_CUT, _LEAST_CUT + _STANDS_OUT * usual):
            # In a run of fast motion, the next frames are not cuts as well.
            self._differences.append(difference / _STANDS_OUT)
            changed, still_share = _changed_blocks(last[0], small)
            if difference > _CERTAIN_CUT and still_share < _STILL_SHARE:
                return CameraStep(True, np.zeros(2), size)
            return CameraStep(False, np.zeros(2), size, changed)
        self._differences.append(difference)
        return CameraStep(False, shift * size / _SIDE, size)


def _shift(before: Spectrum, after: Spectrum) -> NDArray[np.float64]:
    """By phase correlation, to a fraction of a pixel."""
    product = after * before.conj()
    fits = np.fft.fftshift(np.fft.irfft2(product / (np.abs(product) + 1), (_SIDE, _SIDE)))
    first = _SIDE // 2 - _MAX_SHIFT
    near = fits[first:-first, first:-first]
    row, column = np.add(np.unravel_index(near.argmax(), near.shape), first)
    if fits[row, column] < _LEAST_PEAK:
        return np.zeros(2)
    around = fits[row - 1 : row + 2, column - 1 : column + 2].clip(0)
    fractions = [line @ (-1, 0, 1) / line.sum() for line in (around[1], around[:, 1])]
    shift: NDArray[np.float64] = np.array([column, row]) - _SIDE // 2 + fractions
    return shift


def _changed_blocks(before: Thumbnail, after: Thumbnail) -> tuple[NDArray[np.bool_], float]:
    """Which blocks differ, and the share of those with any detail that do not."""

    def variances(small: Thumbnail) -> Thumbnail:
        return np.asarray(small.reshape(-1, _BLOCK, _SIDE // _BLOCK, _BLOCK).var(axis=(1, 3)))

    detail = variances(before) + variances(after)
    changed = variances(before - after) > (detail + _VARIANCE_FLOOR) / 4
    has_detail = detail > 2 * _VARIANCE_FLOOR
    return changed, (has_detail & ~changed).sum() / max(has_detail.sum(), 1)


def _difference(before: Thumbnail, after: Thumbnail, across: int, down: int) -> float:
    """One less the correlation of the parts that both frames show."""

    def part(small: Thumbnail, x: int, y: int) -> Thumbnail:
        shared = small[max(y, 0) : _SIDE + min(y, 0), max(x, 0) : _SIDE + min(x, 0)].ravel()
        centred: Thumbnail = shared - shared.mean()
        centred /= np.sqrt(np.square(centred).mean() + _VARIANCE_FLOOR)
        return centred

    return float(np.square(part(before, -across, -down) - part(after, across, down)).mean() / 2)
