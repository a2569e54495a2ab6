"""The files that opencv_traincascade's users have: info.dat and .vec."""

import math
import re
import struct
import warnings
from pathlib import Path

import numpy as np

from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.request import Request
from haarwolf.datasets.text import read_lines

# A name may hold spaces: it ends at the first suffix that a number follows, or else before its numbers.
_NAME_AND_NUMBERS = re.compile(r"(\S.*?\.[A-Za-z]\w*\"?(?=\s+\d)|\S+)((?:\s+[+-]?\d+(?:\.\d*)?(?!\S))*)")
_ENTRY = re.compile(r"\.[A-Za-z]\w*\"?\s+\d+(\s+[+-]?\d+(\.\d*)?){4}")


def is_info(text: str) -> bool:
    """Whether some file's name in the text has a count and a box after it."""
    return bool(_ENTRY.search(text))


def read_info(path: Path, request: Request, annotations: Annotations) -> None:
    """An image, a count, and that many boxes. As in OpenCV, an entry may run over several lines."""
    lines, finder = read_lines(path), request.set_finder(path)
    text, counted, row = "\n".join(line for _, line in lines), 0, 0
    for entry in _NAME_AND_NUMBERS.finditer(text):
        row, counted = row + text.count("\n", counted, entry.start()), entry.start()
        name, numbers = entry[1].strip('"'), entry[2].split()
        with annotations.entry(f"{path} line {lines[row][0]}") as where:
            if not numbers or float(numbers[0]) * 4 != len(numbers) - 1:
                raise ValueError("expected an image, a count, and x y width height that many times")
            photo = annotations.photo(finder.find(name), where)
            for start in range(1, len(numbers), 4):
                photo.add(list(map(float, numbers[start : start + 4])), "", where)


def read_vec(path: Path, window: tuple[int, int] | None) -> Annotations:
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
            f"with, whose area is {pixels}"
        )
    if claimed != count or spare:
        message = f"{path}: the header says {claimed} samples, but the file holds {count} whole ones"
        warnings.warn(message, stacklevel=3)
    records = np.fromfile(path, np.uint8, count * (1 + 2 * pixels), offset=12).reshape(count, -1)
    crops = Annotations()
    for at, sample in enumerate(records[:, 1::2].reshape(count, window[1], window[0]).copy(), 1):
        crop = crops.photo(path / str(at), f"{path} sample {at}")
        crop.pixels = sample
        crop.add(None, "", crop.origin)
    return crops
