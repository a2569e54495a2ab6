"""Pretrains the starting model for detection, on COCO and on made-up scenes."""

from dataclasses import asdict
from pathlib import Path

import click
import numpy as np

import haarwolf as hw
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf.datasets.survey import digest_photos, survey_photos
from haarwolf.detection.dense import Sizing
from haarwolf.training.checkpoint import Checkpoint
from haarwolf.training.dense.prepare import run_for
from haarwolf.training.dense.recipe import Recipe
from haarwolf.training.scenes import Photos
from haarwolf.training.trainer import finish
from pretraining.network import untrained_detector
from pretraining.synthetic import SHAPES, SIDE, make_scene

_SCENES = 1200
# Most of the photos were squeezed into squares of 256 pixels.
_SIZING = Sizing(size=320, max_scale=2, sides=(6, 320))


@click.command()
@click.argument("coco", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--steps", default=36_000, show_default=True)
@click.option("--jobs", type=int)
def main(coco: Path, output: Path, steps: int, jobs: int | None) -> None:
    """COCO is a folder in YOLO's layout. A stopped run goes on from OUTPUT.checkpoint."""
    threads, monitor, rng = thread_count(jobs), Monitor(verbose=True), np.random.default_rng(0)
    real = hw.read_dataset(coco)
    data = real + hw.Dataset([make_scene(rng, real) for _ in range(_SCENES)], SHAPES)
    fingerprints = survey_photos(data, threads, monitor)
    photos = Photos(data, np.array([(each.width, each.height) for each in fingerprints]))
    start = untrained_detector()
    recipe = Recipe(
        steps,
        backbone=start._parts().network.backbone,
        side=SIDE,
        backbone_rate=0.002,
        head_rate=0.007,
        warm_up=0.005,
        plateau=0.2,
        box_weight=3,
        least_zoom=0.6,
        most_zoom=1.7,
        stretch=1.7,
        mosaic=0.4,
    )
    run = run_for(photos, start, _SIZING, recipe, [], 0, threads)
    digests = {"photos or boxes": digest_photos(data, fingerprints)}
    saved = Checkpoint(output.with_name(f"{output.name}.checkpoint"), asdict(recipe), digests)
    finish(run, saved, True, monitor)
    model = hw.Detector(run.unrounded_arrays())
    # Its classes have numbers for names, which must not be taken for a user's classes of those numbers.
    hw.save(model._renamed([f"pretraining {name}" for name in model.classes]), output)
    saved.path.unlink()


main()
