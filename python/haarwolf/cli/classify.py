"""``haarwolf classify``"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from haarwolf._parallel import here
from haarwolf.cli.cluster import cluster, scheduler_option, working_folder
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.drawings import inputs_without_drawings
from haarwolf.cli.each_file import each_photo
from haarwolf.cli.options import PATH, load_classifier, unknown_option
from haarwolf.cli.results import output_option, printed_rows
from haarwolf.media.images import IMAGE_SUFFIXES


@dataclass(frozen=True, eq=False)
class _Task:
    classifier: Any
    folder: Path

    def __call__(self, path: Path, threads: int) -> list[object]:
        with here(threads):
            labels, confidences = self.classifier.classify([self.folder / path])
        return [path, labels.item(), round(confidences.item(), 4)]


@click.command(epilog="Example: haarwolf classify mine.npz photos -o labels.csv")
@click.argument("model")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@unknown_option
@output_option
@format_option
@jobs_option
@scheduler_option
def classify(
    model: str,
    inputs: tuple[Path, ...],
    no_unknown: bool,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Label whole images with MODEL, a bundled name or a haarwolf .npz, and print one row for each.

    An image that is unlike the training images gets an empty label and a confidence of 0.
    """
    task, failures = _Task(load_classifier(model, no_unknown), working_folder(scheduler)), Failures()
    paths, columns = (
        inputs_without_drawings(inputs, failures, IMAGE_SUFFIXES),
        ["image", "label", "confidence"],
    )
    with cluster(scheduler), printed_rows(columns, row_format, output, failures) as rows:
        for _, row in each_photo(paths, task, jobs, failures):
            rows.write([row])
    failures.exit_if_any()
