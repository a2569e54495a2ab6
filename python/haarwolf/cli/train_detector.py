"""``haarwolf train-detector``"""

from pathlib import Path
from typing import Any, Literal

import click

from haarwolf._progress import Monitor, say
from haarwolf.cli.console import jobs_option, seed_option
from haarwolf.cli.data_options import data_format_option, images_option, unlabelled_option
from haarwolf.cli.options import PATH, width_and_height
from haarwolf.cli.training import checkpoint_of, effort_option, prepare_report, resume_option
from haarwolf.datasets import Request
from haarwolf.detection import UNNAMED, Cascade, Detector
from haarwolf.detection.dense import SIZES
from haarwolf.formats import DETECTORS, check_destination, save
from haarwolf.plots.figure import save_figure
from haarwolf.plots.mistakes import plot_mistakes
from haarwolf.plots.reports import plot_precision
from haarwolf.training.cascade import DEFAULT_STAGES, MAX_STAGES, train_cascade
from haarwolf.training.settings import (
    AUGMENTATIONS,
    MIN_OBJECT_SIZE,
    Augmentation,
    Kind,
    Settings,
)
from haarwolf.training.splits import read_for_training
from haarwolf.training.trainer import train_and_validate
from haarwolf.training.validation import Validation

_REPORT_FILES = ("curves.png", "missed.png", "false.png")


@click.command("train-detector", epilog="Example: haarwolf train-detector photos -o mine.npz --report report")
@click.argument("data", type=PATH)
@click.argument("backgrounds", type=PATH, required=False)
@click.option(
    "-o", "--output", metavar="MODEL", required=True, type=PATH, help="The .npz or .xml file to write."
)
@click.option(
    "--kind", type=click.Choice(["dense", "two-step", "cascade"]),
    help="Dense is the most accurate, and a cascade runs in OpenCV.  [default: dense; two-step for crops]",
)  # fmt: skip
@click.option(
    "--from", "start", metavar="MODEL", help="A dense detector to go on from, also with new classes."
)
@click.option(
    "--size", type=click.IntRange(*SIZES), metavar="PIXELS",
    help="The longer side to which a dense detector scales photos.  [default: from the objects]",
)  # fmt: skip
@click.option(
    "--augment", type=click.Choice(AUGMENTATIONS), multiple=True,
    help="Also learn objects at any angle, of any size, cut by the edge, in poor light, softer or "
    "sharper, or with red and blue swapped.",
)  # fmt: skip
@click.option("--split", metavar="NAME", help="The split to train on.  [default: the training split]")
@click.option("--crops", is_flag=True, help="Each image in DATA is one object, cut out.")
@data_format_option
@images_option
@unlabelled_option
@click.option("--label", "labels", metavar="NAME", multiple=True, help="A class to learn; by default all.")
@click.option(
    "--name", metavar="NAME", help="What to call objects that the data does not name.  [default: object]"
)
@effort_option
@click.option(
    "--min-size", type=click.FloatRange(MIN_OBJECT_SIZE), metavar="N",
    help="The shorter side of the smallest box to look for.  [default: from the data]",
)  # fmt: skip
@click.option("--report", metavar="FOLDER", type=PATH, help="Draw the curves and the worst mistakes here.")
@click.option("--no-mirror", is_flag=True, help="The object's mirror image is not the object.")
@seed_option
@resume_option
@jobs_option
@click.option(
    "--features", type=click.Choice(["haar", "lbp"]), help="Cascade: its features.  [default: haar]"
)
@click.option(
    "--window", type=width_and_height, metavar="WxH",
    help="Cascade: its size.  [default: the objects' shape, 20 or more a side]",
)  # fmt: skip
@click.option(
    "--stages",
    type=click.IntRange(1, MAX_STAGES),
    help=f"Cascade: the most stages.  [default: {DEFAULT_STAGES}]",
)
@click.option("--depth", type=click.IntRange(1, 4), help="Cascade: of each tree; 1 is stumps.  [default: 2]")
@click.option(
    "--false-rate", type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Cascade: per early stage; lower scans faster and misses more.  [default: 0.5]",
)  # fmt: skip
@click.option("--enhance", is_flag=True, help="Cascade: add virtual boundary samples of both classes.")
def train_detector(
    data: Path,
    backgrounds: Path | None,
    output: Path,
    kind: Kind | Literal["cascade"] | None,
    start: str | None,
    size: int | None,
    augment: tuple[Augmentation, ...],
    split: str | None,
    crops: bool,
    data_format: str | None,
    images: Path | None,
    unlabelled: str | None,
    labels: tuple[str, ...],
    name: str | None,
    effort: float | None,
    min_size: float | None,
    report: Path | None,
    no_mirror: bool,
    seed: int,
    resume: bool,
    jobs: int | None,
    **cascade_options: Any,
) -> None:
    """Train a detector from labelled photos.

    DATA is an annotation file, or a folder that holds annotations. Negatives come from the unlabelled parts
    of its photos, and from BACKGROUNDS, a folder or a bg.txt of images without the object. With
    BACKGROUNDS, a folder that has no annotations is taken for crops.

    An .xml output, a .vec input or any option marked "Cascade" implies --kind cascade.
    """
    given = {option: value for option, value in cascade_options.items() if value}
    if given or output.suffix.lower() == ".xml" or (data.suffix.lower() == ".vec" and not kind):
        if kind not in (None, "cascade"):
            raise click.UsageError(
                f'an .xml output and the options marked "Cascade" are not for --kind {kind}'
            )
        kind = "cascade"
    if kind == "cascade" and (name or effort or min_size or report or start or size or augment):
        raise click.UsageError(
            "--name, --effort, --min-size, --report, --from, --size and --augment are not for a cascade"
        )
    check_destination(output, DETECTORS)
    request = Request(
        data,
        split,
        labels,
        given.get("window"),
        data_format,
        images,
        crops,
        unlabelled,
        backgrounds is not None,
    )
    with checkpoint_of(output, resume) as checkpoint:
        dataset, validation = read_for_training(request)
        say(f"Read {dataset.summary()}.")
        if validation is not None:
            say(f"Validating on {validation.summary()}.")
        if name and dataset.classes != (UNNAMED,):
            raise click.UsageError("--name is for data that does not name its objects")
        if report:
            prepare_report(report, _REPORT_FILES)
        run: dict[str, Any] = {"checkpoint": checkpoint, "resume": resume, "n_jobs": jobs}
        model: Cascade | Detector
        if kind == "cascade":
            model = train_cascade(
                dataset,
                backgrounds=backgrounds,
                validation=validation,
                mirror=not no_mirror,
                random_state=seed,
                verbose=True,
                **run,
                **given,
            )
        else:
            settings = Settings(kind, effort or 1.0, seed, not no_mirror, min_size, size, augment)
            model, held_out = train_and_validate(
                dataset, validation, backgrounds, settings, start, monitor=Monitor(verbose=True), **run
            )
            if name:
                model = model._renamed([name])
        save(model, output)
    say(
        f"Saved {output}, with a threshold of {model.min_score:.2f}."
        if kind == "cascade"
        else f"Saved {output}."
    )
    if report:
        _write_report(held_out, report)


def _write_report(held_out: Validation, folder: Path) -> None:
    sheets = plot_mistakes(held_out.report, held_out.photos, held_out.found, held_out.pixels)
    for name, figure in zip(_REPORT_FILES, (plot_precision(held_out.report), *sheets), strict=True):
        save_figure(figure, folder / name)
    say(f"Drew {', '.join(_REPORT_FILES)} in {folder}.")
