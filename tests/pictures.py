"""Test pictures and cascades: what scikit-image and OpenCV ship, and what is drawn here."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image, ImageDraw
from skimage import data

HAAR_FOLDER = Path(cv2.data.haarcascades)
ALT2 = HAAR_FOLDER / "haarcascade_frontalface_alt2.xml"
# scikit-image's copy misspells a tag that cv2 insists on.
_FOLDER = TemporaryDirectory()
LBP = Path(_FOLDER.name, "lbpcascade_frontalface.xml")
LBP.write_text(Path(data.lbp_frontal_face_cascade_filename()).read_text().replace("featuhre", "feature"))
STOCK = [*sorted(HAAR_FOLDER.glob("*.xml")), LBP]
# The centre of the astronaut's face.
FACE = np.array([225, 116])


@cache
def astronaut():
    grey = np.array(Image.fromarray(data.astronaut()).convert("L"))
    grey.flags.writeable = False
    return grey


def resized(image, factor):
    size = (round(image.shape[1] * factor), round(image.shape[0] * factor))
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))


def centres(boxes):
    return boxes[:, :2] + boxes[:, 2:] / 2


def scene(rng, size=160):
    """A piece of a photo with no face in it."""
    photo = _photos()[rng.integers(len(_photos()))]
    top, left = (rng.integers(length - size) for length in photo.shape)
    return np.rot90(photo[top : top + size, left : left + size], rng.integers(4)).copy()


def signs(count, seed):
    """Scenes that each show one sign, a ring round a letter F, and the signs' boxes."""
    rng = np.random.default_rng(seed)
    images, boxes = [], []
    for _ in range(count):
        side = int(rng.integers(24, 48))
        x, y = rng.integers(8, 88 - side, 2).tolist()
        sign = Image.new("L", (100, 100), int(rng.integers(150, 256)))
        pen, ink = ImageDraw.Draw(sign), int(rng.integers(90))
        pen.ellipse((5, 5, 95, 95), outline=ink, width=9)
        pen.line([(36, 76), (36, 28), (70, 28)], ink, 10)
        pen.line([(36, 52), (62, 52)], ink, 10)
        picture = Image.fromarray(scene(rng, 96))
        picture.paste(sign.resize((side, side), Image.Resampling.LANCZOS), (x, y))
        images.append((np.asarray(picture) + rng.normal(0, 6, (96, 96))).clip(0, 255).astype(np.uint8))
        boxes.append(np.array([[x, y, side, side]], float))
    return images, boxes


def backgrounds(count, seed):
    rng = np.random.default_rng(seed)
    return [scene(rng) for _ in range(count)]


@cache
def _photos():
    photos = (
        data.brick(),
        data.grass(),
        data.coffee(),
        data.chelsea(),
        data.rocket(),
        data.text(),
        data.coins(),
    )
    return [np.asarray(Image.fromarray(photo).convert("L")) for photo in photos]
