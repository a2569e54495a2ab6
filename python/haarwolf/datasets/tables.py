"""Users' tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from haarwolf.datasets.text import folded, read_text, shown

_DELIMITERS = ",;\t|"
# How far down a title and notes may push the header.
_HEADER_WITHIN = 20
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Header:
    """Column names, whatever their case and whatever stands between their words."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.names = [re.sub(r"[\W_]+", "_", folded(cell)).strip("_") for cell in cells]
        self._keys = [name.replace("_", "") for name in self.names]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that there is."""
        for name in names:
            if self._keys.count(key := name.replace("_", "")) > 1:
                raise ValueError(f"the header has two columns called {name}")
            if key in self._keys:
                return self._keys.index(key)
        return None


@dataclass(frozen=True)
class Table:
    path: Path
    header: Header
    delimiter: str
    # The line and the cells of each row.
    body: list[tuple[int, list[str]]]

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, line, cells) for line, cells in self.body)

    @cached_property
    def decimal_marks(self) -> frozenset[str]:
        """The marks that some number in the table uses beyond doubt as a decimal point."""
        cells = (cell for _, cells in self.body for cell in cells)
        numbers = (cell for cell in cells if _NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell))
        marks = frozenset(mark for number in numbers for mark in ".," if mark in number)
        # Semicolons come from the countries where a point parts thousands.
        return marks or frozenset("" if self.delimiter == ";" else ".")


@dataclass(frozen=True, slots=True)
class Row:
    table: Table
    line: int
    cells: list[str]

    @property
    def where(self) -> str:
        return f"{self.table.path} line {self.line}"

    def text(self, column: int | None) -> str:
        """Empty if the table lacks the column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def number(self, column: int) -> float:
        text = self.text(column)
        if text.isascii() and text.isdigit():
            return float(text)
        text, name = text.replace("\N{MINUS SIGN}", "-"), self.table.header.names[column]
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{name} is {shown(text)}, which is not a plain number")
        if _THOUSANDS.fullmatch(text) and self.table.decimal_marks != {text[-4]}:
            raise ValueError(f"{name} is {text!r}; write it without a thousands separator")
        return float(text.replace(",", "."))


def find_header(text: str, fits: Callable[[Header], bool]) -> tuple[str, list[str]] | None:
    """The delimiter, and the first of the opening lines that fits."""
    for delimiter in _DELIMITERS:
        try:
            for _, cells in islice(_filled_rows(text, delimiter), _HEADER_WITHIN):
                if fits(Header(cells)):
                    return delimiter, cells
        except csv.Error:
            continue
    return None


def read_table(path: Path, fits: Callable[[Header], bool]) -> Table | None:
    """The rows below the first line that fits, or None if none does."""
    text = read_text(path)
    try:
        found = find_header(text, fits)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if found is None:
        return None
    delimiter, header = found
    rows = _filled_rows(text, delimiter)
    last = next(line for line, cells in rows if cells == header)
    body = []
    try:
        for line, cells in rows:
            if line > last + 1 and any(_holds_rows(cell, delimiter, len(header)) for cell in cells):
                raise ValueError(f"{path} line {last + 1}: a quote is not closed, and swallows the next rows")
            last = line
            if cells != header:
                body.append((line, cells))
    except csv.Error as error:
        raise ValueError(f"{path} line {last + 1}: {error}; is a quote not closed?") from error
    # An unquoted comma in a name or a number shifts every cell after it.
    if long := [line for line, cells in body if any(cells[len(header) :])]:
        raise ValueError(
            f"{path} line {long[0]}: more cells than the header has columns ({len(long)} such rows)"
        )
    return Table(path, Header(header), delimiter, body)


def _filled_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    stripped = ([cell.strip() for cell in cells] for cells in reader)
    return ((reader.line_num, cells) for cells in stripped if any(cells))


def _holds_rows(cell: str, delimiter: str, columns: int) -> bool:
    """A note may run over several lines, but they do not look like the table's rows."""
    return any(line.count(delimiter) >= max(columns // 2, 1) for line in cell.split("\n")[1:])
