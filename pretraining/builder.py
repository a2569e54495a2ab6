"""Adding new, random layers to a network."""

from dataclasses import dataclass, field

import numpy as np

from haarwolf._types import Floats
from haarwolf.network import Layer, Operation

# A new residual branch starts this weak, so that the classifier's features get through.
BRANCH_GAIN = 0.3


@dataclass
class Builder:
    layers: list[Layer] = field(default_factory=list)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def add(self, layer: Layer) -> int:
        self.layers.append(layer)
        return len(self.layers)

    def channels(self, source: int) -> int:
        return self.layers[source - 1].channels

    def mix(
        self,
        source: int,
        channels: int,
        *,
        relu: bool = False,
        added: int | None = None,
        gain: float = 1,
        kernel: int = 1,
    ) -> int:
        weights = self.rng.normal(size=(kernel, kernel, self.channels(source), channels))
        return self._new(source, 1, relu, added, weights, gain)

    def spread(self, source: int, kernel: int, stride: int = 1) -> int:
        """A depthwise layer, which at first mostly passes its input on."""
        weights = self.rng.normal(size=(kernel, kernel, 1, self.channels(source))) / kernel
        weights[kernel // 2, kernel // 2] += 1
        return self._new(source, stride, False, None, weights, 1)

    def block(self, source: int, hidden: int) -> int:
        expanded = self.mix(self.spread(source, 5), hidden, relu=True)
        return self.mix(expanded, self.channels(source), added=source, gain=BRANCH_GAIN)

    def _new(
        self, source: int, stride: int, relu: bool, added: int | None, weights: Floats, gain: float
    ) -> int:
        weights = gain * weights / np.sqrt(np.square(weights).sum(axis=(0, 1, 2)))
        zeros = np.zeros(weights.shape[-1])
        return self.add(
            Layer(source, operation_of(weights), stride, relu, added, weights, zeros, zeros, zeros + gain)
        )


def operation_of(weights: Floats) -> Operation:
    return Operation.DEPTHWISE if weights.shape[2] == 1 else Operation.CONVOLUTION
