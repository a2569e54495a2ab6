"""Which landmarks change places in a mirror."""

import numpy as np

from haarwolf.datasets import Dataset
from haarwolf.learning.symmetry import other_side


def mirrored_landmarks(photos: Dataset) -> list[int] | None:
    """For each landmark, the one that it becomes in a mirror. None if that cannot be told."""
    names = photos.landmark_names
    others = [other_side(name.lower()) for name in names]
    plain = [name.lower() for name in names]
    if others != plain and sorted(others) == sorted(set(plain)):
        return [plain.index(other) for other in others]
    if not names:
        return []
    # Numbered points are paired by where they usually lie in their box.
    places = np.concatenate(
        [
            (photo.landmarks - photo.boxes[:, None, :2]) / photo.boxes[:, None, 2:] - 0.5
            for photo in photos
            if photo.landmarks is not None
        ]
    )
    known = np.isfinite(places)
    usual = np.where(known, places, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    distances = np.linalg.norm((usual * [-1, 1])[:, None] - usual, axis=2)
    pairs = distances.argmin(axis=1)
    is_symmetric = (pairs[pairs] == np.arange(len(names))).all() and distances.min(axis=1).max() < 0.1
    return pairs.tolist() if is_symmetric else None
