"""Users' tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf.datasets.text import locate, read_text

_DELIMITERS = ",;\t|"
# How far down a title and notes may push the header.
_HEADER_WITHIN = 20
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, int]
    # The marks that some number in the table uses beyond doubt as a decimal point.
    decimal_marks: frozenset[str]


@dataclass(frozen=True)
class Row:
    table: Table
    line: int
    cells: list[str]

    @property
    def where(self) -> str:
        return f"{self.table.path} line {self.line}"

    def text(self, column: str) -> str:
        """Empty if the table lacks the column."""
        index = self.table.columns.get(column, len(self.cells))
        return self.cells[index] if index < len(self.cells) else ""

    def number(self, column: str) -> float:
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"{self.where}: {column} is {text!r}, which is not a plain number")
        marks = self.table.decimal_marks or {"."}
        if _THOUSANDS.fullmatch(text) and marks != {text[-4]}:
            raise ValueError(f"{self.where}: {column} is {text!r}; write it without a thousands separator")
        return float(text.replace(",", "."))

    def path(self, column: str) -> Path:
        """Relative to the table's folder."""
        if not self.text(column):
            raise ValueError(f"{self.where}: {column} is empty")
        return locate(self.text(column), self.table.path.parent)


def read_table(path: StrPath, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows below the first line that names all the ``required`` columns, in any order or case."""
    text = read_text(Path(path))
    try:
        for delimiter in _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            filled = (stripped for cells in reader if any(stripped := [cell.strip() for cell in cells]))
            for _, header in zip(range(_HEADER_WITHIN), filled, strict=False):
                names = [name.casefold() for name in header]
                if set(required) <= set(names):
                    body = [(reader.line_num, cells) for cells in filled if cells != header]
                    return _rows(Path(path), names, [*required, *optional], body)
    except csv.Error as error:
        raise ValueError(f"{path} line {reader.line_num}: {error}") from error
    raise ValueError(f"{path}: no header with the columns {', '.join(required)}")


def _rows(path: Path, names: list[str], wanted: list[str], body: list[tuple[int, list[str]]]) -> list[Row]:
    if repeated := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f"{path}: the header has two columns called {repeated[0]}")
    # An unquoted comma in a name or a number shifts every cell after it.
    if long := [line for line, cells in body if any(cells[len(names) :])]:
        raise ValueError(
            f"{path} line {long[0]}: more cells than the header has columns ({len(long)} such rows)"
        )
    numbers = (
        cell
        for _, cells in body
        for cell in cells
        if _NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
    )
    marks = frozenset(mark for number in numbers for mark in ".," if mark in number)
    table = Table(path, {name: names.index(name) for name in wanted if name in names}, marks)
    return [Row(table, line, cells) for line, cells in body]
