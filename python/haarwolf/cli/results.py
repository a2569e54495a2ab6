"""The file of rows that ``-o`` names."""

import csv
import io
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

import click

from haarwolf._files import atomic_write, check_place
from haarwolf._names import OutputNames
from haarwolf._progress import say
from haarwolf._spreadsheets import inert
from haarwolf.cli.console import Failures, RowPrinter
from haarwolf.cli.options import PATH

output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=PATH,
    help="Write the rows here instead of printing them.",
)

_UNREADABLE = (ValueError, LookupError, TypeError, csv.Error)


class _WouldLoseRowsError(Exception):
    """Ends an atomic write without replacing the file."""


@contextmanager
def printed_rows(
    columns: Sequence[str], row_format: str, output: Path | None, failures: Failures
) -> Iterator[RowPrinter]:
    """To standard output, or to a file. That replaces only earlier results with the same columns.

    A run that fails or is interrupted keeps its rows, but never at the cost of earlier ones.
    """
    if output is None:
        yield RowPrinter(columns, row_format)
        return
    check_earlier_rows(output, columns)
    interruption = None
    with suppress(_WouldLoseRowsError), atomic_write(output) as file, ExitStack() as cleanup:
        text = io.TextIOWrapper(file, newline="")
        cleanup.callback(text.detach)
        try:
            yield RowPrinter(columns, _format_of(output, row_format), text)
        except KeyboardInterrupt as error:
            interruption = error
        if interruption or failures.count:
            _step_aside_for_earlier_rows(text, output)
        if interruption:
            say(f"The rows so far are in {output}.")
    if interruption:
        raise interruption


class _GrowingFile:
    """It is opened at the first write, so a run that cannot start leaves earlier results as they were."""

    def __init__(self, open_printer: Callable[[], RowPrinter]) -> None:
        self._printer = cache(open_printer)

    def write(self, rows: Iterable[Sequence[object]]) -> None:
        self._printer().write(rows)


@contextmanager
def growing_rows(
    columns: Sequence[str], row_format: str, output: Path | None, appends: bool
) -> Iterator[RowPrinter | _GrowingFile]:
    """Each row is in the file as soon as it is written. Earlier ones with the same columns stay or go."""
    if output is None:
        yield RowPrinter(columns, row_format)
        return
    check_place(output)
    check_earlier_rows(output, columns)

    def open_printer() -> RowPrinter:
        file = cleanup.enter_context(output.open("a+b" if appends else "w+b"))
        own_format, has_rows = _format_of(output, row_format), bool(file.seek(0, os.SEEK_END))
        if has_rows:
            file.seek(0)
            own_format = "jsonl" if file.read(1) == b"{" else "csv"
            # A power cut or a full disk may have left half a line.
            file.seek(-1, os.SEEK_END)
            file.write(b"" if file.read(1) == b"\n" else b"\n")
        return RowPrinter(columns, own_format, io.TextIOWrapper(file, newline=""), has_rows)

    with ExitStack() as cleanup:
        yield _GrowingFile(open_printer)


def _format_of(output: Path, row_format: str) -> str:
    return "jsonl" if output.suffix.lower() == ".jsonl" else row_format


def check_earlier_rows(output: Path, columns: Sequence[str]) -> None:
    if output.is_file() and _columns_in(output) not in ([], list(columns), list(map(inert, columns))):
        raise FileExistsError(
            f"{output}: exists, and holds no earlier results like these; choose another name"
        )


def _step_aside_for_earlier_rows(new: TextIO, output: Path) -> None:
    """If ``output`` has more rows for some image than ``new``, it stays, and ``new`` is saved beside it."""
    if not output.exists():
        return
    rows = _rows_per_image(new)
    with _opened(output) as earlier, suppress(*_UNREADABLE):
        if _rows_per_image(earlier) <= rows:
            return
    message = f"The run is incomplete, so {output} is left as it was."
    if rows:
        names = OutputNames(lambda path: "taken" if path.exists() else None)
        beside = names.take(output.with_stem(f"{output.stem}-incomplete"))
        new.seek(0)
        with atomic_write(beside) as file:
            shutil.copyfileobj(new.buffer, file)
        message += f" The new rows are in {beside}."
    say(message)
    raise _WouldLoseRowsError


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8", errors="surrogateescape", newline="")


def _columns_in(path: Path) -> list[str] | None:
    with _opened(path) as file, suppress(*_UNREADABLE):
        start = file.read(2**16)
        if start.startswith("{"):
            return list(json.loads(start.partition("\n")[0]))
        return (next(csv.reader(io.StringIO(start, newline=""))) or None) if start else []
    return None


def _rows_per_image(text: TextIO) -> Counter[str]:
    text.seek(0)
    is_json = text.read(1) == "{"
    text.seek(0)
    return Counter(row["image"] for row in (map(json.loads, text) if is_json else csv.DictReader(text)))
