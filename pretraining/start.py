"""Pretrains the starting model for detection, on COCO and on scenes that are made from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

import haarwolf as hw
from haarwolf._parallel import thread_count
from haarwolf.detection.dense import Sizing
from haarwolf.training.dense.recipe import Recipe
from pretraining.coco import PREFIX, read_coco, unprefixed
from pretraining.legs import train_leg
from pretraining.network import untrained_detector
from pretraining.pasting import cut_outs, pasted
from pretraining.synthetic import SHAPES, make_scene

# How many objects are pasted into a photo, and their longer sides over its own.
_PASTED_COUNTS, _PASTED_SIDES = (3, 13), (0.07, 0.5)


@dataclass(frozen=True)
class Leg:
    recipe: Recipe
    sizing: Sizing
    # The numbers of scenes of shapes, and of photos with pasted objects.
    made_up: int
    pasted: int


# Most of the photos were squeezed into squares of 256 pixels.
_FIRST = Leg(
    Recipe(
        36_000,
        backbone=0,
        backbone_rate=0.002,
        head_rate=0.007,
        warm_up=0.005,
        plateau=0.2,
        box_weight=3,
        least_zoom=0.6,
        most_zoom=1.7,
        stretch=1.7,
        mosaic=0.4,
    ),
    Sizing(size=320, max_scale=2, sides=(6, 320)),
    made_up=1200,
    pasted=0,
)
_LATER = Leg(
    replace(
        _FIRST.recipe,
        steps=24_000,
        batch=12,
        side=320,
        frozen=3,
        backbone_rate=0.0014,
        head_rate=0.005,
        warm_up=0.01,
        box_weight=4,
        least_zoom=0.5,
        stretch=1.6,
        turned_share=0.08,
        tinted_share=0.04,
        refocused_share=0.15,
    ),
    Sizing(size=448, max_scale=1.25, sides=(6, 320)),
    made_up=1800,
    pasted=3600,
)
_LEGS = (_FIRST, _LATER)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=1.0, show_default=True, help="Scales every leg.")
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """Leg N is kept as OUTPUT.N.npz until all are done, and a stopped run goes on where it was."""
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    paths = [output.with_name(f"{output.name}.{number}.npz") for number in range(len(_LEGS))]
    done = max((number + 1 for number, path in enumerate(paths) if path.exists()), default=0)
    for number, leg in list(enumerate(_LEGS))[done:]:
        start = unprefixed(hw.load(paths[number - 1])) if number else untrained_detector()
        backbone, steps = start._parts().network.backbone, round(effort * leg.recipe.steps)
        recipe = replace(leg.recipe, backbone=backbone, steps=steps)
        photos = _photos(np.random.default_rng(number), data, leg)
        run = train_leg(photos, start, leg.sizing, recipe, number, thread_count(jobs), checkpoint)
        model = hw.Detector(run.unrounded_arrays())
        hw.save(model._renamed([PREFIX + name for name in model.classes]), paths[number])
        checkpoint.unlink()
    paths[-1].replace(output)
    for path in paths:
        path.unlink(missing_ok=True)


def _photos(rng: np.random.Generator, data: Path, leg: Leg) -> hw.Dataset:
    real, _ = read_coco(data)
    objects = cut_outs(real, data / "coco-outlines")
    # People are most of the cut-outs, so each class is drawn by the root of its number.
    _, classes, counts = np.unique([each.label for each in objects], return_inverse=True, return_counts=True)
    shares = counts[classes] ** -0.5 / np.sqrt(counts).sum()
    mixed = []
    for index in rng.choice(len(real), leg.pasted, replace=False).tolist():
        chosen = rng.choice(len(objects), rng.integers(*_PASTED_COUNTS), p=shares)
        mixed.append(pasted(rng, real[index], [objects[each] for each in chosen], _PASTED_SIDES))
    return real + hw.Dataset(mixed) + hw.Dataset([make_scene(rng, real) for _ in range(leg.made_up)], SHAPES)


if __name__ == "__main__":
    main()
