"""``haarwolf classify``"""

from pathlib import Path

import click

from haarwolf.cli.console import Failures, RowPrinter, format_option, jobs_option
from haarwolf.cli.drawings import inputs_without_drawings
from haarwolf.cli.each_file import each_file
from haarwolf.cli.options import PATH, load_classifier, unknown_option
from haarwolf.media.images import IMAGE_SUFFIXES
from haarwolf.media.video.kinds import MediaKind


@click.command(epilog="Example: haarwolf classify gender photos")
@click.argument("model")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@unknown_option
@format_option
@jobs_option
def classify(
    model: str, inputs: tuple[Path, ...], no_unknown: bool, row_format: str, jobs: int | None
) -> None:
    """Label whole images with MODEL, a bundled name or a haarwolf .npz, and print one row for each.

    An image that is unlike the training images gets an empty label and a confidence of 0.
    """
    classifier = load_classifier(model, jobs, no_unknown)

    def label(path: Path, *_: object) -> list[object]:
        labels, confidences = classifier.classify([path])
        return [path, labels.item(), round(confidences.item(), 4)]

    failures = Failures()
    paths = inputs_without_drawings(inputs, failures, IMAGE_SUFFIXES)
    rows = RowPrinter(["image", "label", "confidence"], row_format)
    for _, row in each_file(paths, dict.fromkeys(paths, MediaKind.PHOTO), label, label, jobs, failures):
        rows.write([row])
    failures.exit_if_any()
