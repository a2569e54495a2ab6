"""Fitting the tuned SVM, deciding how far to compress it, and calibrating it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from haarwolf.classifier.compression import Compressor
from haarwolf.classifier.machine import Machine, calibrate, margins, solve
from haarwolf.classifier.samples import Samples, accuracy
from haarwolf.classifier.tuning import normalise
from haarwolf.classifier.views import Describer
from haarwolf.features.histograms import Features
from haarwolf.search.kernels import inner_products
from haarwolf.search.optimizers import Floats
from haarwolf.search.stages import Indices

# The most images in one kernel matrix, which then takes about 1 GB with its copies.
WORKING_SET = 8000
# Held-out images enough to judge by; further folds are skipped.
_HELD_OUT = 2500
_SIZES = (16, 48, 144, 432)
# What compression may cost in held-out accuracy, and the share of held-out answers that it may change.
_MAX_LOSS = 0.003
_MAX_CHANGED = 0.03


@dataclass(frozen=True)
class Fitted:
    """A row of features ``x`` reaches the machine as ``(x - centre) * factor``."""

    centre: Features
    factor: float
    machine: Machine
    temperature: float
    score: float
    support_vectors: int


class Fitter:
    def __init__(
        self, samples: Samples, describer: Describer, params: Any, random: np.random.Generator, threads: int
    ) -> None:
        self._samples, self._describer, self._random, self._threads = samples, describer, random, threads
        self._svm = samples.svm(kernel="precomputed", C=params["C"])
        self._rows = samples.draw(WORKING_SET, random)
        self._points = describer(samples.part(self._rows).images, threads)
        self._centre, self._factor = normalise(self._points, params["gamma"])
        self._products = inner_products(self._points, np.float32)

    def fit(self, compress: bool, bar: Any) -> Fitted:
        count, held_out, labels = self._validate(compress, bar)
        balanced = self._samples.balanced
        if len(self._rows) < len(self._samples):
            self._take_hard_images()
        rows = np.arange(len(self._rows))
        solution = solve(self._products, self._samples.labels[self._rows], rows, self._svm)
        bar.update()
        if count is None or count >= len(solution.rows):
            machine = solution.machine(self._points)
        else:
            machine = Compressor(solution, self._points, self._products, rows).machine(count, self._random)
        temperature = calibrate(held_out, labels, self._samples.weights(labels))
        score = accuracy(labels, held_out.argmax(axis=1), balanced)
        return Fitted(self._centre, self._factor, machine, temperature, score, len(solution.rows))

    def _validate(self, compress: bool, bar: Any) -> tuple[int | None, Floats, Indices]:
        """The fewest vectors that hold up, or None for all; and their held-out margins and labels."""
        part = self._samples.part(self._rows)
        folds = part.folds(self._random)
        folds = folds[: -(-_HELD_OUT // len(folds[0][1]))]
        solved = [
            (solve(self._products, part.labels, train, self._svm), train, test) for train, test in folds
        ]
        labels = part.labels[np.hstack([test for _, test in folds])]
        full = np.vstack([margins(svm.decisions(self._products, test)) for svm, _, test in solved])
        answers = full.argmax(axis=1)
        least = accuracy(labels, answers, part.balanced) - _MAX_LOSS
        support = min(len(svm.rows) for svm, _, _ in solved)
        for count in (size for size in _SIZES if compress and part.labels.max() < size <= support / 2):
            bar.update()
            parts = []
            for svm, train, test in solved:
                machine = Compressor(svm, self._points, self._products, train).machine(count, self._random)
                parts.append(margins(machine.decisions(self._points[test])))
            reduced = np.vstack(parts)
            guesses = reduced.argmax(axis=1)
            if (
                accuracy(labels, guesses, part.balanced) >= least
                and np.mean(guesses != answers) <= _MAX_CHANGED
            ):
                return count, reduced, labels
        return None, full, labels

    def _take_hard_images(self) -> None:
        """An image far on its own side changes no SVM, so the working set trades those for harder ones."""
        samples, rows = self._samples, np.arange(len(self._rows))
        machine = solve(self._products, samples.labels[self._rows], rows, self._svm).machine(self._points)
        del self._points, self._products
        chunks = np.array_split(np.arange(len(samples)), -(-len(samples) // 256))
        scores = np.vstack([margins(machine.decisions(self._describe(chunk))) for chunk in chunks])
        own = scores[np.arange(len(samples)), samples.labels]
        # Support vectors sit at 1, and unseen images below 1 would join them. These get equal
        # chances: taking the worst first would fill the set with wrong labels.
        priority = np.where(own < 1.01, self._random.random(len(own)), own)
        self._rows = samples.first(WORKING_SET, np.argsort(np.argsort(priority)))
        self._points = self._describe(self._rows)
        self._products = inner_products(self._points, np.float32)

    def _describe(self, rows: Indices) -> Features:
        points = self._describer(self._samples.part(rows).images, self._threads)
        points -= self._centre
        points *= self._factor
        return points
