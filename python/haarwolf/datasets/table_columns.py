"""Tables of boxes or of labelled crops: which column is which, and what a row marks."""

from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from haarwolf.datasets.annotations import Annotations, MarkKind, Point, around
from haarwolf.datasets.tables import Header, Row, Table, read_table
from haarwolf.datasets.text import flag

_IMAGE = (
    "image", "image_path", "img_path", "file_path", "filename", "image_name", "image_file", "img_name",
    "file", "path", "img", "image_id",
)  # fmt: skip
_LABEL = (
    "label", "class_name", "label_name", "category_name", "class", "category", "labels", "classes", "name",
    "class_id", "category_id", "label_id",
)  # fmt: skip
_SPLIT = ("split", "subset", "set")
_FLAGS = {"ignore": MarkKind.REGION, "is_crowd": MarkKind.CROWD, "difficult": MarkKind.DIFFICULT}
# Where both pairs are there, width and height are the photo's.
_WIDTH = ("w", "box_width", "bbox_width", "bbox_w", "width")
_HEIGHT = ("h", "box_height", "bbox_height", "bbox_h", "height")
_LEFT, _TOP = ("xmin", "x1", "left"), ("ymin", "y1", "top")
_CENTRE = ("x_center", "center_x", "centre_x", "cx"), ("y_center", "center_y", "centre_y", "cy")
# Pairs of columns that place the box, not a landmark.
_NO_LANDMARKS = ("bbox", "box", "center", "centre", "min", "max")
_NO_HEADER = (
    "no header with the columns image, x, y, width and height, or with filename, xmin, ymin, xmax and ymax"
)


class _BoxColumns(Enum):
    SIZES = auto()
    CORNERS = auto()
    CENTRES = auto()


_LAYOUTS = (
    (_BoxColumns.SIZES, (("x", "bbox_x", "box_x"), ("y", "bbox_y", "box_y"), _WIDTH, _HEIGHT)),
    (_BoxColumns.CORNERS, (_LEFT, _TOP, ("xmax", "x2", "right"), ("ymax", "y2", "bottom"))),
    (_BoxColumns.SIZES, (_LEFT, _TOP, _WIDTH, _HEIGHT)),
    (_BoxColumns.CENTRES, (*_CENTRE, _WIDTH, _HEIGHT)),
)


class Columns:
    """What a header's columns hold. A table with no box columns lists crops."""

    def __init__(self, header: Header) -> None:
        self.image, self.label = header.find(*_IMAGE), header.find(*_LABEL)
        self.split, self.group = header.find(*_SPLIT), header.find("group")
        self.model_labelled = header.find("model_labelled")
        self.flags = {at: kind for name, kind in _FLAGS.items() if (at := header.find(name)) is not None}
        self.layout, self.box = _box_columns(header)
        stated = _all_of(header, [(f"image_{side}", f"img_{side}", side) for side in ("width", "height")])
        self.size = [] if {*stated} & {*self.box} else stated
        names = (name.removesuffix("_x") for name in header.names if name.endswith("_x"))
        pairs = {name: _all_of(header, [[f"{name}_x"], [f"{name}_y"]]) for name in names}
        self.landmarks = {name: pair for name, pair in pairs.items() if pair and name not in _NO_LANDMARKS}
        known = {self.image, self.label, self.split, self.group, self.model_labelled}
        known.update(at for pair in self.landmarks.values() for at in pair)
        self.others = [name for at, name in enumerate(header.names) if name and at not in known]


def has_boxes(header: Header) -> bool:
    return header.find(*_IMAGE) is not None and bool(Columns(header).box)


def has_labels(header: Header) -> bool:
    return header.find(*_IMAGE) is not None and header.find(*_LABEL) is not None


def has_only_crops(header: Header) -> bool:
    """Any other column might hold boxes in a form that is not understood."""
    return header.find(*_IMAGE) is not None and not Columns(header).others


def open_table(path: Path) -> Table:
    table = read_table(path, has_boxes) or read_table(path, has_only_crops)
    if table is None:
        raise ValueError(f"{path}: {_NO_HEADER}")
    return table


def read_rows(table: Table, rows: Iterable[Row], annotations: Annotations) -> None:
    columns = Columns(table.header)
    annotations.landmark_names += columns.landmarks
    folders = annotations.finder.near(table.path)
    images: dict[str, Path] = {}
    # x and y from 0 to 1 might be a corner or a centre, so only the other layouts can be taken as shares.
    in_shares = columns.layout in (_BoxColumns.CORNERS, _BoxColumns.CENTRES) and all(
        row.text(at)[:2] in ("", "0", "0.", "0,", "1", "1.", "1,", "-0") or "e-" in row.text(at).lower()
        for row in table
        for at in columns.box
    )
    for row in rows:
        with annotations.entry(row.where) as where:
            name = row.text(columns.image)
            if name not in images:
                images[name] = annotations.finder.find(name, folders)
            photo = annotations.photo(images[name], where)
            photo.in_shares, photo.group = in_shares, row.text(columns.group)
            if any(map(row.text, columns.size)):
                photo.state_size(*map(row.number, columns.size))
            if columns.box and not any(map(row.text, columns.box)):
                continue
            kinds = (kind for at, kind in columns.flags.items() if flag(row.text(at), table.header.names[at]))
            photo.add(
                _box(row, columns) if columns.box else None,
                row.text(columns.label),
                where,
                next(kinds, MarkKind.OBJECT),
                _points(row, columns),
                "landmarks" in row.text(columns.model_labelled).casefold(),
            )


def _box_columns(header: Header) -> tuple[_BoxColumns | None, list[int]]:
    for layout, names in _LAYOUTS:
        if found := _all_of(header, names):
            return layout, found
    return None, []


def _all_of(header: Header, names: Iterable[Iterable[str]]) -> list[int]:
    """A column for each set of names, or none at all."""
    found = [header.find(*own) for own in names]
    return [] if None in found else [at for at in found if at is not None]


def _box(row: Row, columns: Columns) -> list[float]:
    first, second, third, fourth = map(row.number, columns.box)
    if columns.layout is _BoxColumns.CORNERS:
        return around([(first, second), (third, fourth)])
    if columns.layout is _BoxColumns.CENTRES:
        return [first - third / 2, second - fourth / 2, third, fourth]
    return [first, second, third, fourth]


def _points(row: Row, columns: Columns) -> dict[str, Point]:
    return {
        name: (row.number(x), row.number(y))
        for name, (x, y) in columns.landmarks.items()
        if not {row.text(x).casefold(), row.text(y).casefold()} <= {"", "nan", "na"}
    }
