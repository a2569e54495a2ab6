"""Histograms as SVG."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from haarwolf._types import Floats

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _TOP, _RIGHT = 340, 190, 40, 40, 10, 18
# Sizes that span more than this factor get a logarithmic axis.
_WIDE = 30


def number_text(value: float) -> str:
    """With three digits, or as many as come before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else np.format_float_positional(value, 3, False, False, "-")


def histogram(values: Floats, title: str, colour: str) -> str:
    least, most = values.min(), values.max()
    is_logarithmic = least > 0 and most > _WIDE * least
    shown = np.log10(values) if is_logarithmic else values
    span = (shown.min(), shown.max()) if most > least else (0, 2 * most or 1)
    counts, edges = np.histogram(shown, int(np.clip(math.sqrt(len(values)), 5, 30)), span)
    right, floor = _WIDTH - _RIGHT, _HEIGHT - _BOTTOM
    xs, tops = np.interp(edges, span, (_LEFT, right)), np.interp(counts, (0, counts.max()), (floor, _TOP))
    ends = list(map(number_text, 10**edges if is_logarithmic else edges))
    parts = [
        f'<rect x="{xs[at]:.1f}" y="{tops[at]:.1f}" '
        f'width="{xs[1] - xs[0] - 1:.1f}" height="{floor - tops[at]:.1f}">'
        f"<title>{count} from {ends[at]} to {ends[at + 1]}</title></rect>"
        for at, count in enumerate(counts.tolist())
    ]
    for tick in _logarithmic_ticks(least, most) if is_logarithmic else _ticks(*span):
        x = np.interp(math.log10(tick) if is_logarithmic else tick, span, (_LEFT, right))
        parts += [f'<path d="M{x:.1f} {floor}v4"/>', _text(x, floor + 16, number_text(tick))]
    parts += [_text(_LEFT - 5, y + 4, f"{count:,}", "end") for y, count in ((floor, 0), (_TOP, counts.max()))]
    parts.append(
        _text((_LEFT + right) / 2, _HEIGHT - 5, f"{title}{', on a log scale' * bool(is_logarithmic)}")
    )
    return (
        f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" fill="{colour}" role="img">'
        f'<path d="M{_LEFT} {_TOP}V{floor}H{right}"/>{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _ticks(least: float, most: float) -> Sequence[float]:
    unit = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(factor * unit for factor in (1, 2, 5, 10) if 6 * factor * unit >= most - least)
    return [step * at for at in range(math.ceil(least / step), math.floor(most / step) + 1)]


def _logarithmic_ticks(least: float, most: float) -> Sequence[float]:
    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)))
    ticks = [factor * 10.0**power for power in powers for factor in ((1, 3) if len(powers) < 5 else (1,))]
    return [tick for tick in ticks if least <= tick <= most]
