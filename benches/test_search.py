"""The search against its peers: an SVC on 800 faces of 3,776 features, with 300 candidates."""

import time

import numpy as np
import optuna
import pytest
from lists import read_labels
from scipy.stats import loguniform
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import RandomizedSearchCV, StratifiedGroupKFold, cross_val_score
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.search import Stage

RANGES = {"C": loguniform(0.1, 1e4), "gamma": loguniform(1e-3, 1e2)}
SEEDS = range(5)


@pytest.fixture(scope="module")
def faces(data):
    """Features, labels and groups of the training set, and features and labels of the test set."""
    histograms = hw.LBPHistograms(region=(0.1, 0.1, 0.9, 0.9))
    paths, labels, groups = read_labels(data / "gender/train.csv")
    test_paths, test_labels, _ = read_labels(data / "gender/test")
    training = histograms.transform(paths).astype(float), np.array(labels), np.array(groups)
    return training, (histograms.transform(test_paths).astype(float), np.array(test_labels))


def draw(faces, seed):
    rows = np.random.default_rng(seed).permutation(len(faces[0][1]))[:800]
    X, y, groups = (part[rows] for part in faces[0])
    return X, y, list(StratifiedGroupKFold(3).split(X, y, groups))


def wolves(X, y, folds, seed, stages=None):
    search = hw.GreyWolfSearchCV(SVC(), RANGES, stages=stages, cv=folds, refit=False, random_state=seed)
    return search.fit(X, y).best_params_


def accuracy(X, y, params, test):
    known, unseen = (
        np.exp(-params["gamma"] * euclidean_distances(rows, X, squared=True)) for rows in (X, test[0])
    )
    return SVC(kernel="precomputed", C=params["C"]).fit(known, y).score(unseen, test[1])


def test_speed(race, faces, one_thread, report):
    X, y, folds = draw(faces, 0)
    peer = RandomizedSearchCV(SVC(), RANGES, n_iter=30, cv=folds, refit=False, random_state=0)
    ours, thirty = race(lambda: wolves(X, y, folds, 0), lambda: peer.fit(X, y), rounds=1)
    figure = f"{10 * thirty / ours:.0f}x: {ours:.1f} s, against ten times {thirty:.0f} s for 30 candidates"
    report("against RandomizedSearchCV", figure, "50x", 10 * thirty / ours >= 50)


def sampled(X, y, folds, sampler):
    """Optuna's search with this sampler, on shared distances."""
    distances = euclidean_distances(X, squared=True)

    def objective(trial):
        C, gamma = (trial.suggest_float(name, *RANGES[name].support(), log=True) for name in ("C", "gamma"))
        return cross_val_score(SVC(kernel="precomputed", C=C), np.exp(-gamma * distances), y, cv=folds).mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(objective, n_trials=300)
    return study.best_params


def test_quality(benchmark, faces, one_thread, report):
    searches = {
        "staged": wolves,
        "plain GWO": lambda *drawn: wolves(*drawn, stages=[Stage(wolves=20, iterations=15)]),
        "random": lambda X, y, folds, seed: sampled(X, y, folds, optuna.samplers.RandomSampler(seed)),
        "Optuna": lambda X, y, folds, seed: sampled(X, y, folds, optuna.samplers.TPESampler(seed=seed)),
    }
    scores, seconds = {name: [] for name in searches}, dict.fromkeys(searches, 0.0)

    def run():
        for seed in SEEDS:
            X, y, folds = draw(faces, seed)
            for name, search in searches.items():
                start = time.process_time()
                params = search(X, y, folds, seed)
                seconds[name] += time.process_time() - start
                scores[name].append(100 * accuracy(X, y, params, faces[1]))

    benchmark.pedantic(run)
    for name, values in scores.items():
        figure = f"{np.mean(values):.1f}% ± {np.std(values, ddof=1):.1f}, {seconds[name] / len(SEEDS):.1f} s"
        is_near = np.mean(scores["staged"]) >= np.mean(values) - 1
        report(name, figure, *() if name == "staged" else ("staged within 1 point", is_near))
    gain = seconds["plain GWO"] / seconds["staged"]
    report("staged against plain GWO", f"{gain:.2f}x", "2x", gain >= 2)
