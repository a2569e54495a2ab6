"""What ``count --draw`` puts on a picture: its lines, its zones and its counts."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarwolf._types import Floats
from haarwolf.counting import Event
from haarwolf.counting.shapes import Shapes

_LINE_COLOUR, _ZONE_COLOUR = "#ff4081", "#ffd740"

# What was counted, such as "door left", and its numbers by class.
Captions = Mapping[str, Mapping[str, float | None]]


class RunningCounts:
    """The crossings and the entries so far."""

    def __init__(self, shapes: Shapes) -> None:
        keys = [(name, own) for name, line in shapes.lines.items() for own in line.directions]
        self._counts: dict[tuple[str | None, str], Counter[str]] = {
            key: Counter() for key in (*keys, *((name, "entries") for name in shapes.zones))
        }

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.kind in ("cross", "enter") and event.name:
                self._counts[event.name, event.direction or "entries"][str(event.label)] += 1

    def captions(self) -> Captions:
        return {f"{name} {measure}": counts for (name, measure), counts in self._counts.items()}


def with_counts(picture: Image.Image, shapes: Shapes, captions: Captions) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(12, min(picture.size) // 22)
    font = ImageFont.load_default(size)

    def write(text: str, place: Floats) -> None:
        """Moved as far as it takes to be whole."""
        room = np.subtract(picture.size, pen.textbbox((0, 0), text, font)[2:]) - size / 2
        corner = np.maximum(np.minimum(place, room), size / 2).tolist()
        pen.text(corner, text, "white", font, stroke_width=2, stroke_fill="black")

    outlines = [(name, np.array(line), _LINE_COLOUR) for name, line in shapes.lines.items()]
    outlines += [(name, zone.corners, _ZONE_COLOUR) for name, zone in shapes.zones.items()]
    for name, points, colour in outlines:
        pen.line(np.clip([*points, points[0]], -1e6, 1e6).ravel().tolist(), colour, max(2, size // 7))
        write(name, np.clip(points, 0, picture.size).mean(axis=0) + size / 4)
    write("\n".join(_caption(*each) for each in captions.items()), np.zeros(2))
    return picture


def _caption(title: str, counts: Mapping[str, float | None]) -> str:
    present = ", ".join(f"{number} {name}" for name, number in counts.items() if number) or "0"
    return f"{title}: {present}" if title else present
