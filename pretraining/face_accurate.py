"""Trains the bundled `face-accurate` with the public trainer, after choosing its photos."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import haarwolf as hw
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf.datasets.record import PhotoRecord
from haarwolf.media.images import as_pixels
from haarwolf.training.material import gather_material
from haarwolf.training.settings import Augmentation
from pretraining.averaging import averaged, renormalised

# COCO's class 0.
_PERSON = "0"
# A person whose box is this tall for its width stands upright, and the head is in this upper share of it.
_UPRIGHT, _HEAD_SHARE = 2.2, 0.45
_LENSES = 200
_AUGMENT: tuple[Augmentation, ...] = ("rotate", "scale", "crop", "light", "bgr")
_EFFORTS = (5.0, 2.5, 1.25)
# The last training has the fewest false boxes, and the one before it places boxes best.
_AVERAGED = (1, 2, 2)
# The scores of the boxes that are mined. Most of the surer ones are on faces that nobody labelled.
_MINED_SCORES = (0.12, 0.7)
# The longer sides at which each photo is searched.
_MINED_SIZES = (288, 576)
_DECOYS_PER_PHOTO, _DECOY_SIDE = 5, 224
# The trainer's own would balance false boxes against the many faces that are too small to see.
_THRESHOLD = 0.55


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=1.0, show_default=True, help="Scales every training.")
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """Trains a model, twice goes on with its own false boxes, and averages those two. It can be resumed."""
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    stages = [output.with_name(f"{output.name}.{stage}.npz") for stage in range(len(_EFFORTS))]
    labelled, scenery, start = faces(data / "wild"), backgrounds(data), None
    for stage, (path, own_effort) in enumerate(zip(stages, _EFFORTS, strict=True)):
        if not path.exists():
            negatives = scenery
            if start:
                rng, photos = np.random.default_rng(stage), faceless(data)
                pictures = chain(_turned(rng, photos), _decoys(rng, photos))
                negatives = scenery[stage::3] + hard_negatives(hw.load(start), pictures, jobs)
            detector = hw.train_detector(
                labelled,
                negatives,
                own_effort * effort,
                start=start,
                size=1024,
                augment=_AUGMENT,
                checkpoint=checkpoint,
                resume=True,
                n_jobs=jobs,
                verbose=True,
            )
            hw.save(detector, path)
            checkpoint.unlink()
        start = path
    threads = thread_count(jobs)
    material = gather_material(
        labelled[::9], None, scenery[::9], PhotoRecord.of_model(None), 0, threads, Monitor(False)
    )
    mean = averaged([hw.load(stages[stage]) for stage in _AVERAGED])
    thresholds = {"min_score": np.array(_THRESHOLD), "min_scores": np.array([_THRESHOLD])}
    hw.save(hw.Detector(renormalised(mean, material.training, _AUGMENT, threads) | thresholds), output)
    for path in stages:
        path.unlink()


def faces(wild: Path) -> hw.Dataset:
    wider, masked, portraits = (
        hw.read_dataset(wild / f"{name}.csv") for name in ("wider", "masked", "portraits")
    )
    # The portraits are easy and alike, and all of them would crowd out the rest.
    photos = [photo.replace(labels="face") for photo in wider + masked + portraits[::2]]
    return hw.Dataset(photos, landmark_names=wider.landmark_names)


def backgrounds(data: Path) -> hw.Dataset:
    """Animals and things, people from the chest down, hands, and scenes seen through a round lens."""
    rng, coco = np.random.default_rng(0), hw.read_dataset(data / "sets/coco")
    no_people = [photo for photo in coco[1::2] if _PERSON not in photo.labels]
    return hw.Dataset(
        [
            *_scenes(data),
            *map(_without_heads, coco[::2]),
            *map(_only_the_hand, hw.read_dataset(data / "sets/asl", "train")),
            *(_through_a_lens(rng, photo) for photo in no_people[:_LENSES]),
        ]
    )


def faceless(data: Path) -> list[hw.Photo]:
    coco = hw.read_dataset(data / "sets/coco")
    return [*_scenes(data), *(photo for photo in coco if _PERSON not in photo.labels)]


def hard_negatives(detector: Any, pictures: Iterable[Image.Image], jobs: int | None) -> hw.Dataset:
    """The surroundings of each picture's surest false box."""
    crops = []
    for picture in pictures:
        found = detector.detect(picture, min_score=_MINED_SCORES[0], n_jobs=jobs)
        if len(found) and found.scores[0] < _MINED_SCORES[1]:
            x, y, width, height = found.frames[0]
            centre, reach = np.array([x + width / 2, y + height / 2]), max(width, height, 80)
            edges = np.hstack([(centre - reach).clip(0), np.minimum(centre + reach, picture.size)])
            crops.append(hw.Photo(np.asarray(picture.crop(tuple(edges))), ()))
    return hw.Dataset(crops)


def _turned(rng: np.random.Generator, photos: list[hw.Photo]) -> Iterator[Image.Image]:
    for photo in photos:
        picture = Image.fromarray(as_pixels(photo.image))
        for size in _MINED_SIZES:
            yield ImageOps.contain(picture.rotate(90 * int(rng.integers(4)), expand=True), (size, size))


def _decoys(rng: np.random.Generator, photos: list[hw.Photo]) -> Iterator[Image.Image]:
    """Rounded things on a plain ground, often symmetric or cut by the edge.

    Among the photos, nearly everything of that outline is a head.
    """
    ground = Image.new("RGB", (32, 32))
    for photo in photos:
        picture = Image.fromarray(as_pixels(photo.image)).convert("RGB")
        boxes = photo.boxes if len(photo.boxes) else np.array([[0.15, 0.15, 0.7, 0.7]]) * (2 * picture.size)
        areas = boxes[:, 2:].prod(axis=1)
        for x, y, width, height in rng.choice(boxes, _DECOYS_PER_PHOTO, p=areas / areas.sum()).tolist():
            sides = (rng.uniform(40, 160) * np.exp(rng.uniform(-0.2, 0.35)) ** np.array([-1, 1])).astype(int)
            thing = picture.crop((x, y, x + width + 1, y + height + 1)).resize(sides.tolist())
            if rng.random() < 0.5:
                thing.paste(ImageOps.mirror(thing).crop((0, 0, thing.width // 2, thing.height)))
            mask = Image.new("L", thing.size)
            radius = sides.min() * rng.uniform(0.15, 0.5)
            ImageDraw.Draw(mask).rounded_rectangle((2, 2, *(sides - 3)), radius, 255)
            part = rng.uniform(0.01, 0.1) * min(ground.size)
            left, top = rng.uniform(0, np.array(ground.size) - part)
            decoy = ground.resize((_DECOY_SIDE, _DECOY_SIDE), box=(left, top, left + part, top + part))
            corner = (_DECOY_SIDE - sides[0]) // 2, int(sides[1] * rng.uniform(-0.6, 0.3))
            decoy.paste(thing, corner, mask.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2))))
            yield decoy.rotate(90 * int(rng.choice(4, p=[0.55, 0.1, 0.25, 0.1])))
        ground = picture


def _scenes(data: Path) -> list[hw.Photo]:
    return [
        hw.Photo(data / "wild" / name, ()) for name in (data / "wild/scenes.txt").read_text().splitlines()
    ]


def _without_heads(photo: hw.Photo) -> hw.Photo:
    people = photo.boxes[photo.labels == _PERSON]
    people[people[:, 3] >= _UPRIGHT * people[:, 2], 3] *= _HEAD_SHARE
    return hw.Photo(photo.image, (), ignore=people)


def _only_the_hand(photo: hw.Photo) -> hw.Photo:
    """A face may show beside the hand or above it."""
    (x, y), (right, _) = photo.boxes[:, :2].min(axis=0), (photo.boxes[:, :2] + photo.boxes[:, 2:]).max(axis=0)
    far = 1e4
    return hw.Photo(photo.image, (), ignore=[[-1, 0, x + 1, far], [right, 0, far, far], [0, -1, far, y + 1]])


def _through_a_lens(rng: np.random.Generator, photo: hw.Photo) -> hw.Photo:
    pixels = np.atleast_3d(as_pixels(photo.image))
    rows, columns = np.indices(pixels.shape[:2]) / np.reshape(pixels.shape[:2], (2, 1, 1)) - 0.5
    radii = rng.uniform(0.3, 0.65, 2)
    inside = ((1 - np.hypot(rows / radii[0], columns / radii[1])) / rng.uniform(0.02, 0.3)).clip(0, 1)[
        ..., None
    ]
    rim = rng.choice([0, 0, 0, 60, 255])
    return hw.Photo((inside * pixels + (1 - inside) * rim).astype(np.uint8).squeeze(), ())


if __name__ == "__main__":
    main()
