"""The one description of a network, for whatever builds, changes or converts one.

Layer n writes map n + 1, and map 0 is the picture. ``rust/core/src/nn`` runs and trains it.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import count, takewhile
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._state import State, field

Weights = NDArray[np.floating[Any]]
# Red, green, blue and a channel of zeros.
INPUT_CHANNELS = 4
_PER_CHANNEL = ("biases", "means", "deviations")


class Operation(IntEnum):
    CONVOLUTION = 0
    DEPTHWISE = 1
    # Each channel's mean over the whole picture, times its one weight.
    POOL = 2


@dataclass(frozen=True, eq=False)
class Layer:
    input: int
    operation: Operation
    stride: int
    has_relu: bool
    # A map that is added to the result. One of half the resolution is enlarged first.
    added: int | None
    # By row, column, input channel and output channel. Only a convolution has several input channels.
    weights: Weights
    biases: Weights
    # Of each channel before its ReLU or sum. Training goes on from them.
    means: Weights
    deviations: Weights

    @classmethod
    def linear(
        cls,
        input: int,
        operation: Operation,
        weights: Weights,
        biases: Weights | float = 0.0,
        added: int | None = None,
    ) -> Self:
        """With a stride of 1, no ReLU and standardised channels. Zeros fill its last group of channels."""
        biases = np.broadcast_to(biases, weights.shape[-1])
        spare = (0, -len(biases) % _core.CHANNEL_GROUP)
        weights, biases = np.pad(weights, [(0, 0)] * 3 + [spare]), np.pad(biases, spare)
        return cls(input, operation, 1, False, added, weights, biases, 0 * biases, np.ones_like(biases))

    @property
    def channels(self) -> int:
        return len(self.biases)

    @property
    def kernel(self) -> int:
        return len(self.weights)


class Output(NamedTuple):
    """The first channels of a map."""

    map: int
    channels: int


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]
    outputs: Mapping[str, Output]
    # The first layers, which come from an image classifier and learn more slowly.
    backbone: int

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        """From a model's arrays of any precision."""
        floats, layers = _core.network_to_floats(arrays), list[Layer]()
        weights, rest = floats["weights"], np.array([floats[name] for name in _PER_CHANNEL])
        for source, channels, kernel, stride, operation, has_relu, added in floats["layers"].tolist():
            inputs = layers[source - 1].channels if source else INPUT_CHANNELS
            shape = (kernel, kernel, inputs if operation == Operation.CONVOLUTION else 1, channels)
            own, weights = np.split(weights, [np.prod(shape)])
            per_channel, rest = np.hsplit(rest, [channels])
            links = source, Operation(operation), stride, bool(has_relu), None if added < 0 else added
            layers.append(Layer(*links, own.reshape(shape), *per_channel))
        outputs = zip(floats["output_names"].tolist(), floats["outputs"].tolist(), strict=True)
        backbone = int(field(arrays, "backbone_layers", "i"))
        return cls(tuple(layers), {name: Output(*place) for name, place in outputs}, backbone)

    def to_arrays(self) -> State:
        """In 16 bits. Only training, which has samples to measure on, rounds a network to 8."""
        rows = [
            (each.input, each.channels, each.kernel, each.stride, each.operation, each.has_relu, added)
            for each in self.layers
            for added in [-1 if each.added is None else each.added]
        ]
        floats = {
            name: np.concatenate([getattr(layer, name).ravel() for layer in self.layers], dtype=np.float32)
            for name in ("weights", *_PER_CHANNEL)
        }
        graph = {
            "layers": np.array(rows, np.int32),
            "output_names": np.array(list(self.outputs)),
            "outputs": np.array(list(self.outputs.values()), np.int32),
        }
        backbone = np.array(self.backbone, np.int64)
        return _core.network_from_floats(graph | floats) | {"backbone_layers": backbone}

    def digest(self) -> str:
        return hashlib.sha256(b"".join(layer.weights.tobytes() for layer in self.layers)).hexdigest()

    def series(self, name: str) -> list[Output]:
        """The outputs ``name0``, ``name1`` and so on."""
        names = takewhile(self.outputs.__contains__, (f"{name}{index}" for index in count()))
        return [self.outputs[each] for each in names]

    def stride(self, map: int) -> int:
        """The picture's pixels for each of the map's, along a side."""
        return self.layers[map - 1].stride * self.stride(self.layers[map - 1].input) if map else 1
