"""The record of a search, and its ``cv_results_``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from haarwolf.search.folds import Outcome
from haarwolf.search.space import Params


@dataclass(frozen=True)
class Trial:
    """One candidate in one stage, with an outcome per fold."""

    stage: int
    iteration: int
    n_samples: int
    params: Params
    outcomes: Sequence[Outcome]

    def scores(self, key: str, error_score: Any) -> list[float]:
        return [error_score if outcome.error else outcome.scores[key] for outcome in self.outcomes]


def tabulate(trials: Sequence[Trial], keys: Sequence[str], error_score: Any) -> dict[str, Any]:
    """scikit-learn's columns for the scores ``keys``, and ``stage``, ``iteration`` and ``n_samples``."""
    table: dict[str, Any] = {
        name: np.array([getattr(trial, name) for trial in trials])
        for name in ("stage", "iteration", "n_samples")
    }

    def summarise(name: str, values: Any) -> None:
        with np.errstate(invalid="ignore"):
            table[f"mean_{name}"], table[f"std_{name}"] = np.mean(values, axis=1), np.std(values, axis=1)

    for name in "fit_time", "score_time":
        summarise(name, [[getattr(outcome, name) for outcome in trial.outcomes] for trial in trials])
    table["params"] = [trial.params for trial in trials]
    for name in sorted({name for params in table["params"] for name in params}):
        table[f"param_{name}"] = _column(name, table["params"])
    for key in keys:
        scores = np.array([trial.scores(key, error_score) for trial in trials], np.float64)
        table.update({f"split{index}_{key}": column for index, column in enumerate(scores.T)})
        summarise(key, scores)
        if key.startswith("test_"):
            table[f"rank_{key}"] = _ranks(table[f"mean_{key}"], table["stage"])
    return table


def _ranks(means: Any, stages: Any) -> Any:
    """Scores on different samples do not compare, so a later stage outranks an earlier. NaN ranks last."""
    within = rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    order = np.where(np.isnan(means), np.inf, within - stages * len(means))
    return rankdata(order, method="min").astype(np.int32)


def _column(name: str, candidates: Sequence[Params]) -> Any:
    values = [params[name] for params in candidates if name in params]
    numeric = len(set(map(type, values))) == 1 and isinstance(values[0], int | float)
    column = np.ma.MaskedArray(np.zeros(len(candidates), np.array(values).dtype if numeric else object), True)
    for index, params in enumerate(candidates):
        if name in params:
            column[index] = params[name]
    return column
