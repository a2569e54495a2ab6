"""Virtual boundary samples for a cascade's training set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf.media.images import Grey
from haarwolf.training.cascade.objects import spread
from haarwolf.training.cascade.recipe import Recipe

# The boundary-enhancement paper's training set.
_MAX_POSITIVES = 15_000
_MAX_NEGATIVES = 25_000


def virtual_windows(
    positives: Grey, negatives: Grey, recipe: Recipe, sampler: Any, threads: int
) -> tuple[Grey, Grey]:
    """Virtual positives and negatives. ``sampler`` is True, or anything with ``fit_resample``."""
    if sampler is True:
        from haarwolf.svm import BoundarySampler

        sampler = BoundarySampler(image_shape=recipe.window[::-1], random_state=recipe.seed, n_jobs=threads)
    rng = np.random.default_rng(recipe.seed_for("enhance"))
    count = min(recipe.objects, _MAX_POSITIVES)
    real = [spread(positives, count), spread(negatives, count * _MAX_NEGATIVES // _MAX_POSITIVES)]
    rows = equalise(np.concatenate(real))
    resampled, labels = sampler.fit_resample(rows, np.repeat([1, 0], [len(part) for part in real]))
    virtual, labels = resampled[len(rows) :], labels[len(rows) :]

    def like_real(label: int, windows: Grey, sample: Grey) -> Grey:
        # Each row that the SVM saw stands for several training windows, and so must each virtual one.
        copies = np.repeat(virtual[labels == label], round(len(windows) / len(sample)), axis=0)
        made = with_histograms(copies, windows[rng.integers(len(windows), size=len(copies))])
        mirrored = rng.random(len(made)) < (0.5 if recipe.mirror else 0)
        made[mirrored] = made[mirrored, :, ::-1]
        return made

    return like_real(1, positives, real[0]), like_real(0, negatives, real[1])


def equalise(windows: Grey) -> NDArray[np.float32]:
    """One row per window, each pixel replaced by the share of the window that is no brighter."""
    pixels = windows.reshape(len(windows), -1)
    shares = np.empty(pixels.shape, np.float32)
    for row, out in zip(pixels, shares, strict=True):
        out[:] = (np.bincount(row).cumsum() / len(row))[row]
    return shares


def with_histograms(rows: NDArray[Any], donors: Grey) -> Grey:
    """Windows with exactly the donors' grey levels, ordered as the rows' pixels are.

    Virtual samples are means of equalised windows, and their histograms would give them away.
    """
    made = np.empty(rows.shape, np.uint8)
    np.put_along_axis(made, np.argsort(rows, kind="stable"), np.sort(donors.reshape(rows.shape)), axis=1)
    return made.reshape(donors.shape)
