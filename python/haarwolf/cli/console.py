"""What every command shares: rows on standard output, progress and failures on standard error."""

import csv
import io
import json
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click
from tqdm import tqdm

from haarwolf._files import atomic_write, describe
from haarwolf._progress import say
from haarwolf.images import IMAGE_SUFFIXES, find_files

format_option = click.option(
    "--format", "row_format", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True,
    help="How results are printed.",
)  # fmt: skip
output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write the rows here instead of printing them.",
)
jobs_option = click.option("--jobs", type=click.IntRange(min=1), help="Threads to use.  [default: all cores]")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True,
    help="The same seed gives the same model.",
)  # fmt: skip

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Failures:
    """Reports each bad input and lets the command go on to the rest."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, error: Exception) -> None:
        self.count += 1
        say(f"Error: {describe(error)}")

    def exit_if_any(self) -> None:
        if self.count:
            sys.exit(1)


def input_files(
    inputs: Iterable[Path], failures: Failures, suffixes: Container[str] = IMAGE_SUFFIXES
) -> Iterator[Path]:
    """The files named, and those with one of the suffixes in the folders named."""
    for given in inputs:
        try:
            found = list(find_files(given, suffixes, on_error=failures.report)) if given.is_dir() else [given]
            if not found:
                raise ValueError(f"{given}: the folder holds no images")
        except (OSError, ValueError) as error:
            failures.report(error)
        else:
            yield from found


class RowPrinter:
    """Prints results as CSV or JSON Lines, as they come."""

    def __init__(self, columns: Sequence[str], row_format: str = "csv", stream: TextIO | None = None) -> None:
        self._columns, self._stream = columns, stream or sys.stdout
        if isinstance(self._stream, io.TextIOWrapper):
            # File names that are not valid text come out as the bytes that they are.
            self._stream.reconfigure(encoding="utf-8", errors="surrogateescape")
        self._csv = csv.writer(self._stream, lineterminator="\n") if row_format == "csv" else None
        if self._csv:
            self._csv.writerow(map(_inert, columns))

    def write(self, rows: Iterable[Sequence[object]]) -> None:
        """Cells are paths, text and Python numbers."""
        with tqdm.external_write_mode():
            for row in rows:
                if self._csv:
                    self._csv.writerow(map(_inert, row))
                else:
                    print(
                        json.dumps(dict(zip(self._columns, row, strict=True)), default=str), file=self._stream
                    )
            self._stream.flush()


@contextmanager
def printed_rows(columns: Sequence[str], row_format: str, output: Path | None) -> Iterator[RowPrinter]:
    """To standard output, or to a file. That replaces only earlier results with the same columns."""
    if output is None:
        yield RowPrinter(columns, row_format)
        return
    row_format = "jsonl" if output.suffix.lower() == ".jsonl" else row_format
    if output.is_file() and _columns_in(output) not in ([], list(columns), list(map(_inert, columns))):
        raise FileExistsError(
            f"{output}: exists, and holds no earlier results like these; choose another name"
        )
    with atomic_write(output) as file:
        text = io.TextIOWrapper(file, newline="")
        try:
            yield RowPrinter(columns, row_format, text)
        finally:
            text.detach()


def _columns_in(path: Path) -> list[str] | None:
    with path.open(encoding="utf-8", errors="replace") as file:
        line = file.readline(2**16)
    try:
        return (
            list(json.loads(line))
            if line.startswith("{")
            else next(csv.reader([line])) or (None if line else [])
        )
    except (ValueError, csv.Error):
        return None


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running a cell. A path stays a path to the same file."""
    if isinstance(cell, Path | str) and str(cell).lstrip(" ").startswith(_FORMULA_STARTS):
        return f"./{cell}" if isinstance(cell, Path) else f"'{cell}"
    return cell
