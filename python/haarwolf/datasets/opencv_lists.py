"""The files that opencv_traincascade's users have: info.dat, .vec and bg.txt."""

import math
import re
import struct
import warnings
from pathlib import Path

import numpy as np

from haarwolf._files import StrPath
from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.listing import Listing
from haarwolf.datasets.text import locate, read_text
from haarwolf.images import Grey, find_images

_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


def read_info(path: Path) -> Annotations:
    """An image, a count, and that many boxes. As in OpenCV, an entry may run over several lines."""
    entries: list[tuple[int, str, list[str]]] = []
    for number, line in _lines(path):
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
    annotations = Annotations()
    for number, name_text, numbers in entries:
        with annotations.entry(f"{path} line {number}") as where:
            if not numbers or float(numbers[0]) * 4 != len(numbers) - 1:
                raise ValueError("expected an image, a count, and x y width height that many times")
            annotations.add(
                locate(name_text, path.parent), np.array(numbers[1:], float).reshape(-1, 4).tolist(), where
            )
    return annotations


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


def read_backgrounds(source: StrPath) -> list[Path]:
    """The images in a folder, or those that a list names, one per line, relative to its folder."""
    path = Path(source)
    if path.is_dir():
        found = list(find_images(path))
    else:
        lines = _lines(path)
        found = Listing(
            [locate(line.strip('"'), path.parent) for _, line in lines],
            [[f"{path} line {number}"] for number, _ in lines],
        )
    if not found:
        raise ValueError(f"{source}: there are no images in it")
    return found


def _lines(path: Path) -> list[tuple[int, str]]:
    stripped = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    return [(number, line) for number, line in stripped if line and not line.startswith("#")]
