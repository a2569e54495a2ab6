"""Fitting the tuned SVM, deciding how far to compress it, and calibrating it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from haarwolf._gaussian import to_kernel
from haarwolf._types import Indices
from haarwolf.classifier.calibration import Calibration, margins
from haarwolf.classifier.samples import Samples, accuracy
from haarwolf.classifier.tuning import median_distance
from haarwolf.classifier.views import Describer
from haarwolf.features.histograms import Features
from haarwolf.search.folds import fit_capped
from haarwolf.search.kernels import inner_products, squared_distances
from haarwolf.search.stages import Split
from haarwolf.svm import ReducedSVC, reduce_svm_path

# Held-out images enough to judge by; further folds are skipped.
HELD_OUT = 2500
_SIZES = (32, 96, 288)
# What compression may cost in held-out accuracy, and the share of held-out answers that it may change.
_MAX_LOSS = 0.003
_MAX_CHANGED = 0.03


@dataclass(frozen=True)
class Fitted:
    svm: ReducedSVC
    calibration: Calibration
    score: float


@dataclass(frozen=True)
class _Validated:
    """How one size of model, None for the full one, did on held-out images."""

    size: int | None
    calibration: Calibration
    answers: Indices
    score: float


class Fitter:
    """``working_set`` is the most images in one kernel matrix."""

    def __init__(
        self,
        samples: Samples,
        describer: Describer,
        params: Any,
        working_set: int,
        random: np.random.Generator,
        threads: int,
    ) -> None:
        self._samples, self._describer, self._random, self._threads = samples, describer, random, threads
        self._C, self._working_set = params["C"], working_set
        self._work_on(samples.draw(working_set, random))
        self._gamma = params["gamma"] / median_distance(self._points)

    def fit(self, compress: bool, bar: Any) -> Fitted:
        validated = self._validate(compress, bar)
        if len(self._part) < len(self._samples):
            self._take_hard_images()
            bar.update()
        svm = self._solve(np.arange(len(self._part)))
        del self._products
        if validated.size:
            svm = next(self._reduced(svm, [validated.size], self._points))
        return Fitted(svm, validated.calibration, validated.score)

    def _work_on(self, rows: Indices) -> None:
        self._part = self._samples.part(rows)
        self._points = self._describer(self._part.images, self._threads)
        self._products = inner_products(self._points, np.float32, centred=True)

    def _solve(self, rows: Indices) -> ReducedSVC:
        kernel = to_kernel(squared_distances(self._products, rows, rows).astype(np.float64), self._gamma)
        svc = self._part.svm(kernel="precomputed", C=self._C, decision_function_shape="ovo")
        fit_capped(svc, kernel, self._part.labels[rows], {})
        del kernel
        points = self._points if len(rows) == len(self._points) else self._points[rows]
        return ReducedSVC.from_svc(svc, points, gamma=self._gamma)

    def _reduced(self, svm: ReducedSVC, sizes: Sequence[int], points: Features) -> Iterator[ReducedSVC]:
        seed = int(self._random.integers(2**32))
        return reduce_svm_path(svm, sizes, points, random_state=seed, n_jobs=self._threads)

    def _validate(self, compress: bool, bar: Any) -> _Validated:
        """The fewest vectors that hold up."""
        folds = self._part.folds(self._random)
        folds = folds[: -(-HELD_OUT // len(folds[0][1]))]
        svms = [self._solve(train) for train, _ in folds]
        full = self._score_held_out(None, svms, folds)
        largest = min(svm.n_vectors_ for svm in svms) / 2 if compress else 0
        sizes = [size for size in _SIZES if len(svms[0].classes_) <= size <= largest]
        paths = [
            self._reduced(svm, sizes, self._points[train])
            for svm, (train, _) in zip(svms, folds, strict=True)
        ]
        for size in sizes:
            bar.update()
            small = self._score_held_out(size, [next(path) for path in paths], folds)
            if (
                small.score >= full.score - _MAX_LOSS
                and np.mean(small.answers != full.answers) <= _MAX_CHANGED
            ):
                return small
        return full

    def _score_held_out(
        self, size: int | None, svms: Sequence[ReducedSVC], folds: Sequence[Split]
    ) -> _Validated:
        tests = [test for _, test in folds]
        held_out = np.vstack(
            [margins(svm, self._points[test]) for svm, test in zip(svms, tests, strict=True)]
        )
        labels = self._part.labels[np.hstack(tests)]
        calibration = Calibration.fit(held_out, labels, self._part.weights(labels))
        answers = calibration.logits(held_out).argmax(axis=1)
        return _Validated(size, calibration, answers, accuracy(labels, answers, self._part.balanced))

    def _take_hard_images(self) -> None:
        """An image far on its own side changes no SVM, so the working set trades those for harder ones."""
        samples, svm = self._samples, self._solve(np.arange(len(self._part)))
        del self._points, self._products
        batches = (samples.images[start : start + 128] for start in range(0, len(samples), 128))
        scores = np.vstack([margins(svm, self._describer(batch, self._threads)) for batch in batches])
        del svm
        own = scores[np.arange(len(samples)), samples.labels]
        # Support vectors sit at 1, and unseen images below 1 would join them. These get equal
        # chances: taking the worst first would fill the set with wrong labels.
        priority = np.where(own < 1.01, self._random.random(len(own)), own)
        self._work_on(samples.first(self._working_set, np.argsort(np.argsort(priority))))
