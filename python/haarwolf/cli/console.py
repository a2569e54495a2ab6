"""What every command shares: rows on standard output, progress and failures on standard error."""

import io
import json
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

import click
from tqdm import tqdm

from haarwolf._files import describe
from haarwolf._progress import say
from haarwolf._spreadsheets import csv_line
from haarwolf.media.images import IMAGE_SUFFIXES, find_files

format_option = click.option(
    "--format", "row_format", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True,
    help="How results are printed.",
)  # fmt: skip
jobs_option = click.option("--jobs", type=click.IntRange(min=1), help="Threads to use.  [default: all cores]")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True,
    help="The same seed gives the same model.",
)  # fmt: skip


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

    def __init__(
        self,
        columns: Sequence[str],
        row_format: str = "csv",
        stream: TextIO | None = None,
        has_header: bool = False,
    ) -> None:
        self._columns, self._stream = columns, stream or sys.stdout
        if isinstance(self._stream, io.TextIOWrapper):
            # File names that are not valid text come out as the bytes that they are.
            self._stream.reconfigure(encoding="utf-8", errors="surrogateescape")
        self._as_line = csv_line if row_format == "csv" else self._json_line
        if row_format == "csv" and not has_header:
            self._stream.write(csv_line(columns))

    def write(self, rows: Iterable[Sequence[object]]) -> None:
        """Cells are paths, text and Python numbers."""
        text = "".join(map(self._as_line, rows))
        with tqdm.external_write_mode() if text else nullcontext():
            self._stream.write(text)
            self._stream.flush()

    def _json_line(self, row: Sequence[object]) -> str:
        return json.dumps(dict(zip(self._columns, row, strict=True)), default=str) + "\n"
