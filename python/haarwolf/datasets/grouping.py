"""Which photos of a data set are near-duplicates, such as copies and neighbouring frames of a video."""

from collections.abc import Sequence

import numpy as np

from haarwolf._types import Floats, Indices
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.survey import Fingerprint
from haarwolf.media.images.duplicates import COPY_DISTANCE, components, joined, similar_pairs

# Thumbnails lie this close if they correlate by 0.9.
_SIMILAR_DISTANCE = 0.45
# An object is the same if its centre and its sides have changed by at most these shares of its sides.
_MOST_SHIFT, _MOST_GROWTH = 0.4, 0.15
_LEAST_SHARE_SAME = 0.6
_COMPARED_OBJECTS = 50


def exact_groups(fingerprints: Sequence[Fingerprint]) -> Indices:
    """A number for each photo, shared by those with equal pixels."""
    numbers: dict[Fingerprint, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in fingerprints], np.intp)


def near_groups(photos: Sequence[Photo], fingerprints: Sequence[Fingerprint]) -> Indices:
    """Also shared by photos that look alike and have the same objects in the same places.

    The look alone would make one group of all that a fixed camera has seen.
    """
    thumbnails = np.array([each.thumbnail for each in fingerprints])
    boxes = [relative_boxes(*pair) for pair in zip(photos, fingerprints, strict=True)]
    # The boxes of crops, or of none, say nothing.
    has_places = np.array([((own[:, 2:] < 0.9).any()) for own in boxes])
    links = [np.empty((2, 0), np.intp)]
    for chosen, distance in (~has_places, COPY_DISTANCE), (has_places, _SIMILAR_DISTANCE):
        for orientation, pairs in similar_pairs(thumbnails[chosen], distance):
            pairs = np.flatnonzero(chosen)[pairs]
            is_same = [
                _same_objects(photos[one], orientation.of_boxes(boxes[one]), photos[other], boxes[other])
                for one, other in pairs.T.tolist()
            ]
            links.append(pairs[:, np.array(is_same, bool)])
    return joined(components(np.hstack(links), len(photos)), exact_groups(fingerprints))


def relative_boxes(photo: Photo, size: Fingerprint) -> Floats:
    """As shares of the photo's sides."""
    return np.asarray(photo.boxes / np.tile([size.width, size.height], 2))


def _same_objects(photo: Photo, boxes: Floats, other: Photo, other_boxes: Floats) -> bool:
    if not len(boxes) or not len(other_boxes):
        return len(photo.labels) == len(other.labels)
    some = slice(None, None, len(boxes) // _COMPARED_OBJECTS + 1)
    sides = boxes[some, None, 2:]
    growth = other_boxes[:, 2:] - sides
    shift = other_boxes[:, :2] - boxes[some, None, :2] + growth / 2
    is_near = ((np.abs(shift) <= _MOST_SHIFT * sides) & (np.abs(growth) <= _MOST_GROWTH * sides)).all(axis=2)
    share = (is_near & (photo.labels[some, None] == other.labels)).any(axis=1).mean()
    return bool(share * min(len(boxes) / len(other_boxes), 1) >= _LEAST_SHARE_SAME)
