"""``haarwolf detect``"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from haarwolf._parallel import map_images, thread_count
from haarwolf._progress import progress
from haarwolf.cli.columns import DetectionColumns
from haarwolf.cli.console import Failures, RowPrinter, about_file, format_option, input_files, jobs_option
from haarwolf.cli.detect_task import DetectTask
from haarwolf.cli.drawings import Drawings, is_drawing
from haarwolf.cli.options import (
    PATH,
    checked_settings,
    load_classifier,
    load_detector,
    model_option,
    scan_options,
    unknown_option,
)
from haarwolf.video.kinds import MEDIA_SUFFIXES, MediaKind, kind_of


@click.command()
@click.argument("inputs", metavar="IMAGE_VIDEO_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@model_option
@click.option("--all", "keep_all", is_flag=True, help="Print every detection, with no threshold.")
@click.option("--min-score", type=float, help="The threshold.  [default: the model's own]")
@click.option("--classify", metavar="MODEL", help="Label each detection with this classifier.")
@unknown_option
@click.option("--landmarks", is_flag=True, help="Add the columns x1, y1 and so on.")
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each input here with its boxes drawn.")
@format_option
@scan_options
@jobs_option
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Scan photos on this Dask cluster, whose workers see the same files.",
)
def detect(
    inputs: tuple[Path, ...],
    model: str,
    keep_all: bool,
    classify: str | None,
    no_unknown: bool,
    landmarks: bool,
    draw: Path | None,
    row_format: str,
    jobs: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Find objects in images and videos, and print one row for each."""
    if keep_all:
        if settings["min_score"] is not None:
            raise click.UsageError("--all and --min-score contradict each other")
        settings["min_score"] = -math.inf
    classifier = load_classifier(classify, jobs, no_unknown) if classify else None
    detector = load_detector(model)
    columns = DetectionColumns(detector, classifier is not None, landmarks)
    task = DetectTask(detector, checked_settings(detector, settings), classifier, columns, draw is not None)
    failures = Failures()
    paths = list(input_files(inputs, failures, MEDIA_SUFFIXES))
    if draw:
        # The folder may lie inside an input folder, and hold an earlier run's pictures.
        named, folder = set(inputs), draw.resolve()
        paths = [
            path for path in paths if path in named or path.parent.resolve() != folder or not is_drawing(path)
        ]
    drawings = Drawings(draw, paths) if draw else None
    kinds = {path: kind_of(path) for path in paths}
    has_frames = any(kind is not MediaKind.PHOTO for kind in kinds.values())
    frame_names, frame_of_photo = (["frame", "time", "track"], [0, None, None]) if has_frames else ([], [])

    def do_photos(photos: list[Path]) -> None:
        sent = map(Path.absolute, photos) if scheduler else photos
        for path, result in zip(photos, map_images(task, sent, None if scheduler else jobs), strict=True):
            bar.update()
            if isinstance(result, Exception):
                failures.report(result)
                continue
            rows.write([path, *cells, *frame_of_photo] for cells in result.rows)
            if drawings:
                try:
                    drawings.write(path, result.drawing)
                except OSError as error:
                    failures.report(error)

    def do_video(path: Path) -> None:
        for result in task.frames(path, kinds[path], drawings, thread_count(jobs)):
            if isinstance(result, Exception):
                failures.report(about_file(path, result))
            else:
                rows.write([path, *cells] for cells in result)
        bar.update()

    with _cluster(scheduler) if scheduler else nullcontext(), progress(len(paths), "file") as bar:
        rows = RowPrinter(["image", *columns.names, *frame_names], row_format)
        for kind, run in groupby(paths, kinds.get):
            if kind is MediaKind.PHOTO:
                do_photos(list(run))
            else:
                for path in run:
                    do_video(path)
    failures.exit_if_any()


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    from joblib import parallel_config

    with Client(address, timeout=10), parallel_config(backend="dask"):  # type: ignore[no-untyped-call]
        yield
