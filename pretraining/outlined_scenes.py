"""Made-up scenes for the outliner: objects that touch, that are faint, that have parts, and that are thin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

import haarwolf as hw
from haarwolf import _core
from haarwolf._types import Floats, Mask
from haarwolf.datasets.shapes import traced
from haarwolf.detection.polygons import box_round
from pretraining.synthetic import shape_of, texture

_SIDE = 288
# Masks are this much finer than the picture.
_FINE = 2
_SHAPES = {
    "ellipse": 0.2, "blob": 0.22, "panel": 0.2, "rectangle": 0.05, "polygon": 0.02, "star": 0.02,
    "stroke": 0.04, "clump": 0.05, "ring": 0.02, "crack": 0.18,
}  # fmt: skip
_MOST_HIDDEN = 0.3

Layer = NDArray[np.float32]


@dataclass(frozen=True)
class _Kind:
    """Objects of one kind look alike, so that only their edges tell neighbours apart."""

    shape: str
    # Of its longer axis, in pixels.
    radius: float
    # None where it shows the ground, lighter or darker.
    fill: Layer | None
    gain: float
    opacity: float
    # How much darker or lighter its rim, its inner parts and its lit side are.
    rim: float
    spots: float
    relief: float
    # In pixels, and as a share of the radius: how soft and how ragged its edge is.
    softness: float
    raggedness: float


def make_outlined_scene(
    rng: np.random.Generator, sources: Sequence[hw.Photo], least_radius: float
) -> hw.Photo:
    canvas = _surface(rng, sources)
    kinds = [_kind(rng, sources, least_radius) for _ in range(rng.integers(1, 3))]
    owners, areas = np.zeros((_FINE * _SIDE,) * 2, np.uint8), [0]
    centre = rng.uniform(0, _SIDE, 2)
    for _ in range(int(min(rng.uniform(0.5, 2.5) * (_SIDE / 2.5 / kinds[0].radius) ** 2 + 1, 24))):
        kind = kinds[rng.integers(len(kinds))]
        radius = min(kind.radius * np.exp(rng.normal(0, 0.2)), 0.6 * _SIDE)
        angle = rng.uniform(0, 2 * np.pi)
        beside = centre + rng.uniform(1.2, 2) * radius * np.array([np.cos(angle), np.sin(angle)])
        centre = (beside if rng.random() < 0.5 else rng.uniform(0, _SIDE, 2)).clip(
            0.3 * radius, _SIDE - 0.3 * radius
        )
        (left, top), (right, bottom) = (
            np.clip(centre + side * (1.6 * radius + 4), 0, _SIDE).astype(int) for side in (-1, 1)
        )
        mask = _mask(rng, kind.shape, centre - (left, top), radius, (right - left, bottom - top))
        under = owners[_FINE * top : _FINE * bottom, _FINE * left : _FINE * right]
        hidden = np.bincount(under[mask], minlength=len(areas))
        if mask.sum() >= 12 * _FINE**2 and (hidden[1:] <= _MOST_HIDDEN * np.array(areas[1:])).all():
            under[mask] = len(areas)
            areas.append(int(mask.sum()))
            _paint(rng, canvas[top:bottom, left:right], kind, mask, radius)
    places = enumerate(ndimage.find_objects(owners), 1)
    outlines = [
        traced(owners[own] == number, own[1].start, own[0].start) / _FINE for number, own in places if own
    ]
    outlines = [
        _core.join_rings([_core.simplify_ring(ring, 0.3) for ring in _core.split_rings(each)])
        for each in outlines
    ]
    pixels = ndimage.gaussian_filter(canvas, (*[rng.uniform(0, 1.1)] * 2, 0))
    pixels += rng.uniform(0, 2.5) ** 2 * rng.standard_normal((_SIDE, _SIDE, 1), np.float32)
    return hw.Photo(
        pixels.clip(0, 255).astype(np.uint8), [box_round(each) for each in outlines], outlines=outlines
    )


def _surface(rng: np.random.Generator, sources: Sequence[hw.Photo]) -> Layer:
    """A part of a photo with things in it, or a texture, which may be as grainy as a road."""
    if rng.random() < 0.3:
        with Image.open(str(sources[int(rng.integers(len(sources)))].image)) as photo:
            part = ImageOps.fit(
                photo.convert("RGB"), (_SIDE, _SIDE), bleed=rng.uniform(0, 0.4), centering=(rng.random(), 0.5)
            )
        return np.array(part, np.float32)
    pixels = np.array(texture(rng, sources, _SIDE, int(rng.choice([8, 48, _SIDE]))), np.float32)
    mean = pixels.mean(axis=(0, 1))
    pixels = mean + rng.uniform(0.1, 1) * (pixels - mean)
    for _ in range(rng.choice(4, p=[0.45, 0.2, 0.2, 0.15])):
        pixels += rng.uniform(2, 18) * _noise(rng, (_SIDE, _SIDE), np.exp(rng.uniform(0, 3)))[..., None]
    return np.asarray(pixels, np.float32)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Layer:
    coarse = rng.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def _kind(rng: np.random.Generator, sources: Sequence[hw.Photo], least_radius: float) -> _Kind:
    def sometimes(share: float, least: float, most: float) -> float:
        return rng.uniform(least, most) if rng.random() < share else 0.0

    shape = str(rng.choice(list(_SHAPES), p=list(_SHAPES.values())))
    radius = np.exp(rng.uniform(np.log(least_radius), np.log(min(9 * least_radius, 0.45 * _SIDE))))
    if shape == "crack":
        gain = rng.uniform(0.1, 0.75) if rng.random() < 0.85 else rng.uniform(1.3, 2)
        return _Kind(shape, 2.5 * radius, None, gain, 1, 0, 0, 0, rng.uniform(0.2, 1), 0)
    return _Kind(
        shape,
        radius,
        _surface(rng, sources) if rng.random() < 0.7 else None,
        gain=np.exp(rng.normal(0, 0.25)),
        opacity=min(rng.uniform(0.15, 1.8), 1),
        rim=sometimes(0.4, -0.8, 0.4),
        spots=sometimes(0.4, -0.9, 0.9),
        relief=sometimes(0.4, 0, 0.6),
        softness=sometimes(0.4, 0, 0.12) * min(radius, 25),
        raggedness=sometimes(0.3, 0.02, 0.14),
    )


def _mask(rng: np.random.Generator, shape: str, centre: Floats, radius: float, size: tuple[int, int]) -> Mask:
    mask = Image.new("1", (_FINE * size[0], _FINE * size[1]))
    pen, angle = ImageDraw.Draw(mask), rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.normal(0, 0.1)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    axes[1] *= np.exp(-abs(rng.normal(0, 0.2 if shape in ("ellipse", "ring", "clump", "crack") else 0.5)))

    def placed(points: Floats) -> list[float]:
        return list((_FINE * (centre + radius * points @ axes) - 0.5).ravel().tolist())

    disc = shape_of(rng, "ellipse")
    if shape == "crack":
        width = max(radius * np.exp(rng.uniform(-4.6, -2.4)), 1)
        for line in _crack(rng):
            widths = _FINE * width * np.exp(0.35 * _noise(rng, (1, len(line)), 5)[0])
            for at in range(len(line) - 1):
                pen.line(placed(line[at : at + 3]), 1, max(round(widths[at]), 2), "curve")
    elif shape == "clump":
        for offset in rng.normal(0, 0.33, (rng.integers(2, 5), 2)).clip(-0.5, 0.5):
            pen.polygon(placed(offset + rng.uniform(0.45, 0.6) * disc), 1)
    elif shape == "ring":
        pen.polygon(placed(disc), 1)
        pen.polygon(placed(rng.uniform(0.35, 0.8) * disc), 0)
    else:
        pen.polygon(placed(_panel(rng) if shape == "panel" else shape_of(rng, shape)), 1)
    return np.array(mask)


def _panel(rng: np.random.Generator) -> Floats:
    """A skewed piece of a made thing, with rounded corners."""
    count = rng.choice([3, 4, 4, 4, 5, 6])
    angles = 2 * np.pi * (np.arange(count) + 0.5 + rng.normal(0, 0.13, count)) / count
    corners = rng.uniform(0.9, 1.35, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.linspace(corners, np.roll(corners, -1, axis=0), 16, endpoint=False, axis=1).reshape(-1, 2)
    return np.asarray(ndimage.gaussian_filter1d(points, rng.uniform(0.3, 3), axis=0, mode="wrap"))


def _crack(rng: np.random.Generator) -> list[Floats]:
    """A jagged line, and perhaps branches."""

    def walk(start: Floats, heading: float, steps: int) -> Floats:
        headings = heading + rng.uniform(0.1, 0.7) * _noise(rng, (1, steps), 12)[0]
        headings = headings + rng.normal(0, rng.uniform(0, 0.7), steps)
        return np.asarray(
            start + np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) / 18
        )

    main = walk(np.array([-1.0, 0]), 0, 40)
    branches = rng.choice(3, p=[0.65, 0.25, 0.1])
    return [
        main,
        *(walk(rng.choice(main), rng.normal(0, 1.3), int(rng.integers(5, 20))) for _ in range(branches)),
    ]


def _paint(rng: np.random.Generator, canvas: Layer, kind: _Kind, mask: Mask, radius: float) -> None:
    height, width = shape = canvas.shape[:2]
    alpha = mask.reshape(height, _FINE, width, _FINE).mean(axis=(1, 3), dtype=np.float32)
    # From 0 at its edge to about 0.5 well inside.
    depth = ndimage.gaussian_filter(alpha, max(0.15 * radius, 0.7), truncate=2) - 0.5
    if kind.raggedness:
        # People draw a smooth line round a ragged thing.
        ragged = depth + kind.raggedness * (_noise(rng, shape, max(radius / 8, 1)) - 1)
        alpha = (0.5 + 0.4 * radius * ragged).clip(0, 1) * (depth > -0.3)
    x, y = (rng.integers(_SIDE - side + 1) for side in (width, height))
    content = canvas if kind.fill is None else kind.fill[y : y + height, x : x + width]
    light = kind.gain * np.exp(rng.normal(0, 0.08)) + np.zeros(shape, np.float32)
    if kind.spots:
        light *= 1 + kind.spots * (4 * _noise(rng, shape, radius * rng.uniform(0.3, 1.2)) - 1.5).clip(0, 1)
    if kind.relief:
        light *= 1 + kind.relief * (
            depth + 0.5 * radius * np.tensordot(rng.normal(size=2), np.gradient(depth), 1)
        )
    canvas += (kind.opacity * ndimage.gaussian_filter(alpha, kind.softness))[..., None] * (
        content * light[..., None] - canvas
    )
    if kind.rim:
        edge = ndimage.gaussian_filter(alpha, 0.5 + 0.02 * radius)
        canvas *= 1 + kind.rim * (4 * edge * (1 - edge))[..., None]
