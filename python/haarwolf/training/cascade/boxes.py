"""The boxes that a cascade can learn from, and the window that suits them."""

import math
import warnings
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from haarwolf import _core
from haarwolf._messages import refuse, warn
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.datasets.survey import Fingerprint
from haarwolf.media.images import Grey, as_grey
from haarwolf.training.inputs import Inputs

_MIN_SHARE_INSIDE = 0.7
_MAX_SHAPE_MISMATCH = 2.0


def merge_copies(inputs: Inputs) -> Inputs:
    """Each picture once, with all that is labelled on its copies, so that no copy hides another's box.

    All objects get one class, and a crop gets the box that it fills.
    """
    copies: dict[tuple[Fingerprint, bool], list[Photo]] = {}
    for photo, fingerprint, is_data in zip(inputs.labelled, inputs.fingerprints, inputs.is_data, strict=True):
        copies.setdefault((fingerprint, is_data), []).append(photo)
    return replace(
        inputs,
        labelled=Dataset(_merged(same, fingerprint) for (fingerprint, _), same in copies.items()),
        fingerprints=[fingerprint for fingerprint, _ in copies],
        is_data=np.array([is_data for _, is_data in copies]),
    )


def choose_window(photos: Dataset) -> tuple[int, int]:
    """The objects' median shape, with a shorter side of 20 pixels."""
    sizes = np.concatenate([photo.boxes[:, 2:] for photo in photos])
    sizes = sizes[(sizes > 0).all(axis=1)]
    shape = float(np.median(sizes[:, 0] / sizes[:, 1]).clip(1 / 8, 8)) if len(sizes) else 1.0
    return round(20 * max(shape, 1)), round(20 / min(shape, 1))


def fitting_window(inputs: Inputs, window: tuple[int, int], threads: int, monitor: Monitor) -> Inputs:
    """A box that does not suit the window is named and becomes an ignore region. Smaller backgrounds go."""
    screened = map_on_threads(lambda photo, _: _screen(photo, window), inputs.labelled, threads)
    photos, left_out, padded = zip(
        *monitor.track(screened, len(inputs.labelled), "checking boxes"), strict=True
    )
    in_data = list(chain(*compress(left_out, inputs.is_data)))
    if 2 * len(in_data) > (objects := sum(inputs.labelled[inputs.is_data].counts().values())):
        refuse(in_data, objects, "boxes cannot be used")
    total = sum(inputs.labelled.counts().values())
    warn(list(chain(*left_out)), total, "boxes are left out")
    warn(list(chain(*padded)), total, "boxes cross the image's edge and are padded")
    scenery = inputs.scenery[np.asarray((inputs.scenery.sizes >= window).all(axis=1))]
    if len(inputs.scenery) and not len(scenery):
        warnings.warn(f"no background is as large as the {window[0]}x{window[1]} window", stacklevel=3)
    return replace(inputs, labelled=Dataset(photos), scenery=scenery)


def _merged(copies: list[Photo], size: Fingerprint) -> Photo:
    origins: dict[tuple[float, ...], str] = {}
    for photo in copies:
        for index, box in enumerate(
            [[0, 0, size.width, size.height]] if photo.is_crop else photo.boxes.tolist()
        ):
            origins.setdefault(tuple(box), photo.box_origin(index))
    ignore = np.concatenate([photo.ignore for photo in copies])
    first = copies[0]
    return Photo(
        first.image, list(origins), ignore=ignore, origin=first.origin, box_origins=[*origins.values()]
    )


def _screen(photo: Photo, window: tuple[int, int]) -> tuple[Photo, list[str], list[str]]:
    """The photo with its usable boxes; why the others are left out; and which are padded."""
    if not len(photo.boxes):
        return photo, [], []
    image, is_faulty, left_out, padded = as_grey(photo.image), np.zeros(len(photo.boxes), bool), [], []
    for index, box in enumerate(photo.boxes.tolist()):
        across, down = _extent_inside(box, image)
        if fault := _fault(box, image, window):
            is_faulty[index] = True
            left_out.append(f"{photo.box_origin(index)}: {fault}")
        elif across < box[2] - 1 or down < box[3] - 1:
            padded.append(photo.box_origin(index))
    return photo.ignoring(is_faulty), left_out, padded


def _fault(box: list[float], image: Grey, window: tuple[int, int]) -> str | None:
    x, y, width, height = box
    if min(width, height) < 3:
        return f"{width:g}x{height:g} is too small"
    if math.prod(_extent_inside(box, image)) < _MIN_SHARE_INSIDE * width * height:
        return f"too much of it lies outside the {image.shape[1]}x{image.shape[0]} image"
    if not 1 / _MAX_SHAPE_MISMATCH <= (width / height) / (window[0] / window[1]) <= _MAX_SHAPE_MISMATCH:
        return f"{width:g}x{height:g} is far from the shape of the {window[0]}x{window[1]} window"
    if image[max(int(y), 0) : int(y + height), max(int(x), 0) : int(x + width)].std() < _core.CONTRAST_FLOOR:
        return "it has next to no contrast"
    return None


def _extent_inside(box: list[float], image: Grey) -> tuple[float, float]:
    x, y, width, height = box
    across, down = min(x + width, image.shape[1]) - max(x, 0), min(y + height, image.shape[0]) - max(y, 0)
    return max(across, 0), max(down, 0)
