"""The pictures that negatives come from: backgrounds, and the unlabelled parts of the photos."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf.media.images import ImageLike
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.material import Material, refuse_without_negatives
from haarwolf.training.scenes import Photos, free_share

# A photo with less background round its boxes than this many windows is a crop with a margin.
_MIN_FREE_WINDOWS = 16


@dataclass(frozen=True, eq=False)
class Scene:
    image: ImageLike
    width: int
    height: int
    # Boxes and ignore regions, as rows of x, y, width and height.
    keep_out: NDArray[np.float64]

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def free_pixels(self) -> float:
        """About how many lie outside every region."""
        return free_share(self.keep_out, (self.width, self.height)) * self.pixels


@dataclass(frozen=True)
class Scenes:
    """Each list is in a random order."""

    mined: list[Scene]
    held_out: list[Scene]


def choose_scenes(material: Material, recipe: Recipe) -> Scenes:
    """The pictures that have room for negatives. Held-out ones are never mined, and set the threshold."""
    width, height = recipe.window
    rng = np.random.default_rng(recipe.seed_for("backgrounds"))

    def has_background(scene: Scene) -> bool:
        if len(scene.keep_out) and scene.free_pixels() < _MIN_FREE_WINDOWS * width * height:
            return False
        return scene.width >= width and scene.height >= height

    def shuffled(photos: Photos) -> list[Scene]:
        scenes = (
            Scene(photo.image, size[0], size[1], np.vstack([photo.boxes, photo.ignore]))
            for photo, size in zip(photos.data, photos.sizes.tolist(), strict=True)
        )
        usable = list(filter(has_background, scenes))
        return [usable[index] for index in rng.permutation(len(usable))]

    mined, held_out = shuffled(material.training), shuffled(material.held_out)
    if not mined:
        refuse_without_negatives("the photos have no background round their boxes")
    return Scenes(mined, held_out)
