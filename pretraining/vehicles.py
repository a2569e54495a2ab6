"""Made-up vehicles as they look from straight above. Lengths are in metres, and the front is on the left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFilter

from haarwolf._types import Floats

PIXELS_PER_METRE = 32
_BODIES = {"saloon": 0.33, "estate": 0.42, "van": 0.05, "pickup": 0.06, "bus": 0.07, "lorry": 0.07}
_LABELS = {"pickup": "truck", "lorry": "truck", "bus": "bus"}
_MARGIN = 0.25


@dataclass(frozen=True)
class Vehicle:
    label: str
    length: float
    height: float
    # With transparency.
    picture: Image.Image


class _Pen:
    """Places are shares of the length from the front, and of half the width from the middle."""

    def __init__(self, length: float, width: float) -> None:
        self._scale = PIXELS_PER_METRE * np.array([length, width / 2])
        self._origin = PIXELS_PER_METRE * np.array([_MARGIN, _MARGIN + width / 2])
        across, down = np.ceil(PIXELS_PER_METRE * (np.array([length, width]) + 2 * _MARGIN)).astype(int)
        self.picture = Image.new("RGBA", (int(across), int(down)))

    def polygon(self, points: ArrayLike, colour: ArrayLike) -> None:
        corners = (self._origin + np.multiply(points, self._scale)).ravel().tolist()
        ImageDraw.Draw(self.picture).polygon(corners, (*np.clip(colour, 0, 255).astype(int).tolist(), 255))

    def pair(self, points: Sequence[tuple[float, float]], colour: ArrayLike) -> None:
        for side in -1, 1:
            self.polygon(np.multiply(points, [1, side]), colour)

    def panel(self, start: float, end: float, half: float, colour: ArrayLike, squareness: float = 20) -> None:
        angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        outline = np.sign(circle) * np.abs(circle) ** (2 / squareness)
        self.polygon(outline * [(end - start) / 2, half] + [(start + end) / 2, 0], colour)


def make_vehicle(rng: np.random.Generator) -> Vehicle:
    body = str(rng.choice(list(_BODIES), p=list(_BODIES.values())))
    is_heavy = body in ("bus", "lorry")
    length = rng.uniform(7, 15) if is_heavy else rng.uniform(3.8, 5) + 0.7 * (body in ("van", "pickup"))
    pen = _Pen(length, rng.uniform(2.3, 2.7) if is_heavy else rng.uniform(1.7, 2.05))
    glass = rng.uniform(10, 55 if rng.random() < 0.75 else 120) * np.ones(3)
    glass *= [1, rng.uniform(1, 1.25), rng.uniform(1, 1.5)]
    if body == "bus":
        _draw_bus(rng, pen, glass)
    elif body == "lorry":
        _draw_lorry(rng, pen, glass, rng.uniform(1.8, 2.8) / length)
    else:
        _draw_car(rng, pen, glass, body)
    return Vehicle(_LABELS.get(body, "car"), length, 3.2 if is_heavy else 1.4, _lit(rng, pen.picture))


def _paint(rng: np.random.Generator, white_share: float = 0.25) -> Floats:
    if rng.random() < white_share:
        return rng.uniform(205, 255) + rng.normal(0, 4, 3)
    if rng.random() < 0.65:
        grey: float = np.exp(rng.uniform(np.log(18), np.log(200)))
        return grey * rng.uniform([0.92, 1, 1], [1, 1.05, 1.2])
    return np.asarray(rng.uniform(0, 1, 3) ** 1.5 * rng.uniform(110, 255) + 15)


def _draw_car(rng: np.random.Generator, pen: _Pen, glass: Floats, body: str) -> None:
    paint = _paint(rng)
    # Where the windscreen begins and ends, and then the rear window.
    usual = {
        "saloon": (0.26, 0.44, 0.71, 0.87),
        "estate": (0.24, 0.41, 0.85, 0.95),
        "van": (0.13, 0.26, 0.96, 0.98),
        "pickup": (0.22, 0.35, 0.6, 0.64),
    }[body]
    screen, roof, roof_end, rear = np.add(usual, rng.normal(0, 0.014, 4))
    pen.panel(0, 1, 1, paint, rng.uniform(3.8, 7))
    pen.pair([(0.02, 0.4), (0.05, 0.8), (0.11, 0.86), (0.07, 0.5)], rng.uniform(60, 250) * np.ones(3))
    pen.pair([(0.985, 0.4), (0.96, 0.8), (0.92, 0.84), (0.96, 0.45)], [rng.uniform(70, 220), 25, 25])
    pen.pair(
        [(screen + 0.08, 0.9), (screen + 0.1, 1.18), (screen + 0.125, 1.18), (screen + 0.12, 0.9)], paint
    )
    pen.pair([(0.07, 0.35), (screen, 0.62), (screen, 0.7)], paint * rng.uniform(0.8, 1.15))
    pen.panel(screen, rear, rng.uniform(0.78, 0.9), glass, rng.uniform(3.5, 7))
    half = rng.uniform(0.6, 0.76)
    top = paint * rng.uniform(0.95, 1.15) + rng.uniform(0, 18) if rng.random() < 0.9 else glass * 1.3
    for inner, outer in (roof, screen + 0.04), (roof_end, rear - 0.025), ((roof + roof_end) / 2,) * 2:
        pen.pair(
            [(inner - 0.012, half), (outer - 0.01, 0.92), (outer + 0.01, 0.92), (inner + 0.012, half)], paint
        )
    pen.panel(roof, roof_end, half, top, rng.uniform(6, 16))
    if rng.random() < 0.35:
        pen.panel(roof + 0.04, min(roof + rng.uniform(0.12, 0.3), roof_end), 0.7 * half, glass * 0.8)
    if body == "estate" and rng.random() < 0.4:
        pen.pair([(roof, half), (roof_end, half), (roof_end, half - 0.08), (roof, half - 0.08)], _paint(rng))
    if body == "pickup":
        pen.panel(rear + 0.015, 0.975, 0.8, rng.uniform(0.15, 0.7) * paint)


def _draw_bus(rng: np.random.Generator, pen: _Pen, glass: Floats) -> None:
    paint = _paint(rng, 0.5)
    pen.panel(0, 1, 1, glass, 14)
    pen.panel(rng.uniform(0.01, 0.04), 0.995, 0.94, paint, 16)
    for start in rng.uniform(0.08, 0.75, rng.integers(2, 6)):
        colour = _paint(rng, 0.5) if rng.random() < 0.5 else paint * rng.uniform(0.6, 1.2)
        pen.panel(start, start + rng.uniform(0.04, 0.22), rng.uniform(0.25, 0.75), colour)


def _draw_lorry(rng: np.random.Generator, pen: _Pen, glass: Floats, cab: float) -> None:
    paint, load = _paint(rng, 0.4), _paint(rng, 0.6)
    pen.panel(cab / 2, 0.9, 0.55, [30, 30, 30])
    pen.panel(0, cab, 0.92, paint, 7)
    screen = cab * rng.uniform(0.03, 0.4)
    pen.panel(screen, screen + 0.2 * cab, 0.8, glass, 6)
    pen.panel(cab * 1.12, 1, 1, load, 40)
    if rng.random() < 0.3:
        pen.panel(cab * 1.12 + 0.015, 0.985, 0.85, _paint(rng, 0), 30)
    shade = rng.uniform(0.8, 1)
    for start in np.arange(cab * 1.25, 0.98, rng.uniform(0.03, 0.15)):
        pen.panel(start, start + 0.006, 0.95, load * shade)


def _lit(rng: np.random.Generator, picture: Image.Image) -> Image.Image:
    """A curved body is darker at its rim, and mirrors its surroundings."""
    alpha, pixels = picture.getchannel("A"), np.asarray(picture, np.float32)[..., :3]
    depth = np.asarray(alpha.filter(ImageFilter.GaussianBlur(rng.uniform(2, 8))), np.float32) / 255
    slope = np.tensordot(rng.normal(0, 2.5, 2), np.gradient(depth), 1)
    cells = rng.normal(0, rng.uniform(3, 16), (rng.integers(3, 9), rng.integers(4, 16))).astype(np.float32)
    mirrored = np.asarray(Image.fromarray(cells).resize(picture.size, Image.Resampling.BICUBIC))
    pixels = pixels * (depth ** rng.uniform(0.2, 1.1) + slope)[..., None] + (mirrored + 60 * slope)[..., None]
    lit = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    lit.putalpha(alpha)
    return lit
