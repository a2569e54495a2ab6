"""``haarwolf train-classifier``"""

import sys
from pathlib import Path

import click

from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor, say
from haarwolf._view_names import NAMES
from haarwolf.cli.console import Failures, jobs_option, seed_option
from haarwolf.cli.options import PATH, unknown_option
from haarwolf.datasets import Request
from haarwolf.datasets.labels import groups_of, labelled_splits
from haarwolf.datasets.survey import fingerprints_or_faults
from haarwolf.formats import check_destination, save
from haarwolf.training.splits import training_split


@click.command("train-classifier", epilog="Example: haarwolf train-classifier labelled -o mine.npz")
@click.argument("source", metavar="FOLDER_OR_CSV", type=PATH)
@click.option("-o", "--output", metavar="MODEL", required=True, type=PATH, help="The .npz file to write.")
@click.option("--split", metavar="NAME", help="The split to train on, never test.  [default: train]")
@click.option(
    "--views",
    type=click.Choice(["auto", *NAMES]),
    default="auto",
    show_default=True,
    help="The histograms to use.",
)
@click.option("--no-mirror", is_flag=True, help="An image's mirror image may be of another class.")
@click.option("--no-colour", is_flag=True, help="Use brightness alone, even if colour would help.")
@unknown_option
@click.option("--no-compress", is_flag=True, help="Keep every support vector.")
@seed_option
@jobs_option
def train_classifier(
    source: Path,
    output: Path,
    split: str | None,
    views: str,
    no_mirror: bool,
    no_colour: bool,
    no_unknown: bool,
    no_compress: bool,
    seed: int,
    jobs: int | None,
) -> None:
    """Train an image classifier.

    FOLDER_OR_CSV is a folder with one subfolder per class, or a table with the columns image, label
    and optionally group. Images of one group, such as one person, stay together when validating.
    The class folders may lie in folders called train, val and test.
    """
    check_destination(output, cascade=False)
    splits = labelled_splits(Request(source, split))
    crops = training_split(splits)
    say(f"Read {crops.summary()}.")
    failures = Failures()
    for result in fingerprints_or_faults(crops, thread_count(jobs), Monitor(verbose=True), "checking images"):
        if isinstance(result, str):
            failures.report(ValueError(result))
    failures.exit_if_any()
    mirror, colour = (False if is_off else "auto" for is_off in (no_mirror, no_colour))
    from haarwolf.classifier import LBPClassifier  # Only now, so that --help is quick.

    model = LBPClassifier(
        views, mirror=mirror, colour=colour, unknown=not no_unknown, compress=not no_compress,
        random_state=seed, n_jobs=jobs, verbose=sys.stderr.isatty(),
    )  # fmt: skip
    try:
        model.fit(crops.to_lists()[0], [str(crop.labels[0]) for crop in crops], groups_of(crops, splits))
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    save(model, output)
    for name, value in model._summary().items():
        say(f"{name}: {value}")
    say(f"Saved {output}.")
