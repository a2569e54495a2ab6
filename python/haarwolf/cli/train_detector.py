"""``haarwolf train-detector``"""

from pathlib import Path
from typing import Any

import click

from haarwolf._progress import say
from haarwolf.cli._console import jobs_option, seed_option
from haarwolf.cli._options import PATH, label_option, width_and_height
from haarwolf.datasets.boxes import read_boxes
from haarwolf.formats import check_destination, save
from haarwolf.training.haar import DEFAULT_STAGES, MAX_STAGES, train_cascade


@click.command("train-detector")
@click.argument("boxes", type=PATH)
@click.argument("backgrounds", type=PATH)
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
@label_option
@seed_option
@click.option("--resume", is_flag=True, help="Go on from MODEL.checkpoint, which a stopped run leaves.")
@jobs_option
def train_detector(
    boxes: Path,
    backgrounds: Path,
    output: Path,
    no_mirror: bool,
    label: str | None,
    seed: int,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Train a cascade.

    BOXES is a CSV table, OpenCV's info.dat or .vec, COCO JSON, or a folder of Pascal VOC files, of
    images with YOLO text, or of crops. BACKGROUNDS is a folder or a bg.txt of images without the object.
    """
    check_destination(output, cascade=True)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    if settings["resume"] and not checkpoint.exists():
        say(f"There is no {checkpoint}, so training starts from the first stage.")
    elif checkpoint.exists() and not settings["resume"]:
        say(f"Starting afresh; --resume would go on from {checkpoint}, which the first stage will replace.")
    try:
        cascade = train_cascade(
            *read_boxes(boxes, settings["window"], label),
            backgrounds,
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
