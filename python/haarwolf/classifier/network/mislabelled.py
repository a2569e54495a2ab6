"""The photos that a probe, trained on all the others, takes for another class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from haarwolf.classifier.network.embeddings import Embeddings
from haarwolf.classifier.network.probe import Probe
from haarwolf.media.images import ImageLike

# A probe's memory grows with its photos, so large sets are judged in parts.
_PHOTOS_PER_PROBE = 10_000


class Doubt(NamedTuple):
    photo: int
    label: str
    likelier: str
    confidence: float


def find_doubts(images: Sequence[ImageLike], labels: Sequence[str], embeddings: Embeddings) -> list[Doubt]:
    """The surest first. The tuned network cannot judge this, since it has learnt the wrong labels too."""
    names, numbers = np.unique(labels, return_inverse=True)
    order, parts = np.argsort(numbers, kind="stable"), -(-len(numbers) // _PHOTOS_PER_PROBE)
    doubts = []
    for rows in (order[first::parts] for first in range(parts)):
        probe = Probe.fit(embeddings.transform([images[row] for row in rows]), numbers[rows], len(names))
        for row, confidences in zip(rows.tolist(), softmax(probe.left_out, axis=1), strict=True):
            if (best := confidences.argmax()) != numbers[row]:
                doubts.append(Doubt(row, labels[row], str(names[best]), float(confidences[best])))
    return sorted(doubts, key=lambda doubt: -doubt.confidence)
