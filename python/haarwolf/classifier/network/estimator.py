"""``Classifier``."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from sklearn.metrics import confusion_matrix
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import map_images, thread_count
from haarwolf._progress import Monitor
from haarwolf._state import State, field, without_header
from haarwolf._types import Floats
from haarwolf.classifier.base import Answers, ImageClassifier
from haarwolf.classifier.chance import LEARNT_NOTHING, beats_chance, warn_of_chance
from haarwolf.classifier.framing import Framer
from haarwolf.classifier.labels import checked_labels, group_copies
from haarwolf.classifier.network.embeddings import USUAL_SIZE, check_size
from haarwolf.classifier.network.reading import LabelledScenes
from haarwolf.classifier.network.recipe import choose_size
from haarwolf.classifier.network.tuning import Tuning
from haarwolf.classifier.network.unknown import Spread
from haarwolf.datasets.grouping import exact_groups
from haarwolf.features.histograms import Images
from haarwolf.learning.backbone import backbone
from haarwolf.learning.checkpoint import check_checkpoint
from haarwolf.learning.schedule import check_effort
from haarwolf.learning.seeds import checked_seed
from haarwolf.media.images import ImageLike, as_pixels, each_image, for_workers
from haarwolf.media.images.duplicates import joined, near_copies
from haarwolf.network import Network


class ClassifierParts(NamedTuple):
    network: Network
    slope: float
    spread: Spread
    most_distance: float


class Classifier(ImageClassifier):
    """Classifies images with a small ImageNet network, which it fine-tunes.

    Images may be paths, Pillow images or arrays, of any size. Each is stretched to a square. Give
    ``bgr=True`` to any method along with arrays from OpenCV.

    Parameters
    ----------
    effort : float
        Scales the work, and with it the time.
    size : int
        The side of that square, a multiple of 32. By default 224, or less for tiny images.
    mirror : bool
        Whether images may be mirrored in training. They never are if that turns one class into another.
    unknown : bool
        Let :meth:`classify` give an empty label to an image that is unlike all the training images.
        It may be changed after fitting.
    random_state : int or None
        One seed gives one model, on any number of threads.
    n_jobs : int
        Threads; by default every core.
    verbose : bool
        Report progress on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    size_ : int
    validation_score_ : float
        The accuracy on a held-out tenth of the images, before it learnt from those too.
    validation_confusion_ : ndarray of shape (n_classes, n_classes)
        How many of those of each class were taken for each class. It is not saved.
    """

    _has_network = True

    def __init__(
        self,
        effort: float = 1.0,
        *,
        size: int | None = None,
        mirror: bool = True,
        unknown: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.effort = effort
        self.size = size
        self.mirror = mirror
        self.unknown = unknown
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Images,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        start: "Classifier | None" = None,
        checkpoint: StrPath | None = None,
        resume: bool = False,
        bgr: bool = False,
    ) -> Self:
        """Train on images and their labels. Every image is checked first.

        Parameters
        ----------
        groups : array of shape (n_images,)
            Images of one group, and copies, are held out together.
        start : Classifier
            A trained one to go on from, with any classes.
        checkpoint : path
            A file to write after each round. One that exists is refused without ``resume``.
        resume : bool
            Go on from ``checkpoint`` if it exists. It must come from the same data and settings.
        """
        self._check_settings()
        seed, threads = checked_seed(self.random_state), thread_count(self.n_jobs)
        if not isinstance(start, Classifier | None):
            raise ValueError(f"training can go on only from a Classifier, not from a {type(start).__name__}")
        first = backbone() if start is None else start._parts().network
        check_checkpoint(checkpoint, resume)
        named, monitor = list(each_image(X)), Monitor(bool(self.verbose))
        classes, labels, numbered = checked_labels(y, groups, len(named), _core.MAX_CLASSES)
        # The photos that stay in memory, or are probed, are the first ones.
        order = np.random.default_rng(seed).permutation(len(named))
        named, labels, size = (
            [named[row] for row in order],
            labels[order],
            self.size or (start and start.size_),
        )
        scenes = LabelledScenes(named, labels, size or USUAL_SIZE, bgr, threads, monitor)
        exact = exact_groups(scenes.fingerprints)
        near = joined(exact, near_copies(np.array([each.thumbnail for each in scenes.fingerprints])))
        numbered, _ = group_copies(exact, near, classes, labels, numbered[order])
        size, names = int(size or choose_size(scenes.sizes)), [str(each) for each in classes.tolist()]
        # The last bits of a matrix product vary with its threads, and would change the model.
        with threadpool_limits(1):
            tuning = Tuning(names, scenes, numbered, size, threads, monitor)
            arrays, truth, predicted = tuning.run(
                first, self.effort, bool(self.mirror), seed, checkpoint, resume
            )
        score, counts = float(np.mean(truth == predicted)), np.unique(truth, return_counts=True)[1]
        arrays |= {
            "classes": np.array(names),
            "class_values": np.array(classes.tolist()),
            "size": np.array(size, np.int64),
            "unknown": np.array(True),
            "mean_image": _mean_image(scenes, size),
            "validation_score": np.array(score),
            "at_chance": np.array(not beats_chance(score, counts.astype(float), counts / counts.sum())),
        }
        self.validation_confusion_ = confusion_matrix(truth, predicted, labels=np.arange(len(classes)))
        if arrays["at_chance"]:
            warn_of_chance(score)
        return self._set_fitted(arrays)

    def _check_settings(self) -> None:
        check_effort(self.effort)
        if self.size is not None:
            check_size(self.size)
        for name in "mirror", "unknown":
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")

    @property
    def _sees_colour(self) -> bool:
        return True

    def _answer(self, X: Images, bgr: bool, checks_bounds: bool) -> Answers:
        check_is_fitted(self)
        answers = list(map_images(partial(self._model.answer, bgr), for_workers(each_image(X)), self.n_jobs))
        probabilities = np.reshape([each[0] for each in answers], (len(answers), len(self.classes_)))
        is_known = np.array([each[1] or not checks_bounds for each in answers], bool)
        return Answers(np.log(probabilities.clip(1e-300)), is_known)

    def _set_fitted(self, arrays: State) -> Self:
        self._model = _Model(arrays)
        self.classes_ = field(arrays, "class_values", "Ubiuf", len(arrays["classes"]))
        if [str(each) for each in self.classes_.tolist()] != arrays["classes"].tolist():
            raise ValueError("the array 'class_values' does not fit the classes")
        self.size_, self.validation_score_ = (
            int(arrays["size"]),
            float(field(arrays, "validation_score", "f")),
        )
        self._learnt = not field(arrays, "at_chance", "b")
        self._framer = Framer(as_pixels(field(arrays, "mean_image", "u", None, None, 3)), stretches=True)
        return self

    def _parts(self) -> ClassifierParts:
        check_is_fitted(self)
        arrays = self._model.arrays
        spread, limit = Spread.from_arrays(arrays), float(arrays["most_distance"])
        return ClassifierParts(Network.from_arrays(arrays), float(arrays["slope"]), spread, limit)

    def _to_state(self) -> State:
        check_is_fitted(self)
        return self._model.arrays | {"unknown": np.array(bool(self.unknown))}

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        return cls(unknown=bool(field(state, "unknown", "b")))._set_fitted(without_header(state))

    def _summary(self) -> dict[str, object]:
        lines: dict[str, object] = {
            "classes": ", ".join(map(str, self.classes_)),
            "working size": f"{self.size_}x{self.size_}",
            "can say unknown": "yes" if self.unknown else "no",
            "validation accuracy": f"{self.validation_score_:.1%}",
        }
        return lines if self._learnt else {**lines, "warning": f"that is {LEARNT_NOTHING}"}


class _Model:
    """The core's classifier, which can be sent to another process."""

    def __init__(self, arrays: State) -> None:
        self.arrays, self._core = arrays, _core.Classifier(arrays)

    def answer(self, bgr: bool, named: tuple[str, ImageLike], threads: int) -> tuple[Floats, bool]:
        pixels = np.atleast_3d(as_pixels(named[1], named[0], bgr=bgr))
        probabilities, distance = self._core.classify(pixels, threads)
        return probabilities, distance <= float(self.arrays["most_distance"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.arrays,)


def _mean_image(scenes: LabelledScenes, size: int) -> NDArray[np.uint8]:
    """With the photos' usual shape, and the working size's area."""
    stretch = np.sqrt(np.clip(np.median(scenes.sizes[:, 0] / scenes.sizes[:, 1]), 1 / 8, 8))
    mean = Image.fromarray(np.rint(scenes.sketches.mean(axis=0)).astype(np.uint8))
    return np.asarray(mean.resize((round(size * stretch), round(size / stretch)), Image.Resampling.BICUBIC))
