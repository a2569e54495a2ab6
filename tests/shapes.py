"""Colour photos with drawn objects, for training detectors in seconds."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

import haarwolf as hw

# The two discs are equally bright, so only their colour tells them apart.
COLOURS = {"red": (255, 50, 50), "green": (0, 190, 0)}
LANDMARKS = ("left_end", "right_end", "spot")
# Where the landmarks lie in a box. The spot is at either of two heights.
ENDS = [(0.1, 0.5), (0.9, 0.5)]


def scene(rng, size=(128, 96)):
    photo = _photos()[rng.integers(len(_photos()))]
    left, top = (int(rng.integers(whole - part + 1)) for whole, part in zip(photo.size, size, strict=True))
    return photo.crop((left, top, left + size[0], top + size[1]))


def draw_disc(picture, box, label, spot=0.25):
    x, y, width, height = box
    pen = ImageDraw.Draw(picture)
    pen.ellipse((x, y, x + width - 1, y + height - 1), COLOURS[label], "white", max(round(width / 12), 1))
    pen.circle((x + width / 2 - 0.5, y + spot * height - 0.5), width / 9, "black")
    return np.array([*ENDS, (0.5, spot)]) * (width, height) + (x, y)


def discs(count, seed, sides=(20, 44)):
    """Photos with a disc in each half."""
    rng = np.random.default_rng(seed)
    photos = []
    for _ in range(count):
        picture, boxes, landmarks = scene(rng), [], []
        labels = rng.choice(list(COLOURS), 2)
        for half, label in enumerate(labels):
            side = int(rng.integers(*sides))
            boxes.append([64 * half + rng.integers(64 - side), rng.integers(96 - side), side, side])
            landmarks.append(draw_disc(picture, boxes[-1], label, rng.choice([0.25, 0.75])))
        photos.append(hw.Photo(np.asarray(picture), boxes, labels, landmarks=landmarks))
    return hw.Dataset(photos, landmark_names=LANDMARKS)


def trays(count, seed, objects=8):
    """Photos from a fixed distance, of small discs on a chequered tray."""
    rng, photos = np.random.default_rng(seed), []
    for _ in range(count):
        squares = 90 + 40 * (np.indices((6, 8)).sum(axis=0) % 2)[..., None] + rng.integers(25, size=(6, 8, 3))
        picture = Image.fromarray(np.uint8(squares)).resize((480, 360), Image.Resampling.NEAREST)
        cells, labels = rng.choice(48, objects, replace=False), rng.choice(list(COLOURS), objects)
        corners = 60 * np.column_stack([cells % 8, cells // 8]) + rng.integers(20, size=(objects, 2))
        boxes = [[x, y, 38, 38] for x, y in corners.tolist()]
        for box, label in zip(boxes, labels, strict=True):
            draw_disc(picture, box, label)
        photos.append(hw.Photo(picture, boxes, labels))
    return hw.Dataset(photos, list(COLOURS)[::-1])


def rods(count, seed):
    """Photos with one thin rod, which lies or stands."""
    rng = np.random.default_rng(seed)
    photos = []
    for index in range(count):
        picture, length = scene(rng, (128, 128)), int(rng.integers(70, 110))
        size = (length, length // 10)[:: 1 if index % 2 else -1]
        x, y = (int(rng.integers(128 - side)) for side in size)
        ImageDraw.Draw(picture).rectangle((x, y, x + size[0] - 1, y + size[1] - 1), "yellow", "black")
        photos.append(hw.Photo(np.asarray(picture), [[x, y, *size]]))
    return hw.Dataset(photos)


@cache
def disc_detector():
    return hw.train_detector(discs(100, 0), effort=0.1, kind="two-step")


@cache
def _photos():
    photos = (data.coffee(), data.chelsea(), data.rocket(), data.brick(), data.grass())
    return [Image.fromarray(photo).convert("RGB") for photo in photos]
