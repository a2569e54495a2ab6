"""NAME.regions, beside a YOLO label file: the parts of a photo that are finished, or to be ignored.

A row is ``done`` or ``ignore``, and a box as YOLO gives it.
"""

from collections.abc import Sequence
from pathlib import Path

from haarwolf._files import write_text
from haarwolf.datasets.text import coordinates, read_lines, shown

REGIONS = ".regions"
DONE, IGNORE = KINDS = ("done", "ignore")
# Of the photo's side. Less than this is what a drag leaves at the edge.
_SLIVER = 1e-3

# Its x, y, width and height, as shares of the photo's sides.
Box = Sequence[float]


def parse_region(line: str) -> tuple[str, Box]:
    kind, values = next(iter(line.split()), ""), coordinates(line)
    if kind not in KINDS or len(values) != 4 or not all(0 <= value <= 1.5 for value in values):
        raise ValueError(f"{shown(line)} is not done or ignore, and a centre, width and height from 0 to 1")
    x, y, width, height = values
    return kind, [x - width / 2, y - height / 2, width, height]


def region_lines(label_file: Path) -> list[str]:
    """Checked, but as they are written."""
    file = label_file.with_suffix(REGIONS)
    rows = read_lines(file) if file.exists() else []
    for line_number, line in rows:
        try:
            parse_region(line)
        except ValueError as error:
            raise ValueError(f"{file} line {line_number}: {error}") from error
    return [line for _, line in rows]


def write_regions(label_file: Path, lines: Sequence[str]) -> None:
    if lines:
        write_text(label_file.with_suffix(REGIONS), "".join(f"{line}\n" for line in lines))
    else:
        label_file.with_suffix(REGIONS).unlink(missing_ok=True)


def read_regions(label_file: Path, kind: str) -> list[Box]:
    return [box for own, box in map(parse_region, region_lines(label_file)) if own == kind]


def outside(regions: Sequence[Box]) -> list[Box]:
    """The largest boxes that meet none of the regions. They overlap, and together cover all the rest."""
    free = {(0.0, 0.0, 1.0, 1.0)}
    for x, y, width, height in regions:
        parts = {
            part
            for left, top, right, bottom in free
            for part in (
                (left, top, min(right, x), bottom),
                (left, top, right, min(bottom, y)),
                (max(left, x + width), top, right, bottom),
                (left, max(top, y + height), right, bottom),
            )
            if min(part[2] - part[0], part[3] - part[1]) > _SLIVER
        }
        free = {own for own in parts if not any(other != own and _holds(other, own) for other in parts)}
    return [[left, top, right - left, bottom - top] for left, top, right, bottom in sorted(free)]


def _holds(outer: Sequence[float], inner: Sequence[float]) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and outer[2] >= inner[2] and outer[3] >= inner[3]
