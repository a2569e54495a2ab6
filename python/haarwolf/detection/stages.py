"""A cascade's numbers, as flat arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._state import State, field

# Each array's type, and its shape after the first axis.
_ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    "stage_sizes": (np.int32, ()),
    "stage_thresholds": (np.float32, ()),
    "tree_sizes": (np.int32, ()),
    "children": (np.int32, (2,)),
    "leaves": (np.float32, (2,)),
    "rects": (np.int32, (3, 4)),
    "weights": (np.float32, (3,)),
    "tilted": (np.uint8, ()),
    "thresholds": (np.float32, ()),
    "code_sets": (np.int32, (8,)),
}


@dataclass(frozen=True, eq=False)
class Stages:
    """Stages are runs of trees, and trees are runs of nodes. docs/formats.md describes each array."""

    window: tuple[int, int]
    features: str
    carried: bool
    stage_sizes: NDArray[np.int32]
    stage_thresholds: NDArray[np.float32]
    tree_sizes: NDArray[np.int32]
    children: NDArray[np.int32]
    leaves: NDArray[np.float32]
    rects: NDArray[np.int32]
    weights: NDArray[np.float32]
    tilted: NDArray[np.uint8]
    thresholds: NDArray[np.float32]
    code_sets: NDArray[np.int32]

    @classmethod
    def build(cls, window: tuple[int, int], features: str, carried: bool, arrays: Mapping[str, Any]) -> Self:
        """From anything that NumPy can shape into the arrays. The copies are read-only."""
        if features not in ("haar", "lbp"):
            raise ValueError(f"features must be 'haar' or 'lbp', not {features!r}")
        if not all(0 < side < 2**31 for side in window):
            raise ValueError(f"the window is {window[0]}x{window[1]}")
        typed: dict[str, Any] = {}
        for name, (dtype, shape) in _ARRAYS.items():
            try:
                with np.errstate(over="ignore"):  # The core refuses infinity and says where it is.
                    typed[name] = np.array(arrays[name], dtype, order="C").reshape(-1, *shape)
            except OverflowError as error:
                raise ValueError(f"a number among the {name} is too large") from error
            typed[name].flags.writeable = False
        return cls(window, features, carried, **typed)

    @classmethod
    def empty(cls, window: tuple[int, int], features: str) -> Self:
        """Where training starts: a cascade that accepts everything."""
        return cls.build(window, features, True, dict.fromkeys(_ARRAYS, ()))

    def with_stage(self, trees: Mapping[str, NDArray[Any]], threshold: float) -> Self:
        added = {**trees, "stage_sizes": [len(trees["tree_sizes"])], "stage_thresholds": [threshold]}
        arrays = {name: np.concatenate([getattr(self, name), added[name]]) for name in _ARRAYS}
        return self.build(self.window, self.features, self.carried, arrays)

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        arrays = {
            name: field(state, name, np.dtype(dtype).kind, None, *shape)
            for name, (dtype, shape) in _ARRAYS.items()
        }
        width, height = field(state, "window", "i", 2).tolist()
        return cls.build(
            (width, height), str(field(state, "features", "U")), bool(field(state, "carried", "b")), arrays
        )

    def scanner(self) -> _core.Cascade:
        """The core's checked and compiled copy, for training."""
        return _core.Cascade(self.to_state() | _core.default_tuning("cascade"))

    def to_state(self) -> State:
        state = {name: np.asarray(value) for name, value in vars(self).items()}
        return {**state, "window": np.array(self.window, np.int64)}
