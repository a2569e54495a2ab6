"""Made-up scenes of overlapping shapes. Their boxes are exact, which teaches edges and the parting of
neighbours better than a few thousand labelled photos do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

import haarwolf as hw

SIDE = 256
SHAPES = ("ellipse", "rectangle", "polygon", "blob", "star", "stroke")
# Shapes are drawn this much larger, for smooth edges.
_FINE = 2
# A shape that hides more of an earlier one than this is left out.
_MOST_HIDDEN = 0.4

Points = NDArray[np.float64]


@dataclass(frozen=True)
class _Kind:
    """Shapes of one kind look alike, as the objects in a flock or a tray do."""

    name: str
    outline: Points
    texture: Image.Image
    radius: float
    rim: tuple[int, ...] | None
    opacity: float


def make_scene(rng: np.random.Generator, sources: Sequence[hw.Photo]) -> hw.Photo:
    canvas = texture(rng, sources, SIDE, most_detail=48)
    kinds = [_kind(rng, sources) for _ in range(rng.integers(1, 4))]
    owners, areas = np.zeros((SIDE, SIDE), int), [SIDE**2]
    boxes = []
    labels, centre = [], rng.uniform(0, SIDE, 2)
    for _ in range(round(np.exp(rng.uniform(0.5, 3.4)))):
        kind = kinds[rng.integers(len(kinds))]
        radius = kind.radius * np.exp(rng.normal(0, 0.25))
        is_neighbour = rng.random() < 0.6
        centre = centre + rng.normal(0, 1.2 * radius, 2) if is_neighbour else rng.uniform(0, SIDE, 2)
        centre = centre.clip(0, SIDE)
        mask = _mask(rng, kind.outline, centre, radius)
        covered = np.asarray(mask) > 127
        left = np.bincount(owners[~covered], minlength=len(areas))
        if covered.sum() < 12 or (left[1:] < (1 - _MOST_HIDDEN) * np.array(areas[1:])).any():
            continue
        owners[covered] = len(areas)
        areas.append(int(covered.sum()))
        labels.append(kind.name)
        _paint(rng, canvas, kind, mask)
    for number in range(1, len(areas)):
        rows, columns = np.nonzero(owners == number)
        boxes.append((columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1))
    pixels = np.asarray(canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1))), np.float32)
    pixels = pixels + rng.uniform(0, 7) * rng.standard_normal((SIDE, SIDE, 1), np.float32)
    return hw.Photo(pixels.clip(0, 255).astype(np.uint8), boxes, labels)


def _kind(rng: np.random.Generator, sources: Sequence[hw.Photo]) -> _Kind:
    name = SHAPES[rng.integers(len(SHAPES))]
    outline = shape_of(rng, name) * [1, np.exp(-abs(rng.normal(0, 0.5)))]
    rim = tuple(rng.integers(256, size=3).tolist()) if rng.random() < 0.3 else None
    radius = float(np.exp(rng.uniform(np.log(4), np.log(80))))
    return _Kind(name, outline, texture(rng, sources, SIDE, SIDE), radius, rim, min(rng.uniform(0.5, 2), 1))


def shape_of(rng: np.random.Generator, name: str) -> Points:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    radii = np.ones_like(angles)
    if name == "rectangle":
        return np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    if name == "stroke":
        along = np.linspace(-1.5, 1.5, 24)
        bend, width = rng.uniform(0, 0.5) * np.sin(rng.uniform(1, 3) * along), rng.uniform(0.1, 0.3)
        return np.vstack([np.c_[along, bend - width], np.c_[along, bend + width][::-1]])
    if name == "polygon":
        corners = rng.choice([3, 5, 6])
        angles, radii = 2 * np.pi * np.arange(corners) / corners, rng.uniform(0.7, 1.2, corners)
    elif name == "blob":
        waves = np.arange(2, 9)[:, None]
        radii = np.exp(
            (rng.normal(0, 0.4, (7, 1)) / waves * np.cos(waves * angles + 7 * rng.random((7, 1)))).sum(0)
        )
    elif name == "star":
        radii = 0.9 + rng.uniform(0.25, 0.55) * np.cos(rng.integers(3, 8) * angles)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _mask(rng: np.random.Generator, outline: Points, centre: Points, radius: float) -> Image.Image:
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(2) * np.pi / 2
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    mask = Image.new("L", (_FINE * SIDE, _FINE * SIDE))
    ImageDraw.Draw(mask).polygon((_FINE * (centre + radius * outline @ rotation)).ravel().tolist(), 255)
    return mask.reduce(_FINE)


def _paint(rng: np.random.Generator, canvas: Image.Image, kind: _Kind, mask: Image.Image) -> None:
    region = mask.getbbox()
    assert region is not None
    mask = mask.crop(region)
    x, y = (int(rng.integers(SIDE - side + 1)) for side in mask.size)
    gain = rng.uniform(0.75, 1.25)
    content = kind.texture.crop((x, y, x + mask.width, y + mask.height)).point(lambda value: value * gain)
    if kind.rim:
        inner = Image.fromarray(np.pad(np.asarray(mask), 1)).filter(ImageFilter.MinFilter(3))
        inner = inner.crop((1, 1, mask.width + 1, mask.height + 1))
        content = Image.composite(content, Image.new("RGB", mask.size, kind.rim), inner)
    canvas.paste(content, region, mask.point(lambda value: value * kind.opacity))


def texture(
    rng: np.random.Generator, sources: Sequence[hw.Photo], side: int, most_detail: int
) -> Image.Image:
    """A small part of a photo, enlarged or repeated. It is too small to show an object that has no label."""
    with Image.open(str(sources[int(rng.integers(len(sources)))].image)) as photo:
        part = int(min(rng.uniform(6, min(most_detail, 64)), *photo.size))
        x, y = (int(rng.integers(length - part + 1)) for length in photo.size)
        pixels = np.asarray(photo.convert("RGB").crop((x, y, x + part, y + part)))
    repeated = int(rng.uniform(part, max(most_detail, part)))
    pixels = np.pad(pixels, [(0, repeated - part), (0, repeated - part), (0, 0)], "symmetric")
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC)
