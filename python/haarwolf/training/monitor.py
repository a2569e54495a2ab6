"""What a training tells whoever watches it."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


@dataclass(frozen=True)
class Monitor:
    verbose: bool

    def say(self, message: str) -> None:
        if self.verbose:
            tqdm.write(message, file=sys.stderr)

    def bar(self, total: int, description: str) -> "tqdm[Any]":
        return tqdm(
            total=total, desc=description, disable=None if self.verbose else True, leave=False, delay=0.5
        )

    def track(self, items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
        with self.bar(total, description) as bar:
            for item in items:
                yield item
                bar.update()
