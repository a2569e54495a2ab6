"""The good photos: each is read once to check it, and their sizes and exposures choose how they are shown."""

from collections.abc import Sequence

import numpy as np

from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.datasets.survey import Fingerprint, origins_of, read_each, without_faults
from haarwolf.media.images import ImageLike, Pixels, as_grey, as_pixels

LEAST_PHOTOS = 6
_CACHE_BYTES = 500e6
# The side of a square with the working size's area.
_MOST_SIZE, _LEAST_SIZE = 576, 96
_MOST_ENLARGEMENT = 2
# Of the logarithms of the photos' brightness. Below this the light is steady, and a darker part is a fault.
_STEADY_DEVIATION = 0.1


class GoodPhotos:
    """Without exact copies. The first ones stay decoded."""

    def __init__(
        self, named: Sequence[tuple[str, ImageLike]], bgr: bool, threads: int, monitor: Monitor
    ) -> None:
        self._named, self._bgr = named, bgr
        self._kept: dict[int, Pixels] = {}
        firsts: dict[Fingerprint, tuple[int, float]] = {}
        results, used = read_each(self._read, origins_of(named), threads, monitor, "reading photos"), 0
        for index, (fingerprint, brightness, pixels) in enumerate(without_faults(results)):
            firsts.setdefault(fingerprint, (index, brightness))
            used += pixels.nbytes
            if used <= _CACHE_BYTES:
                self._kept[index] = pixels
        if len(firsts) < LEAST_PHOTOS:
            raise ValueError(f"an inspector needs {LEAST_PHOTOS} different good photos, not {len(firsts)}")
        self._indices, self._brightness = zip(*firsts.values(), strict=True)
        self.sizes = np.array([(each.width, each.height) for each in firsts], np.int64)

    def _read(self, index: int) -> tuple[Fingerprint, float, Pixels]:
        pixels = self._decode(index)
        grey = as_grey(pixels)
        return Fingerprint.of(grey), float(grey[::2, ::2].mean()), pixels

    def _decode(self, index: int) -> Pixels:
        name, image = self._named[index]
        return as_pixels(image, name, bgr=self._bgr)

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, row: int) -> Pixels:
        index = self._indices[row]
        return self._kept[index] if index in self._kept else self._decode(index)

    def sizing(self, size: int | None) -> State:
        """Where all photos have one size, a larger or smaller one is taken to show the same view."""
        sides, brightness = np.sqrt(self.sizes.prod(axis=1)), np.maximum(self._brightness, 1)
        enlargement = np.inf if size or np.ptp(sides) == 0 else _MOST_ENLARGEMENT
        size = size or np.clip(_MOST_ENLARGEMENT * sides.max(), _LEAST_SIZE, _MOST_SIZE)
        is_steady = np.log(brightness).std() < _STEADY_DEVIATION
        return {
            "size": np.array(float(size)),
            "max_scale": np.array(min(enlargement, 64.0), float),
            "brightness": np.array(0.0 if is_steady else np.median(brightness)),
        }
