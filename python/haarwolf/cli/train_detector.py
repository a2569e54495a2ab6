"""``haarwolf train-detector``"""

from pathlib import Path
from typing import Any

import click

from haarwolf._progress import say
from haarwolf.cli._console import jobs_option, seed_option
from haarwolf.cli._options import PATH, width_and_height
from haarwolf.datasets import read_for_training
from haarwolf.formats import check_destination, save
from haarwolf.training.haar import DEFAULT_STAGES, MAX_STAGES, train_cascade


@click.command("train-detector")
@click.argument("data", type=PATH)
@click.argument("backgrounds", type=PATH, required=False)
@click.option(
    "-o", "--output", metavar="MODEL", required=True, type=PATH, help="The .npz or .xml file to write."
)
@click.option(
    "--window", type=width_and_height, metavar="WxH", help="[default: the objects' shape, 20 or more a side]"
)
@click.option("--features", type=click.Choice(["haar", "lbp"]), default="haar", show_default=True)
@click.option("--stages", type=click.IntRange(1, MAX_STAGES), default=DEFAULT_STAGES, show_default=True)
@click.option(
    "--depth", type=click.IntRange(1, 4), default=2, show_default=True, help="Of each tree; 1 is stumps."
)
@click.option(
    "--false-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.5,
    show_default=True,
    help="Per early stage; lower scans faster and misses more.",
)
@click.option("--enhance", is_flag=True, help="Add virtual boundary samples of both classes.")
@click.option("--no-mirror", is_flag=True, help="The object's mirror image is not the object.")
@click.option("--split", metavar="NAME", help="The split to train on.  [default: the training split]")
@click.option(
    "--label", "labels", metavar="NAME", multiple=True, help="The class to use, where there are several."
)
@seed_option
@click.option("--resume", is_flag=True, help="Go on from MODEL.checkpoint, which a stopped run leaves.")
@jobs_option
def train_detector(
    data: Path,
    backgrounds: Path | None,
    output: Path,
    no_mirror: bool,
    split: str | None,
    labels: tuple[str, ...],
    seed: int,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Train a cascade.

    DATA is a data set in any format that haarwolf reads, or a folder of crops. Negatives come from the
    unmarked parts of its photos, and from BACKGROUNDS, a folder or a bg.txt of images without the object.
    """
    check_destination(output, cascade=True)
    dataset, _ = read_for_training(data, split, labels or None, settings["window"])
    say(f"Read {dataset.summary()}.")
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if settings["resume"] and not checkpoint.exists():
        say(f"There is no {checkpoint}, so training starts from the first stage.")
    elif checkpoint.exists() and not settings["resume"]:
        say(f"Starting afresh; --resume would go on from {checkpoint}, which the first stage will replace.")
    try:
        cascade = train_cascade(
            dataset,
            backgrounds=backgrounds,
            mirror=not no_mirror,
            random_state=seed,
            checkpoint=checkpoint,
            n_jobs=jobs,
            verbose=True,
            **settings,
        )
    except KeyboardInterrupt:
        if checkpoint.exists():
            say("Stopped. Add --resume to the same command to go on from the last finished stage.")
        raise
    save(cascade, output)
    checkpoint.unlink(missing_ok=True)
    say(f"Saved {output}, with a cut-off of {cascade.min_score:.2f}.")
