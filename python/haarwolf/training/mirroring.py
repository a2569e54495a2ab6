"""Finding out whether a mirror turns one class into another, as it does with arrows or with b and d."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._parallel import map_on_threads
from haarwolf._types import Floats, Indices
from haarwolf.datasets import Dataset
from haarwolf.training.landmark_pairs import other_side
from haarwolf.training.scenes import pixels_of

_OBJECTS_PER_CLASS, _MOST_OBJECTS, _MOST_PHOTOS = 40, 3000, 250
# An object is cut out with this much of its surroundings, and described by its gradients in cells.
_CONTEXT, _SIDE, _CELL, _DIRECTIONS = 1.2, 64, 8, 8
# A mirror image is taken for a class if it is this share as like it as nine in ten of that class's own are.
_LEAST_LIKENESS = 0.9
# A class changes if this share of it does, by this many standard deviations more than chance explains.
_LEAST_SHARE, _LEAST_DEVIATIONS = 0.25, 2.7


def mirrored_classes(data: Dataset, groups: Indices, threads: int) -> tuple[str, str] | None:
    """A class, and another that its mirror images belong to. ``groups`` numbers near-duplicate photos."""
    names = {name.lower(): name for name in data.classes}
    for plain, name in names.items():
        if (other := other_side(plain)) != plain and other in names:
            return name, names[other]
    if len(data.classes) < 2:
        return None
    chosen = _choose_objects(data)
    parts = map_on_threads(lambda photo, _: _crops(data, photo, chosen[photo]), chosen, threads)
    crops = np.concatenate(list(parts))
    photos = np.repeat(list(chosen), [len(own) for own in chosen.values()])
    classes = np.array([data.classes.index(data[at].labels[own]) for at in chosen for own in chosen[at]])
    # An object would find itself, or itself in the next frame.
    is_itself = (groups[photos, None] == groups[photos]) & (photos[:, None] != photos)
    np.fill_diagonal(is_itself, True)
    plain, mirrored = _confusions(crops, classes, is_itself, len(data.classes))
    gained, cases = mirrored - plain, mirrored + plain
    np.fill_diagonal(gained, 0)
    deviations = np.maximum(gained / np.sqrt(cases + 1), (gained + gained.T) / np.sqrt(cases + cases.T + 1))
    deviations[gained < _LEAST_SHARE * np.bincount(classes, minlength=len(gained))[:, None]] = 0
    one, another = np.unravel_index(deviations.argmax(), deviations.shape)
    return (data.classes[one], data.classes[another]) if deviations.max() >= _LEAST_DEVIATIONS else None


def _choose_objects(data: Dataset) -> dict[int, list[int]]:
    """Some objects of each class, by photo. Past the limit of photos, only a class with few gets more."""
    most = max(min(_OBJECTS_PER_CLASS, _MOST_OBJECTS // len(data.classes)), 3)
    taken, chosen = dict.fromkeys(data.classes, 0), dict[int, list[int]]()
    for photo in np.random.default_rng(0).permutation(len(data)).tolist():
        limit = most if len(chosen) < _MOST_PHOTOS else most / 4
        for index, label in enumerate(data[photo].labels.tolist()[: len(data[photo].boxes)]):
            if taken[label] < limit:
                taken[label] += 1
                chosen.setdefault(photo, []).append(index)
    return chosen


def _crops(data: Dataset, photo: int, objects: list[int]) -> NDArray[np.float32]:
    picture, boxes = Image.fromarray(pixels_of(data[photo])).convert("L"), data[photo].boxes[objects]
    centres, reach = boxes[:, :2] + boxes[:, 2:] / 2, _CONTEXT * boxes[:, 2:] / 2
    edges = np.hstack([centres - reach, centres + reach]).round().tolist()
    crops = [picture.crop(own).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR) for own in edges]
    return np.array(crops, np.float32)


def _confusions(
    crops: NDArray[np.float32], classes: Indices, is_itself: NDArray[np.bool_], count: int
) -> Floats:
    """For the objects and for their mirror images, how many of each class look most like one of each."""
    features = np.array([_gradients(crops), _gradients(crops[:, :, ::-1])])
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
    cells = (len(crops), _SIDE // _CELL, _CELL, _SIDE // _CELL, _CELL)
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False, dtype=np.float32)
    planes = [
        (across * np.cos(angle) + down * np.sin(angle)).clip(0).reshape(cells).sum(axis=(2, 4))
        for angle in angles
    ]
    histograms = np.stack(planes, axis=1).reshape(len(crops), -1)
    return np.asarray(np.sqrt(histograms / (histograms.mean(axis=1, keepdims=True) + 1e-3)))
