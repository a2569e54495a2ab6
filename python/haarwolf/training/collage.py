"""Scenes made from crops that have no context.

Pieces of background are pasted in just as the objects are, so that a seam says nothing about what lies
within it. Each piece has a border of random width, so that a seam does not show where the box ends.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf.datasets import Photo
from haarwolf.media.images import Pixels, as_pixels

# The mean side at which crops are pasted, at most. The networks see no finer detail than this.
_GREATEST_SIDE = 64
_CELLS = 4
_OBJECTS = _CELLS**2 // 2
_MIN_PLACEMENTS = 2400
_MAX_BORDER = 0.2


@dataclass(frozen=True)
class _Piece:
    """``photo`` is a crop, or None for a piece of background."""

    photo: Photo | None
    box: tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Collage:
    """Stands in for an image, which is drawn only when it is needed."""

    size: tuple[int, int]
    pieces: list[_Piece]
    backgrounds: Sequence[Photo]
    seed: int

    def render(self) -> Pixels:
        rng = np.random.default_rng(self.seed)
        chosen = rng.choice(len(self.backgrounds), 8)
        sources: dict[int, Image.Image] = {}

        def background(width: int, height: int, is_large: bool) -> Image.Image:
            # One large picture is enough for a scene, and decoding more would be slow.
            index = int(chosen[0] if is_large else rng.choice(chosen))
            if index not in sources:
                sources[index] = _picture(self.backgrounds[index])
            return _random_part(rng, sources[index], width, height)

        first = sources[int(chosen[0])] = _picture(self.backgrounds[int(chosen[0])])
        is_large = first.width >= self.size[0] / 2 and first.height >= self.size[1] / 2
        canvas = Image.new("RGB", self.size)
        step = self.size if is_large else tuple(max(side // 5, 1) for side in self.size)
        for y in range(0, self.size[1], step[1]):
            for x in range(0, self.size[0], step[0]):
                canvas.paste(background(step[0], step[1], is_large), (x, y))
        for piece in self.pieces:
            x, y, width, height = piece.box
            if piece.photo is None:
                content = background(width, height, is_large)
            else:
                content = _picture(piece.photo).resize((width, height), Image.Resampling.BILINEAR)
            _paste(rng, canvas, content, x, y)
        return np.asarray(canvas)


def make_collages(
    crops: Sequence[Photo], sizes: NDArray[np.int64], backgrounds: Sequence[Photo], seed: int
) -> tuple[list[Photo], list[tuple[int, int]]]:
    """Scenes that show each crop at least once, and their sizes. Sizes are widths and heights."""
    rng = np.random.default_rng(seed)
    laps = min(math.ceil(_MIN_PLACEMENTS / max(len(crops), 1)), 8)
    order = np.concatenate([rng.permutation(len(crops)) for _ in range(laps)])
    scenes, scene_sizes = [], []
    for start in range(0, len(order), _OBJECTS):
        chosen = order[start : start + _OBJECTS]
        own_sides = np.sqrt(sizes[chosen].prod(axis=1))
        sides = np.minimum(own_sides, _GREATEST_SIDE) * rng.uniform(0.7, 1.1)
        placed = np.rint(sizes[chosen] * (sides / own_sides)[:, None]).astype(int).clip(2)
        cell = np.ceil(placed.max(axis=0) * rng.uniform(1.5, 1.9, 2)).astype(int)
        pieces = []
        for turn, number in enumerate(rng.permutation(_CELLS**2)):
            size = placed[turn % len(chosen)]
            corner = cell * divmod(number, _CELLS) + np.rint((cell - size) * rng.uniform(0.3, 0.7, 2))
            box = (int(corner[0]), int(corner[1]), int(size[0]), int(size[1]))
            pieces.append(_Piece(crops[chosen[turn]] if turn < len(chosen) else None, box))
        width, height = (_CELLS * cell).tolist()
        collage = Collage((width, height), pieces, backgrounds, int(rng.integers(2**32)))
        scenes.append(_labelled(collage, sizes[chosen]))
        scene_sizes.append(collage.size)
    return scenes, scene_sizes


def _labelled(collage: Collage, sizes: NDArray[np.int64]) -> Photo:
    crops = [piece.photo for piece in collage.pieces if piece.photo is not None]
    boxes = np.array([piece.box for piece in collage.pieces if piece.photo is not None], float)
    landmarks = None
    if known := [crop.landmarks[0] for crop in crops if crop.landmarks is not None]:
        landmarks = boxes[:, None, :2] + np.array(known) * (boxes[:, 2:] / sizes)[:, None]
    return Photo(
        collage,  # type: ignore[arg-type]
        boxes,
        [crop.labels[0] for crop in crops],
        landmarks=landmarks,
        rough_landmarks=[crop.rough_landmarks[0] for crop in crops],
        origin=f"a scene made with {crops[0].origin}",
    )


def _picture(photo: Photo) -> Image.Image:
    return Image.fromarray(as_pixels(photo.image, photo.origin))


def _random_part(rng: np.random.Generator, picture: Image.Image, width: int, height: int) -> Image.Image:
    largest = min(picture.width / width, picture.height / height)
    scale = largest * (min(1 / largest, 0.8) ** rng.random())
    slack = np.maximum(np.subtract(picture.size, (scale * width, scale * height)) - 1e-6, 0)
    left, top = slack * rng.random(2)
    box = left, top, min(left + scale * width, picture.width), min(top + scale * height, picture.height)
    return picture.resize((width, height), Image.Resampling.BILINEAR, box)


def _paste(rng: np.random.Generator, canvas: Image.Image, content: Image.Image, x: int, y: int) -> None:
    """With a border that continues the content and fades into the canvas."""
    sides = np.array(content.size[::-1])
    borders = np.ceil(sides[:, None] * rng.uniform(0.02, _MAX_BORDER, (2, 2))).astype(int)
    pixels = np.asarray(content.convert("RGB"))
    padded = np.pad(pixels, [*borders, (0, 0)], "edge" if rng.random() < 0.5 else "symmetric")
    ramps = []
    for length, (before, after) in zip(padded.shape, borders, strict=False):
        places, fade = np.arange(length) + 0.5, rng.uniform(0.3, 1.3)
        ramps.append(np.minimum(places / (before * fade), places[::-1] / (after * fade)).clip(0, 1))
    mask = Image.fromarray(np.rint(255 * np.outer(*ramps)).astype(np.uint8))
    canvas.paste(Image.fromarray(padded), (x - int(borders[1, 0]), y - int(borders[0, 0])), mask)
