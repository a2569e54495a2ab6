"""``haarwolf count``"""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.drawings import Drawings, encode, inputs_and_drawings
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.options import PATH, checked_settings, model_option, scan_options
from haarwolf.cli.results import output_option, printed_rows
from haarwolf.counting import Line, Tally
from haarwolf.detection import BaseDetector
from haarwolf.formats import load_detector
from haarwolf.images import as_pixels
from haarwolf.video import detect_video
from haarwolf.video.kinds import MediaKind, kind_of

# By direction and by class.
Counts = dict[str, dict[str, int]]
_LINE_COLOUR = "#ff4081"


def _line(text: str) -> Line:
    numbers = [float(part) for part in text.split(",")]
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)) or numbers[:2] == numbers[2:]:
        raise ValueError(f"{text!r} is not two different points, such as 0,200,640,200")
    return Line((numbers[0], numbers[1]), (numbers[2], numbers[3]))


@click.command(epilog="Example: haarwolf count photos --model mine.npz -o counts.csv")
@click.argument("inputs", metavar="IMAGE_VIDEO_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@model_option("face-wild")
@click.option(
    "--line", type=_line, metavar="X1,Y1,X2,Y2", help="In videos, count the crossings of this line."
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
    line: Line | None,
    draw: Path | None,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Count each class in each photo, or its tracks in each video.

    With --line, a video gets a row for each direction in which the line can be crossed.
    """
    detector, failures = load_detector(model), Failures()
    settings = checked_settings(detector, settings)
    paths, drawings = inputs_and_drawings(inputs, draw, failures)
    kinds = {path: kind_of(path) for path in paths}
    if line and (photos := [path for path in paths if kinds[path] is MediaKind.PHOTO]):
        raise click.UsageError(f"--line is for videos, and {photos[0]} is a photo")

    def do_photo(path: Path, threads: int) -> tuple[Counts, bytes]:
        return _count_photo(detector, path, drawings is not None, {**settings, "n_jobs": threads})

    def do_frames(path: Path, threads: int, on_frame: OnFrame) -> tuple[Counts, bytes]:
        own = {**settings, "n_jobs": threads}
        return _count_video(detector, path, kinds[path], line, drawings, own, on_frame), b""

    last = ["direction"] if line else []
    names = [f"{name} (class)" if name in ("image", *last) else name for name in detector.classes]
    with printed_rows(["image", *names, *last], row_format, output, failures) as rows:
        for path, (counts, drawing) in each_file(paths, kinds, do_photo, do_frames, jobs, failures):
            rows.write([path, *own.values(), *[way] * len(last)] for way, own in counts.items())
            if drawings and drawing:
                drawings.write(path, drawing, failures)
    failures.exit_if_any()


def _count_photo(
    detector: BaseDetector, path: Path, draws: bool, settings: dict[str, Any]
) -> tuple[Counts, bytes]:
    pixels = as_pixels(path) if draws else detector.prepare(path)
    found = detector.detect(pixels, **settings)
    counts = {"": found.counts()}
    return counts, encode(_with_counts(found.plot(pixels), counts, None), path) if draws else b""


def _count_video(
    detector: BaseDetector,
    path: Path,
    kind: MediaKind,
    line: Line | None,
    drawings: Drawings | None,
    settings: dict[str, Any],
    on_frame: OnFrame,
) -> Counts:
    tally = Tally(detector.classes, line)
    with drawings.video(path, kind, settings["n_jobs"]) if drawings else nullcontext() as writer:
        for frame in detect_video(detector, path, keep_images=True, **settings):
            assert frame.image is not None
            if line and not frame.index:
                _check_in_view(line, frame.image.shape[1], frame.image.shape[0])
            tally.add(frame)
            if writer:
                picture = frame.found.plot(frame.image, captions=[f"#{id}" for id in frame.tracks])
                writer.add_instead(np.asarray(_with_counts(picture, tally.counts(), line)))
            on_frame()
    return tally.counts()


def _check_in_view(line: Line, width: int, height: int) -> None:
    if (np.min(line, axis=0) >= (width, height)).any() or (np.max(line, axis=0) <= 1).any():
        raise ValueError(
            f"the line lies outside the picture or on its edge; give it in pixels of {width}x{height}"
        )


def _with_counts(picture: Image.Image, counts: Counts, line: Line | None) -> Image.Image:
    pen, size = ImageDraw.Draw(picture), max(12, min(picture.size) // 22)
    if line:
        pen.line(np.clip(line, -1e6, 1e6).ravel().tolist(), _LINE_COLOUR, max(2, size // 7))
    lines = []
    for direction, own in counts.items():
        present = ", ".join(f"{number} {name}" for name, number in own.items() if number) or "0"
        lines.append(f"{direction}: {present}" if direction else present)
    text = "\n".join(lines)
    pen.text(
        (size / 2, size / 2), text, "white", ImageFont.load_default(size), stroke_width=2, stroke_fill="black"
    )
    return picture
