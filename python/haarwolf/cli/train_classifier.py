"""``haarwolf train-classifier``"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from haarwolf._progress import say
from haarwolf._view_names import NAMES
from haarwolf.cli.console import Failures, jobs_option, seed_option
from haarwolf.cli.options import PATH, given_options, unknown_option
from haarwolf.cli.results import check_earlier_rows, printed_rows
from haarwolf.cli.training import (
    checkpoint_of,
    effort_option,
    model_output_option,
    prepare_report,
    resume_option,
    save_and_describe,
    unreadable_listed,
)
from haarwolf.evaluation import ClassificationReport
from haarwolf.formats import CLASSIFIERS, check_destination
from haarwolf.plots.figure import save_figure
from haarwolf.plots.mistakes import plot_photos
from haarwolf.plots.reports import plot_confusion
from haarwolf.training.classifier import KINDS, Labelled, fit_classifier

_OWN_OPTIONS = {
    "network": ("effort", "start", "size", "report", "resume"),
    "lbp": ("views", "no_colour", "no_compress"),
}
_CONFUSION, _SHEET, _TABLE = "confusion.png", "mislabelled.png", "mislabelled.csv"
_COLUMNS = ["image", "label", "likelier", "confidence"]


@click.command("train-classifier", epilog="Example: haarwolf train-classifier labelled -o mine.npz")
@click.argument("source", metavar="FOLDER_OR_CSV", type=PATH)
@model_output_option
@click.option(
    "--kind", type=click.Choice(KINDS),
    help="A fine-tuned network, or LBP histograms with an SVM.  [default: network]",
)  # fmt: skip
@click.option("--split", metavar="NAME", help="The split to train on, never test.  [default: train]")
@effort_option
@click.option(
    "--from", "start", metavar="MODEL", help="A network classifier to go on from, with any classes."
)
@click.option(
    "--size", type=int, metavar="PIXELS", help="The working size, a multiple of 32.  [default: up to 224]"
)
@click.option(
    "--report", metavar="FOLDER", type=PATH,
    help="Write the confusion matrix here, and the photos that are most likely mislabelled.",
)  # fmt: skip
@resume_option
@click.option("--no-mirror", is_flag=True, help="An image's mirror image may be of another class.")
@unknown_option
@seed_option
@jobs_option
@click.option(
    "--views", type=click.Choice(["auto", *NAMES]), help="LBP: the histograms to use.  [default: auto]"
)
@click.option("--no-colour", is_flag=True, help="LBP: use brightness alone, even if colour would help.")
@click.option("--no-compress", is_flag=True, help="LBP: keep every support vector.")
def train_classifier(
    source: Path, output: Path, kind: str | None, split: str | None, report: Path | None, **options: Any
) -> None:
    """Train an image classifier.

    FOLDER_OR_CSV is a folder with one subfolder per class, or a table with the columns image, label
    and optionally group. Images of one group, such as one person, stay together when validating.
    The class folders may lie in folders called train, val and test.

    Any option marked "LBP" implies --kind lbp.
    """
    kind = kind or ("lbp" if given_options(_OWN_OPTIONS["lbp"]) else "network")
    for other in _OWN_OPTIONS.keys() - {kind}:
        if given := given_options(_OWN_OPTIONS[other]):
            raise click.UsageError(f"{given[0]} is only for --kind {other}")
    check_destination(output, CLASSIFIERS)
    with checkpoint_of(output, options["resume"]) if kind == "network" else nullcontext() as checkpoint:
        data = Labelled.read(source, split)
        say(f"Read {data.crops.summary()}.")
        if report:
            prepare_report(report, (_CONFUSION, _SHEET, _TABLE))
            check_earlier_rows(report / _TABLE, _COLUMNS)
        try:
            with unreadable_listed():
                model = fit_classifier(data, kind, _settings(kind, checkpoint, options))
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from error
        save_and_describe(model, output)
    if report:
        _write_report(model, data, report)


def _settings(kind: str, checkpoint: Path | None, options: dict[str, Any]) -> dict[str, Any]:
    settings = {
        "unknown": not options["no_unknown"],
        "random_state": options["seed"],
        "n_jobs": options["jobs"],
    }
    settings |= {name: False for name in ("mirror", "colour", "compress") if options[f"no_{name}"]}
    settings |= {
        name: options[name] for name in ("effort", "start", "size", "views") if options[name] is not None
    }
    if kind == "lbp":
        return settings | {"verbose": sys.stderr.isatty()}
    return settings | {"verbose": True, "checkpoint": checkpoint, "resume": options["resume"]}


def _write_report(model: Any, data: Labelled, folder: Path) -> None:
    from haarwolf.classifier.network import Embeddings, find_doubts  # Only now, so that --help is quick.

    held_out = ClassificationReport(model.classes_.tolist(), model.validation_confusion_)
    save_figure(plot_confusion(held_out), folder / _CONFUSION)
    doubts = find_doubts(data.crops.to_lists()[0], data.labels, Embeddings(model.size_, n_jobs=model.n_jobs))
    photos = [data.crops[doubt.photo] for doubt in doubts]
    captions = [
        f"{doubt.label}, but looks like\n{doubt.likelier} ({doubt.confidence:.2f})" for doubt in doubts
    ]
    save_figure(plot_photos("The photos that are most likely mislabelled", photos, captions), folder / _SHEET)
    with printed_rows(_COLUMNS, "csv", folder / _TABLE, Failures()) as rows:
        rows.write(
            [photo.image, doubt.label, doubt.likelier, round(doubt.confidence, 4)]
            for photo, doubt in zip(photos, doubts, strict=True)
        )
    say(f"Wrote {_CONFUSION}, {_SHEET} and {_TABLE} in {folder}.")
