"""Finding out whether a mirror or a turn makes one class into another, as with arrows or with b and d."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Indices, Mask

Crops = NDArray[np.float32]

# A crop is grey, has this side, and is described by its gradients in cells.
SIDE, _CELL, _DIRECTIONS = 64, 8, 8
_CROPS_PER_CLASS, _MOST_CROPS = 40, 3000
# A changed crop is taken for a class if it is this share as like it as nine in ten of that class's own are.
_LEAST_LIKENESS = 0.9
# A class changes if this share of it does, by this many standard deviations more than chance explains.
_LEAST_SHARE, _LEAST_DEVIATIONS = 0.25, 2.7


def crops_per_class(classes: int) -> int:
    """As many as are worth comparing."""
    return max(min(_CROPS_PER_CLASS, _MOST_CROPS // classes), 3)


def other_side(name: str) -> str:
    """With "left" for "right", and the other way round."""
    return re.sub("left|right", lambda match: "left" if match[0] == "right" else "right", name)


def mirrored_names(classes: Sequence[str]) -> tuple[str, str] | None:
    names = {name.lower(): name for name in classes}
    for plain, name in names.items():
        if (other := other_side(plain)) != plain and other in names:
            return name, names[other]
    return None


def changed_classes(
    names: Sequence[str], classes: Indices, crops: Crops, changed: Crops, is_itself: Mask
) -> tuple[str, str] | None:
    """A class, and another that its changed crops belong to. ``is_itself`` pairs crops of one object."""
    before, after = _confusions(crops, changed, classes, is_itself, len(names))
    gained, cases = after - before, after + before
    np.fill_diagonal(gained, 0)
    deviations = np.maximum(gained / np.sqrt(cases + 1), (gained + gained.T) / np.sqrt(cases + cases.T + 1))
    deviations[gained < _LEAST_SHARE * np.bincount(classes, minlength=len(gained))[:, None]] = 0
    one, another = np.unravel_index(deviations.argmax(), deviations.shape)
    return (names[one], names[another]) if deviations.max() >= _LEAST_DEVIATIONS else None


def _confusions(crops: Crops, changed: Crops, classes: Indices, is_itself: Mask, count: int) -> Floats:
    """For the objects and for the changed ones, how many of each class look most like one of each."""
    features = np.array([_gradients(crops), _gradients(changed)])
    features -= features[0].mean(axis=0)
    features /= np.linalg.norm(features, axis=2, keepdims=True) + 1e-6
    likeness = np.where(is_itself, -1, features @ features[0].T)
    nearest, best = classes[likeness.argmax(axis=2)], likeness.max(axis=2)
    usual = np.zeros(count)
    for number in np.unique(classes):
        usual[number] = np.quantile(best[0, classes == number], 0.1)
    is_like = best >= _LEAST_LIKENESS * usual[nearest].clip(0)
    cells = [np.bincount(classes * count + nearest[view], is_like[view], count**2) for view in range(2)]
    return np.reshape(cells, (2, count, count)).astype(float)


def _gradients(crops: NDArray[np.float32]) -> NDArray[np.float32]:
    """Histograms of oriented gradients."""
    down, across = np.gradient(crops, axis=(1, 2))
    cells = (len(crops), SIDE // _CELL, _CELL, SIDE // _CELL, _CELL)
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False, dtype=np.float32)
    planes = [
        (across * np.cos(angle) + down * np.sin(angle)).clip(0).reshape(cells).sum(axis=(2, 4))
        for angle in angles
    ]
    histograms = np.stack(planes, axis=1).reshape(len(crops), -1)
    return np.asarray(np.sqrt(histograms / (histograms.mean(axis=1, keepdims=True) + 1e-3)))
