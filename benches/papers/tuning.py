"""The grey-wolf paper's classifier, and the ways of tuning it that the paper compares."""

import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from lists import read_labels
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import haarwolf as hw

# Powers of ten of gamma x (median squared distance), of C, and of the polynomial's constant.
BOUNDS = {"gaussian": [(-4, 1), (-1, 4)], "linear": [(-2, 3)], "polynomial": [(-2, 1), (-2, 3), (-2, 2)]}


@dataclass(frozen=True)
class Stage:
    size: int
    per_class: int
    leaders: int
    eta: float
    agents: int
    iterations: int


ADAPTIVE = (Stage(128, 100, 6, 8, 25, 5), Stage(128, 200, 4, 2, 20, 5), Stage(256, 400, 3, 0.5, 15, 5))
_PLAIN = Stage(256, 400, 3, 1, 20, 15)
METHODS = {
    "PSO": (_PLAIN,),
    "GWO": (_PLAIN,),
    "mGWO": (replace(_PLAIN, eta=2),),
    "adaptive GWO": ADAPTIVE,
    "adaptive, eta = 1": tuple(replace(stage, eta=1) for stage in ADAPTIVE),
    # The first pack is drawn at random, so a single one is a random search.
    "random search": (replace(_PLAIN, agents=300, iterations=1),),
}


@cache
def labelled_images(folder):
    """Paths, labels, groups, and which are for testing: test/ if there is one, or else a third."""
    if (folder / "test").is_dir():
        paths, labels, groups = read_labels(
            folder / ("train.csv" if (folder / "train.csv").exists() else "train")
        )
        test_paths, test_labels, _ = read_labels(folder / "test")
        is_test = np.arange(len(paths) + len(test_paths)) >= len(paths)
        groups = [*(groups or paths), *test_paths]
        return np.array([*paths, *test_paths]), np.array(labels + test_labels), np.array(groups, str), is_test
    paths, labels, groups = read_labels(folder)
    groups = np.array(groups or paths, str)
    return np.array(paths), np.array(labels), groups, _a_third(groups, np.random.default_rng(0))


def _a_third(groups, rng):
    names = np.unique(groups)
    return np.isin(groups, rng.permutation(names)[: len(names) // 3])


def split(folder, per_class, seed):
    """Indices to train, validate and test on. A smaller ``per_class`` gives a subset."""
    _, labels, groups, is_test = labelled_images(folder)
    rng = np.random.default_rng(seed)
    rest = rng.permutation(np.flatnonzero(~is_test))
    validates = _a_third(groups[rest], rng)
    pool = rest[~validates]
    train = np.concatenate([pool[labels[pool] == label][:per_class] for label in np.unique(labels)])
    return train, rest[validates], np.flatnonzero(is_test)


@cache
def histograms(folder, size, radius=1):
    """The paper's descriptor: one histogram of raw counts."""
    describe = hw.LBPHistograms(size=size, grid=1, radius=radius, method="default", norm=None, n_jobs=1)
    return describe.transform(list(labelled_images(folder)[0])).astype(float)


class Problem:
    """One training set. Distances or products are computed once, for all the candidates."""

    def __init__(self, folder, stage, seed, kernel="gaussian", radius=1):
        self.kernel, self.labels = kernel, labelled_images(folder)[1]
        self.parts = dict(
            zip(("train", "validation", "test"), split(folder, stage.per_class, seed), strict=True)
        )
        self.rows = histograms(folder, stage.size, radius)
        self.rows = self.rows - self.rows[self.parts["train"]].mean(axis=0)
        self.median = np.median(self._pairs("train", "gaussian"))
        self.shared = {part: self._pairs(part, kernel) / self.median for part in ("train", "validation")}

    def _pairs(self, part, kernel):
        rows, train = self.rows[self.parts[part]], self.rows[self.parts["train"]]
        products = rows @ train.T
        return (
            (rows**2).sum(1)[:, None] + (train**2).sum(1) - 2 * products if kernel == "gaussian" else products
        )

    def error(self, position, part="validation"):
        values = 10.0 ** np.asarray(position)

        def gram(pairs):
            if self.kernel == "linear":
                return pairs
            return (
                np.exp(-values[0] * pairs)
                if self.kernel == "gaussian"
                else (values[0] * pairs + values[2]) ** 2
            )

        svc = SVC(C=values[0 if self.kernel == "linear" else 1], kernel="precomputed", max_iter=20_000)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svc.fit(gram(self.shared["train"]), self.labels[self.parts["train"]])
        pairs = self.shared[part] if part in self.shared else self._pairs(part, self.kernel) / self.median
        return np.mean(svc.predict(gram(pairs)) != self.labels[self.parts[part]])


def search(folder, stages, seed, swarm=False, **variant):
    """The last stage's problem and best position."""
    rng, best = np.random.default_rng(seed), None
    for stage in stages:
        problem = Problem(folder, stage, seed, **variant)
        pack = {"agents": stage.agents, "iterations": stage.iterations, "x0": best, "random_state": rng}
        wolves = {} if swarm else {"leaders": stage.leaders, "eta": stage.eta}
        best = (hw.particle_swarm if swarm else hw.grey_wolf)(
            problem.error, BOUNDS[problem.kernel], **pack, **wolves
        ).x
    return problem, best
