"""``haarwolf blur``"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

import click

from haarwolf._parallel import map_on_threads, thread_count
from haarwolf._progress import progress, say
from haarwolf.cli.console import Failures, RowPrinter, about_file, format_option, input_files, jobs_option
from haarwolf.cli.options import PATH, checked_settings, load_detector, model_option, scan_options
from haarwolf.covering.blurring import Blurring
from haarwolf.covering.cover import STYLES
from haarwolf.covering.signature import origin_for, origin_in
from haarwolf.images.folders import passed_over
from haarwolf.video.kinds import MEDIA_SUFFIXES, MediaKind, kind_of
from haarwolf.video.sources import count_frames
from haarwolf.video.writing import output_suffix

_FILE_ERRORS = (ImportError, OSError, ValueError)


class _Job(NamedTuple):
    source: Path
    kind: MediaKind
    destination: Path


@click.command()
@click.argument("inputs", metavar="IMAGE_VIDEO_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="FOLDER", type=PATH, required=True, help="Where the copies go.")
@model_option
@click.option(
    "--style", type=click.Choice(STYLES), default="blur", show_default=True, help="The kind of cover."
)
@click.option(
    "--margin", type=click.FloatRange(0, math.inf, max_open=True), default=0.0, show_default=True,
    help="More padding on every side of a box, as a share of its size.",
)  # fmt: skip
@click.option("--min-score", type=float, help="The threshold.  [default: lower than the model's own]")
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A class to cover.  [default: all]")
@format_option
@scan_options
@jobs_option
def blur(
    inputs: tuple[Path, ...],
    output: Path,
    model: str,
    style: str,
    margin: float,
    labels: tuple[str, ...],
    row_format: str,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Copy photos and videos with their faces, or other objects, covered and their metadata removed.

    No detector finds everything, so look at the copies before you publish them.
    """
    detector = load_detector(model)
    settings = checked_settings(detector, settings)
    try:
        blurring = Blurring.checked(
            detector, style, margin, settings.pop("min_score", None), labels or None, settings
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    failures = Failures()
    planned = list(_plan(inputs, output, failures))
    output.mkdir(parents=True, exist_ok=True)
    rows, counts = RowPrinter(["image", "output", "objects"], row_format), []
    with progress(len(planned), "file") as bar:
        for job, result in zip(planned, _run(blurring, planned, thread_count(jobs)), strict=True):
            bar.update()
            if isinstance(result, Exception):
                failures.report(about_file(job.source, result))
            else:
                rows.write([[job.source, job.destination, result]])
                counts.append((job.source, result))
    for source, objects in counts:
        if not objects:
            say(f"Found nothing to cover in {source}")
    total = sum(objects for _, objects in counts)
    say(f"Covered {total:,} object(s) in {len(counts):,} file(s). Look at them before you publish them.")
    failures.exit_if_any()


def _plan(inputs: Iterable[Path], output: Path, failures: Failures) -> Iterator[_Job]:
    """A folder's files keep their places within it."""
    places: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        for source in _sources(given, output, failures):
            place = source.name if source == given else source.relative_to(given)
            places.setdefault(source.resolve(), (source, output / place))
    # Case is folded, because many file systems do.
    sources, taken = {str(path).casefold() for path in places}, set[str]()
    for source, wanted in places.values():
        try:
            kind = kind_of(source)
            if not source.is_file():
                source.stat()
                raise ValueError(f"{source}: is not an ordinary file")
            destination = _free_name(wanted.with_suffix(output_suffix(source, kind)), source, taken)
            if str(destination.resolve()).casefold() in sources:
                raise ValueError(f"{source}: its copy would replace an input; choose another output folder")
        except _FILE_ERRORS as error:
            failures.report(error)
        else:
            taken.add(str(destination.resolve()).casefold())
            yield _Job(source, kind, destination)


def _sources(given: Path, output: Path, failures: Failures) -> Iterator[Path]:
    """The files that one input stands for. Every other file in it is named, since it gets no copy."""
    # The output folder may lie inside this one, and hold an earlier run's copies.
    holds_output = output.resolve().is_relative_to(given.resolve())
    for source in input_files([given], failures, MEDIA_SUFFIXES):
        if holds_output and source.resolve().is_relative_to(output.resolve()) and origin_in(source):
            say(f"Passed over {source}: it is an earlier copy")
        else:
            yield source
    # What is no folder has nothing to pass over, and one that cannot be read has been reported.
    with suppress(OSError):
        for path, reason in passed_over(given, MEDIA_SUFFIXES):
            say(f"Passed over {path}: {reason}")


def _free_name(wanted: Path, source: Path, taken: set[str]) -> Path:
    """Only the copies of other inputs are stepped round. Any other file there would pass for the result."""
    names = (wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}") for number in count(1))
    return next(
        name
        for name in names
        if str(name.resolve()).casefold() not in taken
        and ((origin := origin_in(name)) is None or origin == origin_for(source))
    )


def _run(blurring: Blurring, planned: list[_Job], threads: int) -> Iterator[int | Exception]:
    """Photos are done side by side. A video has every thread to itself."""

    def write(job: _Job, own_threads: int) -> int | Exception:
        try:
            job.destination.parent.mkdir(parents=True, exist_ok=True)
            if job.kind is MediaKind.PHOTO:
                return blurring.write(job.source, job.destination, own_threads)
            with progress(count_frames(job.source, job.kind), "frame", job.source.name) as bar:
                return blurring.write(job.source, job.destination, own_threads, bar.update)
        except _FILE_ERRORS as error:
            return error

    for is_photo, jobs in groupby(planned, lambda job: job.kind is MediaKind.PHOTO):
        run = list(jobs)
        yield from map_on_threads(write, run, threads) if is_photo else (write(job, threads) for job in run)
