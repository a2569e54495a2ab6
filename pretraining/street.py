"""Trains the bundled `street`. A first, short leg fills the labels' gaps for the second."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import haarwolf as hw
from haarwolf._parallel import thread_count
from haarwolf._state import State
from haarwolf.detection.dense import FEATURES, Sizing
from haarwolf.training.dense.prepare import STARTING_MODEL
from haarwolf.training.dense.recipe import Recipe
from pretraining.aerial import make_aerial
from pretraining.coco import read_coco, unprefixed
from pretraining.legs import train_leg
from pretraining.pasting import cut_outs, pasted
from pretraining.street_photos import (
    CLASSES,
    FROM_COCO,
    of_street_classes,
    read_cameras,
    resized,
    turned,
    with_gaps_filled,
)
from pretraining.vehicles import make_vehicle

_STEPS = (3_000, 13_000)
_RECIPE = Recipe(
    0,
    backbone=0,
    batch=12,
    side=320,
    backbone_rate=0.0018,
    head_rate=0.006,
    warm_up=0.02,
    plateau=0.1,
    drop_path=0.05,
    perturbation=0.3,
    least_zoom=0.55,
    most_zoom=1.6,
    stretch=1.5,
    rotated_share=0.08,
    least_side=3,
    tinted_share=0.06,
    dimmed_share=0.05,
    shadowed_share=0.08,
    refocused_share=0.25,
    mosaic=0.5,
)
_TRAINING_SIZING, _SIZING = Sizing(640, 1.4, (6, 320)), Sizing(640, 2, (6, 640))
# The numbers of made-up scenes from above and of their vehicles, and of photos with pasted objects.
_AERIAL, _FLEET, _PASTED = 650, 2000, 1200
_PASTED_COUNTS, _PASTED_SIDES = (3, 14), (0.05, 0.3)
_THRESHOLD = 0.4


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=1.0, show_default=True, help="Scales both legs.")
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """A stopped run goes on where it was."""
    threads, model = thread_count(jobs), unprefixed(hw.load(STARTING_MODEL))
    model = model._renamed([FROM_COCO.get(name, name) for name in model.classes])
    checkpoint, teacher = (output.with_name(f"{output.name}.{end}") for end in ("checkpoint", "teacher.npz"))
    for leg in range(teacher.exists(), len(_STEPS)):
        start = hw.load(teacher) if leg else model
        photos = _photos(np.random.default_rng(leg), data, start if leg else None, threads)
        recipe = replace(_RECIPE, steps=round(effort * _STEPS[leg]), backbone=model._parts().network.backbone)
        run = train_leg(photos, start, _TRAINING_SIZING, recipe, leg, threads, checkpoint)
        arrays = run.finished_arrays() if leg else run.unrounded_arrays()
        hw.save(hw.Detector(for_use(arrays)), output if leg else teacher)
        checkpoint.unlink()
    teacher.unlink()


def for_use(arrays: State) -> State:
    """No one zoom is usual in a street, so it looks closer only where its boxes are weak or tiny."""
    features = sum(each.channels for each in hw.Detector(arrays)._parts().network.series(FEATURES))
    numbers = {
        "max_scale": _SIZING.max_scale,
        "sides": _SIZING.sides,
        "tuning_max_side": _RECIPE.side,
        "min_score": _THRESHOLD,
        "framing_weights": np.zeros(features),
        "framing_bias": 0,
        "framing_usual": (-1, 1),
        "framing_least_score": 0.6,
        "framing_least_side": 16,
        "framing_training_scale": 0,
    }
    # A rider and the bicycle may have one box, but a car is never also a truck.
    shared = {"shared_classes": np.isin(CLASSES, CLASSES[:3])}
    return arrays | shared | {name: np.array(value, float) for name, value in numbers.items()}


def _photos(rng: np.random.Generator, data: Path, teacher: hw.Detector | None, threads: int) -> hw.Dataset:
    everyday = read_coco(data)[0]
    objects = [
        replace(each, label=FROM_COCO[each.label])
        for each in cut_outs(everyday, data / "coco-outlines")
        if each.label in FROM_COCO
    ]
    coco = [of_street_classes(photo) for photo in everyday]
    junctions, lobby, motorway = (read_cameras(data, name) for name in ("junctions", "lobby", "motorway"))
    high = junctions[::4]
    if teacher:
        motorway, topview = (
            [with_gaps_filled(photo, teacher, threads) for photo in own]
            for own in (motorway, read_cameras(data, "topview"))
        )
        high += topview[::2]
        motorway += topview
    cameras = junctions[::2] + lobby + motorway
    # From high up, a road may run any way. Squeezed, its cars are as long as from straight above.
    sideways = [turned(resized(photo, (512, 512)), int(rng.integers(1, 4))) for photo in high]
    lands = [photo for photo in coco if not len(photo.boxes)]
    fleet = [make_vehicle(rng) for _ in range(_FLEET)]
    aerial = [make_aerial(rng, lands, fleet) for _ in range(_AERIAL)]
    crowded = []
    for own in junctions[1::2], lands, lands, cameras:
        for index in rng.choice(len(own), _PASTED // 4):
            chosen = rng.choice(len(objects), rng.integers(*_PASTED_COUNTS))
            crowded.append(pasted(rng, own[index], [objects[each] for each in chosen], _PASTED_SIDES))
    return hw.Dataset([*coco, *cameras, *sideways, *aerial, *crowded], CLASSES)


if __name__ == "__main__":
    main()
