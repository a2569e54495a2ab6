"""Rows of CSV in which no cell can start another, or be run as a formula."""

import csv
import io
from collections.abc import Container, Iterable
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# What some reader or spreadsheet takes for the end of a row or a cell.
_SEPARATORS = "\r\n\v\f\x1c\x1d\x1e\x85\u2028\u2029\t;"


def csv_line(cells: Iterable[object]) -> str:
    # csv quotes a cell that holds any character of the line's terminator.
    csv.writer(line := io.StringIO(), lineterminator=_SEPARATORS).writerow(map(inert, cells))
    return line.getvalue().removesuffix(_SEPARATORS) + "\n"


def class_columns(classes: Iterable[str], others: Container[str]) -> list[str]:
    """A column's name for each class, which none of the table's other columns has."""
    return [f"{name} (class)" if name in others else name for name in classes]


def inert(cell: object) -> object:
    """Keep a spreadsheet from running a cell. A path stays a path to the same file."""
    if isinstance(cell, Path | str) and str(cell).lstrip(" \n").startswith(_FORMULA_STARTS):
        return f"./{cell}" if isinstance(cell, Path) else f"'{cell}"
    return cell
