"""An object's appearance: histograms of the brightness and colour of three bands across its box."""

import numpy as np

from haarwolf._types import Floats
from haarwolf.media.images import Pixels

_BANDS, _BINS = 3, 9
# Where pixels are sampled, in shares of a box's width and height. Its rim is mostly background.
_ACROSS, _DOWN = np.linspace(0.25, 0.75, 8), np.linspace(0.1, 0.9, 8 * _BANDS)
_SAMPLES = len(_ACROSS) * len(_DOWN)
# A colour is taken relative to the brightness plus this, since that of a dark pixel is mostly noise.
_DARK = 20
_COLOUR_GAIN = 12


def appearances(pixels: Pixels, boxes: Floats) -> Floats:
    """For each x, y, width and height, a row that adds up to 1."""
    height, width = pixels.shape[:2]
    columns = (boxes[:, :1] + boxes[:, 2:3] * _ACROSS).clip(0, width - 1).astype(int)
    rows = (boxes[:, 1:2] + boxes[:, 3:] * _DOWN).clip(0, height - 1).astype(int)
    samples = np.atleast_3d(pixels)[rows[:, :, None], columns[:, None]].astype(np.float32)
    red, green, blue = np.broadcast_to(np.moveaxis(samples, 3, 0), (3, *samples.shape[:3]))
    brightness = (red + green + blue) / 3
    colours = np.array([red - green, blue - green]) * _COLOUR_GAIN / (brightness + _DARK) + _BINS / 2
    bins = np.stack([np.sqrt(brightness / 256) * _BINS, *colours], axis=1).clip(0, _BINS - 1).astype(int)
    # One row for each histogram, all of which are counted at once.
    bins = bins.reshape(-1, _SAMPLES // _BANDS)
    counts = np.bincount((bins + _BINS * np.arange(len(bins))[:, None]).ravel(), minlength=len(bins) * _BINS)
    return counts.reshape(len(boxes), 3 * _BANDS * _BINS) / (3 * _SAMPLES)


def differences(first: Floats, second: Floats) -> Floats:
    """The Hellinger distance of each pair of appearances, from 0 to 1."""
    distances: Floats = np.sqrt(np.maximum(1 - np.sqrt(first) @ np.sqrt(second).T, 0))
    return distances
