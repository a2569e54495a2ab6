"""Lists that remember where each entry came from, so that a message can name the file and line."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from haarwolf.datasets.messages import refuse as refuse
from haarwolf.datasets.messages import warn as warn

Entry = TypeVar("Entry")


class Listing(list[Entry]):
    """A plain list that also knows the lines behind each entry: one, or one per box."""

    def __init__(self, entries: Iterable[Entry], origins: Sequence[Sequence[str]]) -> None:
        super().__init__(entries)
        self.origins = {id(entry): (entry, lines) for entry, lines in zip(self, origins, strict=True)}

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def origin(entries: Sequence[Any], index: int, name: str, part: int | None = None) -> str:
    """What to call ``entries[index]``, or its box number ``part``, in a message."""
    # By identity, because the list may have been sorted or added to since it was read.
    _, lines = getattr(entries, "origins", {}).get(id(entries[index]), (None, ()))
    if lines:
        return str(lines[part or 0])
    return f"{name}[{index}]" if part is None else f"{name}[{index}][{part}]"
