"""The order of a classifier's training: grey views first, and then whether colour helps.

Each step validates on three folds that keep groups whole.

1. Up to 1,000 images choose the views, the mirroring and the colour. Mirroring adds an image's counts to its
   mirror image's, so the two cannot fall in different folds. Colour must win by a standard error, because it
   can also tell classes apart by their light or their background.
2. Up to 2,000 choose gamma and C, by the staged search.
3. Up to 8,000 choose the smallest model that loses at most 0.3 points of accuracy and changes at most 3% of
   the answers. The held-out margins calibrate the confidences.
4. The SVM is refitted and compressed. Past 8,000 images, it takes those in or nearest a first SVM's margin.
5. Up to 3,000 give the bounds for unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from haarwolf._progress import requested_progress
from haarwolf._view_names import CHOSEN_AMONG
from haarwolf.classifier.bounds import measure_bounds
from haarwolf.classifier.fitting import Fitter
from haarwolf.classifier.head import Head
from haarwolf.classifier.samples import Samples
from haarwolf.classifier.tuning import choose_describer, colour_options, tune
from haarwolf.classifier.views import Describer, Size, named_views
from haarwolf.features.histograms import View
from haarwolf.search import Stage

# The kernel matrix of so many images takes about 1 GB with its copies.
_WORKING_SET = 8000
# Bounds from fewer images a class than this use the coarse views, whose few large cells are steadier.
_FEW_IMAGES = 50
# If so many of some class's images are grey, being grey is part of what the colour head has learnt.
_GREY_IS_LEARNT_FROM = 0.1


class Trained(NamedTuple):
    head: Head
    # For images without colour, if the other head needs it.
    grey_head: Head | None
    cv_results: dict[str, Any]


@dataclass(frozen=True)
class Training:
    """An :class:`LBPClassifier`'s settings, checked."""

    views: str | Sequence[View]
    mirror: bool | str
    colour: bool | str
    compress: bool
    stages: Sequence[Stage] | None
    random: np.random.Generator
    threads: int
    verbose: bool

    @property
    def wants_colour(self) -> bool:
        if isinstance(self.views, str):
            return bool(self.colour) and self.views != "paper"
        return any(view.channel != "grey" for view in self.views)

    def options(self, size: Size) -> list[Describer]:
        return self._options(self.views, size)

    def run(self, samples: Samples, size: Size) -> Trained:
        is_grey = np.array([image.colours is None for image in samples.images])
        describer = self._choose(self.options(size), samples)
        grey = self._choose(self._options("auto", size), samples) if describer.colour_views else describer
        if isinstance(self.views, str) and not is_grey.all():
            options = colour_options(grey, self._mirrors, samples, self.threads)
            describer = self._choose([grey, *options] if self.colour == "auto" else options, samples)
        head, cv_results = self._fit(describer, samples)
        grey_shares = np.bincount(samples.labels, is_grey) / np.bincount(samples.labels)
        needs_grey_head = describer.colour_views and grey_shares.max() < _GREY_IS_LEARNT_FROM
        return Trained(head, self._fit(grey, samples)[0] if needs_grey_head else None, cv_results)

    @property
    def _mirrors(self) -> list[bool]:
        return (
            [bool(self.mirror)]
            if self.mirror != "auto"
            else [False]
            if self.views == "paper"
            else [True, False]
        )

    def _options(self, views: str | Sequence[View], size: Size) -> list[Describer]:
        if isinstance(views, str):
            sets = [named_views(name, size) for name in (CHOSEN_AMONG if views == "auto" else (views,))]
        else:
            sets = [tuple(views)]
        return [Describer(size, own, views != "paper", mirror) for mirror in self._mirrors for own in sets]

    def _choose(self, options: list[Describer], samples: Samples) -> Describer:
        with requested_progress(len(options), "set", "Choosing views", self.verbose) as bar:
            return choose_describer(options, samples, self.random, self.threads, bar)

    def _fit(self, describer: Describer, samples: Samples) -> tuple[Head, dict[str, Any]]:
        search = tune(samples, describer, self.stages, self.random, self.threads, self.verbose)
        with requested_progress(None, "step", "Fitting", self.verbose) as bar:
            fitter = Fitter(samples, describer, search.best_params_, _WORKING_SET, self.random, self.threads)
            fitted = fitter.fit(self.compress, bar)
            del fitter  # It holds every image's features.
            bounds = measure_bounds(samples, self._for_bounds(describer, samples), self.random, self.threads)
        return Head(describer, fitted, search.best_params_, bounds), search.cv_results_

    def _for_bounds(self, describer: Describer, samples: Samples) -> Describer:
        """As a rule the SVM's own views, which cost nothing more."""
        has_few = np.median(np.bincount(samples.labels)) < _FEW_IMAGES
        if has_few and self.views == "auto" and describer.views != describer.colour_views:
            return replace(describer, views=named_views("coarse", describer.size) + describer.colour_views)
        # Plain counts are too large for the bounds' 16-bit floats.
        return describer if describer.roots else replace(describer, roots=True)
