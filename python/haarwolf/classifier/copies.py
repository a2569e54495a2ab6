"""Finding the copies among training images, which must not be used to validate each other."""

import hashlib
from collections.abc import Sequence

import numpy as np

from haarwolf._types import Indices
from haarwolf.features.histograms import Prepared
from haarwolf.media.images import duplicates


def exact_copies(images: Sequence[Prepared]) -> Indices:
    """A number for each image, shared by those with equal pixels. Blank images are equal without copying."""
    numbers: dict[bytes | int, int] = {}
    keys = (_digest(image) if np.ptp(image.grey) else row for row, image in enumerate(images))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def near_copies(images: Sequence[Prepared], exact: Indices) -> Indices:
    """Also shared by an image that was saved again, resized, brightened, flipped or turned by quarters."""
    firsts = np.unique(exact, return_index=True)[1]
    return duplicates.near_copies(np.array([duplicates.thumbnail(images[row].grey) for row in firsts]))[exact]


def _digest(image: Prepared) -> bytes:
    return hashlib.sha256(b"".join(part.tobytes() for part in image if part is not None)).digest()
