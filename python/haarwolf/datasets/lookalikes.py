"""Noticing annotations in formats that cannot be read, so that their photos are not taken for crops."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from haarwolf.datasets.paths import ANNOTATION_FOLDERS
from haarwolf.datasets.splits import folders_below

TEXT_SUFFIXES = frozenset((
    "", ".ann", ".csv", ".dat", ".idl", ".idx", ".info", ".json", ".jsonl", ".list", ".lst", ".manifest",
    ".ndjson", ".odgt", ".pts", ".tsv", ".txt", ".xml", ".yaml", ".yml",
))  # fmt: skip
_BINARY_SUFFIXES = frozenset((".mat", ".ods", ".parquet", ".record", ".tfrecord", ".xls", ".xlsx"))
_MASK_FOLDERS = (*ANNOTATION_FOLDERS, "masks", "segmentationclass", "segmentationobject")
_OPENING_BYTES = 2**18
_WORD = re.compile(r"[\w.+-]+")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")


def opening(file: Path, size: int = _OPENING_BYTES) -> str:
    """Enough of a file to tell what it is. Its reader says so if it is not UTF-8."""
    with file.open("rb") as stream:
        return stream.read(size).decode("utf-8-sig", "ignore").replace("\0", "").replace("\r", "\n")


def lookalikes(
    files: Iterable[Path], images: Sequence[Path], folder: Path | None = None, thorough: bool = False
) -> list[Path]:
    """The files that seem to mark the images.

    Those inside the images' own ``folder`` need less proof. If ``thorough``, each is read to its end.
    """
    files = list(files)
    stems = {image.stem for image in images}
    # A name with spaces is known by its last word. A bare number may be anything.
    names = {word.casefold() for image in images for word in _WORD.findall(image.name)[-1:]}
    names.update(stem.casefold() for stem in stems if len(stem) > 5 and not _NUMBER.fullmatch(stem))
    places = folders_below(folder, [*files, *images]) if folder else {}

    def lies_in(file: Path, folder_names: Sequence[str]) -> bool:
        return any(name.casefold() in folder_names for name in places.get(file.parent, ()))

    def is_suspect(file: Path) -> bool:
        suffix = file.suffix.lower()
        if file.stem in stems or Path(file.stem).stem in stems:
            return suffix in TEXT_SUFFIXES | _BINARY_SUFFIXES or file.parent.name.casefold() in _MASK_FOLDERS
        if suffix not in TEXT_SUFFIXES:
            return folder is not None and suffix in _BINARY_SUFFIXES
        if lies_in(file, ANNOTATION_FOLDERS) and not file.stem.lower().startswith(("readme", "licen")):
            return True
        text = opening(file, -1 if thorough else _OPENING_BYTES).casefold()
        return _names_with_numbers(text, names)

    photos = {image.stem for image in images if lies_in(image, ("images", "jpegimages"))}
    masks = [image for image in images if lies_in(image, _MASK_FOLDERS)]
    # A class of crops may be called "masks" too, but it does not lie beside one called "images".
    twins = [mask for mask in masks if mask.stem in photos]
    return [*filter(is_suspect, files), *twins]


def _names_with_numbers(text: str, names: set[str]) -> bool:
    """Whether it names some of the images, with enough numbers for a box each."""
    named, numbers = set(), 0
    for match in _WORD.finditer(text):
        if match[0] in names:
            named.add(match[0])
        elif _NUMBER.fullmatch(match[0]):
            numbers += 1
    return bool(named) and numbers >= 4 * len(named)
