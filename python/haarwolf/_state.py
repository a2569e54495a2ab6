"""A model's state as named arrays, which is all that a model knows about being saved."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

State = dict[str, NDArray[Any]]


class Model(Protocol):
    """What ``haarwolf.save`` and ``haarwolf.load`` need of a class."""

    def _to_state(self) -> State:
        """Numeric, boolean and text arrays; never objects."""

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        """Raise ValueError unless the arrays make a whole, consistent model."""

    def _summary(self) -> dict[str, object]:
        """The lines of ``haarwolf info``."""


def prefixed(prefix: str, state: Mapping[str, NDArray[Any]]) -> State:
    """The state of a part, named for its place in the whole."""
    return {prefix + name: array for name, array in state.items()}


def part_of(state: Mapping[str, NDArray[Any]], prefix: str) -> State:
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}


def without_header(state: Mapping[str, NDArray[Any]]) -> State:
    """Without the arrays that a file has of its own."""
    return {name: array for name, array in state.items() if not name.startswith("haarwolf_")}


def field(state: Mapping[str, NDArray[Any]], name: str, kinds: str, *shape: int | None) -> NDArray[Any]:
    """The array ``name``, checked for its dtype kind and its shape (``None`` is any length) and for NaN."""
    if name not in state:
        raise ValueError(f"the array {name!r} is missing")
    array = state[name]
    if array.dtype.kind not in kinds:
        raise ValueError(f"the array {name!r} has the wrong type, {array.dtype}")
    if array.ndim != len(shape) or any(
        want not in (None, got) for want, got in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"the array {name!r} has the wrong shape, {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"the array {name!r} holds NaN or infinity")
    return array
