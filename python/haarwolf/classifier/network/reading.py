"""A classifier's photos, each decoded once to check it, to know its copies and to keep it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf import _core
from haarwolf._progress import Monitor
from haarwolf._types import Floats, Indices, Mask
from haarwolf.datasets.survey import Fingerprint, origins_of, read_each, without_faults
from haarwolf.learning.scenes import CACHE_BYTES, SceneCache, scene_bytes
from haarwolf.learning.symmetry import SIDE, crops_per_class
from haarwolf.media.images import ImageLike, Pixels, as_grey, as_pixels

# Photos are kept this much larger than the working size, for the samples that enlarge them.
_SPARE_DETAIL = 1.4


class LabelledScenes(SceneCache):
    """``sketches`` are small squares of the photos that ``is_sketched``, some of each class."""

    def __init__(
        self,
        named: Sequence[tuple[str, ImageLike]],
        labels: Indices,
        size: int,
        bgr: bool,
        threads: int,
        monitor: Monitor,
    ) -> None:
        self._named, self._size, self._bgr, self.labels = named, size, bgr, labels
        self.is_sketched = firsts_of_classes(labels, crops_per_class(labels.max() + 1))
        self.fingerprints, sketches, kept, used = list[Fingerprint](), [], {}, 0.0
        results = read_each(self._read, origins_of(named), threads, monitor, "reading photos")
        for index, (fingerprint, scene, sketch) in enumerate(without_faults(results)):
            self.fingerprints.append(fingerprint)
            sketches += [] if sketch is None else [sketch]
            used += float(scene_bytes(fingerprint.pixels / self._shrinking(fingerprint.pixels) ** 2))
            if used <= CACHE_BYTES:
                kept[index] = scene
        self.sketches = np.array(sketches)
        self.sizes = np.array([(each.width, each.height) for each in self.fingerprints])
        areas = self.sizes.prod(axis=1)
        super().__init__(areas, self._shrinking(areas), CACHE_BYTES)
        self._kept = kept

    def _read(self, index: int) -> tuple[Fingerprint, _core.Scene, Pixels | None]:
        pixels, sketch = self._pixels(index), None
        if self.is_sketched[index]:
            small = Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
            sketch = np.asarray(small.convert("RGB"))
        return Fingerprint.of(as_grey(pixels)), self._scene(index, pixels), sketch

    def _decode(self, index: int) -> _core.Scene:
        return self._scene(index, self._pixels(index))

    def _pixels(self, index: int) -> Pixels:
        name, image = self._named[index]
        return as_pixels(image, name, bgr=self._bgr)

    def _shrinking(self, area: int | NDArray[np.int64]) -> Floats:
        factor = np.sqrt(area) / (_SPARE_DETAIL * self._size)
        # Resampling twice blurs, which a small saving does not repay.
        return np.where(factor < 1.25, 1.0, factor)

    def _scene(self, index: int, pixels: Pixels) -> _core.Scene:
        height, width = pixels.shape[:2]
        one_object = {
            "boxes": np.array([[0.0, 0.0, width, height]]),
            "classes": self.labels[[index]].astype(np.int64),
            "weights": np.ones(1),
            "landmarks": np.empty((1, 0, 2)),
            "landmark_weights": np.ones(1),
            "ignored": np.empty((0, 4)),
        }
        return _core.Scene(np.atleast_3d(pixels), one_object, float(self._shrinking(width * height)))


def firsts_of_classes(labels: Indices, most: int) -> Mask:
    order = np.argsort(labels, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.asarray(ranks < most)
