"""``haarwolf detect``"""

import math
from pathlib import Path
from typing import Any

import click

from haarwolf._files import check_new_folder
from haarwolf._parallel import thread_count
from haarwolf._progress import say
from haarwolf.cli.cluster import cluster, scheduler_option, working_folder
from haarwolf.cli.columns import DetectionColumns
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.detect_task import DetectTask, PhotoResult
from haarwolf.cli.drawings import Drawings, inputs_without_drawings
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.face_hint import FaceHint
from haarwolf.cli.live import Sources, files_or_live, sources_argument, until_stopped
from haarwolf.cli.options import (
    PATH,
    checked_settings,
    load_classifier,
    model_option,
    scan_options,
    unknown_option,
)
from haarwolf.cli.results import growing_rows, output_option, printed_rows
from haarwolf.detection import Detections
from haarwolf.formats import load_detector
from haarwolf.media.video.kinds import MEDIA_SUFFIXES, MediaKind, kind_of
from haarwolf.media.video.live_source import LiveSource

_FRAME_NAMES = ["frame", "time", "track"]


@click.command(epilog="Example: haarwolf detect photos --model mine.npz -o found.csv --draw drawn")
@sources_argument
@model_option("face-wild")
@click.option("--all", "keep_all", is_flag=True, help="Print every detection, with no threshold.")
@click.option("--min-score", type=float, help="The threshold.  [default: the model's own]")
@click.option("--classify", metavar="MODEL", help="Label each detection with this classifier.")
@unknown_option
@click.option("--landmarks", is_flag=True, help="Add the columns x1, y1 and so on.")
@click.option("--outlines", is_flag=True, help="Add the column outline: x y x y and so on.")
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each input here with its boxes drawn.")
@click.option(
    "--save-labels",
    metavar="FOLDER",
    type=PATH,
    help="Write the photos with what was found as a new data set.",
)
@click.option(
    "--labels-format",
    type=click.Choice(["yolo", "coco"]),
    default="yolo",
    show_default=True,
    help="Its format.",
)
@output_option
@format_option
@scan_options
@jobs_option
@scheduler_option
def detect(
    inputs: Sources,
    model: str,
    keep_all: bool,
    classify: str | None,
    no_unknown: bool,
    landmarks: bool,
    outlines: bool,
    draw: Path | None,
    save_labels: Path | None,
    labels_format: str,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Find objects in images and videos, and print one row for each.

    A SOURCE is a photo, a video, a folder, a camera such as camera:0, or an RTSP or HTTP address.
    """
    files, live = files_or_live(inputs, "draw", "save_labels", "scheduler")
    if keep_all:
        if settings["min_score"] is not None:
            raise click.UsageError("--all and --min-score contradict each other")
        settings["min_score"] = -math.inf
    classifier = load_classifier(classify, no_unknown) if classify else None
    detector = load_detector(model)
    columns = DetectionColumns(detector, classifier is not None, landmarks, outlines)
    settings, folder = checked_settings(detector, settings), working_folder(scheduler)
    settings |= {"outlines": True} if outlines else {}
    task = DetectTask(detector, settings, classifier, columns, draw is not None, folder)
    if live:
        return _detect_live(task, live, row_format, output, thread_count(jobs))
    failures, hint = Failures(), FaceHint()
    paths = inputs_without_drawings(files, failures, MEDIA_SUFFIXES)
    drawings = None if draw is None else Drawings(draw, paths)
    kinds = {path: kind_of(path) for path in paths}
    has_frames = any(kind is not MediaKind.PHOTO for kind in kinds.values())
    frame_names, frame_of_photo = (_FRAME_NAMES, [0, None, None]) if has_frames else ([], [])
    if save_labels:
        if has_frames:
            raise click.UsageError("--save-labels is for photos; `haarwolf label` picks frames from a video")
        check_new_folder(save_labels)
    found: dict[Path, Detections] = {}

    def do_frames(path: Path, threads: int, on_frame: OnFrame) -> PhotoResult | None:
        for cells in task.frames(path, kinds[path], drawings, threads):
            rows.write([path, *row] for row in cells)
            hint.note(len(cells))
            on_frame()
        return None

    with (
        cluster(scheduler),
        printed_rows(["image", *columns.names, *frame_names], row_format, output, failures) as rows,
    ):
        for path, photo in each_file(paths, kinds, task, do_frames, jobs, failures):
            if photo:
                rows.write([path, *cells, *frame_of_photo] for cells in photo.rows)
                hint.note(len(photo.rows))
                if save_labels:
                    found[path] = photo.found
                if drawings:
                    drawings.write(path, photo.drawing, failures)
    if save_labels and found:
        from haarwolf.datasets import writing  # Slow to import, for one photo.

        dataset = writing.from_detections(found, detector.classes)
        writing.write_dataset(dataset, save_labels, labels_format, model_labelled=True)
        say(f"Saved {dataset.summary()} in {save_labels}.")
    hint.tell()
    failures.exit_if_any()


def _detect_live(
    task: DetectTask, source: LiveSource, row_format: str, output: Path | None, threads: int
) -> None:
    columns, hint = ["image", *task.columns.names, *_FRAME_NAMES, "clock", "gap"], FaceHint()
    with growing_rows(columns, row_format, output, appends=True) as rows, until_stopped(source) as on_frame:
        for cells in task.live(source, threads):
            rows.write([source, *row] for row in cells)
            hint.note(sum(gap is None for *_, gap in cells))
            on_frame()
    hint.tell()
