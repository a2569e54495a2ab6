"""From the signals of high dynamic range, PQ and HLG as ITU-R BT.2100 has them, to an ordinary picture.

FFmpeg's scaler can do this too, but takes seconds to build its table for each file.
"""

from functools import cache

import numpy as np
from PIL.ImageFilter import Color3DLUT

from haarwolf._types import Floats

# The numbers by which a video states its transfer curve and its primaries.
_PQ, _HLG = 16, 18
_BT2020, _UNSTATED = 9, 2
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
# That of paper or a shirt. Lamps and the sky are brighter.
_WHITE_NITS = 203
# Light above this share of white is compressed, so that a sunlit face keeps its features up to 1000 nits.
_KNEE = 0.25
_DISPLAY_GAMMA = 2.4
_TABLE_SIDE = 65


@cache
def tone_map_for(transfer: int, primaries: int) -> Color3DLUT | None:
    """None for an ordinary video."""
    if transfer not in (_PQ, _HLG):
        return None
    # In Pillow's table, red changes fastest.
    signals = np.indices((_TABLE_SIDE,) * 3).reshape(3, -1).T[:, ::-1] / (_TABLE_SIDE - 1)
    light = (_pq_nits if transfer == _PQ else _hlg_nits)(signals) / _WHITE_NITS
    if primaries in (_BT2020, _UNSTATED):
        light = light @ _BT2020_TO_BT709.T
    light = light.clip(0, _KNEE) + _KNEE * np.log(np.maximum(light / _KNEE, 1))
    return Color3DLUT(_TABLE_SIDE, (light.clip(max=1) ** (1 / _DISPLAY_GAMMA)).astype(np.float32).ravel())


def _pq_nits(signals: Floats) -> Floats:
    power = signals ** (1 / 78.84375)
    return 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)


def _hlg_nits(signals: Floats) -> Floats:
    """On the reference display, of 1000 nits."""
    bright = (np.exp((signals - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signals <= 0.5, signals**2 / 3, bright)
    nits: Floats = 1000 * scene * (scene @ [[0.2627], [0.678], [0.0593]]) ** 0.2
    return nits
