"""Progress bars and messages, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    total: int | None, unit: str = "it", description: str | None = None, shown: bool = True
) -> "tqdm[Any]":
    """A bar that shows on a terminal only, and only once the work has taken a moment."""
    return tqdm(
        total=total, unit=unit, desc=description, disable=None if shown else True, leave=False, delay=0.5
    )


def requested_progress(total: int | None, unit: str, description: str, verbose: bool) -> "tqdm[Any]":
    """The bar of an estimator's ``verbose``, which shows in notebooks and logs too."""
    return tqdm(total=total, unit=unit, desc=description, disable=not verbose, leave=False)


def say(message: str) -> None:
    """Print one line without tearing a progress bar."""
    tqdm.write(" ".join(message.splitlines()), file=sys.stderr)


@dataclass(frozen=True)
class Monitor:
    """What a long job tells whoever watches it: nothing, unless ``verbose``."""

    verbose: bool

    def say(self, message: str) -> None:
        if self.verbose:
            tqdm.write(message, file=sys.stderr)

    def bar(self, total: int | None, description: str, unit: str = "it") -> "tqdm[Any]":
        return progress(total, unit, description, self.verbose)

    def share_bar(self, total: float, description: str) -> "tqdm[Any]":
        """For work whose unit means nothing to the user: only the share done and the time left show."""
        bar = self.bar(None, description)
        bar.total, bar.smoothing = total * (1 + 1e-9), 0
        bar.bar_format = "{l_bar}{bar}| {elapsed} gone, {remaining} left"
        return bar

    def track(
        self, items: Iterable[Item], total: int | None, description: str, unit: str = "it"
    ) -> Iterator[Item]:
        with self.bar(total, description, unit) as bar:
            for item in items:
                yield item
                bar.update()
