"""Reading every picture of a data set once, to name the damaged, and to learn sizes and copies."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from haarwolf._messages import refuse
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets.photo import Photo
from haarwolf.media.images import Grey, as_grey
from haarwolf.media.images.duplicates import Thumbnails, thumbnail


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


def survey_photos(photos: Sequence[Photo], threads: int, monitor: Monitor) -> list[Fingerprint]:
    """One fingerprint per photo. Photos that cannot be read are refused together."""
    results = fingerprints_or_faults(photos, threads, monitor, "checking photos")
    refuse([result for result in results if isinstance(result, str)], len(photos), "images cannot be read")
    return [result for result in results if isinstance(result, Fingerprint)]


def fingerprints_or_faults(
    photos: Sequence[Photo], threads: int, monitor: Monitor, description: str
) -> list[Fingerprint | str]:
    """For each photo its fingerprint, or its name and why it cannot be read."""
    return list(monitor.track(map_on_threads(_read, photos, threads), len(photos), description))


def digest_photos(photos: Iterable[Photo], fingerprints: Iterable[Fingerprint]) -> str:
    """Changes with the pixels or with anything that is labelled on them; for a checkpoint."""
    digest = hashlib.sha256()
    for photo, fingerprint in zip(photos, fingerprints, strict=True):
        parts = (photo.boxes, photo.labels, photo.ignore, photo.ignore_labels, photo.landmarks)
        digest.update(repr((fingerprint, [part.tolist() for part in parts if part is not None])).encode())
    return digest.hexdigest()


def _read(photo: Photo, _threads: int) -> Fingerprint | str:
    try:
        grey = as_grey(photo.image, "the image")
    except (OSError, ValueError) as error:
        return str(error) if str(error).startswith(photo.origin) else f"{photo.origin}: {error}"
    return Fingerprint.of(grey)
