"""How the whole picture changes from frame to frame: the camera's shift, and cuts."""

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
# A difference is 0 for equal frames and about 1 for unrelated ones. A smaller one is a cut too, if it
# stands out from those before it, as between two speakers in one studio.
_CERTAIN_CUT = 0.55
_LEAST_CUT = 0.1
_STANDS_OUT = 5
_REMEMBERED = 8


class CameraStep(NamedTuple):
    is_cut: bool
    # How far the picture's content moved, in pixels across and down.
    shift: NDArray[np.float64]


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
            return CameraStep(True, np.zeros(2))
        shift = _shift(last[1], spectrum)
        across, down = np.rint(shift).astype(int).tolist()
        difference = min(_difference(last[0], small, *offset) for offset in {(0, 0), (across, down)})
        usual = max(self._differences, default=_CERTAIN_CUT)
        if difference > min(_CERTAIN_CUT, _LEAST_CUT + _STANDS_OUT * usual):
            # In a run of fast motion, the next frames are not cuts as well.
            self._differences.append(difference / _STANDS_OUT)
            return CameraStep(True, np.zeros(2))
        self._differences.append(difference)
        return CameraStep(False, shift * size / _SIDE)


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


def _difference(before: Thumbnail, after: Thumbnail, across: int, down: int) -> float:
    """One less the correlation of the parts that both frames show."""

    def part(small: Thumbnail, x: int, y: int) -> Thumbnail:
        shared = small[max(y, 0) : _SIDE + min(y, 0), max(x, 0) : _SIDE + min(x, 0)].ravel()
        centred: Thumbnail = shared - shared.mean()
        centred /= np.sqrt(np.square(centred).mean() + _VARIANCE_FLOOR)
        return centred

    return float(np.square(part(before, -across, -down) - part(after, across, down)).mean() / 2)
