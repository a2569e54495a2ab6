"""The ImageNet network that classifiers, embeddings and inspectors start from. backbone.md is its card."""

from functools import cache
from pathlib import Path

from haarwolf._archive import read_arrays
from haarwolf.network import Network

# Its outputs: the maps at strides 8, 16 and 32, and the means of its last map.
FINE, MIDDLE, COARSE, EMBEDDING = "fine", "middle", "coarse", "embedding"


@cache
def backbone() -> Network:
    with Path(__file__).with_suffix(".npz").open("rb") as file:
        return Network.from_arrays(read_arrays(file))
