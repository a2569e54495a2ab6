"""The table of covers that users edit."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from haarwolf._messages import counted, refuse
from haarwolf.covering.covers import ROW, Covers
from haarwolf.datasets.tables import Header, Row, Table, read_table
from haarwolf.datasets.text import flag, folded, shown
from haarwolf.video.sources import measure

_BOX = ("x", "y", "width", "height")
COLUMNS = ("image", "track", "frame", *_BOX, "shape", "keep")
_SHAPES = ("rectangle", "ellipse")
_LARGEST = 2**30


def table_bytes(path: Path, covers: Mapping[Path, Covers]) -> bytes:
    """Files are named from the table's folder. One with no cover gets a row with its name alone."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for source, own in covers.items():
        name = _name_from(path, source)
        writer.writerows(
            [name, track, frame, *box.tolist(), _SHAPES[is_ellipse], int(is_kept)]
            for track, frame, box, is_ellipse, is_kept in own.rows.tolist()
        )
        if not len(own.rows):
            writer.writerow([name, *[""] * (len(COLUMNS) - 1)])
    try:
        return text.getvalue().encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{path}: it cannot name a file whose name is not UTF-8; rename that file"
        ) from error


def read_covers(path: Path, sources: Sequence[Path]) -> dict[Path, Covers]:
    """Every source must be in the table, since one that is missing by mistake would be copied bare."""
    table = _read(path)
    image, by_file, faults = table.header.find("image"), defaultdict[Path, list[Row]](list), []
    wanted, files = {source.resolve() for source in sources}, dict[str, Path | None]()
    for row in table:
        name = row.text(image)
        if name not in files:
            files[name] = _file_named(name, path, wanted)
        if file := files[name]:
            by_file[file].append(row)
        else:
            faults.append(f"{row.where}: {f'there is no file {shown(name)}' if name else 'image is empty'}")
    refuse(faults, len(table.body), "rows name no file")
    missing = [str(source) for source in sources if source.resolve() not in by_file]
    refuse(
        missing, len(sources), f"files are not in {path}, where one with no covers needs a row with its name"
    )
    return {source: _covers(by_file[source.resolve()], table.header, *measure(source)) for source in sources}


def holds_only(path: Path, sources: Sequence[Path]) -> bool:
    """Whether the table could be written again from these files' covers with nothing lost."""
    table, wanted = _read(path), {source.resolve() for source in sources}
    names = {row.text(table.header.find("image")) for row in table}
    return set(table.header.names) <= {*COLUMNS} and all(
        _file_named(name, path, wanted) in wanted for name in names
    )


def _read(path: Path) -> Table:
    table = read_table(path, lambda header: all(header.find(name) is not None for name in _BOX))
    if table is None:
        raise ValueError(f"{path}: not a table of covers, whose header is {','.join(COLUMNS)}")
    return table


def _name_from(table: Path, source: Path) -> str:
    place, folder = source.parent.resolve() / source.name, table.parent.resolve()
    name = Path(os.path.relpath(place, folder) if place.drive == folder.drive else place).as_posix()
    # A spreadsheet would run some names as formulas, and drop the spaces before others.
    return name if name[0].isalnum() or name[0] == "." or place.drive != folder.drive else f"./{name}"


def _file_named(name: str, table: Path, sources: set[Path]) -> Path | None:
    if not name:
        return next(iter(sources)) if len(sources) == 1 else None
    file = table.parent.resolve() / name
    return file.resolve() if os.path.isfile(file) else None  # noqa: PTH113


def _covers(given: list[Row], header: Header, frame_count: int, size: tuple[int, int]) -> Covers:
    columns = {name: header.find(name) for name in COLUMNS[1:]}
    rows, lines, faults = [], dict[tuple[int, int], int](), []
    for row in given:
        if not any(row.text(column) for column in columns.values()):
            continue
        try:
            cover = _cover(row, columns, frame_count, size)
            if (other := lines.setdefault(cover[:2], row.line)) != row.line:
                raise ValueError(f"line {other} has track {cover[0]} in frame {cover[1]} too")
            rows.append(cover)
        except ValueError as error:
            faults.append(f"{row.where}: {error}")
    refuse(faults, len(given), "rows do not fit")
    return Covers(np.array(sorted(rows), ROW), frame_count)


def _cover(
    row: Row, columns: Mapping[str, int | None], frame_count: int, size: tuple[int, int]
) -> tuple[int, int, list[int], bool, bool]:
    def number(name: str, is_whole: bool = False) -> float:
        if (column := columns[name]) is None or not row.text(column):
            raise ValueError(f"{name} is missing")
        value = row.number(column)
        if abs(value) > _LARGEST or (is_whole and (value < 0 or value % 1)):
            raise ValueError(
                f"{name} is {row.text(column)}, and must be a {'whole ' * is_whole}number in range"
            )
        return value

    frame = int(number("frame", True)) if frame_count > 1 or row.text(columns["frame"]) else 0
    if frame >= frame_count:
        raise ValueError(f"there is no frame {frame}: the file has {counted(frame_count, 'frame')}, from 0")
    x, y, width, height = map(number, _BOX)
    if min(width, height) <= 0:
        raise ValueError("the width and the height must be above 0")
    if x >= size[0] or y >= size[1] or min(x + width, y + height) <= 0:
        raise ValueError(f"the box lies outside the picture, which is {size[0]}x{size[1]}")
    if (shape := folded(row.text(columns["shape"])) or _SHAPES[0]) not in _SHAPES:
        raise ValueError(f"shape is {shown(shape)}; it must be {' or '.join(_SHAPES)}")
    corner, end = np.floor([x, y]), np.ceil([x + width, y + height])
    box = np.hstack([corner, end - corner]).astype(int).tolist()
    return int(number("track", True)), frame, box, shape == "ellipse", flag(row.text(columns["keep"]), "keep")
