"""``haarwolf count``"""

import math
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarwolf._types import Floats
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.drawings import Drawings, encode, inputs_and_drawings
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.options import PATH, checked_settings, model_option, scan_options
from haarwolf.cli.results import output_option, printed_rows
from haarwolf.counting import Tally
from haarwolf.detection import BaseDetector
from haarwolf.formats import load_detector
from haarwolf.lines import Line
from haarwolf.media.images import as_pixels
from haarwolf.media.video.kinds import MediaKind, holds_photos, kind_of
from haarwolf.tracking.detecting import track

_LINE_COLOUR = "#ff4081"
# By name. A line that is alone needs none.
Lines = dict[str, Line]


class _Row(NamedTuple):
    counts: dict[str, int]
    frame: int | None = None
    line: str = ""
    direction: str = ""


def _named_lines(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Lines:
    """Of several lines, one with no name goes by its numbers."""
    lines: Lines = {}
    for text in texts:
        name, _, points = text.rpartition("=")
        name = name or (points if len(texts) > 1 else "")
        if name in lines:
            raise click.BadParameter(f"two lines are called {name!r}")
        lines[name] = _line(points)
    return lines


def _line(points: str) -> Line:
    with suppress(ValueError):
        x1, y1, x2, y2 = numbers = [float(part) for part in points.split(",")]
        if all(map(math.isfinite, numbers)) and (x1, y1) != (x2, y2):
            return Line((x1, y1), (x2, y2))
    raise click.BadParameter(f"{points!r} is not two different points, such as 0,200,640,200")


@click.command(epilog="Example: haarwolf count photos --model mine.npz -o counts.csv")
@click.argument("inputs", metavar="IMAGE_VIDEO_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@model_option("face-wild")
@click.option(
    "--line",
    "lines",
    multiple=True,
    callback=_named_lines,
    metavar="[NAME=]X1,Y1,X2,Y2",
    help="In videos, count the crossings of this line. Give it once for each line.",
)
@click.option("--min-score", type=float, help="The threshold.  [default: each class's own]")
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each input here with its boxes and counts.")
@output_option
@format_option
@scan_options
@jobs_option
def count(
    inputs: tuple[Path, ...],
    model: str,
    lines: Lines,
    draw: Path | None,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Count each class in each photo, or its tracks in each video.

    With --line, a video gets a row for each line and direction. Each page of a TIFF is a photo.
    """
    detector, failures = load_detector(model), Failures()
    settings = checked_settings(detector, settings)
    paths, drawings = inputs_and_drawings(inputs, draw, failures)
    kinds = {path: kind_of(path) for path in paths}
    of_photos = [path for path in paths if kinds[path] is MediaKind.PAGES and holds_photos(path)]
    photos = [path for path in paths if kinds[path] is MediaKind.PHOTO and path.is_file()] + of_photos
    if lines and photos:
        raise click.UsageError(f"--line is for videos, and {photos[0]} is not one")

    def do_photo(path: Path, threads: int) -> tuple[list[_Row], bytes]:
        return _count_photo(detector, path, drawings is not None, {**settings, "n_jobs": threads})

    def do_frames(path: Path, threads: int, on_frame: OnFrame) -> tuple[list[_Row], bytes]:
        return _count_frames(detector, path, lines, drawings, threads, settings, on_frame), b""

    is_needed = {"frame": bool(of_photos), "line": any(lines), "direction": bool(lines)}
    last = [name for name in is_needed if is_needed[name]]
    names = [f"{name} (class)" if name in ("image", *last) else name for name in detector.classes]
    with printed_rows(["image", *names, *last], row_format, output, failures) as rows:
        for path, (own, drawing) in each_file(paths, kinds, do_photo, do_frames, jobs, failures):
            rows.write([path, *row.counts.values(), *(getattr(row, name) for name in last)] for row in own)
            if drawings and drawing:
                drawings.write(path, drawing, failures)
    failures.exit_if_any()


def _count_photo(
    detector: BaseDetector, path: Path, draws: bool, settings: dict[str, Any]
) -> tuple[list[_Row], bytes]:
    pixels = as_pixels(path) if draws else detector.prepare(path)
    found = detector.detect(pixels, **settings)
    rows = [_Row(found.counts())]
    return rows, encode(_with_counts(found.plot(pixels), rows, {}), path) if draws else b""


def _count_frames(
    detector: BaseDetector,
    path: Path,
    lines: Lines,
    drawings: Drawings | None,
    threads: int,
    settings: dict[str, Any],
    on_frame: OnFrame,
) -> list[_Row]:
    """Of a video, or of each page of a file of photos."""
    tally, are_photos, pages = Tally(detector.classes, list(lines.values())), holds_photos(path), list[_Row]()
    with drawings.video(path, kind_of(path), threads) if drawings else nullcontext() as writer:
        for tracked in track(detector, path, settings.get("min_score"), True, threads, settings):
            frame = tracked.frame
            if not frame.index:
                _check_in_view(lines, tracked.step.size)
            if are_photos:
                pages.append(_Row(frame.found.counts(), frame.index))
            else:
                tally.add(tracked)
            if writer:
                assert frame.image is not None
                captions = None if are_photos else [f"#{id}" for id in frame.tracks]
                picture = frame.found.plot(frame.image, captions=captions)
                writer.add_instead(
                    np.asarray(_with_counts(picture, pages[-1:] or _rows(tally, lines), lines))
                )
            on_frame()
    return pages or _rows(tally, lines)


def _rows(tally: Tally, lines: Lines) -> list[_Row]:
    return [
        _Row(counts, None, name, direction)
        for name, crossings in zip(lines, tally.crossings(), strict=True)
        for direction, counts in crossings.items()
    ] or [_Row(tally.objects())]


def _check_in_view(lines: Lines, size: tuple[int, int]) -> None:
    for name, line in lines.items():
        if not line.is_in_view(size):
            raise ValueError(
                f"the line {name + ' ' if name else ''}lies outside the picture or on its edge; "
                f"give it in pixels of {size[0]}x{size[1]}"
            )


def _with_counts(picture: Image.Image, rows: list[_Row], lines: Lines) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(12, min(picture.size) // 22)
    font = ImageFont.load_default(size)

    def write(text: str, place: Floats) -> None:
        """Moved as far as it takes to be whole."""
        room = np.subtract(picture.size, pen.textbbox((0, 0), text, font)[2:]) - size / 2
        corner = np.maximum(np.minimum(place, room), size / 2).tolist()
        pen.text(corner, text, "white", font, stroke_width=2, stroke_fill="black")

    for name, line in lines.items():
        pen.line(np.clip(line, -1e6, 1e6).ravel().tolist(), _LINE_COLOUR, max(2, size // 7))
        write(name, np.clip(line, 0, picture.size).mean(axis=0) + size / 4)
    write("\n".join(map(_caption, rows)), np.zeros(2))
    return picture


def _caption(row: _Row) -> str:
    present = ", ".join(f"{number} {name}" for name, number in row.counts.items() if number) or "0"
    return f"{row.line} {row.direction}: {present}".lstrip() if row.direction else present
