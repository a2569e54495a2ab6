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
_STRUCTURED_SUFFIXES = frozenset((".csv", ".dat", ".info", ".json", ".lst", ".tsv", ".xml", ".yaml"))
_BOX_WORDS = re.compile(r"\b(bbox|bndbox|x_?min|x\W+y\W+(w|width)\W+(h|height))\b", re.IGNORECASE)
_BINARY_SUFFIXES = frozenset((".mat", ".ods", ".parquet", ".record", ".tfrecord", ".xls", ".xlsx"))
MASK_FOLDERS = (*ANNOTATION_FOLDERS, "masks", "segmentationclass", "segmentationobject")
_OPENING_BYTES = 2**18
_THOROUGH_BYTES = 2**26
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_WORD = re.compile(r"[\w.+-]+")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")


def opening(file: Path, size: int = _OPENING_BYTES) -> str:
    """Enough of a file to tell what it is. Its reader says so if it is not UTF-8."""
    with file.open("rb") as stream:
        return _roughly(stream.read(size))


def _roughly(content: bytes) -> str:
    text = content.decode("utf-8-sig", "ignore").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    return _JSON_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def lookalikes(
    files: Iterable[Path], images: Sequence[Path], folder: Path | None = None, thorough: bool = False
) -> list[Path]:
    """The files that seem to mark the images.

    Those inside the images' own ``folder`` need less proof. If ``thorough``, more of each is read.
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
            return suffix in TEXT_SUFFIXES | _BINARY_SUFFIXES or file.parent.name.casefold() in MASK_FOLDERS
        if suffix not in TEXT_SUFFIXES:
            return folder is not None and suffix in _BINARY_SUFFIXES
        if lies_in(file, ANNOTATION_FOLDERS) and not file.stem.lower().startswith(("readme", "licen")):
            return True
        if folder is not None and suffix in _STRUCTURED_SUFFIXES:
            # A failed export leaves an empty file, and some tables know their photos only by number.
            text = opening(file)
            if not text.strip() or _BOX_WORDS.search(text):
                return True
        return _names_with_numbers(file, names, _THOROUGH_BYTES if thorough and suffix else _OPENING_BYTES)

    photos = {image.stem for image in images if lies_in(image, ("images", "jpegimages"))}
    masks = [image for image in images if lies_in(image, MASK_FOLDERS)]
    # A class of crops may be called "masks" too, but it does not lie beside one called "images".
    twins = [mask for mask in masks if mask.stem in photos]
    return [*filter(is_suspect, files), *twins]


def _names_with_numbers(file: Path, names: set[str], size: int) -> bool:
    """Whether its first bytes name some of the images, with enough numbers for a box each."""
    named: set[str] = set()
    numbers = 0
    with file.open("rb") as stream:
        while stream.tell() < size and (chunk := stream.read(_OPENING_BYTES)):
            words = _WORD.findall(_roughly(chunk).casefold())
            named.update(names.intersection(words))
            numbers += sum(map(bool, map(_NUMBER.fullmatch, words)))
            if named and numbers >= 4 * len(named):
                return True
    return False
