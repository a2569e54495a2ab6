"""``haarwolf count``"""

import re
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from haarwolf._names import folded_path
from haarwolf._parallel import thread_count
from haarwolf._spreadsheets import class_columns
from haarwolf.cli.checked_labels import labelled_inputs, labels_option
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.count_table import Row
from haarwolf.cli.count_task import CountTask, Results
from haarwolf.cli.drawings import Drawings, inputs_without_drawings
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.face_hint import FaceHint
from haarwolf.cli.live import Sources, files_or_live, sources_argument, until_stopped
from haarwolf.cli.options import (
    PATH,
    browser_option,
    checked_settings,
    given_options,
    model_option,
    port_option,
    scan_options,
)
from haarwolf.cli.results import growing_rows, output_option, printed_rows
from haarwolf.counting import Event
from haarwolf.counting.shapes import Shapes
from haarwolf.formats import load_detector
from haarwolf.media.video.kinds import MEDIA_SUFFIXES, MediaKind, holds_photos, kind_of
from haarwolf.media.video.live_source import LiveSource

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SHORTEST_INTERVAL = 0.1


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhd]?)", text.strip())
    seconds = round(float(match[1]) * _UNITS[match[2]], 3) if match else 0
    if seconds < _SHORTEST_INTERVAL:
        raise ValueError(
            f"{text!r} is not a time of {_SHORTEST_INTERVAL}s or more, such as 30s, 15m, 1h or 1d"
        )
    return seconds


@click.command(epilog="Example: haarwolf count clip.mp4 --line door=0,200,640,200 --every 15m -o counts.csv")
@sources_argument
@model_option("face-wild")
@labels_option
@click.option(
    "--line", "lines", multiple=True, metavar="[NAME=]X1,Y1,X2,Y2",
    help="In videos, count the crossings of this line. Give it once for each line.",
)  # fmt: skip
@click.option(
    "--zone", "zones", multiple=True, metavar="[NAME=]X,Y,X,Y,X,Y...",
    help="Count what enters this polygon, and time its stay. Give it once for each zone.",
)  # fmt: skip
@click.option(
    "--pick", is_flag=True, help="Draw lines and zones on a local web page, and print their options."
)
@click.option("--every", type=_seconds, metavar="TIME", help="Write rows for each interval, such as 15m.")
@click.option(
    "--events", metavar="FILE", type=PATH, help="Write a JSON line for each crossing, entry and exit."
)
@click.option("--min-score", type=float, help="The threshold.  [default: each class's own]")
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each input here with its boxes and counts.")
@output_option
@format_option
@scan_options
@jobs_option
@port_option
@browser_option
def count(
    inputs: Sources,
    model: str,
    uses_labels: bool,
    lines: tuple[str, ...],
    zones: tuple[str, ...],
    pick: bool,
    every: float | None,
    events: Path | None,
    draw: Path | None,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    port: int,
    no_browser: bool,
    **settings: Any,
) -> None:
    """Count each class in each photo, or its tracks in each video.

    A SOURCE is a photo, a video, a folder, a camera such as camera:0, or an RTSP or HTTP address. With
    --line, a video gets a row for each line and direction. Each page of a TIFF is a photo.
    """
    try:
        shapes = Shapes.of(lines, zones)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    files, live = files_or_live(inputs, "draw", "uses_labels")
    if pick:
        return _pick(live or files[0], shapes, port, not no_browser)
    if events and output and folded_path(events) == folded_path(output):
        raise click.UsageError("--events and -o need a file each")
    detector, failures, hint = load_detector(model), Failures(), FaceHint()
    settings = checked_settings(detector, settings)
    if uses_labels:
        paths, answers = labelled_inputs(
            files, detector if given_options(["model"]) else None, settings, failures
        )
    else:
        paths, answers = inputs_without_drawings(files, failures, MEDIA_SUFFIXES), None
    drawings = None if draw is None else Drawings(draw, paths)
    kinds = {path: MediaKind.PHOTO if answers else kind_of(path) for path in paths}
    of_photos = [path for path in paths if kinds[path] is MediaKind.PAGES and holds_photos(path)]
    photos = [path for path in paths if kinds[path] is MediaKind.PHOTO and path.is_file()] + of_photos
    for option, value in ("--line", lines), ("--every", every), ("--events", events):
        if value and photos:
            raise click.UsageError(f"{option} is for videos, and {photos[0]} is not one")

    is_needed = {
        "frame": of_photos,
        "line": lines and (len(lines) + len(zones) > 1 or lines[0].rpartition("=")[0]),
        "direction": lines,
        "zone": zones,
        "measure": zones and (live or len(photos) < len(paths)),
        **dict.fromkeys(("start", "end", "watched"), every or live),
        "clock": live,
        "source": answers,
    }
    last = [name for name in is_needed if is_needed[name]]
    names = class_columns((answers or detector).classes, ("image", *last))
    event_names = [field.name for field in fields(Event) if live or field.name != "clock"]
    task = CountTask(detector, settings, shapes, every, drawings, hint.note, answers)

    def write(source: Path | LiveSource, own: list[Row]) -> None:
        rows.write([source, *row.numbers.values(), *(getattr(row, name) for name in last)] for row in own)

    def do_frames(source: Path | LiveSource, threads: int, on_frame: OnFrame) -> Results:
        if isinstance(source, Path) and source in of_photos:
            return task.pages(source, threads, on_frame)
        # A damaged file's totals would pass for those of all of it, so they wait for its end.
        totals = []
        for results in task.video(source, threads, on_frame):
            if log:
                log.write([source, *map(event.get, event_names)] for event in results.events)
            if every:
                write(source, results.rows)
            else:
                totals += results.rows
        return Results(totals)

    with ExitStack() as stack:
        columns, is_live = ["image", *names, *last], bool(live)
        log = events and stack.enter_context(growing_rows(["image", *event_names], "jsonl", events, is_live))
        rows = stack.enter_context(
            growing_rows(columns, row_format, output, is_live)
            if every or live
            else printed_rows(columns, row_format, output, failures)
        )
        if live:
            write(live, do_frames(live, thread_count(jobs), stack.enter_context(until_stopped(live))).rows)
        for path, results in each_file(paths, kinds, task.photo, do_frames, jobs, failures):
            write(path, results.rows)
            if drawings and results.drawing:
                drawings.write(path, results.drawing, failures)
    hint.tell()
    failures.exit_if_any()


def _pick(source: Path | LiveSource, shapes: Shapes, port: int, opens_browser: bool) -> None:
    from haarwolf.labelling.picking import pick_shapes  # Only this needs the extra.

    if options := pick_shapes(source, shapes, port, opens_browser):
        click.echo(options)
