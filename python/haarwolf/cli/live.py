"""A camera or an address as a command's input."""

import math
import signal
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from haarwolf._progress import progress, say
from haarwolf.cli.each_file import OnFrame
from haarwolf.cli.options import PATH, given_options
from haarwolf.media.video.live_source import Gap, LiveSource, live_source
from haarwolf.tracking.detecting import Tracked

# A signal that is repeated after this many seconds stops the command at once. `timeout` sends each one twice.
_PATIENCE = 2.0


def _sources(_context: click.Context, _argument: click.Parameter, texts: Sequence[str]) -> Any:
    try:
        sources = [live_source(text) or PATH.convert(text, None, None) for text in texts]
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    if not (live := [source for source in sources if isinstance(source, LiveSource)]):
        return tuple(sources)
    if len(sources) > 1:
        raise click.UsageError(f"{live[0]} is live, so it must be the only input; run a command for each")
    return live[0]


Sources = tuple[Path, ...] | LiveSource
sources_argument = click.argument("inputs", metavar="SOURCE...", nargs=-1, required=True, callback=_sources)


def files_or_live(inputs: Sources, *for_files: str) -> tuple[tuple[Path, ...], LiveSource | None]:
    """``for_files`` are the command's parameters that a live source cannot have."""
    if not isinstance(inputs, LiveSource):
        return inputs, None
    if given := given_options(for_files):
        raise click.UsageError(f"{given[0]} is for files, and {inputs} is live")
    return (), inputs


@contextmanager
def until_stopped(source: LiveSource) -> Iterator[OnFrame]:
    """Ctrl-C and SIGTERM only end the source's frames, so that the results are written."""
    first_signal_at = math.inf

    def stop(*_: object) -> None:
        nonlocal first_signal_at
        source.stop()
        first_signal_at = min(first_signal_at, time.monotonic())
        if time.monotonic() - first_signal_at > _PATIENCE:
            raise KeyboardInterrupt

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with progress(None, "frame", f"{source} (Ctrl-C ends it)") as bar:
            yield bar.update
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def with_gaps_told(source: object, frames: Generator[Tracked | Gap]) -> Generator[Tracked | Gap]:
    reason = None
    with closing(frames):
        for seen in frames:
            if isinstance(seen, Gap) and seen.reason != reason:
                say(f"Warning: {source}: {seen.reason}; trying again")
            elif isinstance(seen, Tracked) and reason:
                say(f"{source} is back after {seen.frame.gap:.1f} seconds.")
            reason = seen.reason if isinstance(seen, Gap) else None
            yield seen


def clock_cell(clock: datetime | None) -> str | None:
    return None if clock is None else clock.isoformat(timespec="milliseconds")
