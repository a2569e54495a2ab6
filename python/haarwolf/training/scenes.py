"""Photos with their boxes, as the core takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from haarwolf import _core
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection.polygons import NO_OUTLINE
from haarwolf.learning.scenes import SceneCache
from haarwolf.media.images import Pixels, as_pixels
from haarwolf.training.collage import Collage

_ROUGH_LANDMARK_WEIGHT = 0.25
# Code that runs ONNX files shrinks a photo without smoothing it first. From this factor that aliases much, so
# every other photo is shrunk that way.
_ALIASED_FROM = 2.0


@dataclass(frozen=True)
class Photos:
    """Checked photos with their widths and heights."""

    data: Dataset
    sizes: NDArray[np.int64]

    @property
    def areas(self) -> NDArray[np.int64]:
        areas: NDArray[np.int64] = self.sizes.prod(axis=1)
        return areas

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, chosen: Sequence[int] | NDArray[np.bool_]) -> "Photos":
        return Photos(self.data[chosen], self.sizes[chosen])

    def __add__(self, other: "Photos") -> "Photos":
        return Photos(self.data + other.data, np.concatenate([self.sizes, other.sizes]))


def pixels_of(photo: Photo) -> Pixels:
    return photo.image.render() if isinstance(photo.image, Collage) else as_pixels(photo.image, photo.origin)


def free_share(regions: NDArray[np.float64], size: ArrayLike) -> float:
    """About how much of a picture lies outside all these boxes, counted on a grid of 64x64 points."""
    places, shares = (np.arange(64) + 0.5) / 64, regions / np.tile(size, 2)
    within = (shares[:, :2, None] <= places) & (places <= (shares[:, :2] + shares[:, 2:])[..., None])
    return 1 - float(np.mean(within[:, 0].T @ within[:, 1]))


def _aliased(pixels: Pixels, by: float) -> Pixels:
    size = [max(round(side / by), 1) for side in pixels.shape[1::-1]]
    small = Image.fromarray(pixels).transform(
        (size[0], size[1]), Image.Transform.AFFINE, (by, 0, 0, 0, by, 0), Image.Resampling.BILINEAR
    )
    return np.asarray(small)


class Scenes(SceneCache):
    """``may_alias`` is for a model that goes by sizes relative to the photo."""

    def __init__(
        self, photos: Photos, shrinking: ArrayLike, cache_bytes: float, may_alias: bool = False
    ) -> None:
        self._data, self._may_alias = photos.data, may_alias
        self._shrinking = np.broadcast_to(np.asarray(shrinking, float), len(photos))
        self._numbers = {name: number for number, name in enumerate(self._data.classes)}
        counts = np.array(list(self._data.counts().values())).clip(1)
        # Rare classes are learnt from more often, though not as often as common ones.
        self._class_weights = (counts / counts.max()) ** -0.5
        self.weights = np.array([self._class_weights[self._classes(photo)].sum() for photo in self._data])
        super().__init__(photos.areas, self._shrinking, cache_bytes)

    def _decode(self, index: int) -> _core.Scene:
        photo = self._data[index]
        classes, pixels, shrinking = self._classes(photo), pixels_of(photo), self._shrinking[index]
        scale = 1.0
        if self._may_alias and shrinking >= _ALIASED_FROM and index % 2:
            pixels, scale, shrinking = _aliased(pixels, shrinking), 1 / shrinking, 1
        labels = {
            "boxes": scale * photo.boxes,
            "classes": classes,
            "weights": self._class_weights[classes],
            "landmarks": np.empty((len(classes), 0, 2))
            if photo.landmarks is None
            else scale * photo.landmarks,
            "landmark_weights": np.where(photo.rough_landmarks, _ROUGH_LANDMARK_WEIGHT, 1.0),
            "ignored": scale * photo.ignore,
        }
        if photo.outlines is not None:
            labels["outline_points"] = scale * np.concatenate([NO_OUTLINE, *photo.outlines])
            labels["outline_lengths"] = np.array(list(map(len, photo.outlines)), np.int64)
        return _core.Scene(np.atleast_3d(pixels), labels, shrinking)

    def _classes(self, photo: Photo) -> NDArray[np.int64]:
        return np.array([self._numbers[label] for label in photo.labels.tolist()], np.int64)
