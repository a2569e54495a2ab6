"""From the user's data to checked photos to learn from, and others to validate on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf._messages import listed, refuse, warn
from haarwolf._progress import Monitor
from haarwolf._types import Indices, Mask
from haarwolf.datasets import Dataset, Photo
from haarwolf.datasets.grouping import exact_groups, near_groups
from haarwolf.datasets.record import PhotoRecord
from haarwolf.datasets.survey import Fingerprint, digest_photos, survey_photos
from haarwolf.training.backgrounds import BackgroundSource, check_backgrounds
from haarwolf.training.collage import make_collages
from haarwolf.training.hold_out import check_enough, hold_out_photos, hold_out_unseen, warn_of_high_figures
from haarwolf.training.scenes import Photos
from haarwolf.training.seeds import seed_for

MIN_PER_CLASS = 5
_HELD_OUT_SHARE = 0.1
# More held-out objects than this would add little to the figures, and be missed in training.
_ENOUGH_HELD_OUT = 2500
# But crowded photos differ so much that it takes this many.
_ENOUGH_PHOTOS = 30
_ENOUGH_SCENERY = 500
_MIN_SIDE = 2
_MAX_SHARE_FAULTY = 0.1
# A box with this share of each of its photo's sides has no context.
_FILLS = 0.95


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
    """``learnt`` holds the photos that the model to start from knows."""
    _check_counts(data)
    labelled = data
    if validation is not None:
        labelled += validation.only(set(data.used_classes).intersection(validation.classes))
    fingerprints = survey_photos(labelled, threads, monitor)
    extras, extra_fingerprints = check_backgrounds(backgrounds, labelled, fingerprints, threads, monitor)
    digests = {
        "photos or boxes": digest_photos(labelled, fingerprints),
        "backgrounds": digest_photos(extras, extra_fingerprints),
    }
    sizes = _sizes(fingerprints)
    labelled = _with_usable_boxes(labelled, sizes)
    _check_counts(labelled[: len(data)])
    groups, is_learnt = near_groups(labelled, fingerprints), learnt.knows(labelled, fingerprints)
    is_data = np.arange(len(labelled)) < len(data)
    counts = np.array(
        [(photo.labels[:, None] == np.array(labelled.classes)).sum(axis=0) for photo in labelled]
    )
    if validation is None:
        enough = _ENOUGH_HELD_OUT * max(len(labelled.classes) / 20, 1)
        share = min(_HELD_OUT_SHARE, max(enough / counts.sum(), _ENOUGH_PHOTOS / len(labelled)))
        held = hold_out_unseen(counts, fingerprints, groups, share, is_learnt)
    else:
        held = _unseen_validation(counts, fingerprints, groups, is_data, is_learnt)
    if not sum(labelled[held].counts().values()):
        raise ValueError(
            "no object is left to validate on: training needs objects in at least two different photos"
            if validation is None
            else "the validation photos hold no objects, or are all copies of training photos"
        )

    scenery = _as_scenery(extras, labelled, _sizes(extra_fingerprints))
    photos, fills = Photos(labelled, sizes), _fills(labelled, sizes)
    is_empty = np.array([not len(photo.labels) for photo in labelled])
    from_crops = bool(fills[~is_empty].mean() >= 0.9)
    if from_crops:
        scenery += photos[is_empty]
    _check_negatives(labelled, sizes, scenery, from_crops)
    share = _HELD_OUT_SHARE * min(1, _ENOUGH_SCENERY / max(len(scenery), 1))
    held_scenery = hold_out_photos(np.zeros(len(scenery)), share=share)

    def part(name: str, own: NDArray[np.bool_], own_scenery: NDArray[np.bool_]) -> Photos:
        if not from_crops:
            return photos[own] + scenery[own_scenery]
        is_plain = np.array([not len(photo.ignore) for photo in scenery.data])
        sources = scenery[is_plain & own_scenery if (is_plain & own_scenery).any() else is_plain].data
        scenes, sides = make_collages(
            labelled[own & fills], sizes[own & fills], sources, seed_for(seed, name)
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
    record = PhotoRecord.of_photos(labelled[: len(data)], fingerprints[: len(data)])
    objects = int(counts[trained].sum())
    return Material(training, held_out, validation is None, own_groups, record, from_crops, objects, digests)


def _check_counts(data: Dataset) -> None:
    counts = {name: count for name, count in data.counts().items() if count}
    check_enough(sum(counts.values()), "objects")
    if few := [f"{name!r} has {count}" for name, count in counts.items() if count < MIN_PER_CLASS]:
        raise ValueError(
            f"each class needs at least {MIN_PER_CLASS} objects, but {listed(few)}; check the spelling, "
            "label more, or choose the other classes by label"
        )


def _sizes(fingerprints: list[Fingerprint]) -> NDArray[np.int64]:
    return np.array([(each.width, each.height) for each in fingerprints], np.int64).reshape(-1, 2)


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
        photos.append(_ignoring(photo, is_tiny | is_outside))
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


def _ignoring(photo: Photo, unwanted: NDArray[np.bool_]) -> Photo:
    if not unwanted.any():
        return photo
    regions = photo.boxes[unwanted]
    return photo.replace(
        boxes=photo.boxes[~unwanted],
        labels=photo.labels[~unwanted],
        landmarks=None if photo.landmarks is None else photo.landmarks[~unwanted],
        rough_landmarks=photo.rough_landmarks[~unwanted],
        box_origins=[photo.box_origin(at) for at in np.flatnonzero(~unwanted).tolist()],
        ignore=np.vstack([photo.ignore, regions]),
        ignore_labels=[*photo.ignore_labels, *[""] * len(regions)],
        crowds=[*photo.crowds, *[False] * len(regions)],
    )


def _unseen_validation(
    counts: NDArray[np.int64],
    fingerprints: list[Fingerprint],
    groups: Indices,
    is_data: Mask,
    is_learnt: Mask,
) -> Mask:
    """The validation photos, less the near-duplicates of training photos, which would validate nothing."""
    unseen = ~np.isin(groups, groups[is_data | is_learnt])
    if counts[unseen].any():
        return unseen
    exact = exact_groups(fingerprints)
    if counts[unseen := ~np.isin(exact, exact[is_data])].any():
        warn_of_high_figures("the validation photos are all near-duplicates of training photos")
    return unseen


def _as_scenery(backgrounds: list[Photo], like: Dataset, sizes: NDArray[np.int64]) -> Photos:
    """Whatever is labelled on a background is neither learnt nor mined."""
    photos = [
        Photo(each.image, (), ignore=np.vstack([each.boxes, each.ignore]), origin=each.origin)
        for each in backgrounds
    ]
    return Photos(Dataset(photos, like.classes, like.landmark_names), sizes)


def _fills(data: Dataset, sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which pictures are one object with no context."""
    return np.array(
        [
            len(set(photo.labels.tolist())) == 1 and (photo.boxes[:, 2:] >= _FILLS * size).all()
            for photo, size in zip(data, sizes, strict=True)
        ]
    )


def _check_negatives(data: Dataset, sizes: NDArray[np.int64], scenery: Photos, from_crops: bool) -> None:
    if from_crops and all(len(photo.ignore) for photo in scenery.data):
        cause = "the objects fill their pictures"
    elif not len(scenery) and _is_all_labelled(data, sizes):
        cause = "boxes and ignore regions cover the photos"
    else:
        return
    raise ValueError(
        f"there are no negatives to learn from: {cause}, so give backgrounds, "
        "which are pictures without the objects"
    )


def _is_all_labelled(data: Dataset, sizes: NDArray[np.int64]) -> bool:
    """Whether next to nothing lies outside the boxes and ignore regions, on a coarse grid."""
    places = (np.arange(32) + 0.5) / 32
    for photo, size in zip(data, sizes, strict=True):
        regions = np.vstack([photo.boxes, photo.ignore]) / np.tile(size, 2)
        within = (regions[:, :2, None] <= places) & (places <= (regions[:, :2] + regions[:, 2:])[..., None])
        if np.mean(within[:, 0].T @ within[:, 1]) < 0.97:
            return False
    return True
