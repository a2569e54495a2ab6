"""Converts the ImageNet network that classifiers, embeddings and inspectors start from."""

from pathlib import Path

import click
import numpy as np

from haarwolf._archive import write_arrays
from haarwolf._files import atomic_write
from haarwolf.learning.backbone import COARSE, EMBEDDING, FINE, MIDDLE
from haarwolf.network import Layer, Network, Operation, Output
from pretraining.builder import Builder
from pretraining.network import add_classifier


@click.command()
@click.argument("output", type=click.Path(path_type=Path))
def main(output: Path) -> None:
    builder = Builder()
    fine, middle, _, wide = add_classifier(builder)
    pooled = builder.add(Layer.linear(wide, Operation.POOL, np.ones((1, 1, 1, builder.channels(wide)))))
    # Later maps say more of what a thing is than of how it looks.
    coarse = next(at + 1 for at, layer in enumerate(builder.layers) if at > middle and layer.added)
    maps = {FINE: fine, MIDDLE: middle, COARSE: coarse, EMBEDDING: pooled}
    outputs = {name: Output(map, builder.channels(map)) for name, map in maps.items()}
    with atomic_write(output) as file:
        write_arrays(Network(tuple(builder.layers), outputs, wide).to_arrays(), file)


if __name__ == "__main__":
    main()
