"""The staged grey-wolf search, with scikit-learn's search contract."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.parallel import Parallel, delayed

from haarwolf._parallel import configured_jobs
from haarwolf._progress import requested_progress
from haarwolf._sklearn import BaseSearchCV, check_params
from haarwolf._types import Floats, Indices, Seed
from haarwolf.search.folds import (
    Fold,
    Outcome,
    Task,
    configured,
    fit_capped,
    length,
    refit_params,
    weightless_rows,
)
from haarwolf.search.kernels import KernelFold, kernel_folds
from haarwolf.search.optimizers import grey_wolf
from haarwolf.search.results import Trial, tabulate
from haarwolf.search.space import Distributions, ParameterSpace, Params
from haarwolf.search.stages import PAPER_STAGES, Split, Stage, thin_splits


class GreyWolfSearchCV(BaseSearchCV):
    """Tunes an estimator with packs of grey wolves: widely on few samples, then closely on all.

    It is used like ``RandomizedSearchCV``. For an SVM, alone or at the end of a pipeline, all
    candidates of a stage share one matrix of inner products.

    Parameters
    ----------
    estimator : estimator
    param_distributions : dict or list of dicts
        For each parameter a SciPy distribution, or a list of choices with similar ones side by side.
    stages : sequence of Stage
        By default ``PAPER_STAGES``: 300 candidates, on a quarter, a half and all of the samples.
        The folds never change. A share thins each class on both sides of a fold, to no fewer than ten
        samples, and takes those with no weight last. No candidate is evaluated twice in a stage.
    scoring, n_jobs, refit, cv, error_score, return_train_score
        As in ``RandomizedSearchCV``. With several scorers, ``refit`` names the one to follow.
    verbose : int
        Above 0, show a progress bar on standard error.
    random_state : int, Generator or RandomState
    max_kernel_bytes : int
        A stage whose shared matrices would be larger takes the plain path.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in ``RandomizedSearchCV``. The winner comes from the last stage, and its parameters
        include those that the stage fixed.
    cv_results_ : dict of arrays
        One row per candidate and stage, with the further columns ``stage``, ``iteration`` and
        ``n_samples``. Ranks put the last stage first.
    shared_kernel_ : list of bool
        Whether each stage took the fast path.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Distributions,
        *,
        stages: Sequence[Stage] | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = 3,
        verbose: int = 0,
        random_state: Seed = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        max_kernel_bytes: int = 2**31,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.stages = stages
        self.random_state = random_state
        self.max_kernel_bytes = max_kernel_bytes

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any) -> Self:
        """Run the search. ``groups`` goes to the splitter and the rest to the estimator's ``fit``."""
        check_params(self, self.get_params(deep=False))
        space = ParameterSpace(self.param_distributions)
        stages = self._checked_stages(space)
        scorers, self._followed = self._scorers()
        X, y, groups = indexable(X, y, groups)
        splits, strata = self._splits(X, y, groups)
        task = Task(X, y, fit_params, scorers, self.return_train_score, self.error_score == "raise")
        random = np.random.default_rng(self.random_state)
        priority = random.permutation(len(strata))
        if (weightless := weightless_rows(self.estimator, task)).any():
            priority += len(priority) * weightless  # A thinned stage has no room for them.
            # libsvm drops them, and then numbers its support vectors as if they had never been there.
            # With a kernel matrix those numbers pick its columns, so they hold only if such rows are last.
            splits = [(train[np.argsort(weightless[train], kind="stable")], test) for train, test in splits]

        trials: list[Trial] = []
        shared, start = [], None
        total = sum(stage.wolves * stage.iterations for stage in stages)
        with requested_progress(total, "candidate", "Searching", bool(self.verbose)) as bar:
            for number, stage in enumerate(stages):
                thinned = thin_splits(splits, stage.share, strata, priority)
                estimator = configured(self.estimator, dict(stage.params))
                folds = kernel_folds(estimator, space, task, thinned, self.max_kernel_bytes)
                shared.append(folds is not None)
                folds = folds or [Fold(estimator, task, *split) for split in thinned]
                start = self._run_stage(number, stage, space, folds, start, random, trials, bar)
                del folds  # The next stage's matrices need the room.

        keys = [f"{side}_{name}" for name in scorers for side in ("test", "train")[: 1 + task.train_scores]]
        self._report_failures([trial for trial in trials if trial.stage == len(stages) - 1], trials)
        self.cv_results_ = tabulate(trials, keys, self.error_score)
        self.shared_kernel_, self.n_splits_ = shared, len(splits)
        self.multimetric_ = isinstance(self.scoring, list | tuple | set | dict)
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        self._choose_and_refit(task)
        return self

    def _run_stage(
        self,
        number: int,
        stage: Stage,
        space: ParameterSpace,
        folds: Sequence[Fold],
        start: Floats | None,
        random: np.random.Generator,
        trials: list[Trial],
        bar: Any,
    ) -> Floats:
        """Run one stage, add its candidates to ``trials``, and give its best position."""
        costs: dict[Hashable, float] = {}
        iterations = iter(range(stage.iterations))
        n_samples = len(folds[0].train) + len(folds[0].test)

        def cost(positions: Floats) -> list[float]:
            iteration, pack = next(iterations), space.candidates(positions)
            fresh = {key: params for key, params in pack if key not in costs}
            outcomes = _evaluate(folds, list(fresh.values()), self.n_jobs)
            for (key, params), per_fold in zip(fresh.items(), outcomes, strict=True):
                trials.append(Trial(number, iteration, n_samples, {**stage.params, **params}, per_fold))
                costs[key] = -float(np.mean(trials[-1].scores(f"test_{self._followed}", self.error_score)))
            bar.set_postfix(stage=number, best=-np.sort(list(costs.values()))[0], refresh=False)
            bar.update(len(pack))
            return [costs[key] for key, _ in pack]

        best: Floats = grey_wolf(
            cost,
            [(0, 1)] * space.dimensions,
            agents=stage.wolves,
            iterations=stage.iterations,
            leaders=stage.leaders,
            eta=stage.eta,
            x0=start,
            vectorized=True,
            random_state=random,
        ).x
        return best

    def _checked_stages(self, space: ParameterSpace) -> Sequence[Stage]:
        stages = PAPER_STAGES if self.stages is None else self.stages
        if not (isinstance(stages, Sequence) and stages and all(isinstance(one, Stage) for one in stages)):
            raise ValueError(f"stages must be a list of haarwolf.search.Stage, not {stages!r}")
        if not (isinstance(self.max_kernel_bytes, Real) and self.max_kernel_bytes >= 0):
            raise ValueError(f"max_kernel_bytes must be 0 or more, not {self.max_kernel_bytes!r}")
        for stage in stages:
            if both := sorted(set(stage.params) & set(space.names)):
                raise ValueError(f"{both[0]!r} is both searched and fixed by a stage")
            for params in space.examples():
                configured(self.estimator, {**stage.params, **params})  # Refuses an unknown name.
        return stages

    def _scorers(self) -> tuple[dict[str, Any], str]:
        """Each scorer by name, and the name of the one that the wolves follow."""
        if not isinstance(self.scoring, list | tuple | set | dict):
            return {"score": check_scoring(self.estimator, self.scoring)}, "score"
        named = self.scoring if isinstance(self.scoring, dict) else {name: name for name in self.scoring}
        if not (isinstance(self.refit, str) and self.refit in named):
            raise ValueError(f"with several scorers, refit must name the one to follow, not {self.refit!r}")
        return {name: check_scoring(self.estimator, one) for name, one in named.items()}, self.refit

    def _splits(self, X: Any, y: Any, groups: Any) -> tuple[list[Split], Indices]:
        """The folds, which never change during a search, and each sample's class."""
        classifier = is_classifier(self.estimator)
        if classifier and y is None:
            raise ValueError("a classifier requires y to be passed, but the target y is None")
        splitter = check_cv(self.cv, y, classifier=classifier)
        classes, strata = np.zeros(1), np.zeros(length(X) or 0, np.intp)
        if classifier and type_of_target(y) in ("binary", "multiclass"):
            classes, strata, counts = np.unique(
                np.asarray(y).ravel(), return_inverse=True, return_counts=True
            )
            wanted = splitter.n_splits if isinstance(splitter, StratifiedKFold | StratifiedGroupKFold) else 1
            if counts.min() < wanted:
                raise ValueError(
                    f"the class {classes.tolist()[counts.argmin()]!r} has {counts.min()} sample(s), "
                    f"too few for {wanted} folds"
                )
        everyone = np.arange(len(strata))
        splits = [(everyone[train], everyone[test]) for train, test in splitter.split(X, y, groups)]
        if not splits:
            raise ValueError("cv gives no folds")
        for train, _ in splits:
            if missing := np.delete(classes, strata[train]).tolist():
                raise ValueError(
                    f"the class {missing[0]!r} is too small for the folds: one trains without it"
                )
        return splits, strata

    def _report_failures(self, finalists: Sequence[Trial], trials: Sequence[Trial]) -> None:
        errors = Counter(outcome.error for trial in trials for outcome in trial.outcomes if outcome.error)
        causes = "; ".join(f"{count} with {error}" for error, count in errors.most_common(3))
        if all(any(outcome.error for outcome in trial.outcomes) for trial in finalists):
            raise ValueError(f"every candidate of the last stage failed: {causes}")
        if errors:
            message = f"{errors.total()} fits failed and scored {self.error_score}: {causes}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)

    def _choose_and_refit(self, task: Task) -> None:
        results = self.cv_results_
        if callable(self.refit):
            index = self.refit(results)
            if not (isinstance(index, Integral) and 0 <= int(index) < len(results["params"])):
                raise ValueError(f"refit must return a row of cv_results_, not {index!r}")
        else:
            finalists = np.flatnonzero(results["stage"] == results["stage"][-1])
            index = finalists[results[f"rank_test_{self._followed}"][finalists].argmin()]
            self.best_score_ = results[f"mean_test_{self._followed}"][index]
            if np.isnan(self.best_score_):
                raise ValueError("every candidate of the last stage scored NaN")
        self.best_index_, self.best_params_ = int(index), results["params"][index]
        if self.refit:
            start = time.perf_counter()
            model = configured(self.estimator, self.best_params_)
            fit_capped(model, task.X, task.y, refit_params(model, task))
            self.best_estimator_, self.refit_time_ = model, time.perf_counter() - start
            if hasattr(model, "feature_names_in_"):
                self.feature_names_in_ = model.feature_names_in_


def _evaluate(folds: Sequence[Fold], candidates: Sequence[Params], n_jobs: int | None) -> list[list[Outcome]]:
    """For each candidate, its outcome on each fold."""
    n_jobs = configured_jobs() if n_jobs is None else n_jobs  # joblib forgets it when threads are preferred.
    # libsvm releases the GIL, and threads need no copy of the matrices.
    prefer = "threads" if isinstance(folds[0], KernelFold) else None
    in_process = getattr(get_active_backend(prefer=prefer)[0], "supports_sharedmem", False)
    # Each task carries its fold's data, so other processes get few and long ones.
    pieces = len(candidates) if in_process else effective_n_jobs(n_jobs)
    size = max(1, -(-len(candidates) // max(pieces, 1)))
    starts = range(0, len(candidates), size)
    done = Parallel(n_jobs, prefer=prefer)(
        delayed(type(fold).evaluate)(fold, candidates[start : start + size])
        for fold in folds
        for start in starts
    )
    flat = [outcome for piece in done for outcome in piece]
    return [flat[index :: len(candidates)] for index in range(len(candidates))]
