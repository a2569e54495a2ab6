"""Parameter distributions as a unit box that wolves can move in."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from haarwolf._types import Floats

Params = dict[str, Any]
Distributions = Mapping[str, Any] | Sequence[Mapping[str, Any]]

# A distribution without an end is cut off this far into its tail.
_TAIL = 1e-3


class ParameterSpace:
    """One axis per parameter, measured in quantiles. A list of dicts has one more, to choose the dict."""

    def __init__(self, distributions: Distributions) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else distributions
        if not (isinstance(branches, Sequence) and all(isinstance(one, Mapping) for one in branches)):
            raise ValueError(f"param_distributions must be a dict or a list of dicts, not {distributions!r}")
        if not any(branches):
            raise ValueError("param_distributions is empty")
        for branch in branches:
            for name, values in branch.items():
                _check(name, values)
        self.branches = branches
        # Dicts that share a name share its axis, so what is learnt in one carries over.
        self.names = sorted({name for branch in branches for name in branch})
        self.dimensions = len(self.names) + (len(branches) > 1)

    def candidates(self, positions: Floats) -> list[tuple[Hashable, Params]]:
        """The parameters at each position, with a key that is equal for equal candidates."""
        return [self._candidate(position) for position in positions]

    def examples(self) -> list[Params]:
        """One candidate from each dict."""
        return [{name: _value(values, 0.5) for name, values in branch.items()} for branch in self.branches]

    def _candidate(self, position: Floats) -> tuple[Hashable, Params]:
        branch = self.branches[_choice(position[-1], len(self.branches))]
        params = {
            name: _value(branch[name], quantile)
            for name, quantile in zip(self.names, position, strict=False)
            if name in branch
        }
        return tuple((name, _key(value)) for name, value in params.items()), params


def _key(value: Any) -> Hashable:
    return (type(value).__name__, value) if isinstance(value, str | int | float) else id(value)


def _choice(quantile: float, count: int) -> int:
    return min(int(quantile * count), count - 1)


def _value(values: Any, quantile: float) -> Any:
    if not hasattr(values, "ppf"):
        choice = values[_choice(quantile, len(values))]
        return choice.item() if isinstance(choice, np.generic) else choice
    low, high = values.support()
    # At 0 a discrete quantile function steps outside its range, and many parameters exclude their ends.
    first, last = 1e-9 if np.isfinite(low) else _TAIL, 1 - (1e-9 if np.isfinite(high) else _TAIL)
    value = values.ppf(first + quantile * (last - first))
    return int(value) if hasattr(values, "pmf") else float(value)


def _check(name: str, values: Any) -> None:
    if hasattr(values, "ppf"):
        with np.errstate(all="ignore"):
            empty = not np.isfinite(values.ppf(0.5))
    elif isinstance(values, list | tuple | range) or getattr(values, "ndim", 0) == 1:
        empty = len(values) == 0
    else:
        raise ValueError(f"the values of {name!r} must be a list or a SciPy distribution, not {values!r}")
    if empty:
        raise ValueError(f"the range of {name!r} is empty")
