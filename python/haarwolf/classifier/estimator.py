"""``LBPClassifier``."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from haarwolf._parallel import thread_count
from haarwolf._progress import requested_progress
from haarwolf._state import State, field
from haarwolf.classifier import views as view_sets
from haarwolf.classifier.calibration import Calibration, margins
from haarwolf.classifier.chance import beats_chance
from haarwolf.classifier.fitting import Fitted, Fitter
from haarwolf.classifier.framing import Framer
from haarwolf.classifier.labels import MAX_CLASSES, checked_labels, distinct_per_class, group_copies
from haarwolf.classifier.samples import Samples
from haarwolf.classifier.tuning import choose_describer, tune
from haarwolf.classifier.views import Describer, Size, at_size, named_views, working_size
from haarwolf.detection import Cascade, Detector
from haarwolf.features.histograms import Images, View
from haarwolf.images import ImageLike, as_grey, each_image
from haarwolf.search import Stage
from haarwolf.search.optimizers import Floats, Seed
from haarwolf.svm import ReducedSVC

_BATCH = 128
_LEARNT_NOTHING = "no better than chance, so the model may have learnt nothing"


class LBPClassifier(ClassifierMixin, BaseEstimator):
    """Classifies images by LBP histograms and a Gaussian SVM, which it tunes and compresses itself.

    Images may be paths, Pillow images or arrays, of any size. Each is resized to the median size of
    the training images.

    Parameters
    ----------
    views : {"auto", "layout", "coarse", "texture", "paper"} or list of View
        ``"layout"`` has fine grids, for aligned objects such as faces; ``"texture"`` has no grid;
        ``"coarse"`` lies between. ``"auto"`` chooses among those three by validation. ``"paper"`` is
        one histogram of plain counts.
    mirror : bool or "auto"
        Count each image together with its mirror image. ``"auto"`` does unless validation shows
        that it hurts, or the views are ``"paper"``.
    compress : bool
        Replace the support vectors by a few, as far as held-out accuracy holds.
    class_weight : {"balanced", None}
        ``"balanced"`` treats all classes as equally likely, however many images each has.
    stages : list of Stage
        The schedule of the search for gamma and C; by default the paper's.
    random_state : int, Generator, RandomState or None
    n_jobs : int
        Threads; by default every core.
    verbose : bool
        Show progress bars on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    views_ : tuple of View
    mirror_ : bool
    best_params_ : dict
        ``C``, and ``gamma`` in units of 1 / (median squared distance).
    validation_score_ : float
        Held-out accuracy of the model as compressed, balanced if ``class_weight`` is. The same
        images chose its settings, so it is a little high.
    n_vectors_ : int
    cv_results_ : dict
        The record of the search. It is not saved.
    """

    def __init__(
        self,
        views: str | Sequence[View] = "auto",
        *,
        mirror: bool | str = "auto",
        compress: bool = True,
        class_weight: str | None = "balanced",
        stages: Sequence[Stage] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.views = views
        self.mirror = mirror
        self.compress = compress
        self.class_weight = class_weight
        self.stages = stages
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on images and their labels. Images of one group, and copies, are never split between folds.

        A warning says if the model does no better than guessing.
        """
        self._check_settings()
        named = list(each_image(X))
        classes, labels, numbered_groups = checked_labels(y, groups, len(named))
        size = working_size([as_grey(image, name).shape for name, image in named[:: -(-len(named) // 100)]])
        options = self._describers(size)
        images = []
        with self._bar("Reading", len(named), "image") as bar:
            for name, image in named:
                images.append(at_size(as_grey(image, name), size))
                bar.update()
        numbered_groups, copies = group_copies(images, classes, labels, numbered_groups)
        samples = Samples(images, labels, numbered_groups, self.class_weight == "balanced")
        random, threads = np.random.default_rng(self.random_state), thread_count(self.n_jobs)
        # The last bits of a matrix product vary with its threads, and would change the model.
        with threadpool_limits(1):
            with self._bar("Choosing views", len(options), "set") as bar:
                describer = choose_describer(options, samples, random, threads, bar)
            search = tune(samples, describer, self.stages, random, threads, bool(self.verbose))
            with self._bar("Fitting", None, "step") as bar:
                fitted = Fitter(samples, describer, search.best_params_, random, threads).fit(
                    self.compress, bar
                )
        total = sum((image.astype(np.int64) for image in images), np.zeros(size[::-1], np.int64))
        framer = Framer(np.rint(total / len(images)).astype(np.uint8))
        self.cv_results_ = search.cv_results_
        learnt = beats_chance(fitted.score, distinct_per_class(labels, copies), samples)
        self._set_fitted(classes, describer, fitted, framer, search.best_params_, learnt)
        if not learnt:
            warnings.warn(
                f"a validation accuracy of {fitted.score:.1%} is {_LEARNT_NOTHING}; "
                "check the labels, or add images",
                stacklevel=2,
            )
        return self

    def predict(self, X: Images) -> NDArray[Any]:
        """The label of each image."""
        best = self._scores(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def predict_proba(self, X: Images) -> Floats:
        """Calibrated confidences, of shape (n_images, n_classes)."""
        confidences: Floats = softmax(self._scores(X), axis=1)
        return confidences

    def classify(self, X: Images) -> tuple[NDArray[Any], Floats]:
        """The label of each image, and the confidence in it."""
        confidences = self.predict_proba(X)
        return self.classes_[confidences.argmax(axis=1)], confidences.max(axis=1)

    def classify_boxes(
        self, image: ImageLike, boxes: ArrayLike, cascade: Cascade | Detector, angles: ArrayLike | None = None
    ) -> tuple[NDArray[Any], Floats]:
        """:meth:`classify` for what a detector found in an image, framed as the training images were.

        Parameters
        ----------
        boxes : array of shape (n, 4)
            x, y, width and height. ``Detections.frames`` is best, since the edge does not cut those.
        cascade : Cascade or Detector
            The one that found the boxes.
        angles : array of shape (n,)
            How far each object leans, in degrees counter-clockwise.
        """
        check_is_fitted(self)
        if not isinstance(cascade, Cascade | Detector):
            raise ValueError(
                f"cascade must be the Cascade or Detector that found the boxes, not {type(cascade).__name__}"
            )
        grey, (frames, leans) = as_grey(image), _checked_boxes(boxes, angles)
        return self.classify(self._framer.crops(grey, frames, leans, cascade))

    def _scores(self, X: Images) -> Floats:
        check_is_fitted(self)
        fitted, size = self._fitted, self._describer.size
        greys = (at_size(as_grey(image, name), size) for name, image in each_image(X))
        scores = [np.empty((0, len(self.classes_)))]
        while batch := list(islice(greys, _BATCH)):
            points = self._describer(batch, self.n_jobs)
            scores.append(fitted.calibration.logits(margins(fitted.svm, points)))
        if not all(np.isfinite(part).all() for part in scores):
            raise ValueError("the model is damaged: its numbers overflow")
        return np.vstack(scores)

    def _check_settings(self) -> None:
        views = self.views
        listed = isinstance(views, list | tuple) and all(isinstance(view, View) for view in views)
        if not (listed or (isinstance(views, str) and views in ("auto", *view_sets.NAMES))):
            raise ValueError(
                f"views must be auto, {', '.join(view_sets.NAMES)} or a list of View, not {views!r}"
            )
        allowed = {
            "mirror": (True, False, "auto"),
            "compress": (True, False),
            "class_weight": ("balanced", None),
        }
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise ValueError(f"{name} must be one of {values}, not {getattr(self, name)!r}")

    def _describers(self, size: Size) -> list[Describer]:
        if isinstance(self.views, str):
            names = view_sets.CHOSEN_AMONG if self.views == "auto" else (self.views,)
            sets = [named_views(name, size) for name in names]
        else:
            sets = [tuple(self.views)]
        plain = self.views == "paper"
        mirrors = [bool(self.mirror)] if self.mirror != "auto" else [False] if plain else [True, False]
        return [Describer(size, views, not plain, mirror) for mirror in mirrors for views in sets]

    def _bar(self, description: str, total: int | None, unit: str) -> Any:
        return requested_progress(total, unit, description, bool(self.verbose))

    def _set_fitted(
        self,
        classes: NDArray[Any],
        describer: Describer,
        fitted: Fitted,
        framer: Framer,
        params: dict[str, float],
        learnt: bool,
    ) -> Self:
        self._describer, self._fitted, self._framer = describer, fitted, framer
        self.classes_, self.best_params_ = classes, params
        self._learnt = learnt
        self.views_, self.mirror_ = describer.views, describer.mirror
        self.validation_score_, self.n_vectors_ = fitted.score, fitted.svm.n_vectors_
        return self

    def _to_state(self) -> State:
        check_is_fitted(self)
        fitted = self._fitted
        numbers = {"slope": fitted.calibration.slope, "score": fitted.score, **self.best_params_}
        return {
            "classes": np.array(self.classes_.tolist()),
            "mean_image": self._framer.mean_image,
            "offsets": fitted.calibration.offsets,
            **{name: np.array(value) for name, value in numbers.items()},
            **({} if self._learnt else {"at_chance": np.array(True)}),
            **self._describer.to_state(),
            **{f"svm_{name}": array for name, array in fitted.svm._to_state().items()},
        }

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        classes, mean_image = (
            field(state, "classes", "Ubiuf", None),
            field(state, "mean_image", "u", None, None),
        )
        if not 2 <= len(np.unique(classes)) == len(classes) <= MAX_CLASSES:
            raise ValueError(f"the array 'classes' must hold 2 to {MAX_CLASSES} different labels")
        describer = Describer.from_state(state, (mean_image.shape[1], mean_image.shape[0]))
        svm = ReducedSVC._from_state({name[4:]: state[name] for name in state if name.startswith("svm_")})
        found = svm.n_features_in_, len(svm.classes_), svm.decision_function_shape
        if found != (describer.features, len(classes), "ovo"):
            raise ValueError("the SVM does not match the views and the classes")
        slope, score, gamma, C = (float(field(state, name, "f")) for name in ("slope", "score", "gamma", "C"))
        fitted = Fitted(svm, Calibration(slope, field(state, "offsets", "f", len(classes))), score)
        framer = Framer(as_grey(mean_image))
        return cls()._set_fitted(
            classes, describer, fitted, framer, {"C": C, "gamma": gamma}, "at_chance" not in state
        )

    def _summary(self) -> dict[str, object]:
        size = self._describer.size
        name = next((name for name in view_sets.NAMES if named_views(name, size) == self.views_), "custom")
        return {
            "classes": ", ".join(map(str, self.classes_)),
            "image size": "{}x{}".format(*size),
            "views": f"{name}, {'mirrored' if self.mirror_ else 'not mirrored'}",
            "features": self._describer.features,
            "vectors": f"{self.n_vectors_}, for {self._fitted.svm.n_support_vectors_} support vectors",
            "gamma and C": "{gamma:.3g}, {C:.3g}".format(**self.best_params_),
            "validation accuracy": f"{self.validation_score_:.1%}",
            **({} if self._learnt else {"warning": f"that is {_LEARNT_NOTHING}"}),
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _checked_boxes(boxes: Any, angles: Any) -> tuple[Floats, Floats]:
    frames = np.asarray(boxes) if np.size(boxes) else np.empty((0, 4))
    if frames.shape[1:] != (4,) or frames.dtype.kind not in "iuf":
        raise ValueError(f"boxes must be numbers of shape (n, 4), not {frames.dtype} of shape {frames.shape}")
    if not ((np.abs(frames) < 2**31).all() and (frames[:, 2:] >= 1).all()):
        raise ValueError("boxes must be finite, and at least one pixel wide and high")
    leans = np.zeros(len(frames)) if angles is None else np.asarray(angles)
    if leans.shape != (len(frames),) or leans.dtype.kind not in "iuf" or not np.isfinite(leans).all():
        raise ValueError("angles must be one finite number for each box")
    return frames.astype(np.float64), leans.astype(np.float64)
