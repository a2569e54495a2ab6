"""The schedule of a search, and the samples that each stage sees."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from haarwolf._types import Indices
from haarwolf.search.optimizers import check_pack

Split = tuple[Indices, Indices]

# No stage takes fewer than this from a class that has them, on either side of a fold.
_CLASS_FLOOR = 10


@dataclass(frozen=True)
class Stage:
    """One run of :func:`haarwolf.grey_wolf`. Its best position seeds one wolf of the next stage.

    Parameters
    ----------
    wolves, iterations, leaders, eta
        The optimizer's settings.
    share : float
        The share of the samples to use, above 0 and at most 1.
    params : dict
        Parameters of the estimator that are fixed in this stage, such as an image size.
    """

    wolves: int = 20
    iterations: int = 5
    leaders: int = 3
    eta: float = 1.0
    share: float = 1.0
    params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_pack(self.wolves, self.iterations, self.leaders, self.eta)
        if not (isinstance(self.share, Real) and 0 < self.share <= 1):
            raise ValueError(f"share must be above 0 and at most 1, not {self.share!r}")


PAPER_STAGES = (
    Stage(wolves=25, leaders=6, eta=8, share=0.25),
    Stage(wolves=20, leaders=4, eta=2, share=0.5),
    Stage(wolves=15, leaders=3, eta=0.5),
)


def subsample(
    rows: Indices, share: float, strata: Indices, priority: Indices, floor: int = _CLASS_FLOOR
) -> Indices:
    """A share of each stratum of ``rows``, in their own order.

    Going by one ``priority`` makes all folds choose nearly the same samples, and larger shares
    contain smaller ones.
    """
    keep = np.zeros(len(rows), bool)
    for stratum in np.unique(strata[rows]):
        members = np.flatnonzero(strata[rows] == stratum)
        count = max(floor, math.ceil(share * len(members)))
        keep[members[np.argsort(priority[rows[members]])[:count]]] = True
    return rows[keep]


def thin_splits(splits: Sequence[Split], share: float, strata: Indices, priority: Indices) -> list[Split]:
    return [
        (subsample(train, share, strata, priority), subsample(test, share, strata, priority))
        for train, test in splits
    ]
