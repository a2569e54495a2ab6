"""The network that describes each patch of a photo, fitted to one kind of part."""

from collections.abc import Iterable, Sequence

import numpy as np

from haarwolf import _core
from haarwolf._state import State
from haarwolf._types import Floats
from haarwolf.learning.backbone import COARSE, FINE, MIDDLE, backbone
from haarwolf.media.images import Pixels
from haarwolf.network import Layer, Network, Operation, Output
from haarwolf.training.inspector.coreset import Patches, farthest_points

PATCHES = "patches"
# Each map's weight, and the side of the square of its cells that is averaged. The coarsest comes first.
_MAPS = {COARSE: (0.5, 1), MIDDLE: (1.0, 3), FINE: (0.5, 3)}
_PRINCIPAL_COMPONENTS = 96
_PATCHES_PER_PHOTO = 2000
# The root mean square of the most unusual patches' values. It fills the range of a byte without overflow.
_UNUSUAL_SIZE, _UNUSUAL_PATCHES = 0.7, 256


def fit_patch_network(photos: Iterable[Pixels], sizing: State, threads: int) -> State:
    """The arrays of a patcher that gives the principal components of these photos' features."""
    width = sum(backbone().outputs[name].channels for name in _MAPS)
    plain = _core.Patcher(_network(np.eye(width), np.zeros(width)).to_arrays() | sizing)
    samples = np.concatenate([_some_of(plain.patches(np.atleast_3d(each), threads)) for each in photos])
    samples = samples.clip(-_core.LARGEST_REMEMBERED, _core.LARGEST_REMEMBERED)
    mean = samples.mean(axis=0) / _core.STEPS_PER_UNIT
    components = np.linalg.eigh(np.cov(samples.T))[1][:, -_PRINCIPAL_COMPONENTS:]
    # A rotation keeps the distances, and gives every channel about the same range.
    components @= np.linalg.qr(np.random.default_rng(0).normal(size=[_PRINCIPAL_COMPONENTS] * 2))[0]
    unusual = farthest_points(samples, _UNUSUAL_PATCHES, threads)[0] / _core.STEPS_PER_UNIT - mean
    components *= _UNUSUAL_SIZE / max(np.sqrt(np.square(unusual @ components).mean()), 0.1)
    return _network(components, -mean @ components).to_arrays() | sizing


def _some_of(passes: Sequence[Patches]) -> Patches:
    rows = np.concatenate([grid.reshape(-1, grid.shape[2]) for grid in passes])
    return np.random.default_rng(0).permutation(rows)[:_PATCHES_PER_PHOTO]


def _network(projection: Floats, shift: Floats) -> Network:
    """Each map's part of the projection is added to the enlarged sum of the coarser ones'."""
    start = backbone()
    layers, total = list(start.layers[: start.outputs[COARSE].map]), None
    for name, (weight, side) in _MAPS.items():
        source, channels = start.outputs[name]
        if side > 1:
            layers.append(
                Layer.linear(source, Operation.DEPTHWISE, np.full((side, side, 1, channels), side**-2))
            )
            source = len(layers)
        own, projection = np.split(projection, [channels])
        biases = shift if total is None else 0.0
        layers.append(Layer.linear(source, Operation.CONVOLUTION, weight * own[None, None], biases, total))
        total = len(layers)
    return Network(tuple(layers), {PATCHES: Output(len(layers), len(shift))}, start.outputs[COARSE].map)
