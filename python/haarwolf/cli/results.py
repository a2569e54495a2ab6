"""The file of rows that ``-o`` names."""

import csv
import io
import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

import click

from haarwolf._files import atomic_write
from haarwolf._names import OutputNames
from haarwolf._progress import say
from haarwolf._spreadsheets import inert
from haarwolf.cli.console import Failures, RowPrinter

output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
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
    row_format = "jsonl" if output.suffix.lower() == ".jsonl" else row_format
    if output.is_file() and _columns_in(output) not in ([], list(columns), list(map(inert, columns))):
        raise FileExistsError(
            f"{output}: exists, and holds no earlier results like these; choose another name"
        )
    interruption = None
    with suppress(_WouldLoseRowsError), atomic_write(output) as file, ExitStack() as cleanup:
        text = io.TextIOWrapper(file, newline="")
        cleanup.callback(text.detach)
        try:
            yield RowPrinter(columns, row_format, text)
        except KeyboardInterrupt as error:
            interruption = error
        if interruption or failures.count:
            _step_aside_for_earlier_rows(text, output)
        if interruption:
            say(f"The rows so far are in {output}.")
    if interruption:
        raise interruption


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
