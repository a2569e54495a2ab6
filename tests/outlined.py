"""Photos of leaves with their outlines, and a detector that was trained on them."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.draw import polygon2mask

import haarwolf as hw

SIZE = (200, 150)


def ellipse(x, y, long, short, degrees=0, corners=90):
    """``degrees`` are counter-clockwise, as the picture is seen."""
    angles, turn = np.linspace(0, 2 * np.pi, corners, endpoint=False), np.radians(degrees)
    points = (long * np.cos(angles) + 1j * short * np.sin(angles)) * np.exp(-1j * turn)
    return np.column_stack([x + points.real, y + points.imag])


def box_of(polygon):
    return [*polygon.min(axis=0), *np.ptp(polygon, axis=0)]


def mask_of(polygon, size=SIZE):
    """By scikit-image, to which a whole number is a pixel's centre. The nudge settles ties."""
    return polygon2mask(size[::-1], np.asarray(polygon)[:, ::-1] - (0.500001, 0.5000013))


def iou(first, second, size=SIZE):
    masks = mask_of(first, size), mask_of(second, size)
    return (masks[0] & masks[1]).sum() / (masks[0] | masks[1]).sum()


def painted(polygons, colours=((60, 160, 50),), size=SIZE, seed=0):
    pixels = np.random.default_rng(seed).normal((190, 170, 150), 6, (*size[::-1], 3))
    for index, polygon in enumerate(polygons):
        pixels[mask_of(polygon, size)] += np.subtract(colours[index % len(colours)], (190, 170, 150))
    return pixels.clip(0, 255).astype(np.uint8)


def leaves(count, seed, label=lambda polygon: polygon):
    """Six in each photo. ``label`` makes a leaf's labelled outline from its real one."""
    rng, photos = np.random.default_rng(seed), []
    for _ in range(count):
        centres = np.mgrid[35:170:65, 38:120:75].reshape(2, -1).T + rng.uniform(-7, 7, (6, 2))
        real = [
            ellipse(*centre, rng.uniform(16, 24), rng.uniform(7, 11), rng.uniform(0, 180))
            for centre in centres
        ]
        outlines = list(map(label, real))
        picture = painted(real, seed=rng.integers(2**31))
        photos.append(hw.Photo(picture, list(map(box_of, outlines)), "leaf", outlines=outlines))
    return hw.Dataset(photos)


def as_diamond(polygon):
    """A way of labelling that the bundled outliner cannot know."""
    return polygon[[0, 22, 45, 68]]


@cache
def diamond_detector():
    return hw.train_detector(leaves(30, 0, as_diamond), effort=0.15)


def write_photos(folder, photos):
    Path(folder).mkdir(parents=True)
    for index, photo in enumerate(photos):
        Image.fromarray(photo.image).save(f"{folder}/{index:02}.png")
    return photos
