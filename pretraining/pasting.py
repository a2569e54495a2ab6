"""Objects cut out along their outlines and pasted into other photos, as in "Simple Copy-Paste".

Their boxes are exact, and their surroundings say nothing about them.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import haarwolf as hw
from haarwolf._types import Mask
from haarwolf.detection.iou import ious
from haarwolf.media.images import as_pixels

# The fewest pixels of an object that is worth cutting out, and the least share of its box that they fill.
_LEAST_AREA, _LEAST_FILL = 900, 0.2
# Outlines are drawn this much larger, for smooth edges.
_FINE = 2
# A cut-out that would hide more of an object's box than this is left out.
_MOST_HIDDEN = 0.35
_MOST_ENLARGING = 1.5


@dataclass(frozen=True)
class CutOut:
    label: str
    # With transparency, and cropped to the object.
    picture: Image.Image


def cut_outs(photos: Sequence[hw.Photo], annotations: Path) -> list[CutOut]:
    """``annotations`` is a folder of COCO's JSON files. A photo's file is named by its number there."""
    outlined = defaultdict(list)
    for path in sorted(annotations.glob("*.json")):
        for each in json.loads(path.read_bytes())["annotations"]:
            if not each["iscrowd"] and each["area"] >= _LEAST_AREA:
                outlined[each["image_id"]].append(each)
    found = []
    for photo in photos:
        for each in outlined[int(Path(str(photo.image)).stem)]:
            overlaps = ious(np.array(each["bbox"]), photo.boxes)
            # A photo that was squeezed no longer fits its outlines.
            if overlaps.max(initial=0) > 0.9 and each["area"] >= _LEAST_FILL * np.prod(each["bbox"][2:]):
                found.append(CutOut(photo.labels[overlaps.argmax()], _cut(photo, each["segmentation"])))
    if not found:
        raise ValueError(f"{annotations} has no outlines for these photos")
    return found


def _cut(photo: hw.Photo, polygons: list[list[float]]) -> Image.Image:
    picture = Image.fromarray(as_pixels(photo.image)).convert("RGB")
    mask = Image.new("L", (_FINE * picture.width, _FINE * picture.height))
    for polygon in polygons:
        ImageDraw.Draw(mask).polygon([_FINE * value for value in polygon], 255)
    picture.putalpha(mask.reduce(_FINE))
    return picture.crop(picture.getbbox())


def pasted(
    rng: np.random.Generator, photo: hw.Photo, objects: Sequence[CutOut], sides: tuple[float, float]
) -> hw.Photo:
    """The photo with those of the objects that fit. ``sides`` bounds their longer ones, over the photo's."""
    canvas = Image.fromarray(as_pixels(photo.image)).convert("RGB")
    boxes, labels = photo.boxes.tolist(), photo.labels.tolist()
    hidden = np.zeros(len(boxes))
    usual = max(canvas.size) * np.exp(rng.uniform(*np.log(sides)))
    centre = rng.uniform(0, canvas.size)
    for each in objects:
        picture = _varied(rng, each.picture, usual * np.exp(rng.normal(0, 0.3)))
        room = np.subtract(canvas.size, picture.size)
        if room.min() < 0:
            continue
        is_neighbour = rng.random() < 0.5
        centre = (
            centre + rng.normal(0, 0.8, 2) * picture.size if is_neighbour else rng.uniform(0, canvas.size)
        )
        x, y = np.clip(centre - np.divide(picture.size, 2), 0, room).astype(int).tolist()
        covered = np.zeros(canvas.size[::-1], bool)
        covered[y : y + picture.height, x : x + picture.width] = np.asarray(picture.getchannel("A")) > 127
        shares = hidden + [_share(covered, box) for box in boxes]
        if (shares <= _MOST_HIDDEN).all():
            canvas.paste(picture, (x, y), picture)
            hidden = np.append(shares, 0)
            boxes.append([x, y, *picture.size])
            labels.append(each.label)
    return hw.Photo(np.asarray(canvas), boxes, labels, ignore=photo.ignore)


def _varied(rng: np.random.Generator, picture: Image.Image, side: float) -> Image.Image:
    scale = min(side / max(picture.size), _MOST_ENLARGING)
    width, height = (max(round(scale * length), 4) for length in picture.size)
    picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    if rng.random() < 0.5:
        picture = ImageOps.mirror(picture)
    # A rim that is always sharp would give the pasting away.
    alpha = picture.getchannel("A").filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))
    gain = np.exp(rng.normal(0, 0.15))
    picture = picture.point(lambda value: value * gain)
    picture.putalpha(alpha)
    return picture


def _share(mask: Mask, box: list[float]) -> float:
    x, y, width, height = np.clip(box, 0, None).astype(int)
    inside = mask[y : y + height + 1, x : x + width + 1]
    return float(inside.mean()) if inside.size else 0.0
