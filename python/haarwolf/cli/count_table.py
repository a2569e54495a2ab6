"""The rows that ``count`` prints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from haarwolf.cli.live import clock_cell
from haarwolf.counting.periods import Period
from haarwolf.counting.shapes import Shapes
from haarwolf.detection import Detections


class Row(NamedTuple):
    """The fields after the first are the table's last columns, where it needs them."""

    # By class. None where it is not known.
    numbers: Mapping[str, float | None]
    frame: int | None = None
    line: str | None = None
    direction: str | None = None
    zone: str | None = None
    measure: str | None = None
    start: float | None = None
    end: float | None = None
    watched: float | None = None
    clock: str | None = None
    source: str | None = None


def photo_rows(found: Detections, shapes: Shapes, frame: int | None = None) -> list[Row]:
    centres, rows = found.frames[:, :2] + found.frames[:, 2:] / 2, []
    for name, zone in shapes.zones.items():
        inside = [row for row, centre in enumerate(centres) if zone.depth(centre) >= 0]
        rows.append(Row(found[inside].counts(), frame, zone=name, measure="inside"))
    return rows or [Row(found.counts(), frame)]


def period_rows(
    period: Period, shapes: Shapes, classes: Sequence[str], objects: Counter[str] | None
) -> list[Row]:
    """``objects`` are those of the whole video, if the period is that."""
    rows = [*_line_rows(period, shapes, classes), *_zone_rows(period, shapes, classes)] or [
        Row({name: period.entries[None, name] if objects is None else objects[name] for name in classes})
    ]
    watched, clock = round(period.watched, 3), clock_cell(period.clock)
    return [
        row._replace(
            numbers=row.numbers if watched else dict.fromkeys(classes),
            start=period.start,
            end=period.end,
            watched=watched,
            clock=clock,
        )
        for row in rows
    ]


def _line_rows(period: Period, shapes: Shapes, classes: Sequence[str]) -> Iterator[Row]:
    for line, own in shapes.lines.items():
        for direction in own.directions:
            counts = {name: period.crossings[line, direction, name] for name in classes}
            yield Row(counts, line=line, direction=direction)


def _zone_rows(period: Period, shapes: Shapes, classes: Sequence[str]) -> Iterator[Row]:
    for zone in shapes.zones:
        measures = {name: _measures(period, (zone, name)) for name in classes}
        for measure in measures[classes[0]]:
            yield Row({name: measures[name][measure] for name in classes}, zone=zone, measure=measure)


def _measures(period: Period, key: tuple[str, str]) -> dict[str, Any]:
    stays = period.stays[key]
    return {
        "entries": period.entries[key],
        "inside": None if period.inside is None else period.inside[key],
        "peak": period.peak[key],
        "seconds": round(period.seconds[key], 2),
        "mean_stay": round(period.stay_seconds[key] / stays, 2) if stays else None,
    }
