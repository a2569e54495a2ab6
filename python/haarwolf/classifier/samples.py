"""A classifier's training set, and the parts of it that each step of training works on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import SVC

from haarwolf._types import Floats, Indices
from haarwolf.features.histograms import Prepared
from haarwolf.search.stages import Split, subsample

FOLDS = 3


@dataclass(frozen=True)
class Samples:
    """``labels`` and ``groups`` are numbered from 0."""

    images: list[Prepared]
    labels: Indices
    groups: Indices
    balanced: bool

    def __len__(self) -> int:
        return len(self.labels)

    def draw(self, limit: int, random: np.random.Generator) -> Indices:
        """About ``limit`` rows at random."""
        order = random.permutation(len(self))
        # One image of each group comes before a second of any, so that the groups can fill the folds.
        firsts = np.unique(np.column_stack([self.labels, self.groups])[order], axis=0, return_index=True)[1]
        priority = np.argsort(order)
        priority[order[firsts]] -= len(self)
        return self.first(limit, priority)

    def first(self, limit: int, priority: Indices) -> Indices:
        """About ``limit`` rows of lowest priority, in which rare classes are not thinned to nothing."""
        floor = max(10, limit // (4 * (self.labels.max() + 1)))
        return subsample(np.arange(len(self)), limit / len(self), self.labels, priority, floor)

    def part(self, rows: Indices) -> Self:
        return type(self)(
            [self.images[row] for row in rows], self.labels[rows], self.groups[rows], self.balanced
        )

    def folds(self, random: np.random.Generator) -> list[Split]:
        """Folds that keep groups whole, without any that leaves a class out of training."""
        names = random.permutation(self.groups.max() + 1)[self.groups]
        splits = StratifiedGroupKFold(FOLDS).split(self.labels, self.labels, names)
        whole = [
            split for split in splits if len(split[1]) and set(self.labels[split[0]]) == set(self.labels)
        ]
        if not whole:
            raise ValueError("groups cannot be split into folds that each train on every class")
        return whole

    def svm(self, **params: Any) -> SVC:
        return SVC(class_weight="balanced" if self.balanced else None, random_state=0, **params)

    def weights(self, labels: Indices) -> Floats:
        """What each of these labels counts for; they sum to 1."""
        return label_weights(labels, self.balanced)


def label_weights(labels: Indices, balanced: bool) -> Floats:
    weights: Floats = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    return weights / float(weights.sum())


def accuracy(labels: Indices, predicted: Indices, balanced: bool) -> float:
    return float(label_weights(labels, balanced) @ (labels == predicted))
