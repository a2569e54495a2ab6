"""``--labels``, with which ``count`` and ``measure`` take a folder's labels as results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from haarwolf._messages import counted
from haarwolf._progress import say
from haarwolf.cli.console import Failures
from haarwolf.cli.drawings import inputs_without_drawings
from haarwolf.detection import BaseDetector
from haarwolf.media.images import IMAGE_SUFFIXES
from haarwolf.media.video.kinds import MEDIA_SUFFIXES

if TYPE_CHECKING:
    from haarwolf.measuring.checked import Answers

labels_option = click.option(
    "--labels", "uses_labels", is_flag=True,
    help="Take the finished photos' labels as their results. With --model, that model does the other photos.",
)  # fmt: skip


def labelled_inputs(
    inputs: Sequence[Path], detector: BaseDetector | None, settings: dict[str, Any], failures: Failures
) -> tuple[list[Path], "Answers"]:
    """The photos that there are results for. The inputs are folders, or files of labels."""
    from haarwolf.datasets.paths import identity  # Slow to import, for a command that needs no labels.
    from haarwolf.measuring.checked import Answers

    if photos := [path for path in inputs if path.suffix.lower() in MEDIA_SUFFIXES and not path.is_dir()]:
        raise click.UsageError(f"{photos[0]} is no labelled folder; name its folder, or give only --model")
    answers = Answers(inputs, detector, settings)
    found = inputs_without_drawings(tuple(filter(Path.is_dir, inputs)), failures, IMAGE_SUFFIXES)
    known = set(map(identity, found))
    found += [path for path in answers.labelled_photos if identity(path) not in known]
    paths = [path for path in found if detector or answers.has_labels(path)]
    if not paths:
        raise ValueError("no photo is finished; finish some with `haarwolf label`, or give --model")
    if len(paths) < len(found):
        left_out = counted(len(found) - len(paths), "photo")
        say(f"Left out {left_out} with no finished labels; --model would add them.")
    return paths, answers
