"""Scaling pixels of any type to 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Filters and resizing overshoot a little, and that must not turn [0, 1] into a black picture.
_OVERSHOOT = 0.25
# Fractions that end between 1 and this are far likelier standardised than a photo that is all but black.
_STANDARDISED_BELOW = 16
# Hot pixels and columns are at most this share of the samples, and never fill a square of this side.
_SPECK_SHARE = 0.01
_SPECK_SIDE = 4


def to_bytes(pixels: NDArray[Any], name: str) -> NDArray[np.uint8]:
    """An array that is uint8 already is given back unread."""
    kind = pixels.dtype.kind
    if pixels.dtype == np.uint8:
        return pixels
    if kind == "b":
        return pixels.astype(np.uint8) * np.uint8(255)
    if kind == "u" and pixels.itemsize == 2:
        white = 2 ** bits_in_use(pixels) - 1
        levels = np.full(2**16, 255, np.uint8)
        levels[:white] = np.rint(np.arange(white) * (255 / white))
        scaled: NDArray[np.uint8] = levels[pixels]
        return scaled
    if kind == "f":
        return _floats_to_bytes(pixels, name)
    if kind not in "iu":
        raise ValueError(f"{name} must hold integers or floats, not {pixels.dtype}")
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > 255:
        raise ValueError(
            f"{name} runs from {low} to {high}; {pixels.dtype} pixels must lie in [0, 255], or be uint16"
        )
    return pixels.astype(np.uint8)


def bits_in_use(samples: NDArray[Any], least: int = 8) -> int:
    """The fewest that hold every sample but specks. Cameras put 8 to 16 into uint16, and seldom say so."""
    bits = max(int(samples.max()).bit_length(), least)
    while bits > least and _are_specks(samples >= 2 ** (bits - 1)):
        bits -= 1
    return bits


def _are_specks(chosen: NDArray[np.bool_]) -> bool:
    if np.count_nonzero(chosen) > _SPECK_SHARE * chosen.size:
        return False
    for _ in range(_SPECK_SIDE - 1):
        chosen = chosen[1:] & chosen[:-1]
        chosen = chosen[:, 1:] & chosen[:, :-1]
    return not chosen.any()


def _floats_to_bytes(pixels: NDArray[Any], name: str) -> NDArray[np.uint8]:
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise ValueError(f"{name} holds NaN or infinity")
    white = 1 if high <= 1 + _OVERSHOOT else 255
    fault = f"{name} runs from {low:g} to {high:g}; {pixels.dtype} pixels must lie in [0, 1] or [0, 255]"
    if low < -_OVERSHOOT * white or high > (1 + _OVERSHOOT) * white:
        raise ValueError(fault)
    small_fractions = white == 255 and high < _STANDARDISED_BELOW and (low < 0 or (pixels % 1).any())
    if small_fractions or (low < -1 / 512 and _is_centred(pixels)):
        raise ValueError(f"{fault}, and these look standardised: give the picture as it was before that")
    scaled = pixels * np.float32(255 / white)
    rounded: NDArray[np.uint8] = np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    return rounded


def _is_centred(pixels: NDArray[Any]) -> bool:
    """Whether too much lies below zero for a filter's ringing, as when the mean was subtracted."""
    below = -pixels.sum(where=pixels < 0, dtype=np.float64)
    return bool(below > pixels.sum(dtype=np.float64))
