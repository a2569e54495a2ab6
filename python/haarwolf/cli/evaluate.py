"""``haarwolf evaluate``"""

from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from haarwolf._files import check_writable
from haarwolf._progress import Monitor, say
from haarwolf._types import Mask
from haarwolf.cli.console import RowPrinter, jobs_option
from haarwolf.cli.data_options import data_format_option, unlabelled_option
from haarwolf.cli.options import PATH, checked_settings, given_options, scan_options
from haarwolf.datasets import Request
from haarwolf.detection import BaseDetector
from haarwolf.evaluation import ClassificationReport, DetectionReport, InspectionReport
from haarwolf.evaluation.models import evaluate_on, read_held_out
from haarwolf.formats import load
from haarwolf.inspection import Inspector
from haarwolf.plots.figure import new_figure, save_figure
from haarwolf.plots.reports import plot_confusion, plot_precision, plot_recall, plot_scores

_FALSE_COUNTS = (0, 10, 31, 48, 65)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command(epilog="Example: haarwolf evaluate mine.npz test-photos --plot curves.png")
@click.argument("model")
@click.argument("truth", metavar="DATA", type=PATH)
@click.option(
    "--images", metavar="FOLDER", type=PATH,
    help="Where the photos are, if the labels do not lead to them. Its other images count as unlabelled "
    "photos, or as backgrounds if it holds only those.",
)  # fmt: skip
@data_format_option
@unlabelled_option
@click.option("--plot", metavar="FILE", type=PATH, help="Draw the results as .png, .svg or .pdf.")
@click.option("--split", metavar="NAME", help="The split to score.  [default: test, or else val]")
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A class to score; by default all.")
@scan_options
@jobs_option
def evaluate(
    model: str,
    truth: Path,
    images: Path | None,
    data_format: str | None,
    unlabelled: str | None,
    plot: Path | None,
    split: str | None,
    labels: tuple[str, ...],
    jobs: int | None,
    **settings: Any,
) -> None:
    """Score a detector against true boxes, or a classifier or an inspector against labelled photos.

    For an inspector, DATA has a subfolder called good, and every other subfolder holds faulty parts.
    """
    if plot:
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise click.UsageError(f"--plot must end in one of {', '.join(_PLOT_SUFFIXES)}")
        check_writable(plot)
        new_figure(1, 1)  # Fails now if matplotlib is missing.
    loaded = load(model)
    if isinstance(loaded, BaseDetector):
        settings = checked_settings(loaded, settings)
    elif not (hasattr(loaded, "classify_boxes") or isinstance(loaded, Inspector)):
        raise ValueError(f"{model}: holds a {type(loaded).__name__}, which does not take images")
    elif given := given_options({"images", "data_format", "unlabelled", "labels", *settings}):
        raise click.UsageError(f"{given[0]} is only for a detector")
    else:
        settings = {}
    request = Request(truth, split, labels, format=data_format, images=images, unlabelled=unlabelled)
    dataset = read_held_out(loaded, request)
    say(f"Read {dataset.summary()}.")
    report = evaluate_on(loaded, dataset, {"n_jobs": jobs, **settings}, Monitor(verbose=True))
    if isinstance(report, ClassificationReport):
        _print_confusion(report, len(dataset))
        draw = partial(plot_confusion, report)
    elif isinstance(report, InspectionReport):
        _print_verdicts(report)
        draw = partial(plot_scores, report)
    else:
        _print_detections(report, len(dataset))
        by_recall = partial(plot_recall, {Path(model).name: report})
        draw = partial(plot_precision, report) if loaded.scores_are_probabilities else by_recall
    if plot:
        save_figure(draw(), plot)


def _print_detections(report: DetectionReport, photos: int) -> None:
    click.echo(f"AP50: {report.ap50:.4f}")
    click.echo(f"AP50-95: {report.ap:.4f}")
    if masks := report.masks:
        click.echo(f"Mask AP50: {masks.ap50:.4f}")
        click.echo(f"Mask AP50-95: {masks.ap:.4f}")
    click.echo(f"{report.objects} objects in {photos} images")
    width = max(map(len, ["class", *report.curves]))
    head = "objects    AP50  AP50-95  precision  recall  count error  per photo"
    click.echo(f"  {'class':<{width}}  {head}{'  mask AP50' if masks else ''}")
    totals, per_photo = report.count_errors, report.count_errors_per_photo
    for name, curve in report.curves.items():
        precision, recall = curve.at(report.min_scores[name])
        click.echo(
            f"  {name:<{width}}  {curve.objects:7}  {report.ap50_by_class[name]:.4f}"
            f"  {report.ap_by_class[name]:7.4f}  {precision:9.3f}  {recall:6.3f}"
            f"  {totals[name]:+11.1%}  {per_photo[name]:9.2f}"
            + (f"  {masks.ap50_by_class[name]:9.4f}" if masks and name in masks.curves else "")
        )
    click.echo(f"At the threshold: precision {report.precision:.3f}, recall {report.recall:.3f}")
    if len(report.curves) == 1:
        _print_recalls(report)


def _print_recalls(report: DetectionReport) -> None:
    """As papers on finding one class give them."""
    click.echo("Matching by centre and size instead of by IoU, the recall is:")
    for count in _FALSE_COUNTS:
        click.echo(f"{report.recall_at(count):7.2%} at {count} false")
    click.echo(f"{report.recalls[-1]:7.2%} at {report.false_counts[-1]} false (every detection)")
    click.echo(
        "{:7.2%} at {} false (the model's threshold, {:.2f})".format(*report.at_cut_off, report.min_score)
    )
    click.echo(f"{report.average_precision:7.2%} average precision")


def _print_verdicts(report: InspectionReport) -> None:
    def share(is_chosen: Mask) -> str:
        rejected = report.is_rejected[is_chosen]
        return f"{rejected.sum()} of {len(rejected)} ({rejected.mean():.1%})"

    faults = np.unique(report.labels[report.is_faulty]).tolist()
    if faults:
        click.echo(f"AUROC: {report.auroc:.4f}")
        click.echo(f"Faults caught: {share(report.is_faulty)}")
    for name in faults if len(faults) > 1 else []:
        click.echo(f"  {name}: {share(report.labels == name)}")
    click.echo(f"False alarms: {share(~report.is_faulty)}")


def _print_confusion(report: ClassificationReport, images: int) -> None:
    click.echo(f"{report.accuracy:.2%} accuracy on {images} images")
    RowPrinter(["true \\ predicted", *report.labels]).write(
        [label, *counts] for label, counts in zip(report.labels, report.confusion.tolist(), strict=True)
    )
