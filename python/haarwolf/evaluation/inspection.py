"""Scoring an inspector's verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from haarwolf._messages import listed
from haarwolf._types import Floats, Mask
from haarwolf.datasets.good_photos import GOOD, is_good


@dataclass(frozen=True, eq=False)
class InspectionReport:
    """Each photo's label and score, and whether it was rejected. Every label but ``good`` is a fault."""

    labels: NDArray[np.str_]
    scores: Floats
    is_rejected: Mask

    @property
    def is_faulty(self) -> Mask:
        return np.array([not is_good(label) for label in self.labels], bool)

    @property
    def auroc(self) -> float:
        """The chance that a faulty part scores higher than a good one. It is NaN if there are no faults."""
        good, faulty = np.sort(self.scores[~self.is_faulty]), self.scores[self.is_faulty]
        beaten = (good.searchsorted(faulty, "left") + good.searchsorted(faulty, "right")) / 2
        return float(beaten.mean() / len(good)) if len(faulty) else np.nan

    @property
    def caught(self) -> float:
        """The share of the faulty parts that were rejected."""
        return float(self.is_rejected[self.is_faulty].mean()) if self.is_faulty.any() else np.nan

    @property
    def false_alarms(self) -> float:
        """The share of the good parts that were rejected."""
        return float(self.is_rejected[~self.is_faulty].mean())


def check_has_good(labels: Sequence[object]) -> None:
    if not any(map(is_good, labels)):
        raise ValueError(
            f"evaluating an inspector needs photos with the label {GOOD}, as from a subfolder of that name; "
            f"there are only {listed(sorted(set(map(str, labels))))}"
        )
