"""The upright box around each shape that labelling tools draw, as x, y, width and height."""

import math
from collections.abc import Iterable, Sequence


def around(points: Iterable[Sequence[float]]) -> list[float]:
    xs, ys = zip(*points, strict=True)
    if not math.isfinite(sum(xs) + sum(ys)):
        raise ValueError("a box must be four finite numbers")
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def around_boxes(boxes: Iterable[Sequence[float]]) -> list[float]:
    return around(
        (x + share * width, y + share * height) for x, y, width, height in boxes for share in (0, 1)
    )


def around_rotated(box: Sequence[float], degrees: float, pivot: float = 0.5) -> list[float]:
    """Of a box rotated clockwise about its centre or, with a ``pivot`` of 0, its top left corner."""
    if not degrees:
        return list(box)
    x, y, width, height = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    arms = [((across - pivot) * width, (down - pivot) * height) for across in (0, 1) for down in (0, 1)]
    x, y = x + pivot * width, y + pivot * height
    return around((x + across * cos - down * sin, y + across * sin + down * cos) for across, down in arms)


def around_ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> list[float]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(radius_x * cos, radius_y * sin), math.hypot(radius_x * sin, radius_y * cos)
    return [x - across, y - down, 2 * across, 2 * down]
