"""The classes on the page, as one list, though subfolders may number them in files of their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

import yaml

from haarwolf._files import write_text
from haarwolf.datasets.class_names import FINISHED_LIST, YAML_SUFFIXES, read_names
from haarwolf.datasets.text import clean_name, read_text, spelling
from haarwolf.datasets.writing import yaml_value

MAX_CLASSES = 1000


class Classes:
    def __init__(self, files: Sequence[Path], numbers_in_use: Callable[[Path], int]) -> None:
        """New classes go to the first file. A file need not exist yet."""
        self.files, self._numbers_in_use = list(dict.fromkeys(files)), cache(numbers_in_use)
        self._order: list[str] = []

    def names(self) -> list[str]:
        """A class keeps its place when others are added, since open pages hold the places."""
        present = dict.fromkeys(name for file in self.files for name in self.own(file))
        self._order = list(dict.fromkeys([*filter(present.__contains__, self._order), *present]))
        return list(self._order)

    def own(self, file: Path) -> list[str]:
        """By their numbers in the label files. A new file begins with the names of another."""
        if names := _names_in(file):
            return names
        others = [] if file.exists() else next(filter(None, map(_names_in, self.files)), [])
        return others + [str(number) for number in range(len(others), self._numbers_in_use(file))]

    def save(self) -> None:
        """Writes the file that is still to be made, if there is one."""
        for file in self.files:
            if not file.exists():
                _write_names(file, self.own(file))

    def add(self, name: str) -> int:
        """The class's place, whether or not it is new."""
        if (name := clean_name(name)) not in self.names():
            self._check_new(name)
            if len(self._order) >= MAX_CLASSES:
                raise ValueError(f"there may be at most {MAX_CLASSES:,} classes")
            self.number(self.files[0], name)
        return self.names().index(name)

    def number(self, file: Path, name: str) -> int:
        """The class's number in one file, which is given the name if it lacks it."""
        if name not in (own := self.own(file)):
            _write_names(file, own := [*own, name])
        return own.index(name)

    def rename(self, old: str, new: str) -> None:
        self._check_new(new := clean_name(new), old)
        for file in self.files:
            if old in (own := self.own(file)):
                _write_names(file, [new if name == old else name for name in own])
        self._order = [new if name == old else name for name in self._order]

    def remove(self, name: str, into: str | None, label_files: Mapping[Path, Sequence[Path]]) -> None:
        """Its boxes go ``into`` another class, or are deleted. The last class takes the free number.

        Between any two writes, each number in each label file still has the right name.
        """
        for file, labels in label_files.items():
            while name in self.own(file):
                target = None if into is None else self.number(file, into)
                *own, last = self.own(file)
                free = [*own, last].index(name)
                _renumber(labels, free, target)
                if free < len(own):
                    own[free] = last
                    _write_names(file, [*own, last])
                    _renumber(labels, len(own), free)
                _write_names(file, own)
                self._numbers_in_use.cache_clear()
        self._order = []

    def _check_new(self, name: str, old: str | None = None) -> None:
        if not name:
            raise ValueError("the name is empty")
        for other in self.names():
            if other != old and spelling(other) == spelling(name):
                raise ValueError(f"there is a class called {other} already")


def class_of(line: str) -> int | None:
    """Of a row of a label file. Some tools write 1.0 for 1."""
    whole, _, rest = next(iter(line.split()), "").partition(".")
    return int(whole) if whole.isdecimal() and not rest.strip("0") else None


def with_class(line: str, number: int) -> str:
    return line if class_of(line) == number else line.replace(line.split()[0], str(number), 1)


def _renumber(labels: Sequence[Path], old: int, new: int | None) -> None:
    for file in labels:
        lines = read_text(file).splitlines()
        if old in map(class_of, lines):
            changed = (
                line if class_of(line) != old else None if new is None else with_class(line, new)
                for line in lines
            )
            write_text(file, "".join(f"{line}\n" for line in changed if line is not None))


def _names_in(file: Path) -> list[str]:
    return read_names(file).in_order() if file.exists() else []


def _write_names(path: Path, names: list[str]) -> None:
    """All else in the file is left as it is."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return write_text(path, "".join(f"{name}\n" for name in names))
    text = read_text(path) if path.exists() else f"train: {FINISHED_LIST}\nval: {FINISHED_LIST}\n"
    entries = {"names": yaml_value(names), "nc": str(len(names))}
    pairs = _pairs(text)
    for key, value in reversed(pairs):
        if key.value in entries:
            text = f"{text[: key.start_mark.index]}{key.value}: {entries[key.value]}{text[_end(value) :]}"
    if all(key.value != "names" for key, _ in pairs):
        text = f"{text.rstrip()}\nnames: {entries['names']}\n"
    write_text(path, text)


def _pairs(text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    root = yaml.compose(text, yaml.BaseLoader)
    return list(root.value) if root else []


def _end(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.index)
