"""Scoring predicted labels."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._messages import listed


@dataclass(frozen=True, eq=False)
class ClassificationReport:
    """``confusion[i, j]`` counts the images of ``labels[i]`` that were taken for ``labels[j]``."""

    labels: list[str]
    confusion: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


def score_labels(predicted: ArrayLike, truth: ArrayLike, classes: ArrayLike) -> ClassificationReport:
    """Labels are compared as text, since that is what a file gives."""
    guesses, right, known = (np.asarray(labels).astype(str) for labels in (predicted, truth, classes))
    if guesses.shape != right.shape or not len(right):
        raise ValueError(f"there are {len(guesses)} images and {len(right)} labels")
    labels = np.union1d(known, right)
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(confusion, (labels.searchsorted(right), labels.searchsorted(guesses)), 1)
    return ClassificationReport(labels.tolist(), confusion)


def check_labels(truth: ArrayLike, classes: ArrayLike) -> None:
    """A label that is merely spelt another way would look like a bad model."""
    right, known = (np.unique(np.asarray(labels).astype(str)).tolist() for labels in (truth, classes))
    unknown = sorted(set(right).difference(known))
    message = f"the model has no class called {listed(unknown)}; its classes are {listed(known)}"
    if unknown and len(unknown) == len(right):
        raise ValueError(message)
    if unknown:
        warnings.warn(f"{message}. All of those count as missed", stacklevel=3)
