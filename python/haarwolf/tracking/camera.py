"""How the whole picture changes from frame to frame: the camera's shift, and cuts.

Phase correlation on thumbnails proposes the shift, and the background must bear it out. A cut is a frame that
has little in common with the last one. A slow dissolve is not taken for one, and nor is a change of light, a
blank frame or something that crosses a still picture.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._types import Floats, Mask
from haarwolf.media.images import Pixels

Thumbnail = NDArray[np.float32]
Spectrum = NDArray[np.complexfloating]

# A track ends when its object has not been seen for this many seconds, and so does a shot.
MAX_GAP = 1.5

_SIDE = 96
_BLOCK = 8
# Multiplying by this adds up each block's rows.
_BLOCK_ROWS = np.eye(_SIDE // _BLOCK).repeat(_BLOCK, axis=1)
_WINDOW = np.outer(*[np.hanning(_SIDE) ** 0.5] * 2).astype(np.float32)
_MAX_SHIFT = _SIDE // 4
# A peak of the phase correlation under this is chance. The highest ones may be those of moving objects.
_LEAST_PEAK = 0.08
_PEAKS = 3
# In a thumbnail's pixels.
_LEAST_SHIFT = 0.1
# At least this share of the blocks must move with the camera.
_LEAST_SUPPORT = 0.15
# Differences of up to this many grey levels may be noise.
_NOISE = 2.0
# A block with less variance has no detail. It is also added to a frame's, so that noise counts for little.
_VARIANCE_FLOOR = 25.0
# A difference is 0 for equal frames and about 1 for unrelated ones. A smaller one is a doubtful cut, if it
# stands out from those before it, as between two speakers in one studio.
_CERTAIN_CUT = 0.55
_LEAST_CUT = 0.1
_STANDS_OUT = 5
_REMEMBERED = 8
# Where this share of the blocks with detail, or of all pixels, stay as they were, the scene may be the same.
_STILL_BLOCKS = 0.25
_STILL_PIXELS = 0.4
# Of a block that shows the same as before.
_LEAST_CORRELATION = 0.8


class CameraStep(NamedTuple):
    is_cut: bool
    # How far the picture's content moved, in pixels across and down.
    shift: Floats
    # The width and height of the new frame.
    size: tuple[int, int]
    # At a doubtful cut, the blocks of the picture that show something else.
    changed: Mask | None = None
    # Where a cut leads back to a shot that was only interrupted, the time of that shot's last frame.
    # The shift and the changes are then those since that frame.
    resumes: float | None = None

    def replaces(self, box: Floats) -> bool:
        """Whether most of this x, y, width and height may now be another object."""
        if self.changed is None:
            return False
        corners = np.array([box[:2], box[:2] + box[2:]]) / self.size * len(self.changed)
        (left, top), (right, bottom) = corners.astype(int).clip(0, len(self.changed) - 1)
        return bool(self.changed[top : bottom + 1, left : right + 1].mean() > 0.5)


class _View(NamedTuple):
    small: Thumbnail
    spectrum: Spectrum
    size: tuple[int, int]
    # The pixels that lie in no detected box.
    background: Mask
    time: float
    number: int
    # The greatest difference from one frame to the next that was seen lately.
    usual: float = _CERTAIN_CUT


def thumbnail(pixels: Pixels) -> Thumbnail:
    step = max(min(pixels.shape[:2]) // (3 * _SIDE), 1)
    green = np.ascontiguousarray(pixels[::step, ::step, 1] if pixels.ndim == 3 else pixels[::step, ::step])
    whole = (0, 0, green.shape[1], green.shape[0], 0)
    small: Thumbnail = _core.crop(green, [whole], (_SIDE, _SIDE))[0].astype(np.float32)
    small -= small.mean()
    return small


class Camera:
    def __init__(self) -> None:
        self._last: _View | None = None
        # The last frames of the latest shots, without those of a single frame.
        self._shot_ends: list[_View] = []
        self._differences: deque[float] = deque(maxlen=_REMEMBERED)
        self._frames, self._shot_start = 0, 0

    def step(self, small: Thumbnail, size: tuple[int, int], boxes: Floats, time: float) -> CameraStep:
        """From the last frame to this one, whose width and height are ``size``, and which has these boxes."""
        self._frames += 1
        last = self._last
        if last and last.size == size and _variances(small).max() < _VARIANCE_FLOOR:
            # A blank frame says nothing, so the next one is compared with the one before it.
            return CameraStep(False, np.zeros(2), size)
        view = _View(small, np.fft.rfft2(small * _WINDOW), size, _outside(boxes, size), time, self._frames)
        step, difference = _compared(last, view)
        if step.is_cut:
            self._last = view
            self._differences.clear()
            return self._resumed(last, view) or step
        # In a run of fast motion, the next frames are not doubtful as well.
        self._differences.append(difference if step.changed is None else difference / _STANDS_OUT)
        self._last = view._replace(usual=max(self._differences))
        return step

    def _resumed(self, last: _View | None, view: _View) -> CameraStep | None:
        """At a cut, the step from a shot that it leads back to."""
        earlier = [end for end in self._shot_ends if view.time - end.time <= MAX_GAP]
        self._shot_ends = [*earlier, last] if last and last.number > self._shot_start else earlier
        for end in reversed(earlier):
            if not (step := _compared(end, view)[0]).is_cut:
                self._shot_ends = [other for other in self._shot_ends if other is not end]
                return step._replace(is_cut=True, resumes=end.time)
        self._shot_start = view.number
        return None


def _compared(before: _View | None, after: _View) -> tuple[CameraStep, float]:
    """The step between two frames, and their difference."""
    cut = CameraStep(True, np.zeros(2), after.size)
    if before is None or before.size != after.size:
        return cut, _CERTAIN_CUT
    peaks = _peaks(before.spectrum, after.spectrum)
    shift = next((peak for peak in peaks if _background_moved(before, after, peak)), np.zeros(2))
    step = CameraStep(False, shift * after.size / _SIDE, after.size)
    offsets = {(0, 0), *(tuple(np.rint(each).astype(int).tolist()) for each in (shift, *peaks[:1]))}
    difference, offset = min((_difference(before.small, after.small, *each), each) for each in offsets)
    stands_out = difference > _LEAST_CUT + _STANDS_OUT * before.usual * (after.number - before.number) ** 0.5
    if stands_out or difference > _CERTAIN_CUT:
        changed, is_same_scene = _changes(np.roll(before.small, offset, (1, 0)), after.small)
        if difference > _CERTAIN_CUT and not is_same_scene:
            return cut, difference
        step = step._replace(changed=changed if stands_out else None)
    return step, difference


def _outside(boxes: Floats, size: tuple[int, int]) -> Mask:
    mask = np.ones((_SIDE, _SIDE), bool)
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) * _SIDE / np.tile(size, 2)
    for left, top, right, bottom in np.add(corners, (-1, -1, 2, 2)).clip(0, _SIDE).astype(int).tolist():
        mask[top:bottom, left:right] = False
    return mask


def _peaks(before: Spectrum, after: Spectrum) -> list[Floats]:
    """The likeliest shifts by phase correlation, to a fraction of a pixel."""
    product = after * before.conj()
    fits = np.fft.fftshift(np.fft.irfft2(product / (np.abs(product) + 1), (_SIDE, _SIDE)))
    first = _SIDE // 2 - _MAX_SHIFT
    near, peaks = fits[first:-first, first:-first], list[Floats]()
    while len(peaks) < _PEAKS and near.max() >= _LEAST_PEAK:
        row, column = np.add(np.unravel_index(near.argmax(), near.shape), first)
        around = fits[row - 1 : row + 2, column - 1 : column + 2]
        lines = around[1].clip(0), around[:, 1].clip(0)
        peaks.append(
            np.array([column, row]) - _SIDE // 2 + [line @ (-1, 0, 1) / line.sum() for line in lines]
        )
        around[:] = 0
    return peaks


def _background_moved(before: _View, after: _View, shift: Floats) -> bool:
    """Each block votes for the shift or for standing still, if that fits it clearly better."""
    if np.abs(shift).max() < _LEAST_SHIFT:
        return False
    moved = before.small
    for axis, distance in zip((1, 0), shift.tolist(), strict=True):
        whole, fraction = divmod(distance, 1)
        moved = (1 - fraction) * np.roll(moved, int(whole), axis) + fraction * np.roll(
            moved, int(whole) + 1, axis
        )
    background = before.background & after.background
    if_moved, if_still = (_variances(after.small - each, background) for each in (moved, before.small))
    is_for, is_against = 2 * if_moved + _NOISE < if_still, 2 * if_still + _NOISE < if_moved
    if is_for.sum() <= max(is_against.sum(), _LEAST_SUPPORT * is_for.size):
        return False
    # One large object on a plain ground has enough votes too, but all in one place.
    return bool(np.ptp(is_for.nonzero(), axis=1).min() >= len(is_for) / 2)


def _changes(before: Thumbnail, after: Thumbnail) -> tuple[Mask, bool]:
    """Which blocks show something else in any light, and whether enough of the scene is as it was."""
    first, second, apart = _variances(before), _variances(after), before - after
    has_detail = np.minimum(first, second) > _VARIANCE_FLOOR
    covariance = (first + second - _variances(apart)) / 2
    changed = has_detail & (covariance < _LEAST_CORRELATION * np.sqrt(np.abs(first * second)))
    return changed, bool(
        changed.sum() <= (1 - _STILL_BLOCKS) * has_detail.sum()
        or (np.abs(apart - np.median(apart)) <= _NOISE).mean() >= _STILL_PIXELS
    )


def _variances(small: Thumbnail, counted: Mask | None = None) -> Floats:
    """Of each block, or of its counted pixels."""
    if counted is None:
        count: Floats | int = _BLOCK**2
    else:
        small, count = small * counted, np.maximum(_block_sums(counted), 1)
    variances: Floats = _block_sums(small * small) / count - np.square(_block_sums(small) / count)
    return variances


def _block_sums(values: Thumbnail | Mask) -> Floats:
    sums: Floats = _BLOCK_ROWS @ values @ _BLOCK_ROWS.T
    return sums


def _difference(before: Thumbnail, after: Thumbnail, across: int, down: int) -> float:
    """One less the correlation of the parts that both frames show."""

    def part(small: Thumbnail, x: int, y: int) -> Thumbnail:
        shared = small[max(y, 0) : _SIDE + min(y, 0), max(x, 0) : _SIDE + min(x, 0)].ravel()
        centred: Thumbnail = shared - shared.mean()
        centred /= np.sqrt(np.square(centred).mean() + _VARIANCE_FLOOR)
        return centred

    return float(np.square(part(before, -across, -down) - part(after, across, down)).mean() / 2)
