"""Options that several commands share, and the checks that make a wrong one exit with status 2."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from haarwolf.detection import Cascade
from haarwolf.formats import load

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)


def width_and_height(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?:[xX](\d+))?", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a size such as 24 or 48x24")
    return int(match[1]), int(match[2] or match[1])


def _size_limit(text: str) -> int | tuple[int, int]:
    return width_and_height(text) if "x" in text.lower() else width_and_height(text)[0]


def _angles(text: str) -> list[float]:
    return [float(angle) for angle in text.split(",")]


label_option = click.option("--label", metavar="NAME", help="The class to use, where the boxes have several.")

_SCAN_OPTIONS = (
    click.option(
        "--min-size", type=_size_limit, metavar="N", help="The smallest box, as its shorter side or WxH."
    ),
    click.option("--max-size", type=_size_limit, metavar="N", help="The largest box."),
    click.option(
        "--scale-factor", type=float, default=1.1, show_default=True, help="The step between sizes."
    ),
    click.option(
        "--angles", type=_angles, default="0", metavar="A,B", help="Leans to try, degrees counter-clockwise."
    ),
)


def scan_options(command: Command) -> Command:
    """Adds the arguments of ``Cascade.detect`` that say what to scan."""
    for option in reversed(_SCAN_OPTIONS):
        command = option(command)
    return command


def load_cascade(name: str) -> Cascade:
    model = load(name)
    if not isinstance(model, Cascade):
        raise ValueError(f"{name}: holds a {type(model).__name__}, not a cascade")
    return model


def load_classifier(name: str) -> Any:
    model = load(name)
    if not hasattr(model, "classify_boxes"):
        raise ValueError(f"{name}: holds a {type(model).__name__}, not an image classifier")
    return model


def check_settings(cascade: Cascade, settings: dict[str, Any]) -> None:
    try:
        cascade.detect(np.zeros((1, 1), np.uint8), **settings)
    except ValueError as error:
        raise click.UsageError(
            re.sub(r"\b(min|max|scale)_(size|score|factor)\b", r"--\1-\2", str(error))
        ) from error
