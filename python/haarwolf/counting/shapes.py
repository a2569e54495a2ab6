"""The lines and zones of one count, by their names, from what the user gave."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from haarwolf._types import Floats
from haarwolf.counting.lines import Line
from haarwolf.counting.zones import Zone

# Each is x, y, x, y and so on, or pairs of them, or text such as "door=0,90,80,90".
GivenShapes = Mapping[str, ArrayLike] | Iterable[ArrayLike]
Shape = TypeVar("Shape", Line, Zone)

_FARTHEST = 1e9


class Shapes(NamedTuple):
    """One that was given no name goes by its numbers."""

    lines: dict[str, Line]
    zones: dict[str, Zone]

    @classmethod
    def of(cls, lines: GivenShapes = (), zones: GivenShapes = ()) -> "Shapes":
        return cls(_by_name(lines, "line", _line), _by_name(zones, "zone", _zone))

    def check_in_view(self, size: tuple[int, int]) -> None:
        for kind, shapes in ("line", self.lines), ("zone", self.zones):
            for name, shape in shapes.items():
                if not shape.is_in_view(size):
                    raise ValueError(
                        f"the {kind} {name} lies outside the picture or on its edge; "
                        f"give it in pixels of {size[0]}x{size[1]}"
                    )


def as_numbers(points: ArrayLike) -> str:
    return ",".join(f"{number:.10g}" for number in np.ravel(points))


def _by_name(given: GivenShapes, kind: str, make: Callable[[Any], Shape]) -> dict[str, Shape]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"{kind}s must be a list of {kind}s, or a dict of them by their names")
    shapes: dict[str, Shape] = {}
    for name, points in given.items() if isinstance(given, Mapping) else map(_name_and_points, given):
        shape = make(points)
        name = str(name) or (points if isinstance(points, str) else as_numbers(_points(points)))
        if name in shapes:
            raise ValueError(f"two {kind}s are called {name!r}")
        shapes[name] = shape
    return shapes


def _name_and_points(given: ArrayLike) -> tuple[str, ArrayLike]:
    return given.rpartition("=")[::2] if isinstance(given, str) else ("", given)


def _points(given: Any) -> Floats:
    """None at all if they are not pairs of numbers."""
    with suppress(TypeError, ValueError):
        points = np.array(given.split(",") if isinstance(given, str) else given, float).reshape(-1, 2)
        if (np.abs(points) < _FARTHEST).all():
            return points
    return np.empty((0, 2))


def _line(given: Any) -> Line:
    points = _points(given)
    if len(points) != 2 or (points[0] == points[1]).all():
        raise ValueError(f"the line {given!r} is not two different points, such as 0,200,640,200")
    return Line(*map(tuple, points.tolist()))


def _zone(given: Any) -> Zone:
    points = _points(given)
    corners = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    zone = Zone(corners) if len(corners) >= 3 else None
    if zone and zone.crosses_itself():
        raise ValueError(f"the outline of the zone {given!r} crosses itself; give its corners in their order")
    if zone is None or zone.thickness < 1e-9:
        raise ValueError(f"the zone {given!r} is not three or more corners, such as 0,0,200,0,200,90,0,90")
    return zone
