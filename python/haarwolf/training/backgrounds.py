"""Checking the extra pictures that a trainer takes negatives from."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf._messages import refuse, warn
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo, as_backgrounds, read_dataset
from haarwolf.datasets.survey import Fingerprint, fingerprints_or_faults
from haarwolf.detection import UNNAMED
from haarwolf.media.images import ImageLike

BackgroundSource = Dataset | Iterable[ImageLike] | StrPath | None

# More damaged files than both of these point to a wrong list, or to a copy that did not finish.
_FEW_DAMAGED = 3
_SHARE_DAMAGED = 0.1


def backgrounds_from_bgr(source: BackgroundSource) -> BackgroundSource:
    """With those that are arrays taken to have OpenCV's order of colours."""
    if source is None or isinstance(source, str | os.PathLike):
        return source
    return source.from_bgr() if isinstance(source, Dataset) else as_backgrounds(source, bgr=True)


def check_backgrounds(
    source: BackgroundSource,
    labelled: Dataset,
    labelled_fingerprints: Sequence[Fingerprint],
    threads: int,
    monitor: Monitor,
) -> tuple[list[Photo], list[Fingerprint]]:
    """The backgrounds that add something to the ``labelled`` photos, each once, with their fingerprints.

    A few damaged ones are named and passed over. One that is also a labelled photo is dropped, because that
    photo is mined with its boxes kept out; one that is also a crop is refused. The backgrounds of a
    Dataset keep their own boxes and ignore regions, which must be kept out of mining too.
    """
    if source is None:
        return [], []
    given = source if isinstance(source, Dataset) else as_backgrounds(source)
    if isinstance(source, str | os.PathLike):
        given = _without_annotated(given, source, labelled)
        given = _without_neighbours(given, labelled) if Path(source).is_dir() else given
    results = list(fingerprints_or_faults(given, threads, monitor, "checking backgrounds"))
    damaged = [result for result in results if isinstance(result, str)]
    if len(damaged) > max(_FEW_DAMAGED, _SHARE_DAMAGED * len(given)) or 2 * len(damaged) >= len(given):
        refuse(damaged, len(given), "backgrounds cannot be read")
    warn(damaged, len(given), "backgrounds cannot be read and are passed over")

    distinct: dict[Fingerprint, Photo] = {}
    for photo, result in zip(given, results, strict=True):
        if isinstance(result, Fingerprint):
            distinct.setdefault(result, photo)
    twins = dict(zip(labelled_fingerprints, labelled, strict=True))
    shared = [fingerprint for fingerprint in distinct if fingerprint in twins]
    if labelled.is_crops:
        pairs = [f"{distinct[fingerprint].origin} is {twins[fingerprint].origin}" for fingerprint in shared]
        refuse(pairs, len(given), "backgrounds are also given as objects")
    if shared:
        monitor.say(f"{len(shared)} backgrounds are labelled photos, and their boxes are kept out of mining")
    kept = {fingerprint: photo for fingerprint, photo in distinct.items() if fingerprint not in twins}
    return list(kept.values()), list(kept)


def _without_annotated(given: Dataset, source: StrPath, labelled: Dataset) -> Dataset:
    """Without the photos that the annotations of ``source`` show to hold the object.

    They are not among the labelled photos, so they may be those of a test split.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            annotated = read_dataset(source, "all", unlabelled="skip")
    except (OSError, ValueError):
        return given
    if annotated.is_crops:
        return given
    common = set(annotated.classes).intersection(labelled.classes)
    if UNNAMED not in annotated.classes + labelled.classes and not labelled.is_crops:
        if not common:
            return given
        annotated = annotated.only(common)
    with_objects = _real_paths(photo for photo in annotated if len(photo.boxes) or len(photo.ignore))
    if not labelled.is_crops:
        with_objects -= _real_paths(labelled)
    dropped = [bool(with_objects & _real_paths([photo])) for photo in given]
    names = [photo.origin for photo, drop in zip(given, dropped, strict=True) if drop]
    warn(names, len(given), "backgrounds are passed over, because their annotations show objects in them")
    return given[[index for index, drop in enumerate(dropped) if not drop]]


def _without_neighbours(given: Dataset, labelled: Dataset) -> Dataset:
    """Without the other images in the labelled photos' own folders, which may be for tests or unlabelled."""
    own = set() if labelled.is_crops else _real_paths(photo for photo in labelled if len(photo.boxes))
    homes, every = {Path(path).parent for path in own}, _real_paths(labelled)
    paths = [os.path.realpath(str(photo.image)) for photo in given]
    dropped = [Path(path).parent in homes and path not in every for path in paths]
    names = [photo.origin for photo, drop in zip(given, dropped, strict=True) if drop]
    cause = (
        "because they lie among the labelled photos; if they show no object, give a text file that lists them"
    )
    warn(names, len(given), f"backgrounds are passed over, {cause}")
    return given[[index for index, drop in enumerate(dropped) if not drop]]


def _real_paths(photos: Iterable[Photo]) -> set[str]:
    return {os.path.realpath(photo.image) for photo in photos if isinstance(photo.image, str | os.PathLike)}
