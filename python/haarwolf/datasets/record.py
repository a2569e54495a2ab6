"""A model's record of the photos that it has learnt from, by which their copies are known again.

It holds no pixels: only a checksum, a hash of 128 bits of the thumbnail, and a summary of the boxes and
their classes. Saved models hold such records, so how they are made must never change.
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf._state import State
from haarwolf._types import Floats, Mask
from haarwolf.datasets.grouping import relative_boxes
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.survey import Fingerprint
from haarwolf.detection import BaseDetector
from haarwolf.media.images.duplicates import ORIENTATIONS, SIDE, Thumbnails

_MOST_PHOTOS = 10_000
_CHECKSUM_BYTES, _HASH_BITS = 8, 128
# Thumbnails that correlate by 0.98 differ in about so many bits.
_MOST_BITS_APART = 8
# Of the photo's sides, and of the number of objects.
_MOST_BOX_SHIFT, _MOST_COUNT_CHANGE = 0.008, 0.05
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class PhotoRecord:
    # The checksum's bytes and then the hash's.
    hashes: NDArray[np.uint8]
    # The mean box as shares of the photo's sides, the mean of the classes' codes, and the number of objects.
    boxes: Floats

    @classmethod
    def of_photos(cls, photos: Sequence[Photo], fingerprints: Sequence[Fingerprint]) -> "PhotoRecord":
        checksums = [np.frombuffer(each.checksum[:_CHECKSUM_BYTES], np.uint8) for each in fingerprints]
        bits = _hash_bits(np.array([each.thumbnail for each in fingerprints]))
        means = [_summary(*pair) for pair in zip(photos, fingerprints, strict=True)]
        return cls(np.hstack([checksums, np.packbits(bits, axis=1)]), np.array(means))

    @classmethod
    def of_model(cls, model: BaseDetector | None) -> "PhotoRecord":
        """Empty if the model keeps none."""
        if model is None or (kept := model._photo_record()) is None:
            return cls(np.empty((0, _CHECKSUM_BYTES + _HASH_BITS // 8), np.uint8), np.empty((0, 6)))
        return cls(kept[0], kept[1].astype(float))

    def __len__(self) -> int:
        return len(self.hashes)

    def __add__(self, other: "PhotoRecord") -> "PhotoRecord":
        return PhotoRecord(np.vstack([self.hashes, other.hashes]), np.vstack([self.boxes, other.boxes]))

    def arrays(self) -> State:
        """Each photo once. Past the limit, the later ones go."""
        kept = np.sort(np.unique(self.hashes, axis=0, return_index=True)[1])[:_MOST_PHOTOS]
        return {"photo_hashes": self.hashes[kept], "photo_boxes": self.boxes[kept].astype(np.float32)}

    def knows(self, photos: Sequence[Photo], fingerprints: Sequence[Fingerprint]) -> Mask:
        """Which photos equal a recorded one, or look like one and have its objects, in any orientation."""
        checksums = {row.tobytes() for row in self.hashes[:, :_CHECKSUM_BYTES]}
        is_known = np.array([each.checksum[:_CHECKSUM_BYTES] in checksums for each in fingerprints])
        if not len(self):
            return is_known
        thumbnails = np.array([each.thumbnail for each in fingerprints])
        boxes = np.array(list(map(_summary, photos, fingerprints)))
        recorded = _signs(np.unpackbits(self.hashes[:, _CHECKSUM_BYTES:], axis=1)).T
        for orientation in ORIENTATIONS:
            signs = _signs(_hash_bits(orientation.of_thumbnails(thumbnails)))
            means = np.column_stack([orientation.of_boxes(boxes[:, :4]), boxes[:, 4]])
            for start in range(0, len(signs), _ROWS_AT_ONCE):
                agreement = signs[start : start + _ROWS_AT_ONCE] @ recorded
                rows, others = np.nonzero(agreement >= _HASH_BITS - 2 * _MOST_BITS_APART)
                rows += start
                counts = boxes[rows, 5]
                is_same = np.abs(counts - self.boxes[others, 5]) <= _MOST_COUNT_CHANGE * counts
                is_same &= np.abs(means[rows] - self.boxes[others, :5]).max(axis=1) <= _MOST_BOX_SHIFT
                is_known[rows[is_same]] = True
        return is_known


def _summary(photo: Photo, size: Fingerprint) -> list[float]:
    """A class's code is a number from 0 to 1, which its name decides."""
    codes = [zlib.crc32(label.encode(errors="replace")) / 2**32 for label in photo.labels.tolist()]
    box = relative_boxes(photo, size).sum(axis=0) / max(len(photo.boxes), 1)
    return [*box, sum(codes) / max(len(codes), 1), len(photo.boxes)]


def _hash_bits(thumbnails: Thumbnails) -> Mask:
    """The sides of random planes on which each lies."""
    noise = hashlib.shake_128(b"haarwolf").digest(SIDE * SIDE * _HASH_BITS)
    planes = np.frombuffer(noise, np.uint8).reshape(-1, _HASH_BITS) - np.float32(127.5)
    return np.asarray(thumbnails.reshape(-1, SIDE * SIDE) @ planes > 0)


def _signs(bits: NDArray[Any]) -> NDArray[np.float32]:
    return 2 * bits.astype(np.float32) - 1
