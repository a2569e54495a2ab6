"""Naming the files that are written for some sources."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import count
from pathlib import Path


class OutputNames:
    """Gives a source the first of NAME, NAME-2 and so on that is free, or holds its own earlier output.

    ``owner_of`` says whose a file is, or None if its place counts as free.
    """

    def __init__(self, owner_of: Callable[[Path], str | None], reserved: Iterable[Path] = ()) -> None:
        self._owner_of, self._taken = owner_of, set(map(folded_path, reserved))
        self._numbers: defaultdict[Path, count[int]] = defaultdict(lambda: count(1))
        # The files that were passed on the way to a free name, by the name that was wanted and their owner.
        self._passed: dict[Path, dict[str, list[Path]]] = {}

    def take(self, wanted: Path, find_owner: Callable[[], str] = str) -> Path:
        """``find_owner`` may have to read the source, so it is called only where a file is in the way."""
        owner = cache(find_owner)
        while True:
            if wanted in self._passed and (passed := self._passed[wanted].get(owner())):
                path = passed.pop(0)
            else:
                number = next(self._numbers[wanted])
                path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
            if folded_path(path) in self._taken:
                continue
            if (other := self._owner_of(path)) is None or other == owner():
                self._taken.add(folded_path(path))
                return path
            self._passed.setdefault(wanted, {}).setdefault(other, []).append(path)


def folded_path(path: Path) -> str:
    """Case and the forms of a letter are folded, because many file systems do."""
    return unicodedata.normalize("NFKC", str(path.resolve())).casefold()
