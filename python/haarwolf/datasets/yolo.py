"""The rows of YOLO's label files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from haarwolf._messages import summary
from haarwolf.datasets.annotations import Annotations, Entry, ShapeKind
from haarwolf.datasets.class_names import NameFinder, Names
from haarwolf.datasets.recognising import is_label_file, refuse_other_format
from haarwolf.datasets.regions import DONE, IGNORE, REGIONS, outside, read_regions
from haarwolf.datasets.shapes import Figure, polygon
from haarwolf.datasets.text import coordinates, read_lines
from haarwolf.detection.polygons import as_text, is_upright_rectangle, rectangle


def read_yolo(finder: NameFinder, photos: Sequence[tuple[Path, Entry]], annotations: Annotations) -> None:
    own_names = [finder.of(photo.image.parent, file.parent) for file, photo in photos]
    # As on the page, photos with no names take those of the subfolder that was labelled first.
    inherited = next((names for names in own_names if names and names.is_pages_own), None)
    own_names = [names or inherited for names in own_names]
    for each in {names.path: names for names in [finder.given, *own_names] if names}.values():
        annotations.classes += each.in_order()
        annotations.landmark_names += map(str, range(each.keypoints[0] if each.keypoints else 0))
    polygons, poses = 0, []
    for (file, photo), names in zip(photos, own_names, strict=True):
        photo.in_shares, faults, rows = True, len(annotations.faults), read_lines(file)
        if not (rows or is_label_file(file)):
            annotations.faults.append(f"{file}: it holds text but no boxes; an empty file means no object")
        for line_number, line in rows:
            with annotations.entry(f"{file} line {line_number}") as where:
                _add_row(photo, line.split(maxsplit=1)[0], values := coordinates(line), names, where)
                if len(values) > 4 and not (names and names.keypoints):
                    polygons += 1
                    poses += [where] * looks_like_pose(values)
        if len(annotations.faults) > faults:
            refuse_other_format(file)
        # As in Ultralytics, a row that is repeated is one object.
        photo.shapes = list(
            {(*(own.box or ()), own.label, own.outline.tobytes()): own for own in photo.shapes}.values()
        )
        unfinished = outside(read_regions(file, DONE)) if photo.is_partial else []
        for box in [*read_regions(file, IGNORE), *unfinished]:
            photo.add(box, "", str(file.with_suffix(REGIONS)), ShapeKind.REGION)
    if 2 * len(poses) > polygons:
        what = "rows look like a box and its points, not a polygon; give kpt_shape in a data.yaml"
        raise ValueError(summary(poses, polygons, what))


def _add_row(photo: Entry, label: str, values: list[float], names: Names | None, where: str) -> None:
    """A class, then a box's centre and size, or the corners of a polygon or a turned box."""
    points = None
    if names and names.keypoints and len(values) > 4:
        count, each = names.keypoints
        values, rest = values[:4], values[4:]
        if len(rest) != count * each:
            raise ValueError(f"expected a class, a box and {count} points, as kpt_shape in {names.path} says")
        rows = [rest[start : start + each] for start in range(0, len(rest), each)]
        points = {
            str(at): (row[0], row[1]) for at, row in enumerate(rows) if min(row) >= 0 and any(row[2:] or row)
        }
    photo.add(figure_of(values), _class_name(label, names), where, points=points)


def figure_of(values: list[float]) -> Figure:
    """From a row's numbers after its class."""
    if len(values) < 4 or len(values) % 2 or not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError(
            "expected a class, then centre x, centre y, width and height or a polygon's points, from 0 to 1"
        )
    if len(values) == 4:
        x, y, width, height = values
        return Figure([x - width / 2, y - height / 2, width, height])
    own = polygon(np.array(values).reshape(-1, 2))
    is_box = len(values) == 10 and values[:2] == values[-2:] and is_upright_rectangle(own.outline)
    return Figure(own.box) if is_box else own


def polygon_text(figure: Figure) -> str:
    """Ultralytics takes no box beside a polygon, so there a box is five corners: the first comes twice."""
    return as_text(figure.outline if len(figure.outline) else rectangle(figure.box)[[0, 1, 2, 3, 0]], 10)


def looks_like_pose(values: list[float]) -> bool:
    """Whether the first four numbers make a box that holds the later points, but not its own size as one."""
    x, y, width, height = values[:4]
    points = (point for point in zip(values[2::2], values[3::2], strict=True) if max(point) > 0)
    inside = (abs(across - x) <= 0.55 * width and abs(down - y) <= 0.55 * height for across, down in points)
    return not next(inside, True) and next(inside, False) and all(inside)


def _class_name(word: str, names: Names | None) -> str:
    try:
        index = float(word)
    except ValueError:
        return word
    if not index.is_integer() or index < 0:
        raise ValueError(f"the class is {word}, which is not a whole number from 0")
    if names and names.classes and index not in names.classes:
        raise ValueError(f"{names.path} names no class {word}; classes count from 0")
    return (names.classes.get(int(index)) if names else None) or str(int(index))
