"""From the user's data to checked photos to learn from, and others to validate on."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from haarwolf._messages import listed, refuse, warn
from haarwolf._progress import Monitor
from haarwolf._types import Indices, Mask
from haarwolf.datasets import Dataset
from haarwolf.datasets.grouping import near_groups
from haarwolf.datasets.record import PhotoRecord
from haarwolf.learning.seeds import seed_for
from haarwolf.training.backgrounds import BackgroundSource
from haarwolf.training.collage import make_collages
from haarwolf.training.hold_out import check_enough, hold_out_labelled, hold_out_scenery
from haarwolf.training.inputs import Inputs, check_inputs
from haarwolf.training.scenes import Photos, free_share

MIN_PER_CLASS = 5
_MIN_SIDE = 2
_MAX_SHARE_FAULTY = 0.1
# A box with this share of each of its photo's sides has no context.
_FILLS = 0.95
_MIN_FREE_SHARE = 0.03


@dataclass(frozen=True)
class Material:
    training: Photos
    held_out: Photos
    # Whether the held-out photos are from the training data, so that the model may learn them in the end.
    may_learn_held_out: bool
    # A number for each training photo, which its near-duplicates share.
    groups: Indices
    # The training data, held out or not.
    record: PhotoRecord
    # Whether the photos are scenes made from crops.
    from_crops: bool
    # The objects to learn from, each counted once.
    objects: int
    digests: dict[str, str]


def gather_material(
    data: Dataset,
    validation: Dataset | None,
    backgrounds: BackgroundSource,
    learnt: PhotoRecord,
    seed: int,
    threads: int,
    monitor: Monitor,
) -> Material:
    """For a network. ``learnt`` holds the photos that the model to start from knows."""
    _check_counts(data)
    inputs = check_inputs(data, validation, backgrounds, threads, monitor)
    inputs = replace(inputs, labelled=_with_usable_boxes(inputs.labelled, inputs.sizes))
    _check_counts(inputs.labelled[inputs.is_data])
    return divide(inputs, learnt, collage_seed=seed)


def divide(
    inputs: Inputs,
    learnt: PhotoRecord | None = None,
    *,
    collage_seed: int | None = None,
    held_out_pixels: float = 0,
) -> Material:
    """Holds out photos and backgrounds, for every kind of detector.

    With ``collage_seed``, crops are pasted into scenes. ``held_out_pixels`` is the area of backgrounds that
    the trainer would like to validate on.
    """
    labelled, fingerprints, sizes, is_data = (
        inputs.labelled,
        inputs.fingerprints,
        inputs.sizes,
        inputs.is_data,
    )
    groups = near_groups(labelled, fingerprints)
    is_learnt = learnt.knows(labelled, fingerprints) if learnt else np.zeros(len(labelled), bool)
    held = hold_out_labelled(inputs, groups, is_learnt)

    photos, fills = Photos(labelled, sizes), _fills(labelled, sizes)
    scenery = Photos(
        Dataset(inputs.scenery.data, labelled.classes, labelled.landmark_names), inputs.scenery.sizes
    )
    is_empty = np.array([not len(photo.labels) for photo in labelled])
    are_crops = bool(fills[~is_empty].mean() >= 0.9)
    from_crops = are_crops and collage_seed is not None
    if from_crops:
        scenery += photos[is_empty]
    if _lacks_negatives(photos, scenery, from_crops):
        refuse_without_negatives(
            "the objects fill their pictures" if are_crops else "boxes and ignore regions cover the photos"
        )
    held_scenery = hold_out_scenery(scenery.areas, held_out_pixels)

    def part(name: str, own: Mask, own_scenery: Mask) -> Photos:
        if collage_seed is None or not from_crops:
            return photos[own] + scenery[own_scenery]
        is_plain = np.array([not len(photo.ignore) for photo in scenery.data])
        sources = scenery[is_plain & own_scenery if (is_plain & own_scenery).any() else is_plain].data
        scenes, sides = make_collages(
            labelled[own & fills], sizes[own & fills], sources, seed_for(collage_seed, name)
        )
        collages = Photos(
            Dataset(scenes, labelled.classes, labelled.landmark_names),
            np.array(sides, np.int64).reshape(-1, 2),
        )
        return collages + photos[own & ~fills & ~is_empty] + scenery[own_scenery]

    trained = is_data & ~held
    training, held_out = part("training", trained, ~held_scenery), part("held-out", held, held_scenery)
    # Scenery and collages are each their own group.
    own_groups = -1 - np.arange(len(training))
    if not from_crops:
        own_groups[: trained.sum()] = groups[trained]
    record = PhotoRecord.of_photos(labelled[is_data], fingerprints[: is_data.sum()])
    objects = sum(labelled[trained].counts().values())
    return Material(
        training, held_out, not inputs.has_validation, own_groups, record, from_crops, objects, inputs.digests
    )


def refuse_without_negatives(cause: str) -> NoReturn:
    raise ValueError(
        f"there are no negatives to learn from: {cause}, so give backgrounds, "
        "which are pictures without the objects"
    )


def _check_counts(data: Dataset) -> None:
    counts = {name: count for name, count in data.counts().items() if count}
    check_enough(sum(counts.values()), "objects")
    if few := [f"{name!r} has {count}" for name, count in counts.items() if count < MIN_PER_CLASS]:
        raise ValueError(
            f"each class needs at least {MIN_PER_CLASS} objects, but {listed(few)}; check the spelling, "
            "label more, or choose the other classes by label"
        )


def _with_usable_boxes(data: Dataset, sizes: NDArray[np.int64]) -> Dataset:
    """A box that is tiny or mostly outside its photo becomes an ignore region. Empty classes go."""
    photos, outside, tiny = [], [], []
    for photo, size in zip(data, sizes, strict=True):
        corners, sides = photo.boxes[:, :2], photo.boxes[:, 2:]
        inside = (np.minimum(corners + sides, size) - corners.clip(0)).clip(0).prod(axis=1)
        is_tiny = sides.min(axis=1, initial=np.inf) < _MIN_SIDE
        is_outside = ~is_tiny & (inside < 0.4 * sides.prod(axis=1))
        tiny += [
            f"{photo.box_origin(at)}: {sides[at, 0]:g}x{sides[at, 1]:g}"
            for at in np.flatnonzero(is_tiny).tolist()
        ]
        outside += [
            f"{photo.box_origin(at)}: the photo is {size[0]}x{size[1]}"
            for at in np.flatnonzero(is_outside).tolist()
        ]
        photos.append(photo.ignoring(is_tiny | is_outside))
    total = sum(data.counts().values())
    for faults, what, cause in (
        (outside, "boxes lie mostly outside their photo", "was it resized or turned after it was labelled?"),
        (tiny, f"boxes have a side under {_MIN_SIDE} pixels", "are they shares of the photo's size?"),
    ):
        if len(faults) > _MAX_SHARE_FAULTY * total:
            refuse(faults, total, f"{what} ({cause})")
        warn(faults, total, f"{what} and are left out")
    present = {label for photo in photos for label in photo.labels.tolist()}
    return Dataset(photos, [name for name in data.classes if name in present], data.landmark_names)


def _fills(data: Dataset, sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which pictures are one object with no context."""
    return np.array(
        [
            len(set(photo.labels.tolist())) == 1 and (photo.boxes[:, 2:] >= _FILLS * size).all()
            for photo, size in zip(data, sizes, strict=True)
        ]
    )


def _lacks_negatives(photos: Photos, scenery: Photos, from_crops: bool) -> bool:
    if from_crops:
        return all(len(photo.ignore) for photo in scenery.data)
    return not len(scenery) and all(
        free_share(np.vstack([photo.boxes, photo.ignore]), size) <= _MIN_FREE_SHARE
        for photo, size in zip(photos.data, photos.sizes, strict=True)
    )
