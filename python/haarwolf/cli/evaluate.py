"""``haarwolf evaluate``"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from haarwolf._files import check_writable
from haarwolf._parallel import map_images
from haarwolf._progress import progress, say
from haarwolf.cli.console import RowPrinter, jobs_option
from haarwolf.cli.options import PATH, checked_settings, scan_options
from haarwolf.datasets import Dataset, Photo, read_for_evaluation
from haarwolf.datasets.labels import read_labelled
from haarwolf.datasets.messages import refuse
from haarwolf.datasets.reading import marked_images
from haarwolf.detection import Cascade
from haarwolf.evaluation import ClassificationReport, DetectionReport, score_detections, score_labels
from haarwolf.evaluation.classification import check_labels
from haarwolf.evaluation.models import compares_labels
from haarwolf.formats import load
from haarwolf.images import find_images
from haarwolf.plots.figure import new_figure, save_figure
from haarwolf.plots.reports import plot_confusion, plot_precision, plot_recall

_FALSE_COUNTS = (0, 10, 31, 48, 65)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("model")
@click.argument("truth", metavar="DATA", type=PATH)
@click.option(
    "--images", metavar="FOLDER", type=PATH, help="Also scan this folder's images that have no box."
)
@click.option(
    "--plot", metavar="FILE", type=PATH, help="Write the curve or the matrix as .png, .svg or .pdf."
)
@click.option("--split", metavar="NAME", help="The split to score.  [default: test, or else val]")
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A class to score; by default all.")
@scan_options
@jobs_option
def evaluate(
    model: str,
    truth: Path,
    images: Path | None,
    plot: Path | None,
    split: str | None,
    labels: tuple[str, ...],
    jobs: int | None,
    **settings: Any,
) -> None:
    """Score a detector against true boxes, or a classifier against a labelled folder or table."""
    if plot:
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise click.UsageError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}")
        check_writable(plot)
        new_figure(1, 1)  # Fails now if matplotlib is missing.
    loaded = load(model)
    if hasattr(loaded, "detect_many"):
        settings = checked_settings(loaded, settings)
        dataset = _read_photos(truth, split, labels, images)
        report = _evaluate_detector(loaded, dataset, jobs, settings)
        _print_detections(report, len(dataset))
        if plot:
            is_cascade = isinstance(loaded, Cascade)
            save_figure(
                plot_recall({Path(model).name: report}) if is_cascade else plot_precision(report), plot
            )
    elif hasattr(loaded, "classify_boxes"):
        if given := next(filter(_was_given, ("images", "labels", *settings)), None):
            raise click.UsageError(
                f"--{given.replace('labels', 'label').replace('_', '-')} is only for a detector"
            )
        matrix = _evaluate_classifier(loaded.set_params(n_jobs=jobs), truth, split)
        if plot:
            save_figure(plot_confusion(matrix), plot)
    else:
        raise ValueError(f"{model}: holds a {type(loaded).__name__}, which does not take images")


def _was_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def _read_photos(truth: Path, split: str | None, labels: tuple[str, ...], folder: Path | None) -> Dataset:
    if (
        truth.suffix.lower() == ".vec"
        or (dataset := read_for_evaluation(truth, split, labels or None)).is_crops
    ):
        raise ValueError(f"{truth}: evaluating a detector needs boxes, and this holds only images")
    if folder:
        known = {Path(str(photo.image)).resolve() for photo in dataset}
        # The folder's photos of other splits are not free of objects.
        if dataset.split:
            known |= {Path(image).resolve() for image in marked_images(truth)}
        others = [Photo(image, ()) for image in find_images(folder) if image.resolve() not in known]
        dataset += Dataset(others, format=dataset.format)
    say(f"Read {dataset.summary()}.")
    return dataset


def _evaluate_detector(
    detector: Any, dataset: Dataset, jobs: int | None, settings: dict[str, Any]
) -> DetectionReport:
    by_label = compares_labels(detector, dataset)

    def scan(index: int, threads: int) -> Any:
        photo = dataset[index]
        try:
            return detector.detect(photo.image, min_score=-math.inf, n_jobs=threads, **settings)
        except (OSError, ValueError) as error:
            return f"{photo.origin}: {error}" if photo.origin != str(photo.image) else str(error)

    results = list(_tracked(map_images(scan, range(len(dataset)), jobs), len(dataset)))
    # A figure from only the readable images would be a different figure.
    refuse(
        [result for result in results if isinstance(result, str)], len(dataset), "images cannot be scanned"
    )
    return score_detections(results, dataset, detector.min_score, by_label)


def _print_detections(report: DetectionReport, photos: int) -> None:
    click.echo(f"{report.objects} objects in {photos} images")
    click.echo(f"AP50: {report.ap50:.4f}")
    width = max(map(len, report.curves))
    for name, curve in report.curves.items():
        ap50, ap = report.ap50_by_class[name], report.ap_by_class[name]
        precision, recall = curve.at(report.min_score)
        click.echo(
            f"  {name:<{width}}  AP50 {ap50:.4f}  AP50-95 {ap:.4f}"
            f"  precision {precision:.3f}  recall {recall:.3f}  objects {curve.objects}"
        )
    click.echo(f"AP50-95: {report.ap:.4f}")
    click.echo(f"At the cut-off: precision {report.precision:.3f}, recall {report.recall:.3f}")
    click.echo("Matching by centre and size instead of by overlap, the recall is:")
    for count in _FALSE_COUNTS:
        click.echo(f"{report.recall_at(count):7.2%} at {count} false")
    click.echo(f"{report.recalls[-1]:7.2%} at {report.false_counts[-1]} false (every detection)")
    click.echo(
        "{:7.2%} at {} false (the model's cut-off, {:.2f})".format(*report.at_cut_off, report.min_score)
    )
    click.echo(f"{report.average_precision:7.2%} average precision")


def _evaluate_classifier(classifier: Any, truth: Path, split: str | None) -> ClassificationReport:
    labelled = read_labelled(truth, split, for_training=False)
    say(f"Read {labelled.crops.summary()}.")
    paths, labels = labelled.images, labelled.labels
    check_labels(labels, classifier.classes_)
    batches = (classifier.predict(paths[start : start + 256]) for start in range(0, len(paths), 256))
    report = score_labels(
        list(_tracked((label for batch in batches for label in batch), len(paths))),
        labels,
        classifier.classes_,
    )
    click.echo(f"{report.accuracy:.2%} accuracy on {len(paths)} images")
    RowPrinter(["true \\ predicted", *report.labels]).write(
        [label, *counts] for label, counts in zip(report.labels, report.confusion.tolist(), strict=True)
    )
    return report


def _tracked(results: Iterator[Any], total: int) -> Iterator[Any]:
    with progress(total, "image") as bar:
        for result in results:
            bar.update()
            yield result
