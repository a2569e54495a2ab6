"""``haarwolf detect``"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from haarwolf._parallel import map_images
from haarwolf._progress import progress
from haarwolf.cli._columns import DetectionColumns
from haarwolf.cli._console import Failures, Rows, format_option, image_files, jobs_option
from haarwolf.cli._drawings import Drawings, encode, is_drawing
from haarwolf.cli._options import PATH, checked_settings, load_classifier, load_detector, scan_options
from haarwolf.detection import Cascade, Detector
from haarwolf.images import read_picture


@click.command()
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@click.option(
    "--model", default="face-wild", show_default=True, help="A bundled name, a haarwolf .npz or OpenCV XML."
)
@click.option("--all", "keep_all", is_flag=True, help="Print every detection, with no cut-off.")
@click.option("--min-score", type=float, help="The cut-off.  [default: the model's own]")
@click.option("--classify", metavar="MODEL", help="Label each detection with this classifier.")
@click.option("--landmarks", is_flag=True, help="Add the columns x1, y1 and so on.")
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each picture here with its boxes drawn.")
@format_option
@scan_options
@jobs_option
@click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same files."
)
def detect(
    inputs: tuple[Path, ...],
    model: str,
    keep_all: bool,
    classify: str | None,
    landmarks: bool,
    draw: Path | None,
    row_format: str,
    jobs: int | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Find objects in images, and print one row for each."""
    if keep_all:
        if settings["min_score"] is not None:
            raise click.UsageError("--all and --min-score contradict each other")
        settings["min_score"] = -math.inf
    classifier = load_classifier(classify).set_params(n_jobs=jobs) if classify else None
    detector = load_detector(model)
    columns = DetectionColumns(detector, classifier is not None, landmarks)
    task = _Task(detector, checked_settings(detector, settings), classifier, columns, draw is not None)
    failures = Failures()
    paths = list(image_files(inputs, failures))
    if draw:
        # The folder may lie inside an input folder, and hold an earlier run's pictures.
        named, folder = set(inputs), draw.resolve()
        paths = [
            path for path in paths if path in named or path.parent.resolve() != folder or not is_drawing(path)
        ]
    drawings = Drawings(draw, paths) if draw else None
    with _cluster(scheduler) if scheduler else nullcontext(), progress(len(paths), "image") as bar:
        rows = Rows(["image", *columns.names], row_format)
        results = (
            map_images(task, map(Path.absolute, paths), None) if scheduler else map_images(task, paths, jobs)
        )
        for path, result in zip(paths, results, strict=True):
            bar.update()
            if isinstance(result, Exception):
                failures.report(result)
                continue
            rows.write([path, *cells] for cells in result[0])
            if drawings:
                try:
                    drawings.write(path, result[1])
                except OSError as error:
                    failures.report(error)
    failures.exit_if_any()


@dataclass(frozen=True, eq=False)
class _Task:
    """All the work for one file. It gives rows and a drawn picture, or the error."""

    detector: Cascade | Detector
    settings: dict[str, Any]
    classifier: Any
    columns: DetectionColumns
    draws: bool

    def __call__(self, path: Path, threads: int) -> tuple[list[list[object]], bytes] | Exception:
        try:
            # A large photo's colours outweigh all that a cascade needs, so only a drawing keeps them.
            picture = read_picture(path) if self.draws else None
            pixels = self.detector._pixels(path if picture is None else picture)
            found = self.detector.detect(pixels, n_jobs=threads, **self.settings)
        except (OSError, ValueError) as error:
            return (
                error
                if str(path) in str(error) or isinstance(error, OSError)
                else ValueError(f"{path}: {error}")
            )
        verdicts, captions = None, None
        if self.classifier is not None and len(found):
            verdicts = self.classifier.classify_boxes(pixels, found.frames, self.detector, found.angles)
            captions = [f"{label} {confidence:.0%}" for label, confidence in zip(*verdicts, strict=True)]
        rows = self.columns.rows(found, verdicts)
        if picture is None:
            return rows, b""
        from haarwolf.plots.annotate import annotate

        return rows, encode(annotate(picture, found, captions), path)


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    from joblib import parallel_config

    with Client(address, timeout=10), parallel_config(backend="dask"):  # type: ignore[no-untyped-call]
        yield
