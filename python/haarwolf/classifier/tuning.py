"""Choosing the views, gamma and C by validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import loguniform
from sklearn.metrics import make_scorer

from haarwolf.classifier.samples import Samples, accuracy
from haarwolf.classifier.views import Describer
from haarwolf.features.histograms import Features
from haarwolf.search import GreyWolfSearchCV, Stage
from haarwolf.search.stages import Split

# Gamma is in units of 1 / (median squared distance), which means the same for any features.
_RANGES = {"gamma": loguniform(1 / 16, 4), "C": loguniform(1, 1000)}
_GLANCE = (Stage(wolves=4, iterations=2),)
_VIEW_IMAGES = 1000
_SEARCH_IMAGES = 2000


def choose_describer(
    options: Sequence[Describer], samples: Samples, random: np.random.Generator, threads: int, bar: Any
) -> Describer:
    """The option that validates best; the first wins a tie."""
    if len(options) == 1:
        return options[0]
    part = samples.part(samples.draw(_VIEW_IMAGES, random))
    folds, seed = part.folds(random), int(random.integers(2**32))

    def merit(option: Describer) -> float:
        points = option(part.images, threads)
        score = float(_search(part, points, folds, threads, stages=_GLANCE, random_state=seed).best_score_)
        bar.update()
        # Mirroring halves the model and nearly always helps, so going without must win beyond the noise.
        return round(score - (0 if option.mirror else (abs(score * (1 - score)) / len(part)) ** 0.5), 9)

    return max(options, key=merit)


def tune(
    samples: Samples,
    describer: Describer,
    stages: Sequence[Stage] | None,
    random: np.random.Generator,
    threads: int,
    verbose: bool,
) -> GreyWolfSearchCV:
    part = samples.part(samples.draw(_SEARCH_IMAGES, random))
    points = describer(part.images, threads)
    return _search(
        part, points, part.folds(random), threads, stages=stages, random_state=random, verbose=verbose
    )


def median_distance(points: Features) -> float:
    """The median squared distance between different rows."""
    distances = pdist(points[:: -(-len(points) // 200)], "sqeuclidean")
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _search(
    samples: Samples, points: Features, folds: list[Split], threads: int, **settings: Any
) -> GreyWolfSearchCV:
    points /= median_distance(points) ** 0.5
    scorer = make_scorer(accuracy, balanced=samples.balanced)
    search = GreyWolfSearchCV(
        samples.svm(),
        _RANGES,
        scoring=scorer,
        cv=folds,
        refit=False,
        n_jobs=threads,
        error_score="raise",
        **settings,
    )
    return search.fit(points, samples.labels)
