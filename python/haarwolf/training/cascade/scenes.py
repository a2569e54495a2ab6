"""The pictures that negatives come from: backgrounds, and the unlabelled parts of the photos."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf.datasets import Photo
from haarwolf.datasets.survey import Fingerprint
from haarwolf.media.images import ImageLike
from haarwolf.training.cascade.recipe import Recipe

_MAX_HELD_OUT_PIXELS = 60e6
# A photo with less background round its boxes than this many windows is a crop with a margin.
_MIN_FREE_WINDOWS = 16


@dataclass(frozen=True, eq=False)
class Scene:
    image: ImageLike
    width: int
    height: int
    # Boxes and ignore regions, as rows of x, y, width and height.
    keep_out: NDArray[np.float64]

    @classmethod
    def of(cls, photo: Photo, size: Fingerprint) -> "Scene":
        return cls(photo.image, size.width, size.height, np.concatenate([photo.boxes, photo.ignore]))

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def free_pixels(self) -> float:
        """About how many lie outside every region, counted on a grid of 64x64 points."""
        if not len(self.keep_out):
            return self.pixels
        points = 64
        free = np.ones((points, points), bool)
        corners = np.hstack([self.keep_out[:, :2], self.keep_out[:, :2] + self.keep_out[:, 2:]])
        cells = np.rint(corners * points / np.tile([self.width, self.height], 2)).clip(0, points).astype(int)
        for left, top, right, bottom in cells.tolist():
            free[top:bottom, left:right] = False
        return float(free.mean() * self.pixels)


@dataclass(frozen=True)
class Scenes:
    """Each list is in a random order."""

    mined: list[Scene]
    held_out: list[Scene]


def choose_scenes(
    photos: Mapping[Fingerprint, Photo],
    is_held_out: NDArray[np.bool_],
    backgrounds: Mapping[Fingerprint, Photo],
    recipe: Recipe,
) -> Scenes:
    """Held-out photos and a tenth of the backgrounds are never mined, so that they can set the threshold."""
    width, height = recipe.window
    rng = np.random.default_rng(recipe.seed_for("backgrounds"))

    def has_background(scene: Scene) -> bool:
        if len(scene.keep_out) and scene.free_pixels() < _MIN_FREE_WINDOWS * width * height:
            return False
        return scene.width >= width and scene.height >= height

    def shuffled(scenes: list[Scene]) -> list[Scene]:
        usable = list(filter(has_background, scenes))
        return [usable[index] for index in rng.permutation(len(usable))]

    extras = shuffled([Scene.of(photo, size) for size, photo in backgrounds.items()])
    enough = np.searchsorted(np.cumsum([scene.pixels for scene in extras]), _MAX_HELD_OUT_PIXELS) + 1
    spared = min(len(extras) // 10, int(enough))
    mined, held_out = extras[spared:], extras[:spared]
    for (size, photo), held in zip(photos.items(), is_held_out, strict=True):
        if not photo.is_crop:
            (held_out if held else mined).append(Scene.of(photo, size))
    mined, held_out = shuffled(mined), shuffled(held_out)
    if not mined:
        crops = any(photo.is_crop for photo in photos.values())
        cause = (
            "crops show nothing but the object"
            if crops
            else "the photos have no background round their boxes"
        )
        if backgrounds:
            cause += f", and no background is as large as the {width}x{height} window"
        raise ValueError(
            f"there are no negatives to learn from: {cause}; give backgrounds, which are pictures that do "
            "not show the object"
        )
    return Scenes(mined, held_out)
