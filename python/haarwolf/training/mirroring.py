"""Finding out whether a mirror turns one of a detector's classes into another."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._parallel import map_on_threads
from haarwolf._types import Indices
from haarwolf.datasets import Dataset
from haarwolf.learning.symmetry import SIDE, changed_classes, crops_per_class, mirrored_names
from haarwolf.training.scenes import pixels_of

_MOST_PHOTOS = 250
# An object is cut out with this much of its surroundings.
_CONTEXT = 1.2


def mirrored_classes(data: Dataset, groups: Indices, threads: int) -> tuple[str, str] | None:
    """A class, and another that its mirror images belong to. ``groups`` numbers near-duplicate photos."""
    if named := mirrored_names(data.classes):
        return named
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
    return changed_classes(data.classes, classes, crops, crops[:, :, ::-1], is_itself)


def _choose_objects(data: Dataset) -> dict[int, list[int]]:
    """Some objects of each class, by photo. Past the limit of photos, only a class with few gets more."""
    most = crops_per_class(len(data.classes))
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
    crops = [picture.crop(own).resize((SIDE, SIDE), Image.Resampling.BILINEAR) for own in edges]
    return np.array(crops, np.float32)
