"""``LBPClassifier``."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from haarwolf._parallel import thread_count
from haarwolf._progress import requested_progress
from haarwolf._state import State, field, part_of, prefixed
from haarwolf._types import Seed
from haarwolf._view_names import NAMES
from haarwolf.classifier.base import Answers, ImageClassifier
from haarwolf.classifier.chance import LEARNT_NOTHING, beats_chance, warn_of_chance
from haarwolf.classifier.copies import exact_copies, near_copies
from haarwolf.classifier.fitting import HELD_OUT
from haarwolf.classifier.framing import Framer, mean_picture
from haarwolf.classifier.head import Head
from haarwolf.classifier.labels import checked_labels, distinct_per_class, group_copies
from haarwolf.classifier.samples import Samples
from haarwolf.classifier.training import Training
from haarwolf.classifier.views import name_of, prepare, working_size
from haarwolf.features.histograms import Images, Prepared, View
from haarwolf.media.images import as_grey, as_pixels, each_image
from haarwolf.search import Stage

_BATCH = 128
MAX_CLASSES = 100


class LBPClassifier(ImageClassifier):
    """Classifies images by their LBP codes and colours, with a Gaussian SVM that it tunes and compresses.

    Images may be paths, Pillow images or arrays, of any size. Each is resized to the median size of
    the training images. Give ``bgr=True`` to any method along with arrays from OpenCV.

    Parameters
    ----------
    views : {"auto", "layout", "coarse", "texture", "paper"} or list of View
        ``"layout"`` has fine grids, for aligned objects such as faces; ``"texture"`` has no grid;
        ``"coarse"`` lies between. ``"auto"`` chooses among those three by validation. ``"paper"`` is
        one histogram of plain counts.
    mirror : bool or "auto"
        Count each image together with its mirror image. ``"auto"`` does unless validation shows
        that it hurts, or the views are ``"paper"``.
    colour : bool or "auto"
        Add views of colour to a named set. ``"auto"`` does if validation shows that they help.
    unknown : bool
        Let :meth:`classify` give an empty label to an image that is unlike its class's training images.
        It may be changed after fitting.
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
        colour: bool | str = "auto",
        unknown: bool = True,
        compress: bool = True,
        class_weight: str | None = "balanced",
        stages: Sequence[Stage] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.views = views
        self.mirror = mirror
        self.colour = colour
        self.unknown = unknown
        self.compress = compress
        self.class_weight = class_weight
        self.stages = stages
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None, *, bgr: bool = False) -> Self:
        """Train on images and their labels. Images of one group, and copies, are never split between folds.

        A warning says if the model does no better than guessing.
        """
        self._check_settings()
        named = list(each_image(X))
        classes, labels, numbered_groups = checked_labels(y, groups, len(named), MAX_CLASSES)
        size = working_size([as_grey(image, name).shape for name, image in named[:: -(-len(named) // 100)]])
        random, threads = np.random.default_rng(self.random_state), thread_count(self.n_jobs)
        training = Training(
            self.views,
            self.mirror,
            self.colour,
            self.compress,
            self.stages,
            random,
            threads,
            bool(self.verbose),
        )
        training.options(size)  # Wrong views fail before the images are read.
        images = []
        with requested_progress(len(named), "image", "Reading", bool(self.verbose)) as bar:
            for name, image in named:
                images.append(prepare(image, name, size, training.wants_colour, bgr))
                bar.update()
        exact = exact_copies(images)
        numbered_groups, copies = group_copies(
            exact, near_copies(images, exact), classes, labels, numbered_groups
        )
        samples = Samples(images, labels, numbered_groups, self.class_weight == "balanced")
        # The last bits of a matrix product vary with its threads, and would change the model.
        with threadpool_limits(1):
            head, grey_head, self.cv_results_ = training.run(samples, size)
        counts, shares = distinct_per_class(labels, copies), np.bincount(labels, samples.weights(labels))
        learnt = beats_chance(
            head.fitted.score, counts * min(1, HELD_OUT / counts.sum()), shares.astype(float)
        )
        self._set_fitted(classes, head, grey_head, Framer(mean_picture(images)), learnt)
        if not learnt:
            warn_of_chance(head.fitted.score)
        return self

    @property
    def _sees_colour(self) -> bool:
        return bool(self._head.describer.colour_views)

    def _answer(self, X: Images, bgr: bool, checks_bounds: bool) -> Answers:
        check_is_fitted(self)
        size, wants_colour = self._head.describer.size, self._sees_colour
        images = (prepare(image, name, size, wants_colour, bgr) for name, image in each_image(X))
        parts = [Answers(np.empty((0, len(self.classes_))), np.empty(0, bool))]
        while batch := list(islice(images, _BATCH)):
            parts.append(self._answer_batch(batch, checks_bounds))
        return Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def _answer_batch(self, images: list[Prepared], checks_bounds: bool) -> Answers:
        logits, is_known = np.empty((len(images), len(self.classes_))), np.empty(len(images), bool)
        is_grey = np.array([image.colours is None for image in images])
        for head, chosen in (self._head, ~is_grey), (self._grey_head or self._head, is_grey):
            if len(rows := np.flatnonzero(chosen)):
                own = [images[row] for row in rows]
                logits[rows], is_known[rows] = head.answer(own, checks_bounds, self.n_jobs)
        return Answers(logits, is_known)

    def _check_settings(self) -> None:
        views = self.views
        listed = isinstance(views, list | tuple) and all(isinstance(view, View) for view in views)
        if not (listed or (isinstance(views, str) and views in ("auto", *NAMES))):
            raise ValueError(f"views must be auto, {', '.join(NAMES)} or a list of View, not {views!r}")
        allowed = {
            "mirror": (True, False, "auto"),
            "colour": (True, False, "auto"),
            "unknown": (True, False),
            "compress": (True, False),
            "class_weight": ("balanced", None),
        }
        for name, values in allowed.items():
            if getattr(self, name) not in values:
                raise ValueError(f"{name} must be one of {values}, not {getattr(self, name)!r}")

    def _set_fitted(
        self, classes: NDArray[Any], head: Head, grey_head: Head | None, framer: Framer, learnt: bool
    ) -> Self:
        self._head, self._grey_head, self._framer, self._learnt = head, grey_head, framer, learnt
        self.classes_, self.best_params_ = classes, head.params
        self.views_, self.mirror_ = head.describer.views, head.describer.mirror
        self.validation_score_, self.n_vectors_ = head.fitted.score, head.fitted.svm.n_vectors_
        return self

    def _to_state(self) -> State:
        check_is_fitted(self)
        return {
            "classes": np.array(self.classes_.tolist()),
            "mean_image": self._framer.mean_image,
            "unknown": np.array(bool(self.unknown)),
            **({} if self._learnt else {"at_chance": np.array(True)}),
            **self._head.to_state(),
            **prefixed("grey_", self._grey_head.to_state() if self._grey_head else {}),
        }

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        classes = field(state, "classes", "Ubiuf", None)
        if not 2 <= len(np.unique(classes)) == len(classes) <= MAX_CLASSES:
            raise ValueError(f"the array 'classes' must hold 2 to {MAX_CLASSES} different labels")
        channels = (3,) if np.ndim(state.get("mean_image", 0)) == 3 else ()
        mean_image = as_pixels(field(state, "mean_image", "u", None, None, *channels))
        size, grey_state = (mean_image.shape[1], mean_image.shape[0]), part_of(state, "grey_")
        head = Head.from_state(state, size, len(classes))
        grey_head = Head.from_state(grey_state, size, len(classes)) if grey_state else None
        model = cls(unknown=bool(field(state, "unknown", "b")))
        return model._set_fitted(classes, head, grey_head, Framer(mean_image), "at_chance" not in state)

    def _summary(self) -> dict[str, object]:
        head, describer = self._head, self._head.describer
        lines = {
            "classes": ", ".join(map(str, self.classes_)),
            "image size": "{}x{}".format(*describer.size),
            "views": f"{name_of(describer)}, {'mirrored' if self.mirror_ else 'not mirrored'}",
            "features": describer.features,
            "vectors": f"{self.n_vectors_}, from {head.fitted.svm.n_support_vectors_} support vectors",
            "gamma and C": "{gamma:.3g}, {C:.3g}".format(**self.best_params_),
            "can say unknown": "yes" if head.bounds and self.unknown else "no",
        }
        if self._grey_head:
            lines["validation accuracy without colour"] = f"{self._grey_head.fitted.score:.1%}"
        lines["validation accuracy"] = f"{self.validation_score_:.1%}"
        return lines if self._learnt else {**lines, "warning": f"that is {LEARNT_NOTHING}"}
