"""Trains the bundled outliner, on COCO's polygons, nuclei and made-up scenes."""

import math
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path

import click
import numpy as np

import haarwolf as hw
from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.detection.outliner import MASKS, Stage
from haarwolf.learning.backbone import FINE, MIDDLE, backbone
from haarwolf.learning.checkpoint import Checkpoint, finish
from haarwolf.network import Layer, Network, Operation, Output
from haarwolf.training.outliner import Recipe, outlined, rounds_for
from pretraining.builder import Builder
from pretraining.coco import read_coco, with_outlines
from pretraining.legs import checked
from pretraining.outlined_scenes import make_outlined_scene

_LARGE_FROM = 56.0
_SMALL = Recipe(
    18_000,
    backbone=0,
    batch=32,
    side=64,
    frozen=1,
    backbone_rate=0.005,
    head_rate=0.007,
    warm_up=0.01,
    plateau=0.2,
    drop_path=0.1,
    box_noise=0.16,
    rotated_share=0.6,
    rotation=180.0,
    inverted_share=0.15,
    tinted_share=0.1,
    swapped_share=0.3,
    clicked_share=0.35,
)
_LARGE = replace(
    _SMALL, steps=11_000, batch=16, side=128, backbone_rate=0.003, head_rate=0.004, clicked_share=0.0
)
# For each network: the least longer side of its objects, and the shares of COCO, nuclei and made-up scenes.
_MIXES = ((5, (0.33, 0.17, 0.5)), (40, (0.42, 0.02, 0.56)))
# The number of made-up scenes for each least radius of their objects.
_SCENES = {4: 800, 22: 2200}
# What is added to every logit.
_GENEROSITY = 0.5
_MASK_CHANNELS = _core.OUTLINE_CELL_SIDE**2 + 1


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=1.0, show_default=True)
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """The large network goes on from the small one. A stopped run goes on where it was."""
    hw.save(train(sources(data), output, effort, thread_count(jobs)), output)


def sources(data: Path) -> list[hw.Dataset]:
    rng, (coco, _) = np.random.default_rng(0), read_coco(data)
    scenes = [make_outlined_scene(rng, coco, least) for least, count in _SCENES.items() for _ in range(count)]
    return [with_outlines(coco, data), hw.read_dataset(data / "outlines/nuclei", "train"), hw.Dataset(scenes)]


def train(sets: list[hw.Dataset], output: Path, effort: float, threads: int) -> hw.Outliner:
    network, stages, surveyed = untrained_network(), [], [checked(each, threads) for each in sets]
    checkpoints = [output.with_name(f"{output.name}.{name}.checkpoint") for name in ("small", "large")]
    for recipe, (least, shares), path in zip((_SMALL, _LARGE), _MIXES, checkpoints, strict=True):
        recipe = replace(
            recipe, steps=math.ceil(effort * recipe.steps), backbone=int(network["backbone_layers"])
        )
        coco, nuclei, made_up = parts = [outlined(photos, least) for photos, _ in surveyed]
        counts = [np.array([len(photo.boxes) for photo in each.data]) ** 0.7 for each in parts]
        weights = np.concatenate([share * own / own.sum() for share, own in zip(shares, counts, strict=True)])
        run = rounds_for(coco + nuclei + made_up, weights, network, recipe, 0, threads, cache_bytes=3e9)
        saved = Checkpoint(path, asdict(recipe), {"photos": "".join(digest for _, digest in surveyed)})
        stages.append(Stage(generous(finish(run, saved, True, Monitor(verbose=True))), recipe.side))
        network = run.unrounded_arrays()
    for path in checkpoints:
        path.unlink()
    return hw.Outliner._of(stages, _LARGE_FROM)


def generous(network: State) -> State:
    """On unfamiliar objects it would leave out too much."""
    biases = network["biases"].copy()
    biases[-_core.CHANNEL_GROUP :][: _MASK_CHANNELS - 1] += _GENEROSITY
    return network | {"biases": biases}


def untrained_network() -> State:
    """The ImageNet network up to a stride of 16, and a path back to a stride of 4."""
    start = backbone()
    fine, middle = (start.outputs[name].map for name in (FINE, MIDDLE))
    finest = max(map for map in range(fine) if start.stride(map) == _core.OUTLINE_CELL_SIDE)
    builder = Builder(deepcopy(list(start.layers[:middle])))
    _let_the_prompt_in(builder)
    last = builder.block(builder.mix(fine, 64, added=builder.mix(middle, 64)), 128)
    last = builder.mix(builder.mix(finest, 32, added=builder.mix(last, 32)), 32, relu=True, kernel=3)
    last = builder.mix(last, 64, relu=True)
    masks = builder.add(Layer.linear(last, Operation.CONVOLUTION, np.zeros((1, 1, 64, _MASK_CHANNELS))))
    return Network(tuple(builder.layers), {MASKS: Output(masks, _MASK_CHANNELS)}, middle).to_arrays()


def _let_the_prompt_in(builder: Builder) -> None:
    """The first layer is never trained. Its two least used channels now pass on the picture's fourth."""
    stem, following = builder.layers[:2]
    spare = np.argsort(np.square(following.weights).sum(axis=(0, 1, 3)) * np.square(stem.deviations))[:2]
    stem.weights[..., spare], stem.biases[spare], stem.means[spare], stem.deviations[spare] = 0, 0, 0, 1
    stem.weights[1, 1, 3, spare] = 1, -1
    shape = following.weights[:, :, spare].shape
    following.weights[:, :, spare] = builder.rng.normal(0, following.weights.std(), shape)


if __name__ == "__main__":
    main()
