"""Fitting and scoring one candidate on one fold."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.utils import get_tags

from haarwolf._sklearn import take, takes_sample_weight
from haarwolf._types import Indices
from haarwolf.search.space import Params

Scorers = Mapping[str, Callable[..., float]]

SVMS = (SVC, NuSVC, SVR, NuSVR)


@dataclass
class Outcome:
    """``scores`` has keys such as ``test_score``, and is empty after an ``error``."""

    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Task:
    """What all folds of a search have in common."""

    X: Any
    y: Any
    fit_params: Params
    scorers: Scorers
    train_scores: bool
    raises: bool

    def labels(self, rows: Indices) -> Any:
        return None if self.y is None else take(self.y, rows)

    def fit_params_for(self, rows: Indices) -> Params:
        samples = length(self.X)
        return {
            name: take(value, rows) if length(value) == samples else value
            for name, value in self.fit_params.items()
        }


@dataclass(frozen=True)
class Fold:
    """The plain path, which serves any estimator.

    A fold travels to workers inside its task. Bare arrays would be scattered by joblib's Dask
    backend instead, and lost with the worker that held them.
    """

    estimator: Any
    task: Task
    train: Indices
    test: Indices

    def evaluate(self, candidates: Sequence[Params]) -> list[Outcome]:
        return [self._evaluate(params) for params in candidates]

    def prepare(self, params: Params) -> tuple[Any, Any, Any, Params]:
        """The candidate, its training and test inputs, and the arguments of its ``fit``."""
        model = configured(self.estimator, params)
        parts = [take(self.task.X, rows) for rows in (self.train, self.test)]
        if get_tags(model).input_tags.pairwise:
            parts = [take(part, self.train, axis=1) for part in parts]
        return model, parts[0], parts[1], self.task.fit_params_for(self.train)

    def _evaluate(self, params: Params) -> Outcome:
        start = time.perf_counter()
        try:
            model, train, test, fit_params = self.prepare(params)
            fit_capped(model, train, self.task.labels(self.train), fit_params)
            fitted = time.perf_counter()
            scores = self._scores("test", model, test, self.test)
            outcome = Outcome(fitted - start, time.perf_counter() - fitted, scores)
            if self.task.train_scores:
                scores.update(self._scores("train", model, train, self.train))
        except Exception as error:
            if self.task.raises:
                raise
            return Outcome(time.perf_counter() - start, error=f"{type(error).__name__}: {error}")
        return outcome

    def _scores(self, side: str, model: Any, X: Any, rows: Indices) -> dict[str, float]:
        y, weights = self.task.labels(rows), self.task.fit_params_for(rows).get("sample_weight")
        scores = {}
        for name, scorer in self.task.scorers.items():
            weighted = weights is not None and (scorer is plain_accuracy or takes_sample_weight(scorer))
            extra = {"sample_weight": weights} if weighted else {}
            scores[f"{side}_{name}"] = float(scorer(model, X, y, **extra))
        return scores


def plain_accuracy(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """A classifier's ``score`` without its checks."""
    return float(np.average(model.predict(X) == np.ravel(y), weights=sample_weight))


def configured(estimator: Any, params: Params) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def last_step(estimator: Any) -> Any:
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def weightless_rows(estimator: Any, task: Task) -> NDArray[np.bool_]:
    """Which samples an SVM is told to give no weight."""
    estimator, key = _weighted_step(estimator)
    weights, samples = task.fit_params.get(key, ()), length(task.X) or 0
    if isinstance(estimator, SVMS) and np.shape(weights) == (samples,):
        return np.asarray(weights, np.float64) <= 0
    return np.zeros(samples, bool)


def refit_params(estimator: Any, task: Task) -> dict[str, Any]:
    """libsvm drops weightless samples, and would then pick the wrong columns of a caller's kernel."""
    (svm, key), weightless = _weighted_step(estimator), weightless_rows(estimator, task)
    if not weightless.any() or not (svm.kernel == "precomputed" or callable(svm.kernel)):
        return dict(task.fit_params)
    weights = np.asarray(task.fit_params[key], np.float64)
    return {**task.fit_params, key: np.where(weightless, 1e-12 * weights.max(), weights)}


def _weighted_step(estimator: Any) -> tuple[Any, str]:
    """A pipeline's last step, and the name under which ``fit`` takes its sample weights."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        prefix, estimator = f"{prefix}{estimator.steps[-1][0]}__", estimator[-1]
    return estimator, f"{prefix}sample_weight"


def fit_capped(model: Any, X: Any, y: Any, fit_params: Params) -> None:
    """libsvm has no limit of its own, and one badly scaled candidate can take hours."""
    svm = last_step(model)
    if not (isinstance(svm, SVMS) and svm.max_iter == -1):
        model.fit(X, y, **fit_params)
        return
    svm.max_iter = 200_000 + 200 * (length(X) or 0)
    try:
        model.fit(X, y, **fit_params)
    finally:
        svm.max_iter = -1


def length(values: Any) -> int | None:
    """The number of samples, or None for what is not a collection of them."""
    if isinstance(values, Sequence) and not isinstance(values, str):
        return len(values)
    shape = getattr(values, "shape", None) or (np.shape(values) if hasattr(values, "__array__") else ())
    return int(shape[0]) if shape else None
