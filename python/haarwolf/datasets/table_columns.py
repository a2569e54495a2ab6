"""Tables of boxes or of labelled crops: which column is which, and what a row labels."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from haarwolf.datasets.annotations import FLAGS, Annotations, Point, Status, flagged_kind
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import around
from haarwolf.datasets.splits import split_of
from haarwolf.datasets.tables import Header, Row, Table, read_table
from haarwolf.datasets.text import clean_name, spelling

_IMAGE = (
    "image", "image_path", "img_path", "file_path", "filename", "image_name", "image_file", "img_name",
    "file", "path", "img", "image_id",
)  # fmt: skip
_LABEL = (
    "label", "class_name", "label_name", "category_name", "class", "category", "labels", "classes", "name",
    "class_id", "category_id", "label_id",
)  # fmt: skip
_SPLIT = ("split", "subset", "set")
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
_SIZES, _CORNERS, _CENTRES = "sizes", "corners", "centres"
_LAYOUTS = (
    (_SIZES, (("x", "bbox_x", "box_x"), ("y", "bbox_y", "box_y"), _WIDTH, _HEIGHT)),
    (_CORNERS, (_LEFT, _TOP, ("xmax", "x2", "right"), ("ymax", "y2", "bottom"))),
    (_SIZES, (_LEFT, _TOP, _WIDTH, _HEIGHT)),
    (_CENTRES, (*_CENTRE, _WIDTH, _HEIGHT)),
)


class Columns:
    """What a header's columns hold. A table with no box columns lists crops."""

    def __init__(self, header: Header) -> None:
        self.image, self.label = header.find(*_IMAGE), header.find(*_LABEL)
        self.split, self.group = header.find(*_SPLIT), header.find("group")
        self.model_labelled = header.find("model_labelled")
        self.flags = {name: at for name in FLAGS if (at := header.find(name)) is not None}
        self.layout, self.box = _box_columns(header)
        # Beside a box's corners, an angle is more often the object's pose, or the camera's.
        self.rotation = header.find("rotation", *(("angle", "theta") if self.layout == _CENTRES else ()))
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


def has_scores(header: Header) -> bool:
    """Open Images' true boxes have a confidence, along with their source."""
    is_scored = header.find("score", "confidence", "conf") is not None and header.find("source") is None
    return is_scored and has_boxes(header)


def has_labels(header: Header) -> bool:
    return header.find(*_IMAGE) is not None and header.find(*_LABEL) is not None


def has_only_crops(header: Header) -> bool:
    """Any other column might hold boxes in a form that is not understood."""
    return header.find(*_IMAGE) is not None and not Columns(header).others


def read_box_table(path: Path, request: Request, annotations: Annotations) -> None:
    if not (table := read_table(path, has_boxes) or read_table(path, has_only_crops)):
        raise ValueError(f"{path}: {_NO_HEADER}")
    _read_rows(table, Columns(table.header), request, annotations)
    for photo in annotations.photos.values() if has_scores(table.header) else ():
        photo.status = Status.UNCHECKED


def read_label_table(path: Path) -> Annotations:
    """A classifier's table, whose other columns do not matter."""
    if not (table := read_table(path, has_labels)):
        raise ValueError(f"{path}: no header with the columns image, label")
    columns, spellings = Columns(table.header), dict[str, str]()
    columns.box, columns.size, columns.flags, columns.landmarks = [], [], {}, {}
    for row in table:
        if not (label := clean_name(row.text(columns.label))):
            raise ValueError(f"{row.where}: it lacks a label")
        if (other := spellings.setdefault(spelling(label), label)) != label:
            raise ValueError(
                f"{row.where}: the labels {other!r} and {label!r} differ only in case or punctuation"
            )
    _read_rows(table, columns, Request(path), annotations := Annotations())
    return annotations


def _read_rows(table: Table, columns: Columns, request: Request, annotations: Annotations) -> None:
    annotations.landmark_names += columns.landmarks
    find = cache(request.set_finder(table.path).find)
    # A column called "set" may mean something else.
    has_splits = columns.split is not None and any(map(split_of, {row.text(columns.split) for row in table}))
    # x and y from 0 to 1 might be a corner or a centre, so only the other layouts can be taken as shares.
    in_shares = columns.layout in (_CORNERS, _CENTRES) and all(
        row.text(at)[:2] in ("", "0", "0.", "0,", "1", "1.", "1,", "-0") or "e-" in row.text(at).lower()
        for row in table
        for at in columns.box
    )
    for row in table:
        if has_splits and not row.text(columns.split):
            raise ValueError(f"{row.where}: it names no split, though other rows do")
        with annotations.entry(row.where) as where:
            photo = annotations.photo(find(row.text(columns.image)), where)
            photo.in_shares, photo.group = in_shares, row.text(columns.group)
            photo.splits += (row.text(columns.split),) if has_splits else ()
            if any(map(row.text, columns.size)):
                photo.state_size(*map(row.number, columns.size))
            if columns.box and not any(map(row.text, columns.box)):
                continue
            box = _box(row, columns) if columns.box else None
            kind = flagged_kind({name: row.text(at) for name, at in columns.flags.items()})
            is_rough = "landmarks" in row.text(columns.model_labelled).casefold()
            photo.add(box, row.text(columns.label), where, kind, _points(row, columns), is_rough)


def _box_columns(header: Header) -> tuple[str | None, list[int]]:
    for layout, names in _LAYOUTS:
        if found := _all_of(header, names):
            return layout, found
    return None, []


def _all_of(header: Header, names: Iterable[Iterable[str]]) -> list[int]:
    """A column for each set of names, or none at all."""
    found = [header.find(*own) for own in names]
    return [] if None in found else [at for at in found if at is not None]


def _box(row: Row, columns: Columns) -> list[float]:
    if columns.rotation is not None and row.text(columns.rotation) and row.number(columns.rotation):
        raise ValueError(
            "the box is rotated, and a table does not say in what unit or about which point; "
            "give the upright box around it, or rename the column"
        )
    first, second, third, fourth = map(row.number, columns.box)
    if columns.layout == _CORNERS:
        return around([(first, second), (third, fourth)])
    if columns.layout == _CENTRES:
        return [first - third / 2, second - fourth / 2, third, fourth]
    return [first, second, third, fourth]


def _points(row: Row, columns: Columns) -> dict[str, Point]:
    return {
        name: (row.number(x), row.number(y))
        for name, (x, y) in columns.landmarks.items()
        if not {row.text(x).casefold(), row.text(y).casefold()} <= {"", "nan", "na"}
    }
