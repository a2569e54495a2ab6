"""What the commands that train share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from haarwolf._files import check_writable
from haarwolf._progress import say
from haarwolf._state import Model
from haarwolf.cli.console import Failures
from haarwolf.cli.options import PATH
from haarwolf.datasets.survey import UnreadableImagesError
from haarwolf.formats import save
from haarwolf.learning.checkpoint import check_checkpoint
from haarwolf.learning.schedule import MAX_EFFORT
from haarwolf.plots.figure import new_figure

model_output_option = click.option(
    "-o", "--output", metavar="MODEL", required=True, type=PATH, help="The .npz file to write."
)
effort_option = click.option(
    "--effort", type=click.FloatRange(0, MAX_EFFORT, min_open=True), help="Scales the work.  [default: 1]"
)
resume_option = click.option(
    "--resume", is_flag=True, help="Go on from MODEL.checkpoint, which a stopped run leaves."
)


@contextmanager
def checkpoint_of(output: Path, resume: bool) -> Iterator[Path]:
    """The checkpoint is removed if all goes well, so save the model inside."""
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    check_checkpoint(checkpoint, resume)
    if resume and not checkpoint.exists():
        say(f"There is no {checkpoint}, so training starts from the beginning.")
    try:
        yield checkpoint
    except KeyboardInterrupt:
        if checkpoint.exists():
            say("Stopped. Add --resume to the same command to go on from the last checkpoint.")
        raise
    checkpoint.unlink(missing_ok=True)


@contextmanager
def unreadable_listed() -> Iterator[None]:
    """Gives each photo that cannot be read a line of its own."""
    try:
        yield
    except UnreadableImagesError as error:
        failures = Failures()
        for fault in error.faults or [str(error)]:
            failures.report(ValueError(fault))
        failures.exit_if_any()


def save_and_describe(model: Model, output: Path) -> None:
    save(model, output)
    for name, value in model._summary().items():
        say(f"{name}: {value}")
    say(f"Saved {output}.")


def prepare_report(folder: Path, names: Iterable[str]) -> None:
    new_figure(1, 1)  # Fails now if matplotlib is missing.
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        check_writable(folder / name)
