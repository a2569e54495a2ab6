"""The lines that the page holds for a photo: its objects as YOLO's rows, and its regions."""

from collections.abc import Hashable, Iterable

import numpy as np

from haarwolf.datasets.regions import KINDS, parse_region
from haarwolf.datasets.shapes import Figure
from haarwolf.datasets.text import coordinates, shown
from haarwolf.datasets.yolo import figure_of, looks_like_pose, polygon_text
from haarwolf.detection.polygons import as_text
from haarwolf.labelling.classes import class_of

_BOX_WORDS = 5


def is_region(line: str) -> bool:
    return line.startswith(KINDS)


def parse(line: str) -> tuple[int, Figure]:
    """The class, and the shape in shares of the photo's sides."""
    try:
        if (label := class_of(line)) is not None and "\n" not in line:
            return label, figure_of(coordinates(line))
    except ValueError:
        pass
    raise ValueError(f"{shown(line)} is not a class and a box or a polygon")


def hold_landmarks(lines: Iterable[str], are_declared: bool) -> bool:
    longer = [coordinates(line) for line in lines if len(line.split()) > _BOX_WORDS]
    return bool(longer) and (are_declared or all(map(looks_like_pose, longer)))


def meaning(line: str) -> Hashable:
    """It is equal for lines that say the same, however they are written."""
    if is_region(line):
        return as_text(np.array(parse_region(line)[1]), 8), line.split()[0]
    label, (box, outline) = parse(line)
    return as_text(outline if len(outline) else np.array(box), 8), label


def as_box(line: str) -> str:
    """With a centre and sides, if it is a box that is written as corners."""
    _, (box, outline) = parse(line)
    if len(outline) or len(line.split()) == _BOX_WORDS:
        return line
    x, y, width, height = box
    return f"{line.split()[0]} {as_text(np.array([x + width / 2, y + height / 2, width, height]), 10)}"


def alike(lines: Iterable[str]) -> list[str]:
    """All as boxes or, if one has an outline, all as polygons."""
    figures = {line: parse(line)[1] for line in lines}
    if not any(len(own.outline) for own in figures.values()):
        return list(map(as_box, figures))
    return [
        line if len(line.split()) > _BOX_WORDS else f"{line.split()[0]} {polygon_text(own)}"
        for line, own in figures.items()
    ]
