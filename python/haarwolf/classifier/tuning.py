"""Choosing the views, gamma and C by validation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import loguniform
from sklearn.metrics import make_scorer

from haarwolf.classifier.samples import Samples, accuracy
from haarwolf.classifier.views import CHROMA_CODES, COLOUR_GRIDS, Describer
from haarwolf.features.histograms import Features, View
from haarwolf.search import GreyWolfSearchCV, Stage
from haarwolf.search.stages import Split

# Gamma is in units of 1 / (median squared distance), which means the same for any features.
_RANGES = {"gamma": loguniform(1 / 16, 4), "C": loguniform(1, 1000)}
_GLANCE = (Stage(wolves=4, iterations=2),)
_VIEW_IMAGES = 1000
_SEARCH_IMAGES = 2000
_DISTANCE_ROWS = 200


def choose_describer(
    options: Sequence[Describer], samples: Samples, random: np.random.Generator, threads: int, bar: Any
) -> Describer:
    """The option that validates best. The first wins a tie."""
    if len(options) == 1:
        return options[0]
    part = samples.part(samples.draw(_VIEW_IMAGES, random))
    folds, seed = part.folds(random), int(random.integers(2**32))

    def merit(option: Describer) -> float:
        points = option(part.images, threads)
        score = float(_search(part, points, folds, threads, stages=_GLANCE, random_state=seed).best_score_)
        bar.update()
        # Mirroring halves the model and nearly always helps, so going without must win beyond the noise.
        # So must colour, which can tell classes apart by their light or their background.
        handicaps = (not option.mirror) + bool(option.colour_views)
        return round(score - handicaps * math.sqrt(abs(score * (1 - score)) / len(part)), 9)

    return max(options, key=merit)


def colour_options(
    grey: Describer, mirrors: Sequence[bool], samples: Samples, threads: int
) -> list[Describer]:
    """The grey views with a little colour, with much, and with chroma's patterns too; and colour alone."""
    some = samples.images[:: -(-len(samples) // _DISTANCE_ROWS)]
    grey_distance = median_distance(grey(some, threads))

    def with_colour(views: tuple[View, ...], ratio: float) -> Describer:
        """Their distances become ``ratio`` times those of the grey views."""
        distance = median_distance(replace(grey, views=views)(some, threads))
        weight = float(np.clip((ratio * grey_distance / distance) ** 0.5, 1e-3, 1e3))
        weighted = tuple(replace(view, weight=weight) for view in views)
        return replace(grey, views=grey.views + weighted)

    blends = (COLOUR_GRIDS, 0.5), (COLOUR_GRIDS, 4), (COLOUR_GRIDS + CHROMA_CODES, 2)
    return [
        *(with_colour(views, ratio) for views, ratio in blends),
        *(replace(grey, views=COLOUR_GRIDS, mirror=mirror) for mirror in mirrors),
    ]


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
    distances = pdist(points[:: -(-len(points) // _DISTANCE_ROWS)], "sqeuclidean")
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
