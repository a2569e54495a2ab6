"""``haarwolf train-inspector``"""

from pathlib import Path

import click

from haarwolf import training
from haarwolf.cli.console import jobs_option
from haarwolf.cli.options import PATH
from haarwolf.cli.training import model_output_option, save_and_describe, unreadable_listed
from haarwolf.formats import INSPECTORS, check_destination
from haarwolf.inspection.inspector import SIZES


@click.command("train-inspector", epilog="Example: haarwolf train-inspector good-parts -o mine.npz")
@click.argument("good", type=PATH)
@model_output_option
@click.option(
    "--size", type=click.IntRange(*SIZES), metavar="PIXELS",
    help="Scale photos to the area of this square. Larger finds smaller faults.  [default: up to 576]",
)  # fmt: skip
@jobs_option
def train_inspector(good: Path, output: Path, size: int | None, jobs: int | None) -> None:
    """Learn from photos of good parts to find faulty ones.

    GOOD is a folder of photos. If it has a subfolder called good or train, only that one is read.
    """
    check_destination(output, INSPECTORS)
    with unreadable_listed():
        save_and_describe(training.train_inspector(good, size=size, n_jobs=jobs, verbose=True), output)
