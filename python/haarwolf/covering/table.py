"""The table of covers that users edit."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from unicodedata import normalize

import numpy as np

from haarwolf._messages import counted, refuse, warn
from haarwolf._spreadsheets import csv_line
from haarwolf.covering.covers import ROW, Covers, Rows
from haarwolf.covering.signature import fingerprint_of
from haarwolf.datasets.tables import Header, Row, Table, read_table
from haarwolf.datasets.text import flag, folded, shown
from haarwolf.media.video.sources import measure

_BOX = ("x", "y", "width", "height")
_COVER = ("track", "frame", *_BOX, "shape", "keep")
COLUMNS = ("image", *_COVER, "fingerprint")
_SHAPES = ("rectangle", "ellipse")
_LARGEST = 2**30
# A fingerprint is written in letters, since spreadsheets round digits, or count them up in a copied row.
_DIGITS, _LETTERS = "0123456789", "ghijklmnop"


def table_bytes(path: Path, covers: Mapping[Path, Covers]) -> bytes:
    """Files are named from the table's folder. One with no cover gets a row with its name alone."""
    lines = [csv_line(COLUMNS)]
    for source, own in covers.items():
        name, letters = name_in(path, source), own.fingerprint.translate(str.maketrans(_DIGITS, _LETTERS))
        lines += (
            csv_line([name, track, frame, *box.tolist(), _SHAPES[is_ellipse], int(is_kept), letters])
            for track, frame, box, is_ellipse, is_kept, _ in own.rows.tolist()
        )
        if not len(own.rows):
            lines.append(csv_line([name, *[""] * len(_COVER), letters]))
    return "".join(lines).encode()


def name_in(table: Path, source: Path) -> str:
    place, folder = source.parent.resolve() / source.name, table.parent.resolve()
    name = Path(os.path.relpath(place, folder) if place.drive == folder.drive else place).as_posix()
    if re.search("[\r\ud800-\udfff]", name):
        raise ValueError(
            f"{table}: it cannot name {name!r}, which is not UTF-8 or has a line break; rename that file"
        )
    # A spreadsheet would run some names as formulas, and drop the spaces before others.
    return name if name[0].isalnum() or name[0] == "." or place.drive != folder.drive else f"./{name}"


def read_covers(path: Path, sources: Sequence[Path]) -> dict[Path, Covers]:
    """Every source must be in the table, since one that is missing by mistake would be copied bare."""
    table, wanted = _read(path), _by_spelling(sources)
    fingerprints = {source: fingerprint_of(source) for source in sources}
    # A row with one of these was typed, or copied from an input's row, so its name may be mistyped.
    typed = {"", *fingerprints.values()}
    by_file, faults, gone = defaultdict[Path, list[Row]](list), list[str](), []
    for name, rows in _by_name(table).items():
        if file := _file_named(name, path, wanted):
            by_file[file] += rows
        elif name and typed.isdisjoint(map(_fingerprint, rows)):
            gone.append(name)
        else:
            cause = f"there is no file {shown(name)}" if name else "image is empty"
            faults += (f"{row.where}: {cause}" for row in rows)
    refuse(faults, len(table.body), "rows name no file")
    missing = [str(source) for source in sources if source.resolve() not in by_file]
    refuse(
        missing, len(sources), f"files are not in {path}, where one with no covers needs a row with its name"
    )
    warn(gone, None, f"{path} has covers for files that are no longer there")
    files = {source: (by_file[source.resolve()], fingerprints[source]) for source in sources}
    _refuse_changed(files)
    return {source: _fitted(source, *own, table.header) for source, own in files.items()}


def read_as_saved(path: Path) -> dict[Path, Covers]:
    """All that an unedited table holds, whatever has become of its files since."""
    table, covers = _read(path), {}
    for name, given in _by_name(table).items():
        file, fingerprint = path.parent.resolve() / name, _fingerprint(given[0])
        # Without a fingerprint, a file that is gone would pass for a mistyped name.
        if fingerprint or file.is_file():
            rows = _rows(given, table.header, _LARGEST, (inf, inf))
            covers[file] = Covers(rows, int(rows["frame"].max(initial=0)) + 1, fingerprint)
    return covers


def holds_only(path: Path, sources: Sequence[Path]) -> bool:
    """Whether the table could be written again from these files' covers with nothing lost."""
    table, wanted = _read(path), _by_spelling(sources)
    files = {_file_named(name, path, wanted) for name in _by_name(table)}
    return set(table.header.names) <= {*COLUMNS} and files <= {*wanted.values()}


def _read(path: Path) -> Table:
    table = read_table(path, lambda header: all(header.find(name) is not None for name in _BOX))
    if table is None:
        raise ValueError(f"{path}: not a table of covers, whose header is {','.join(COLUMNS)}")
    return table


def _by_name(table: Table) -> dict[str, list[Row]]:
    image, rows = table.header.find("image"), defaultdict(list)
    for row in table:
        rows[row.text(image)].append(row)
    return rows


def _by_spelling(sources: Sequence[Path]) -> dict[str, Path]:
    """macOS stores accents apart from their letters, and so does a name that is pasted there."""
    return {normalize("NFC", str(file)): file for file in map(Path.resolve, sources)}


def _file_named(name: str, table: Path, sources: Mapping[str, Path]) -> Path | None:
    if not name:
        return next(iter(sources.values())) if len(sources) == 1 else None
    file = Path(os.path.realpath(table.parent.resolve() / name))
    return file if os.path.isfile(file) else sources.get(normalize("NFC", str(file)))  # noqa: PTH113


def _fingerprint(row: Row) -> str:
    letters = row.text(row.table.header.find("fingerprint"))
    return letters.lower().translate(str.maketrans(_LETTERS, _DIGITS))


def _refuse_changed(files: Mapping[Path, tuple[list[Row], str]]) -> None:
    """A row with no fingerprint is the user's own, and is taken at its word."""
    others = {
        source: next((row for row in rows if _fingerprint(row) not in (fingerprint, "")), None)
        for source, (rows, fingerprint) in files.items()
    }
    refuse(
        [f"{source}, for {row.where}" for source, row in others.items() if row],
        len(files),
        "files are not those that their covers were made for. Find them again with --save-covers in place "
        "of --covers or, if they still fit, empty their cells under fingerprint",
    )


def _fitted(source: Path, given: list[Row], fingerprint: str, header: Header) -> Covers:
    frame_count, size = measure(source)
    return Covers(_rows(given, header, frame_count, size), frame_count, fingerprint)


def _rows(given: list[Row], header: Header, frame_count: int, size: tuple[float, float]) -> Rows:
    columns = {name: header.find(name) for name in _COVER}
    rows, lines, faults = [], dict[tuple[int, int], int](), []
    for row in given:
        if not any(row.text(column) for column in columns.values()):
            continue
        try:
            cover = _cover(row, columns, frame_count, size)
            if (other := lines.setdefault(cover[:2], row.line)) != row.line:
                raise ValueError(f"line {other} has track {cover[0]} in frame {cover[1]} too")
            rows.append((*cover, 0))
        except ValueError as error:
            faults.append(f"{row.where}: {error}")
    refuse(faults, len(given), "rows do not fit")
    return np.array(sorted(rows), ROW)


def _cover(
    row: Row, columns: Mapping[str, int | None], frame_count: int, size: tuple[float, float]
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
