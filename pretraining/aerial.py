"""Made-up roads and car parks from straight above, a view that none of the real training photos has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import haarwolf as hw
from haarwolf._types import Floats
from haarwolf.media.images import as_pixels
from pretraining.synthetic import texture
from pretraining.vehicles import PIXELS_PER_METRE, Vehicle

SIDE = 448
# The least and the most pixels for a metre.
_SCALES = (2.8, 45.0)
_LEAST_IN_VIEW, _MOST_VEHICLES = 0.35, 45
# The ground is drawn this much larger, for smooth lines.
_FINE = 2


@dataclass(frozen=True)
class _Road:
    """Places on it are in metres along it and across it, from its middle."""

    scale: float
    angle: float
    centre: Floats
    lanes: int
    is_car_park: bool

    @property
    def lane_width(self) -> float:
        return 6.0 if self.is_car_park else 3.5

    @property
    def reach(self) -> float:
        return SIDE / self.scale

    def pixels(self, places: Sequence[Sequence[float]]) -> Floats:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        pixels: Floats = self.centre + self.scale * np.array(places) @ [[cos, sin], [-sin, cos]]
        return pixels

    def fill(
        self, picture: Image.Image, x: float, y: float, length: float, width: float, ink: Floats
    ) -> None:
        corners = self.pixels([(x, y), (x + length, y), (x + length, y + width), (x, y + width)])
        colour = tuple(ink.clip(0, 255).astype(int).tolist())
        ImageDraw.Draw(picture).polygon((_FINE * corners).ravel().tolist(), colour)

    def middles(self) -> Floats:
        return (np.arange(self.lanes) - (self.lanes - 1) / 2) * self.lane_width


def make_aerial(rng: np.random.Generator, lands: Sequence[hw.Photo], fleet: Sequence[Vehicle]) -> hw.Photo:
    """``lands`` are photos with no people and no vehicles, which stand for whatever lies beside a road."""
    scale = float(np.exp(rng.uniform(*np.log(_SCALES))))
    is_square = rng.random() < 0.55
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.06) if is_square else rng.uniform(0, 2 * np.pi)
    road = _Road(
        scale, angle, SIDE * rng.uniform(0.35, 0.65, 2), int(rng.integers(2, 10)), rng.random() < 0.25
    )
    sun = rng.normal(0, 0.55, 2), rng.uniform(0.1, 0.75)
    canvas, boxes, labels, ignored = (
        _ground(rng, road, lands, sun),
        list[list[float]](),
        [],
        list[list[float]](),
    )
    lean = rng.normal(0, 0.12, 2)
    for vehicle, centre, heading in _traffic(rng, road, fleet):
        own_lean = lean + 0.2 * (centre / SIDE - 0.5)
        box = _paste(canvas, vehicle, centre, heading, scale, own_lean, sun)
        inside = box.clip(0, SIDE)
        if (share := np.prod(inside[2:] - inside[:2]) / np.prod(box[2:] - box[:2])) > 0:
            (boxes if share >= _LEAST_IN_VIEW else ignored).append([*inside[:2], *inside[2:] - inside[:2]])
            labels += [vehicle.label] * bool(share >= _LEAST_IN_VIEW)
    pixels = np.asarray(canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.9))), np.float32)
    haze = rng.uniform(0, 0.3)
    pixels = (1 - haze) * pixels + haze * rng.uniform(60, 170)
    pixels += rng.uniform(0, 5) * rng.standard_normal((SIDE, SIDE, 1), np.float32)
    return hw.Photo(pixels.clip(0, 255).astype(np.uint8), boxes, labels, ignore=ignored)


def _ground(
    rng: np.random.Generator, road: _Road, lands: Sequence[hw.Photo], sun: tuple[Floats, float]
) -> Image.Image:
    side, half = _FINE * SIDE, road.lanes * road.lane_width / 2
    if rng.random() < 0.6:
        land = Image.fromarray(as_pixels(lands[int(rng.integers(len(lands)))].image))
        ground = land.convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
    else:
        ground = texture(rng, lands, side, 200)
    # Roofs, sheds and crates, which have a vehicle's outline but no windows.
    for _ in range(rng.integers(12)):
        x, y = rng.uniform(-0.6, 0.6, 2) * road.reach
        (length, width), ink = np.exp(rng.uniform(0, 3.2, 2)), rng.uniform(40, 240) + rng.normal(0, 20, 3)
        road.fill(ground, x + sun[0][0], y + sun[0][1], length, width, np.full(3, 35.0))
        road.fill(ground, x, y, length, width, ink)
    tar, white = rng.uniform(45, 185) + rng.normal(0, 5, 3), np.full(3, rng.uniform(170, 255))
    for margin, ink in (rng.uniform(1, 4), tar * rng.uniform(0.8, 1.5)), (rng.uniform(0.2, 1), tar):
        road.fill(ground, -road.reach, -half - margin, 2 * road.reach, 2 * (half + margin), ink)
    if rng.random() < 0.3:
        road.fill(ground, rng.normal(0, road.reach / 4), -road.reach, rng.uniform(7, 20), 2 * road.reach, tar)
    for _ in range(rng.integers(6)):
        x, y = rng.uniform(-0.5, 0.5) * road.reach, rng.uniform(-half, half - 3)
        road.fill(ground, x, y, rng.uniform(0.6, 15), rng.uniform(0.6, 3.5), tar * rng.uniform(0.7, 1.3))
    _mark(rng, road, ground, white)
    pixels = np.asarray(ground.reduce(_FINE), np.float32)
    for cells in 5, 40, 200:
        stains = Image.fromarray(rng.normal(1, rng.uniform(0, 0.07), (cells, cells)).astype(np.float32))
        pixels = pixels * np.asarray(stains.resize((SIDE, SIDE), Image.Resampling.BILINEAR))[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _mark(rng: np.random.Generator, road: _Road, ground: Image.Image, white: Floats) -> None:
    width, dash = rng.uniform(0.1, 0.25), rng.uniform(1.5, 6)
    for middle in road.middles():
        edge = middle - road.lane_width / 2
        if road.is_car_park:
            for x in np.arange(-road.reach, road.reach, 2.6):
                road.fill(ground, x, edge + 0.5, width, 5, white)
        elif rng.random() < 0.35:
            ink = white * [1, 0.8, 0.3] if rng.random() < 0.4 else white
            road.fill(ground, -road.reach, edge, 2 * road.reach, width, ink)
        else:
            for x in np.arange(-road.reach, road.reach, 2.5 * dash):
                road.fill(ground, x, edge, dash, width, white)
        if rng.random() < 0.3:  # An arrow.
            x = rng.uniform(-0.4, 0.4) * road.reach
            road.fill(ground, x, middle - 0.12, 3, 0.24, white)
            head = road.pixels([(x + 2.5, middle - 0.5), (x + 4.3, middle), (x + 2.5, middle + 0.5)])
            ImageDraw.Draw(ground).polygon((_FINE * head).ravel().tolist(), tuple(white.astype(int).tolist()))
    if rng.random() < 0.3:  # A zebra crossing.
        x, half = rng.uniform(-0.4, 0.4) * road.reach, road.lanes * road.lane_width / 2
        for y in np.arange(-half, half, 1.0):
            road.fill(ground, x, y, 4, 0.5, white)


def _traffic(
    rng: np.random.Generator, road: _Road, fleet: Sequence[Vehicle]
) -> Iterator[tuple[Vehicle, Floats, float]]:
    """Each vehicle with its centre in pixels and its heading."""
    gap, count = np.exp(rng.uniform(0, 1)) * rng.choice([0.03, 0.15, 0.4]) * road.reach, 0
    for middle in rng.permutation(road.middles()):
        x = -road.reach * rng.uniform(0.7, 0.8)
        while x < 0.7 * road.reach and count < _MOST_VEHICLES:
            vehicle = fleet[int(rng.integers(len(fleet)))]
            if road.is_car_park:
                bay = np.ceil((x + road.reach) / 2.6) + rng.poisson(gap / 12)
                x, step, turn = 2.6 * bay - road.reach + 1.3, 0.1, np.pi * (rng.integers(2) + 0.5)
            else:
                x += vehicle.length / 2 + 0.8 + rng.exponential(gap)
                step, turn = vehicle.length / 2, np.pi * (middle > 0)
            (centre,) = road.pixels([(x, middle + rng.normal(0, 0.2))])
            x += step
            fits = not road.is_car_park or vehicle.length < road.lane_width
            if fits and np.abs(centre - SIDE / 2).max() < SIDE / 2 + road.scale * vehicle.length / 2:
                count += 1
                yield vehicle, centre, road.angle + turn + rng.normal(0, 0.03)


def _paste(
    canvas: Image.Image,
    vehicle: Vehicle,
    centre: Floats,
    heading: float,
    scale: float,
    lean: Floats,
    sun: tuple[Floats, float],
) -> Floats:
    """``lean`` and the sun's direction are metres on the ground for each of height. Gives the box's edges."""
    width, height = np.maximum(np.multiply(vehicle.picture.size, scale / PIXELS_PER_METRE).round(), 2)
    top = vehicle.picture.resize((int(width), int(height)), Image.Resampling.BILINEAR)
    top = top.rotate(-np.degrees(heading), Image.Resampling.BICUBIC, expand=True)
    alpha, corner = top.getchannel("A"), centre - np.divide(top.size, 2)
    steps, rise = np.linspace(0, 1, 5)[:, None], scale * vehicle.height
    shadow = Image.new("L", canvas.size)
    for place in (corner + steps * rise * sun[0]).round().astype(int).tolist():
        shadow.paste(round(255 * sun[1]), place, alpha)
    if region := shadow.getbbox():
        canvas.paste((8, 10, 20), region, shadow.crop(region))
    places = (corner + steps * rise * lean).round().astype(int)
    side = top.convert("RGB").point(lambda value: value * 0.5)
    for place in places[:-1].tolist():
        canvas.paste(side, place, alpha)
    canvas.paste(top, places[-1].tolist(), alpha)
    edges = np.array(alpha.point(lambda value: 255 * (value > 127)).getbbox() or (0, 0, 1, 1), float)
    return np.hstack([places.min(axis=0) + edges[:2], places.max(axis=0) + edges[2:]])
