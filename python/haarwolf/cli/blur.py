"""``haarwolf blur``"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from haarwolf._messages import counted
from haarwolf._parallel import thread_count
from haarwolf._progress import say
from haarwolf.cli.console import Failures, RowPrinter, format_option, jobs_option
from haarwolf.cli.copies import Job, plan_copies
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.options import (
    PATH,
    browser_option,
    checked_settings,
    given_options,
    model_option,
    port_option,
    scan_options,
)
from haarwolf.covering.covers import Covers
from haarwolf.covering.finding import Finder
from haarwolf.covering.numbering import Numbering
from haarwolf.covering.paint import STYLES
from haarwolf.covering.rendering import render
from haarwolf.formats import load_detector

if TYPE_CHECKING:
    from haarwolf.covering.saving import TableToSave

# It is given a job, the threads that it may use, and what to call after each frame.
Step = Callable[[Job, int, OnFrame], Covers]


@click.command(epilog="Example: haarwolf blur clip.mp4 -o blurred --save-covers covers.csv")
@click.argument("inputs", metavar="IMAGE_VIDEO_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="FOLDER", type=PATH, required=True, help="Where the copies go.")
@model_option("face-accurate")
@click.option(
    "--style", type=click.Choice(STYLES), default="blur", show_default=True, help="The kind of cover."
)
@click.option(
    "--margin", type=click.FloatRange(0, math.inf, max_open=True), default=0.0, show_default=True,
    help="More padding on every side of a box, as a share of its size.",
)  # fmt: skip
@click.option("--min-score", type=float, help="The threshold.  [default: lower than the model's own]")
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A class to cover.  [default: all]")
@click.option(
    "--save-covers", "new_table", metavar="FILE", type=PATH,
    help="Write every cover as a table, and beside it a sheet that shows each track.",
)  # fmt: skip
@click.option(
    "--covers", "table", metavar="FILE", type=PATH, help="Paint this table's covers, and detect nothing."
)
@click.option(
    "--keep", metavar="TRACK", type=int, multiple=True, help="Leave this track of the table visible."
)
@click.option("--review", is_flag=True, help="Check and correct the covers on a local web page first.")
@port_option
@browser_option
@format_option
@scan_options
@jobs_option
def blur(
    inputs: tuple[Path, ...],
    output: Path,
    style: str,
    new_table: Path | None,
    table: Path | None,
    keep: tuple[int, ...],
    review: bool,
    port: int,
    no_browser: bool,
    row_format: str,
    jobs: int | None,
    **search: Any,
) -> None:
    """Copy photos and videos with faces, or other objects, covered and metadata removed.

    No detector finds everything, so look at the copies before you publish them.
    """
    if table and (given := given_options(search)):
        raise click.UsageError(f"{given[0]} has no effect with --covers, which detects nothing")
    finder, threads, failures = None if table else _finder(**search), thread_count(jobs), Failures()
    if review and not (table or new_table):
        new_table = output.resolve().with_name(f"{output.resolve().name}-covers.csv")
    if keep and not (table or (new_table and new_table.exists())):
        raise click.UsageError(
            "--keep takes its numbers from a table. Run with --save-covers FILE first, look at its sheet, "
            "and then give --covers FILE with --keep"
        )
    sheets, to_save = set[Path](), None
    if table or new_table:
        # These take a sixth of the time of a plain run on one photo to import.
        from haarwolf.covering.saving import TableToSave, sheets_of
        from haarwolf.covering.table import name_in, read_covers

        sheets = {sheet.resolve() for path in (table, new_table) if path for sheet in sheets_of(path)}
    if new_table:
        _check_new_table(new_table, output)
        to_save = TableToSave(new_table)
    if review:
        from haarwolf.labelling.review import review_covers  # Fails now if the extra is missing.
    planned = [job for job in plan_copies(inputs, output, failures) if job.source.resolve() not in sheets]

    def find(job: Job, threads: int, on_frame: OnFrame) -> Covers:
        assert finder is not None
        return replace(finder, is_for_table=bool(new_table)).in_file(job.source, threads, on_frame)

    def write(get: Step, job: Job, threads: int, on_frame: OnFrame) -> Covers:
        job.destination.parent.mkdir(parents=True, exist_ok=True)
        return render(
            job.source, job.destination, partial(get, job, threads, on_frame), style, threads, on_frame
        )

    if not (table or new_table):
        _report(_each(planned, partial(write, find), 2, threads, failures), row_format)
        return failures.exit_if_any()
    if table:
        covers = _keeping(read_covers(table, [job.source for job in planned]), keep)
        _save(to_save, covers)
    else:
        assert to_save is not None
        for job in planned:
            name_in(to_save.path, job.source)  # Fails now, not after the search.
        covers = _saved_as_found(_each(planned, find, 1, threads, failures), to_save, keep)
    planned = [job for job in planned if job.source in covers]
    if review and planned:
        copies, path = {job.source: job.destination for job in planned}, new_table or table
        assert path is not None
        covers = to_save.with_other_files(covers) if to_save else covers
        review_covers(path, covers, copies, style, threads, port, not no_browser)
    else:
        as_given = partial(write, lambda job, *_: covers[job.source])
        _report(_each(planned, as_given, 1, threads, failures), row_format)
    failures.exit_if_any()


def _finder(model: str, margin: float, labels: tuple[str, ...], **settings: Any) -> Finder:
    detector = load_detector(model)
    settings = checked_settings(detector, settings)
    try:
        return Finder.checked(detector, margin, settings.pop("min_score", None), labels or None, settings)
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def _check_new_table(table: Path, output: Path) -> None:
    if table.suffix.lower() != ".csv":
        raise click.UsageError("--save-covers must end in .csv")
    if table.resolve().is_relative_to(output.resolve()):
        raise click.UsageError("--save-covers must lie outside the output folder: its sheet shows the faces")


def _saved_as_found(
    found: Iterable[tuple[Job, Covers]], table: "TableToSave", keep: tuple[int, ...]
) -> dict[Path, Covers]:
    # A number that is first given in this run cannot be one that the user has seen.
    _keeping(table.earlier, keep)
    numbering, covers = Numbering(table.earlier, table.last_track), {}
    try:
        for job, own in found:
            covers[job.source] = numbering.apply(job.source, own).keeping(keep)
        for track in keep:
            if not _files_with(track, covers):
                raise ValueError(
                    f"--keep {track}: that track was not found again as it is in {table.path}; "
                    "run without --keep, and look at the new sheet"
                )
        _save(table, covers)
    except KeyboardInterrupt:
        _save(table, covers)
        raise
    return covers


def _save(table: "TableToSave | None", covers: Mapping[Path, Covers]) -> None:
    if table and covers:
        table.save(covers)
        say(
            f"Saved the covers of {counted(len(covers), 'file')} in {table.path}. "
            f"{table.first_sheet} shows each track uncovered, so do not publish it."
        )


def _keeping(covers: Mapping[Path, Covers], tracks: tuple[int, ...]) -> dict[Path, Covers]:
    for track in tracks:
        if len(files := _files_with(track, covers)) != 1:
            where = f"both {files[0]} and {files[1]} have such a track" if files else "there is no such track"
            raise ValueError(f"--keep {track}: {where}; --save-covers shows them all")
    return {source: own.keeping(tracks) for source, own in covers.items()}


def _files_with(track: int, covers: Mapping[Path, Covers]) -> list[Path]:
    return [source for source, own in covers.items() if track in own.rows["track"]]


def _each(
    planned: list[Job], step: Step, readings: int, threads: int, failures: Failures
) -> Iterator[tuple[Job, Covers]]:
    jobs = {job.source: job for job in planned}

    def do(source: Path, threads: int, on_frame: OnFrame = int) -> Covers:
        return step(jobs[source], threads, on_frame)

    kinds = {job.source: job.kind for job in planned}
    for source, covers in each_file(list(jobs), kinds, do, do, threads, failures, readings):
        yield jobs[source], covers


def _report(written: Iterator[tuple[Job, Covers]], row_format: str) -> None:
    rows, counts = RowPrinter(["image", "output", "objects"], row_format), []
    for job, covers in written:
        rows.write([[job.source, job.destination, covers.objects]])
        counts.append((job.source, covers.objects))
    for source, objects in counts:
        if not objects:
            say(f"Found nothing to cover in {source}")
    total = counted(sum(objects for _, objects in counts), "object")
    say(f"Covered {total} in {counted(len(counts), 'file')}. Look at the copies before you publish them.")
