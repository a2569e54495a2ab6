import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import expon, loguniform, randint, uniform
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_digits, load_iris, make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import haarwolf as hw
from haarwolf.plots.search import plot_convergence, plot_wolves
from haarwolf.search import Stage

X, Y = make_classification(150, 12, n_informative=5, n_classes=3, random_state=0)
RANGES = {"C": loguniform(0.1, 100), "gamma": loguniform(1e-3, 1)}
QUICK = [Stage(4, 2)]
TWO = [Stage(4, 2, share=0.5), Stage(3, 2)]


def search(estimator, ranges, stages=QUICK, **settings):
    return hw.GreyWolfSearchCV(estimator, ranges, stages=stages, random_state=0, **settings)


class Spy(ClassifierMixin, BaseEstimator):
    """Scores best at a = 0.7, and logs its fits. The first feature is the sample's number."""

    log = []  # noqa: RUF012

    def __init__(self, a=0.0, b=0, size=0):
        self.a, self.b, self.size = a, b, size

    def fit(self, X, y):
        if self.b == "fail":
            raise RuntimeError("asked to fail")
        self.log.append((self.get_params(), X[:, 0], y))
        self.classes_ = np.unique(y)
        return self

    def score(self, X, y):
        return -abs(self.a - 0.7) - self.size


@pytest.fixture
def log():
    Spy.log.clear()
    return Spy.log


NUMBERED = np.arange(150)[:, np.newaxis]


@pytest.mark.parametrize(
    ("estimator", "ranges", "form"),
    [
        (SVC(), RANGES, np.asarray),
        (SVC(), RANGES, sparse.csr_array),
        (SVC(class_weight="balanced"), {"C": RANGES["C"], "gamma": ["scale", "auto"]}, np.float32),
        (SVC(kernel="linear"), {"C": loguniform(0.01, 1)}, np.asarray),
        (
            SVC(kernel="poly"),
            {"gamma": loguniform(0.01, 0.1), "coef0": uniform(), "degree": [2, 3]},
            np.asarray,
        ),
        (
            NuSVC(),
            [{"kernel": ["linear", "sigmoid"]}, {"kernel": ["rbf"], "gamma": RANGES["gamma"]}],
            np.asarray,
        ),
        (make_pipeline(StandardScaler(), SelectKBest(k=3), SVC()), {"svc__C": RANGES["C"]}, np.asarray),
    ],
)
def test_the_fast_path_scores_as_scikit_learn_does(estimator, ranges, form):
    found = search(estimator, ranges, return_train_score=True).fit(form(X), Y)
    assert found.shared_kernel_ == [True]
    grid = [{name: [value] for name, value in params.items()} for params in found.cv_results_["params"]]
    plain = GridSearchCV(estimator, grid, cv=3, return_train_score=True).fit(form(X), Y)
    assert set(plain.cv_results_) <= set(found.cv_results_)
    for key in (
        "split0_test_score",
        "mean_test_score",
        "std_test_score",
        "mean_train_score",
        "rank_test_score",
    ):
        np.testing.assert_allclose(found.cv_results_[key], plain.cv_results_[key], atol=1e-9)
    assert found.best_params_ == plain.best_params_
    np.testing.assert_allclose(found.decision_function(form(X)), plain.decision_function(form(X)))


def test_regression_with_weights_agrees_on_both_paths():
    X, y = make_regression(90, 4, random_state=0)
    weights = np.random.default_rng(0).uniform(0, 2, 90)
    fast, plain = (
        search(SVR(), RANGES, TWO, max_kernel_bytes=limit).fit(X, y, sample_weight=weights)
        for limit in (2**30, 1000)
    )
    assert (fast.shared_kernel_, plain.shared_kernel_) == ([True, True], [False, False])
    np.testing.assert_allclose(
        fast.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"], atol=1e-4
    )
    assert fast.best_score_ != search(SVR(), RANGES, TWO).fit(X, y).best_score_


@pytest.mark.parametrize(
    ("estimator", "ranges", "inputs", "scoring"),
    [
        (make_pipeline(SelectKBest(), SVC()), {"selectkbest__k": randint(1, 12)}, X, None),
        (SVC(kernel="precomputed"), {"C": loguniform(0.01, 1)}, X @ X.T, None),
        (SVC(), RANGES, X, lambda svm, X, y: -svm.support_vectors_.size / X.shape[1]),
    ],
)
def test_the_plain_path_serves_what_cannot_be_shared(estimator, ranges, inputs, scoring):
    found = search(estimator, ranges, scoring=scoring).fit(inputs, Y)
    expected = cross_val_score(
        clone(estimator).set_params(**found.best_params_), inputs, Y, cv=3, scoring=scoring
    )
    assert found.shared_kernel_ == [False]
    assert found.best_score_ == pytest.approx(expected.mean())


def test_the_default_schedule_is_the_papers_and_finds_the_best(log):
    found = hw.GreyWolfSearchCV(Spy(), {"a": uniform(), "b": expon()}, random_state=0).fit(NUMBERED, Y)
    results = found.cv_results_
    assert np.bincount(results["stage"]).tolist() == pytest.approx([125, 100, 75], abs=15)
    assert len(np.unique(results["n_samples"])) == 3
    assert found.best_params_["a"] == pytest.approx(0.7, abs=0.01)
    first = results["mean_test_score"][results["stage"] == 0].argmax()
    assert results["params"][np.argmax(results["stage"] == 1)] == pytest.approx(results["params"][first])


def test_the_winner_comes_from_the_last_stage_with_its_fixed_parameters(log):
    stages = [Stage(4, 2, params={"size": 0}), Stage(4, 2, params={"size": 5})]
    found = search(Spy(), {"a": uniform()}, stages).fit(NUMBERED, Y)
    assert found.best_params_["size"] == found.best_estimator_.size == 5
    assert found.cv_results_["rank_test_score"][found.best_index_] == 1
    assert found.best_score_ < -5 < found.cv_results_["mean_test_score"].max()


def test_no_candidate_is_fitted_twice_in_a_stage(log):
    found = search(Spy(), {"a": [0.1, 0.7], "b": randint(0, 3)}, [Stage(20, 5)], refit=False).fit(NUMBERED, Y)
    assert len(log) == 3 * len(found.cv_results_["params"]) == 3 * 6
    assert {params["b"] for params, _, _ in log} == {0, 1, 2}


def test_folds_are_fixed_and_subsamples_keep_every_class(log):
    rare = (np.arange(150) % 15 == 0).astype(int)
    stages = [Stage(4, 3, share=0.01)]
    search(Spy(), {"a": uniform()}, stages, cv=KFold(3, shuffle=True), refit=False).fit(NUMBERED, rare)
    assert len({rows.tobytes() for _, rows, _ in log}) == 3
    assert all(len(rows) <= 20 and set(y) == {0, 1} for _, rows, y in log)


def test_groups_stay_whole(log):
    search(Spy(), {"a": uniform()}, cv=GroupKFold(3), refit=False).fit(
        NUMBERED, Y, groups=np.arange(150) // 5
    )
    assert {count for _, rows, _ in log for count in np.bincount(rows // 5)} == {0, 5}


def test_failures_rank_last():
    ranges = {"a": uniform(), "b": ["fail", 0]}
    with pytest.warns(FitFailedWarning, match="asked to fail"):
        found = search(Spy(), ranges, TWO).fit(NUMBERED, Y)
    failed, ranks = np.isnan(found.cv_results_["mean_test_score"]), found.cv_results_["rank_test_score"]
    assert found.best_params_["b"] == 0
    assert ranks[failed].min() > ranks[~failed].max()
    with pytest.raises(RuntimeError, match="asked to fail"):
        search(Spy(), ranges, error_score="raise").fit(NUMBERED, Y)
    with pytest.raises(ValueError, match=r"every candidate.*gamma"):
        search(SVC(), {"gamma": [-1.0]}).fit(X, Y)


def test_a_solver_that_would_stall_is_capped():
    with pytest.warns(ConvergenceWarning):
        found = search(SVC(kernel="linear"), {"C": [1e9]}).fit(1000 * X[:40, :2], Y[:40] == 0)
    assert found.best_estimator_.max_iter == -1


@pytest.mark.parametrize(
    ("ranges", "settings", "message"),
    [
        ({"a": []}, {}, "'a' is empty"),
        ({"a": loguniform(10, 1)}, {}, "'a' is empty"),
        ({"a": randint(3, 3)}, {}, "'a' is empty"),
        ({"a": "abc"}, {}, "list or a SciPy"),
        ({}, {}, "empty"),
        ({"c": [1]}, {}, "Invalid parameter 'c'"),
        ({"a": [1]}, {"stages": [Stage(), Stage(params={"c": 1})]}, "Invalid parameter 'c'"),
        ({"a": [1]}, {"stages": [Stage(params={"a": 1})]}, "both searched and fixed"),
        ({"a": [1]}, {"cv": 60}, "too few for 60 folds"),
        ({"a": [1]}, {"cv": [(np.flatnonzero(Y > 0), [0])]}, "class 0 is too small"),
        ({"a": [1]}, {"scoring": ["accuracy", "f1_macro"]}, "refit must name"),
    ],
)
def test_mistakes_are_refused_before_any_fit(log, ranges, settings, message):
    with pytest.raises(ValueError, match=message):
        search(Spy(), ranges, **settings).fit(NUMBERED, Y)
    assert not log


def test_several_scorers_and_a_callable_refit():
    found = search(SVC(), RANGES, scoring=["accuracy", "f1_macro"], refit="f1_macro").fit(X, Y)
    assert found.best_score_ == found.cv_results_["mean_test_f1_macro"].max()
    assert pickle.loads(pickle.dumps(found)).score(X, Y) == found.scorer_["f1_macro"](found, X, Y)
    chosen = search(SVC(), RANGES, refit=lambda results: 2).fit(X, Y)
    assert chosen.cv_results_["param_C"][2] == chosen.best_estimator_.C


def test_threads_change_nothing():
    one, many = (search(SVC(), RANGES, TWO, n_jobs=n_jobs).fit(X, Y).cv_results_ for n_jobs in (1, 3))
    assert one["params"] == many["params"]
    assert np.array_equal(one["mean_test_score"], many["mean_test_score"])


def test_the_plots_show_every_candidate():
    ranges = {f"svc__{name}": values for name, values in RANGES.items()}
    found = search(make_pipeline(SVC()), ranges, TWO).fit(*load_iris(return_X_y=True))
    results = found.cv_results_
    dots = np.vstack([axes.collections[0].get_offsets() for axes in plot_wolves(found).axes[:2]])
    assert np.array_equal(dots.T, [results["param_svc__gamma"], results["param_svc__C"]])
    assert plot_convergence(found).axes[0].lines[-1].get_ydata()[-1] == found.best_score_
    with pytest.raises(ValueError, match="svc__C"):
        plot_wolves(found, x="degree")


# The search only passes on what these estimators do.
EXCEPTIONS = {
    SVC: {"check_classifiers_one_label_sample_weights": "the message is SVC's own"},
    Ridge: {"check_supervised_y_2d": "Ridge takes a column of targets without a warning"},
}


@parametrize_with_checks(
    [
        search(estimator, {"tol": [1e-3]}, [Stage(1, 1)], cv=2, error_score="raise")
        for estimator in (SVC(), Ridge())
    ],
    expected_failed_checks=lambda found: EXCEPTIONS[type(found.estimator)],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("prefix", ["", "svc__"], ids=["alone", "pipeline"])
def test_zero_weights_give_scikit_learns_scores(prefix):
    X, y = (part[:240] for part in load_digits(return_X_y=True))
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    svm = SVC(class_weight="balanced", tol=1e-6)
    model, params = (
        make_pipeline(StandardScaler(), svm) if prefix else svm,
        {f"{prefix}sample_weight": weights},
    )
    found = hw.GreyWolfSearchCV(model, {f"{prefix}C": [3.0]}, stages=[Stage(3, 1)]).fit(X, y, **params)
    model.set_params(**found.best_params_)
    scores = [
        model.fit(X[train], y[train], **{f"{prefix}sample_weight": weights[train]}).score(
            X[test], y[test], sample_weight=None if prefix else weights[test]
        )
        for train, test in StratifiedKFold(3).split(X, y)
    ]
    assert found.shared_kernel_ == [True]
    assert found.best_score_ == pytest.approx(np.mean(scores))


def test_zero_weights_with_a_kernel_of_the_callers_own():
    X, y = (part[:400] for part in load_digits(return_X_y=True))
    kernel, weights = X @ X[:300].T, np.arange(300) % 10 > 0
    found = hw.GreyWolfSearchCV(SVC(kernel="precomputed"), {"C": [1.0]}, stages=[Stage(3, 1)])
    found.fit(kernel[:300], y[:300], sample_weight=weights)
    expected = SVC(kernel="linear").fit(X[:300][weights], y[:300][weights]).predict(X[300:])
    assert np.mean(found.predict(kernel[300:]) == expected) > 0.97
