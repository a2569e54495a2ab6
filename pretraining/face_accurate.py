"""Trains the bundled `face-accurate` with the public trainer, after choosing its photos."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image, ImageOps

import haarwolf as hw
from haarwolf.images import as_pixels
from haarwolf.training.settings import AUGMENTATIONS

# COCO's class 0.
_PERSON = "0"
# A person whose box is this tall for its width stands upright, and the head is in this upper share of it.
_UPRIGHT, _HEAD_SHARE = 2.2, 0.45
_LENSES = 200
_EFFORTS = (5.0, 2.5)
# The scores of the boxes that are mined. Most of the surer ones are on faces that nobody labelled.
_MINED_SCORES = (0.12, 0.6)
# The longer sides at which each photo is searched.
_MINED_SIZES = (288, 576)
# The trainer's own would balance false boxes against the many faces that are too small to see.
_THRESHOLD = 0.5


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=1.0, show_default=True, help="Scales both trainings.")
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """Trains a model, and goes on from it with its own false boxes. A stopped run goes on where it was."""
    first, checkpoint = (
        output.with_name(f"{output.name}.{ending}") for ending in ("first.npz", "checkpoint")
    )
    scenery = backgrounds(data)
    train = partial(
        hw.train_detector,
        faces(data / "wild"),
        size=1024,
        augment=AUGMENTATIONS,
        checkpoint=checkpoint,
        resume=True,
        n_jobs=jobs,
        verbose=True,
    )
    if not first.exists():
        hw.save(train(scenery, _EFFORTS[0] * effort), first)
        checkpoint.unlink()
    mined = hard_negatives(hw.load(first), faceless(data), jobs)
    detector = train(scenery[::3] + mined, _EFFORTS[1] * effort, start=first)
    thresholds = {"min_score": np.array(_THRESHOLD), "min_scores": np.array([_THRESHOLD])}
    hw.save(hw.Detector({**detector._to_state(), **thresholds}), output)
    checkpoint.unlink()
    first.unlink()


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


def hard_negatives(detector: Any, photos: list[hw.Photo], jobs: int | None) -> hw.Dataset:
    """The surroundings of each photo's surest false box at each size, with the photo turned at random."""
    rng, crops = np.random.default_rng(0), []
    for photo, size in product(photos, _MINED_SIZES):
        picture = Image.fromarray(as_pixels(photo.image)).rotate(90 * int(rng.integers(4)), expand=True)
        picture = ImageOps.contain(picture, (size, size))
        found = detector.detect(picture, min_score=_MINED_SCORES[0], n_jobs=jobs)
        if len(found) and found.scores[0] < _MINED_SCORES[1]:
            x, y, width, height = found.frames[0]
            centre, reach = np.array([x + width / 2, y + height / 2]), max(width, height, 80)
            edges = np.hstack([(centre - reach).clip(0), np.minimum(centre + reach, picture.size)])
            crops.append(hw.Photo(np.asarray(picture.crop(tuple(edges))), ()))
    return hw.Dataset(crops)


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
