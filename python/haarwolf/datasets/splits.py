"""Telling which split a photo belongs to, from the names of folders and files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

TRAIN, VAL, TRAINVAL, TEST, ALL = "train", "val", "trainval", "test", "all"
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainset"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "valset", "eval", "dev"), VAL),
    **dict.fromkeys(("test", "testing", "testset"), TEST),
    TRAINVAL: TRAINVAL,
}
# These say what kind of file or folder it is, not what its photos show.
_USUAL_WORDS = frozenset(
    ("annotation", "annotations", "boxes", "coco", "data", "images", "instances", "label",
     "labels", "list", "set", "split")
)  # fmt: skip

Parts = tuple[str, ...]


def split_of(name: str, siblings: Iterable[str] = ()) -> str | None:
    """The split that a name stands for: ``test2017`` and ``test_labels``, but not ``test_tubes``.

    ``cats_test`` is one too if ``cats_train`` is among its ``siblings``.
    """
    split, rest = _parse(name)
    if split and rest:
        others = (_parse(sibling) for sibling in siblings)
        return split if any(own == rest and other not in (None, split) for other, own in others) else None
    return split


@lru_cache(4096)
def _parse(name: str) -> tuple[str | None, Parts]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    splits = {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}
    # train_test.csv holds both, so its name says nothing of its rows.
    splits = set() if {TRAIN, TEST} <= splits else {TRAINVAL} if {TRAIN, VAL} <= splits else splits
    split = TEST if TEST in splits else min(splits, default=None)
    return split, tuple(word for word in words if word not in _SPLIT_WORDS and word not in _USUAL_WORDS)


def folder_splits(root: Path, files: Iterable[Path]) -> dict[Path, str | None]:
    """For the folder of each file, the split of the first folder below ``root`` that names one."""
    folders, children = _tree(root, files)
    return {
        folder: next(
            filter(None, (split_of(name, children[parts[:at]]) for at, name in enumerate(parts))), None
        )
        for folder, parts in folders.items()
    }


def class_folders(root: Path, crops: list[Path], test_is_split: bool) -> dict[Path, tuple[str | None, str]]:
    """The split and the class of each folder of crops. A class may well be called "train" or "valid"."""
    folders, children = _tree(root, crops)

    def split_at(parts: Parts) -> str | None:
        siblings = children[parts[:-1]]
        if not (split := split_of(parts[-1], siblings)):
            return None
        has_others = any(split_of(name, siblings) not in (None, split) for name in siblings)
        repeats_classes = bool(children[parts] & siblings)
        is_split = has_others or repeats_classes or len(siblings) == 1 or (test_is_split and split == TEST)
        return split if is_split else None

    found: dict[Path, tuple[str | None, str]] = {}
    for folder, parts in folders.items():
        first = next((at for at in range(len(parts)) if split_at(parts[: at + 1])), None)
        if first is None:
            found[folder] = (None, parts[0] if parts else "")
            continue
        # Archives often unpack into a folder of their own name, which is no class.
        names = [
            name
            for at, name in enumerate(parts)
            if at != first and (len(children[parts[:at]]) > 1 or (at > first and name != parts[first]))
        ]
        found[folder] = (split_at(parts[: first + 1]), names[0] if names else "")
    return found


def _tree(root: Path, files: Iterable[Path]) -> tuple[dict[Path, Parts], dict[Parts, set[str]]]:
    """The names that lead from ``root`` to each file's folder, and the subfolders at each step."""
    folders = {at: Path(os.path.relpath(at, root)).parts for at in {file.parent for file in files}}
    children: dict[Parts, set[str]] = defaultdict(set)
    for parts in folders.values():
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)
    return folders, children
