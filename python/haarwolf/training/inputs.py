"""Reading all that a trainer is given once, before any work: photos, validation photos and backgrounds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf._progress import Monitor
from haarwolf._types import Mask
from haarwolf.datasets import Dataset, Photo
from haarwolf.datasets.survey import Fingerprint, digest_photos, survey_photos
from haarwolf.training.backgrounds import BackgroundSource, backgrounds_from_bgr, check_backgrounds
from haarwolf.training.scenes import Photos


@dataclass(frozen=True)
class Inputs:
    """Pictures that can be read. Each kind of detector has its own rules for their boxes."""

    # The training data, and then the validation photos.
    labelled: Dataset
    fingerprints: list[Fingerprint]
    is_data: Mask
    has_validation: bool
    # The backgrounds. Whatever is labelled on one is an ignore region.
    scenery: Photos
    # What a checkpoint knows them by.
    digests: dict[str, str]

    @property
    def sizes(self) -> NDArray[np.int64]:
        return _sizes(self.fingerprints)


def in_rgb(
    data: Dataset, validation: Dataset | None, backgrounds: BackgroundSource
) -> tuple[Dataset, Dataset | None, BackgroundSource]:
    """With the pictures that are arrays taken to have OpenCV's order of colours."""
    validation = None if validation is None else validation.from_bgr()
    return data.from_bgr(), validation, backgrounds_from_bgr(backgrounds)


def check_inputs(
    data: Dataset, validation: Dataset | None, backgrounds: BackgroundSource, threads: int, monitor: Monitor
) -> Inputs:
    labelled, count = data, len(data)
    if validation is not None:
        labelled += validation.only(set(data.used_classes).intersection(validation.classes))
    fingerprints = survey_photos(labelled, threads, monitor)
    extras, extra_fingerprints = check_backgrounds(backgrounds, labelled, fingerprints, threads, monitor)
    digests = {
        "photos or boxes": digest_photos(labelled[:count], fingerprints[:count]),
        "validation photos": digest_photos(labelled[count:], fingerprints[count:]),
        "backgrounds": digest_photos(extras, extra_fingerprints),
    }
    unlabelled = [
        Photo(each.image, (), ignore=np.vstack([each.boxes, each.ignore]), origin=each.origin)
        for each in extras
    ]
    scenery = Photos(Dataset(unlabelled), _sizes(extra_fingerprints))
    is_data = np.arange(len(labelled)) < count
    return Inputs(labelled, fingerprints, is_data, validation is not None, scenery, digests)


def _sizes(fingerprints: list[Fingerprint]) -> NDArray[np.int64]:
    return np.array([(each.width, each.height) for each in fingerprints], np.int64).reshape(-1, 2)
