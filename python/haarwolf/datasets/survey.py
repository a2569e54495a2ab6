"""Reading every picture of a data set once, to name the damaged, and to learn sizes and copies."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from haarwolf._messages import summary
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets.photo import Photo
from haarwolf.media.images import Grey, ImageLike, as_grey
from haarwolf.media.images.duplicates import Thumbnails, thumbnail

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Equal for two pictures exactly when their grey pixels are, whatever their files are called."""

    width: int
    height: int
    checksum: bytes
    thumbnail: Thumbnails = field(compare=False, repr=False)

    @classmethod
    def of(cls, grey: Grey) -> "Fingerprint":
        checksum = hashlib.blake2b(grey.data, digest_size=16).digest()
        return cls(grey.shape[1], grey.shape[0], checksum, thumbnail(grey))

    @property
    def pixels(self) -> int:
        return self.width * self.height


class UnreadableImagesError(ValueError):
    """The message names the first few, and ``faults`` all of them."""

    def __init__(self, message: str, faults: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.faults = faults


def survey_photos(photos: Sequence[Photo], threads: int, monitor: Monitor) -> list[Fingerprint]:
    """One fingerprint per photo. Photos that cannot be read are refused together."""
    return list(without_faults(fingerprints_or_faults(photos, threads, monitor, "checking photos")))


def fingerprints_or_faults(
    photos: Sequence[Photo], threads: int, monitor: Monitor, description: str
) -> Iterator[Fingerprint | str]:
    def fingerprint(index: int) -> Fingerprint:
        return Fingerprint.of(as_grey(photos[index].image, "the image"))

    return read_each(fingerprint, [photo.origin for photo in photos], threads, monitor, description)


def read_each(
    read: Callable[[int], Result], origins: Sequence[str], threads: int, monitor: Monitor, description: str
) -> Iterator[Result | str]:
    """For each photo what ``read`` makes of its index, or else its name and why it cannot be read."""

    def attempt(index: int, _threads: int) -> Result | str:
        try:
            return read(index)
        except (OSError, ValueError) as error:
            return str(error) if str(error).startswith(origins[index]) else f"{origins[index]}: {error}"

    return monitor.track(map_on_threads(attempt, range(len(origins)), threads), len(origins), description)


def without_faults(results: Iterable[Result | str]) -> Iterator[Result]:
    """The results up to the first fault. The rest are only checked, so that all faults are named at once."""
    faults, count = [], 0
    for result in results:
        count += 1
        if isinstance(result, str):
            faults.append(result)
        elif not faults:
            yield result
    if faults:
        raise UnreadableImagesError(summary(faults, count, "images cannot be read"), faults)


def origins_of(named: Iterable[tuple[str, ImageLike]]) -> list[str]:
    return [os.fspath(image) if isinstance(image, str | os.PathLike) else name for name, image in named]


def digest_photos(photos: Iterable[Photo], fingerprints: Iterable[Fingerprint]) -> str:
    """Changes with the pixels or with anything that is labelled on them; for a checkpoint."""
    digest = hashlib.sha256()
    for photo, fingerprint in zip(photos, fingerprints, strict=True):
        parts = (photo.boxes, photo.labels, photo.ignore, photo.ignore_labels, photo.landmarks)
        digest.update(repr((fingerprint, [part.tolist() for part in parts if part is not None])).encode())
        for outline in () if photo.outlines is None else photo.outlines:
            digest.update(outline.tobytes())
    return digest.hexdigest()
