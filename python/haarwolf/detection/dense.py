"""A dense detector's parts, for its trainer and for ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._state import State
from haarwolf._types import Floats, Mask
from haarwolf.network import Network, Output

# The names of its network's series of outputs.
CELLS, FEATURES = "cells", "features"
# The least and the greatest working size.
SIZES = _core.DENSE_SIZES
_USUAL_THRESHOLD = 0.35


@dataclass(frozen=True)
class Sizing:
    """The fields are those of the core's model."""

    size: float
    max_scale: float
    sides: tuple[float, float]

    def scales(self, sizes: NDArray[np.int64]) -> Floats:
        return np.array(np.minimum(self.size / sizes.max(axis=1), self.max_scale))


class Pass(NamedTuple):
    scale: float
    # Of the longer sides that it reports.
    least: float
    greatest: float


@dataclass(frozen=True, eq=False)
class DenseModel:
    arrays: State

    @classmethod
    def new(
        cls, network: State, classes: Sequence[str], landmark_names: Sequence[str], sizing: Sizing
    ) -> "DenseModel":
        """Round a network's arrays, with the default tuning."""
        own = {
            "family": np.array("dense"),
            "classes": np.array(classes),
            "class_count": np.array(len(classes), np.int64),
            "landmark_names": np.array(landmark_names, str),
            "landmark_count": np.array(len(landmark_names), np.int64),
            "size": np.array(sizing.size, float),
            "max_scale": np.array(sizing.max_scale, float),
            "sides": np.array(sizing.sides, float),
            "min_score": np.array(_USUAL_THRESHOLD),
        }
        return cls(own | network | _core.default_tuning("dense"))

    @cached_property
    def network(self) -> Network:
        return Network.from_arrays(self.arrays)

    @property
    def cells(self) -> list[Output]:
        return self.network.series(CELLS)

    @property
    def sizing(self) -> Sizing:
        least, greatest = self.arrays["sides"].tolist()
        return Sizing(float(self.arrays["size"]), float(self.arrays["max_scale"]), (least, greatest))

    @property
    def shared_classes(self) -> Mask:
        """For each learnt class, whether its objects may also be of another such class."""
        return self.arrays.get("shared_classes", np.ones(self.arrays["class_count"], bool))

    @property
    def support_weight(self) -> float:
        """How much of a score comes from the boxes that NMS suppressed."""
        return float(self.arrays["tuning_support_weight"])

    def passes(self, side: int) -> list[Pass]:
        """Over a square picture that is already at the working size."""
        as_it_is = {"size": np.array(float(side)), "max_scale": np.array(1.0)}
        return [Pass(*row) for row in _core.dense_passes(self.arrays | as_it_is, side)]

    def network_for(self, classes: list[int | None], landmarks: list[int | None]) -> State:
        """The network's arrays with other classes and landmarks, each of which may start as an old one."""
        backbone = {"backbone_layers": self.arrays["backbone_layers"]}
        return _core.network_with_outputs(self.arrays, classes, landmarks) | backbone
