"""Drawn photos of machined parts, for classifiers and inspectors."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

KINDS = ("nut", "plate", "ring")
SIZE = (128, 96)
# Left, top, right and bottom.
STAIN = (70, 42, 79, 51)


def part(seed, kind="plate", is_faulty=False, exposure=1.0):
    """``kind`` is one of KINDS, or a side on which a plate has a notch."""
    rng = np.random.default_rng([seed, sum(kind.encode())])
    picture = Image.new("RGB", [4 * side for side in SIZE], (60, 70, 90))
    pen, (x, y) = ImageDraw.Draw(picture), 2 * np.array(SIZE) + rng.uniform(-24, 24, 2)
    metal = tuple(rng.integers(165, 185, 3).tolist())
    if kind == "nut":
        pen.regular_polygon((x, y, 140), 6, rng.uniform(0, 60), metal)
        pen.circle((x, y), 50, "black")
    elif kind == "ring":
        pen.circle((x, y), 150, outline=metal, width=30)
    else:
        pen.rectangle((x - 190, y - 120, x + 190, y + 120), metal)
        notches = {"east": [150], "west": [-150]}.get(kind, [])
        for across, radius in [(-110, 18), *((each, 90) for each in notches)][bool(notches) :]:
            pen.circle((x + across, y), radius, "black")
    picture = picture.reduce(4)
    if is_faulty:
        ImageDraw.Draw(picture).ellipse(STAIN, (110, 50, 20))
    pixels = exposure * np.asarray(picture) + rng.normal(0, 3, (*SIZE[::-1], 1))
    return pixels.clip(0, 255).astype(np.uint8)


def parts(seeds, kinds=KINDS):
    """The images and their labels."""
    return [part(seed, kind) for kind in kinds for seed in seeds], [kind for kind in kinds for _ in seeds]


def write(folder, images):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(Path(folder, f"{index:02}.png"))
