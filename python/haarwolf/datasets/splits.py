"""Telling which split a file belongs to, from names of folders and files and from lists."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from haarwolf.datasets.paths import ANNOTATION_FOLDERS, above, identity, is_called
from haarwolf.datasets.text import read_lines

TRAIN, VAL, TRAINVAL, TEST = "train", "val", "trainval", "test"
_WORDS = {
    **dict.fromkeys(("train", "training", "trainset"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "valset", "eval", "dev"), VAL),
    **dict.fromkeys(("test", "testing", "testset"), TEST),
    TRAINVAL: TRAINVAL,
}
# These two are split names only on their own.
_WEAK_WORDS = ("eval", "dev")

Parts = tuple[str, ...]


@dataclass
class Share:
    """The files of one split. ``split`` is None for those that nothing assigns."""

    split: str | None
    name: str
    files: list[Path] = field(default_factory=list)
    # Entries of the split's list that match no file.
    missing: list[str] = field(default_factory=list)


def split_of(name: str, whole: bool = False) -> str | None:
    """The split that a name such as ``instances_val2017`` stands for.

    With ``whole``, the name may hold no other word.
    """
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if whole and not all(word in _WORDS for word in words):
        return None
    splits = {
        _WORDS[word] for word in words if word in _WORDS and (len(words) == 1 or word not in _WEAK_WORDS)
    }
    if TEST in splits:
        # train_test.csv holds both, so its name says nothing of its rows.
        return None if splits & {TRAIN, TRAINVAL} else TEST
    return TRAINVAL if len(splits) > 1 else next(iter(splits), None)


def split_of_folders(parts: Parts) -> str | None:
    """A folder that is called nothing else counts for more: ``test_tubes/train`` is for training."""
    return next(filter(None, (split_of(part, whole) for whole in (True, False) for part in parts)), None)


def folders_below(root: Path, files: Iterable[Path]) -> dict[Path, Parts]:
    """For the folder of each file, the names that lead to it from ``root``."""
    return {folder: Path(os.path.relpath(folder, root)).parts for folder in {file.parent for file in files}}


def divide(files: Sequence[Path], lists: Iterable[Path], splits: Mapping[Path, str | None]) -> list[Share]:
    """Divide files that each stand for a photo: by the lists that name them, or else by their folders."""
    lists = list(lists)
    plain = {file.parent for file in lists if split_of(file.stem, whole=True)}
    indices: dict[Path, _Index] = {}
    shares, settled = [], set()
    for listing in lists:
        scope = _scope(listing, splits)
        if scope not in indices:
            indices[scope] = _Index(_within(files, scope))
        # Beside train.txt, VOC has a list for each class, such as cat_train.txt and train_test.txt.
        split = split_of(listing.stem, whole=listing.parent in plain)
        if listing.parent in plain and "_" in listing.stem and is_called(listing.parent, ["Main"]):
            split = None
        share = indices[scope].share(listing, split or listing.stem)
        if share.files or (share.missing and is_split_folder(listing.parent)):
            shares.append(share)
            # A list of the training photos says that the others are not for training.
            if split:
                settled.update(indices[scope].files if split in (TRAIN, TRAINVAL) else share.files)
    listed = {share.split for share in shares}
    rest: dict[str | None, Share] = {}
    for file in files:
        split = splits[file.parent]
        if file not in settled or (split in (VAL, TEST) and split not in listed):
            rest.setdefault(split, Share(split, split or "")).files.append(file)
    return shares + list(rest.values())


def is_split_folder(folder: Path) -> bool:
    """Whether it is where Pascal VOC keeps its lists."""
    return is_called(folder, ["ImageSets"]) or (
        is_called(folder, ["Main"]) and is_called(above(folder), ["ImageSets"])
    )


def class_folders(folders: Mapping[Path, Parts], test_is_split: bool) -> dict[Path, tuple[str | None, str]]:
    """The split and the class of each folder of crops. A class may well be called "train" or "valid"."""
    children: dict[Parts, set[str]] = defaultdict(set)
    for parts in folders.values():
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)

    def is_split(parts: Parts) -> bool:
        split, siblings, inside = split_of(parts[-1]), children[parts[:-1]], children.get(parts, set())
        if split is None:
            return False
        plain = split_of(parts[-1], whole=True)
        others = set(map(split_of, siblings - {parts[-1]})) - {split}
        if others - {None}:
            return bool(plain or inside or None not in others)
        alone = len(siblings) == 1 and bool(plain or inside)
        return alone or bool(inside & siblings) or (test_is_split and plain == TEST)

    found: dict[Path, tuple[str | None, str]] = {}
    for folder, parts in folders.items():
        first = next((depth for depth in range(len(parts)) if is_split(parts[: depth + 1])), None)
        if first is None:
            found[folder] = (None, parts[0] if parts else "")
            continue
        # Archives often unpack into a folder, or two, of their own name.
        wrappers = next((depth for depth in range(first) if len(children[parts[:depth]]) > 1), first)
        below = [
            name
            for name in parts[first + 1 :]
            if name != parts[first] or len(children[parts[: first + 1]]) > 1
        ]
        found[folder] = (split_of(parts[first]), next(iter([*parts[wrappers:first], *below]), ""))
    return found


def _scope(listing: Path, folders: Iterable[Path]) -> Path:
    """The nearest folder, from the list's own upwards, that holds any of the files."""
    common = [Path(identity(folder)) for folder in folders]
    places = Path(identity(listing)).parents
    return next((at for at in places if any(folder.is_relative_to(at) for folder in common)), places[-1])


def _within(files: Sequence[Path], scope: Path) -> list[Path]:
    inside = {at for at in {file.parent for file in files} if Path(identity(at)).is_relative_to(scope)}
    return [file for file in files if file.parent in inside]


class _Index:
    """Finds files by the end of their path, without its suffix."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self._by_end: dict[Parts, list[Path]] = defaultdict(list)
        for file in files:
            self._by_end[file.stem,].append(file)
            self._by_end[file.parent.name, file.stem].append(file)

    def share(self, listing: Path, split: str) -> Share:
        share = Share(split, listing.stem)
        for number, line in read_lines(listing):
            # A second column holds a flag, a label or the annotation's path.
            files = self._named(line.strip('"'), listing) or self._named(line.rsplit(maxsplit=1)[0], listing)
            share.files += files
            if not files:
                share.missing.append(f"{listing} line {number}: nothing matches {line}")
        share.files = list(dict.fromkeys(share.files))
        return share

    def _named(self, entry: str, listing: Path) -> list[Path]:
        path = PureWindowsPath(entry)
        for stem in (path.name, path.stem):
            files = self._by_end.get((path.parent.name, stem), [])
            if not files:
                files = self._by_end.get((stem,), [])
                # neg/1.jpg is not pos/1.jpg, but JPEGImages/1.jpg does stand for Annotations/1.xml.
                if files and path.parent.name and (listing.parent / path.as_posix()).is_file():
                    files = [file for file in files if is_called(file.parent, ANNOTATION_FOLDERS)]
            if len(files) > 1:
                depths = [_common_end(file.parent.parts, path.parent.parts) for file in files]
                files = [file for file, depth in zip(files, depths, strict=True) if depth == max(depths)]
            if files:
                return [file for file in files if file.name == path.name] or files
        return []


def _common_end(first: Parts, second: Parts) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
