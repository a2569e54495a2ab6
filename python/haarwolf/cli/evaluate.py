"""``haarwolf evaluate``"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from haarwolf._files import atomic_write, check_writable
from haarwolf._parallel import map_images
from haarwolf._progress import progress
from haarwolf.cli._console import Rows, jobs_option
from haarwolf.cli._options import PATH, check_settings, label_option, scan_options
from haarwolf.datasets.boxes import read_boxes
from haarwolf.datasets.labels import read_labels
from haarwolf.datasets.listing import origin, refuse
from haarwolf.detection import Cascade, Detections
from haarwolf.evaluation import (
    ClassificationReport,
    DetectionReport,
    score_detections,
    score_labels,
    true_boxes,
)
from haarwolf.formats import load
from haarwolf.images import find_images
from haarwolf.plots._figure import new_figure
from haarwolf.plots.reports import plot_confusion, plot_recall

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FALSE_COUNTS = (0, 10, 31, 48, 65)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("model")
@click.argument("truth", metavar="BOXES_OR_FOLDER", type=PATH)
@click.option(
    "--images", metavar="FOLDER", type=PATH, help="Also scan this folder's images that have no box."
)
@click.option(
    "--plot", metavar="FILE", type=PATH, help="Write the curve or the matrix as .png, .svg or .pdf."
)
@label_option
@scan_options
@jobs_option
def evaluate(
    model: str,
    truth: Path,
    images: Path | None,
    plot: Path | None,
    label: str | None,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Score a cascade against true boxes, or a classifier against a labelled folder or table."""
    if plot:
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise click.UsageError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}")
        check_writable(plot)
        new_figure(1, 1)  # Fails now if matplotlib is missing.
    loaded = load(model)
    if isinstance(loaded, Cascade):
        check_settings(loaded, settings)
        report = _evaluate_cascade(loaded, truth, images, label, jobs, settings)
        if plot:
            _save(plot_recall({Path(model).name: report}), plot)
    elif hasattr(loaded, "classify_boxes"):
        matrix = _evaluate_classifier(loaded.set_params(n_jobs=jobs), truth)
        if plot:
            _save(plot_confusion(matrix), plot)
    else:
        raise ValueError(f"{model}: holds a {type(loaded).__name__}, which does not take images")


def _evaluate_cascade(
    cascade: Cascade,
    truth: Path,
    folder: Path | None,
    label: str | None,
    jobs: int | None,
    settings: dict[str, Any],
) -> DetectionReport:
    listed, boxes = read_boxes(truth, cascade.window, label)
    if boxes is None:
        raise ValueError(f"{truth}: evaluating a cascade needs boxes, and this holds only images")
    known = {Path(str(image)).resolve() for image in listed}
    others = [image for image in find_images(folder) if image.resolve() not in known] if folder else []
    images = [*listed, *others]
    all_boxes = true_boxes([*boxes, *[np.empty((0, 4))] * len(others)], len(images))

    def scan(index: int, threads: int) -> Detections | str:
        try:
            return cascade.detect(images[index], min_score=-math.inf, n_jobs=threads, **settings)
        except (OSError, ValueError) as error:
            return f"{origin(listed, index, 'images')}: {error}" if index < len(listed) else str(error)

    results = list(_tracked(map_images(scan, range(len(images)), jobs), len(images)))
    # A figure from only the readable images would be a different figure.
    refuse([result for result in results if isinstance(result, str)], len(images), "images cannot be scanned")
    report = score_detections(results, all_boxes, cascade.min_score)
    click.echo(f"{report.objects} objects in {len(images)} images")
    for count in _FALSE_COUNTS:
        click.echo(f"{report.recall_at(count):7.2%} at {count} false")
    click.echo(f"{report.recalls[-1]:7.2%} at {report.false_counts[-1]} false (every detection)")
    click.echo(
        "{:7.2%} at {} false (the model's cut-off, {:.2f})".format(*report.at_cut_off, report.min_score)
    )
    click.echo(f"{report.average_precision:7.2%} average precision")
    return report


def _evaluate_classifier(classifier: Any, truth: Path) -> ClassificationReport:
    paths, labels, _ = read_labels(truth)
    batches = (classifier.predict(paths[start : start + 256]) for start in range(0, len(paths), 256))
    report = score_labels(
        list(_tracked((label for batch in batches for label in batch), len(paths))),
        labels,
        classifier.classes_,
    )
    click.echo(f"{report.accuracy:.2%} accuracy on {len(paths)} images")
    Rows(["true \\ predicted", *report.labels]).write(
        [label, *counts] for label, counts in zip(report.labels, report.confusion.tolist(), strict=True)
    )
    return report


def _tracked(results: Iterator[Any], total: int) -> Iterator[Any]:
    with progress(total, "image") as bar:
        for result in results:
            bar.update()
            yield result


def _save(figure: "Figure", path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
