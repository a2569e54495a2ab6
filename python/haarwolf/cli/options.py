"""Options that several commands share, and the checks that make a wrong one exit with status 2."""

import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from haarwolf.detection import BaseDetector
from haarwolf.formats import load
from haarwolf.media.video.live_source import is_address

Command = TypeVar("Command", bound=Callable[..., Any])


class _Path(click.Path):
    """An address is refused, since messages and the names of outputs would repeat its password."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and is_address(value):
            self.fail("it must be a file; only detect and count take an address, as their input", param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path, readable=False)


def width_and_height(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?:[xX](\d+))?", text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a size such as 24 or 48x24")
    return int(match[1]), int(match[2] or match[1])


def _size_limit(text: str) -> int | tuple[int, int]:
    return width_and_height(text) if "x" in text.lower() else width_and_height(text)[0]


def _angles(text: str) -> list[float]:
    return [float(angle) for angle in text.split(",")]


def model_option(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--model", default=default, show_default=True, help="A bundled name, a haarwolf .npz or OpenCV XML."
    )


port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The page's port.  [default: any free one]"
)
browser_option = click.option("--no-browser", is_flag=True, help="Only print the page's address.")
unknown_option = click.option(
    "--no-unknown", is_flag=True, help="Give a label even to what is unlike the classifier's training images."
)

_SCAN_OPTIONS = (
    click.option(
        "--min-size", type=_size_limit, metavar="N", help="The smallest box, as its shorter side or WxH."
    ),
    click.option("--max-size", type=_size_limit, metavar="N", help="The largest box."),
    click.option("--scale-factor", type=float, help="A cascade's step between sizes.  [default: 1.1]"),
    click.option(
        "--angles",
        type=_angles,
        default="0",
        metavar="A,B",
        help="Rotations to try, degrees counter-clockwise.",
    ),
)


def scan_options(command: Command) -> Command:
    """Adds the arguments of ``detect`` that say what to scan."""
    for option in reversed(_SCAN_OPTIONS):
        command = option(command)
    return command


def load_classifier(name: str, no_unknown: bool) -> Any:
    model = load(name)
    if not hasattr(model, "classify_boxes"):
        raise ValueError(f"{name}: holds a {type(model).__name__}, not an image classifier")
    return model.set_params(n_jobs=None, unknown=model.unknown and not no_unknown)


def given_options(names: Collection[str]) -> list[str]:
    """Those of the running command's options with these parameter names that the user gave."""
    context = click.get_current_context()
    return [
        option.opts[-1]
        for option in context.command.params
        if option.name in names and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT
    ]


def checked_settings(detector: BaseDetector, options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as arguments of the detector's ``detect``."""
    settings = {name: value for name, value in options.items() if value is not None}
    if "scale_factor" in settings and "scale_factor" not in inspect.signature(detector.detect).parameters:
        raise click.UsageError("--scale-factor is only for a cascade, such as --model face")
    try:
        detector.check_settings(**settings)
    except ValueError as error:
        raise click.UsageError(
            re.sub(r"\b(min|max|scale)_(size|score|factor)\b", r"--\1-\2", str(error))
        ) from error
    return settings
