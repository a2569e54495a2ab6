"""The group of all commands."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from haarwolf._core import __version__
from haarwolf._files import describe
from haarwolf._progress import say
from haarwolf.media.video.live_source import without_addresses

_COMMANDS = (
    "label",
    "train-detector",
    "evaluate",
    "detect",
    "count",
    "measure",
    "blur",
    "train-classifier",
    "classify",
    "train-inspector",
    "inspect",
    "convert",
    "info",
)


class _Commands(click.Group):
    """Imports only the command that runs, and turns bad input into one line and exit status 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"haarwolf.cli.{name}"), name)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _COMMANDS and (alike := get_close_matches(args[0], _COMMANDS)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {' or '.join(alike)}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With each one's whole first sentence, which click would cut short."""
        commands = ((name, self.get_command(ctx, name)) for name in _COMMANDS)
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, command.get_short_help_str(999)) for name, command in commands if command]
            )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["haarwolf.arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return self._invoke(ctx)
        except click.ClickException as error:
            # An address in the wrong place is quoted back, as an extra argument or a model that is missing.
            message = without_addresses(error.format_message(), ctx.meta["haarwolf.arguments"])
            if message == error.format_message():
                raise
            raise click.UsageError(message) from None

    def _invoke(self, ctx: click.Context) -> Any:
        for name in "stdout", "stderr":
            if getattr(sys, name) is None:  # The caller closed it.
                setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
        try:
            with warnings.catch_warnings(), _flushed_output():
                # Pillow's remarks on odd metadata name no file, and change no pixel.
                warnings.filterwarnings("ignore", module=r"PIL\.")
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on a closed pipe.
        except (ImportError, OSError, ValueError) as error:
            raise click.ClickException(" ".join(describe(error).splitlines())) from error


@contextmanager
def _flushed_output() -> Iterator[None]:
    """Output that is still waiting when Python exits can only fail with a traceback."""
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="haarwolf")
def main() -> None:
    """Label photos, train small models on a CPU, and find, count, measure, classify, inspect and blur."""
