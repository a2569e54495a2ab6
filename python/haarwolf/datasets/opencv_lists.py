"""The files that opencv_traincascade's users have: info.dat and .vec."""

import math
import re
import struct
import warnings
from pathlib import Path

import numpy as np

from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.text import read_lines
from haarwolf.images import Grey

_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
_ENTRY = re.compile(r"\.[A-Za-z]\w*\"?\s+\d+(\s+[+-]?\d+(\.\d*)?){4}")


def is_info(text: str) -> bool:
    """Whether some file's name in the text has a count and a box after it."""
    return bool(_ENTRY.search(text))


def read_info(path: Path, annotations: Annotations) -> None:
    """An image, a count, and that many boxes. As in OpenCV, an entry may run over several lines."""
    entries: list[tuple[int, str, list[str]]] = []
    for number, line in read_lines(path):
        words = line.split()
        if entries and all(map(_NUMBER.fullmatch, words)):
            entries[-1][2].extend(words)
            continue
        while words:
            # A name may hold spaces: it ends at the first word with a suffix that a number follows.
            ends = (
                end for end in range(1, len(words))
                if _NUMBER.fullmatch(words[end]) and re.search(r"\.[A-Za-z]\w*\"?$", words[end - 1])
            )  # fmt: skip
            end = next(ends, 1 if words[1:] and _NUMBER.fullmatch(words[1]) else len(words))
            stop = next((at for at in range(end, len(words)) if not _NUMBER.fullmatch(words[at])), len(words))
            name = re.match(r"\s*" + r"\s+".join(map(re.escape, words[:end])), line)
            entries.append(
                (number, (name[0].strip() if name else " ".join(words[:end])).strip('"'), words[end:stop])
            )
            words = words[stop:]
    folders = annotations.finder.near(path)
    for number, name_text, numbers in entries:
        with annotations.entry(f"{path} line {number}") as where:
            if not numbers or float(numbers[0]) * 4 != len(numbers) - 1:
                raise ValueError("expected an image, a count, and x y width height that many times")
            photo = annotations.photo(annotations.finder.find(name_text, folders), where)
            for start in range(1, len(numbers), 4):
                photo.add(list(map(float, numbers[start : start + 4])), "", where)


def read_vec(path: Path, window: tuple[int, int] | None) -> Grey:
    """The crops. The file's length decides how many there are, since its header is often wrong."""
    with path.open("rb") as file:
        header = file.read(12)
    claimed, pixels = struct.unpack("<ii", header[:8]) if len(header) == 12 else (0, 0)
    count, spare = divmod(path.stat().st_size - 12, 1 + 2 * max(pixels, 1))
    if pixels < 1 or count < 1:
        raise ValueError(f"{path}: not a .vec file, or one with no samples")
    if window is None or math.prod(window) != pixels or min(window) < 1:
        raise ValueError(
            f"{path}: a .vec file does not store its width and height; give the window that it was made "
            "with, "
            f"whose area is {pixels}"
        )
    if claimed != count or spare:
        warnings.warn(
            f"{path}: the header says {claimed} samples, but the file holds {count} whole ones", stacklevel=3
        )
    records = np.fromfile(path, np.uint8, count * (1 + 2 * pixels), offset=12).reshape(count, -1)
    return records[:, 1::2].reshape(count, window[1], window[0]).copy()
