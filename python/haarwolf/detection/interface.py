"""The one interface through which video, blur, evaluation and the commands use any detector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._parallel import backend_is_chosen, map_images, thread_count
from haarwolf._types import Floats, Mask
from haarwolf.detection.detections import Detections
from haarwolf.detection.outliner import Outliner, bundled_outliner
from haarwolf.media.images import ImageLike, Pixels, as_pixels, each_image, for_workers


@runtime_checkable
class SupportsDetect(Protocol):
    """All that haarwolf asks of a detector. :func:`as_detector` supplies the rest."""

    def detect(self, image: Any, /) -> Detections:
        """Find the objects in one image, which haarwolf gives as an RGB uint8 array."""


class BaseDetector(ABC):
    """The full interface of a detector. A subclass needs only ``min_score`` and :meth:`detect`."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The names that it gives to objects. If it declares none, each result's ``classes`` has them."""
        return ()

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """The points that it places on each object, in their order. Most detectors have none."""
        return ()

    @property
    @abstractmethod
    def min_score(self) -> float:
        """The threshold that :meth:`detect` applies unless it is given another."""

    @property
    def min_scores(self) -> dict[str, float]:
        """The threshold of each class that it declares. They may differ from ``min_score``."""
        return dict.fromkeys(self.classes, self.min_score)

    @property
    def scores_are_probabilities(self) -> bool:
        """If not, a score says only that higher is surer."""
        return False

    @property
    def is_thread_safe(self) -> bool:
        """If not, :meth:`detect` is given one image at a time, in order."""
        return False

    @property
    def outliner(self) -> Outliner:
        """What outlines its objects: its own if it was trained on polygons, and else the bundled one."""
        return bundled_outliner()

    @abstractmethod
    def detect(
        self,
        image: ImageLike,
        *,
        min_score: float | None = None,
        bgr: bool = False,
        n_jobs: int | None = None,
    ) -> Detections:
        """Find the objects in one image, best first. A detector may take more settings than these."""

    def detect_many(
        self, images: Iterable[ImageLike], *, bgr: bool = False, n_jobs: int | None = None, **settings: Any
    ) -> list[Detections]:
        """:meth:`detect` for each image, several at a time. ``settings`` are its other arguments.

        Inside ``joblib.parallel_config(backend=...)`` the images go to that backend's workers.
        """
        self.check_settings(**settings)
        named, task = for_workers(each_image(images)), _Detect(self, bgr, settings)
        if not (backend_is_chosen() or self.is_thread_safe):
            return [task(item, thread_count(n_jobs)) for item in named]
        return list(map_images(task, named, n_jobs))

    def detect_near(self, image: ImageLike, boxes: ArrayLike, **settings: Any) -> Detections:
        """A second look where objects are expected, which may find those that :meth:`detect` missed.

        ``boxes`` are x, y, width and height, and ``settings`` are those of :meth:`detect`. A detector
        that has no closer way to look finds nothing.
        """
        return Detections([], classes=self.classes or None)

    def outlined(
        self, image: ImageLike, found: Detections, *, bgr: bool = False, n_jobs: int | None = None
    ) -> Detections:
        """What it found in the image, with outlines. One under its threshold takes no other's pixels."""
        is_firm = found.scores >= self.thresholds(found)
        return found._with_outlines(
            self.outliner._polygons(as_pixels(image, bgr=bgr), found, is_firm, n_jobs)
        )

    def framed_like(self, image: ImageLike, **settings: Any) -> "BaseDetector":
        """A variant for images that are framed as this one is, such as a video's next frames.

        It is spared the search for the objects' scale. ``settings`` are those of :meth:`detect`.
        """
        return self

    def thorough(self) -> "BaseDetector":
        """A variant that is slower and misses less, or else this detector."""
        return self

    def thresholds(self, found: Detections) -> Floats:
        """For each detection, the threshold of its class."""
        own = self.min_scores
        return np.array([own.get(name, self.min_score) for name in found.classes], float)[found.class_ids]

    def uncertainties(self, found: Detections) -> Floats:
        """How unsure it is of each detection, from 0 to 1. It is 1 where scores are no probabilities."""
        return (1 - found.scores).clip(0, 1) if self.scores_are_probabilities else np.ones(len(found))

    def prepare(self, image: ImageLike, name: str = "image", *, bgr: bool = False) -> Pixels:
        """The image, decoded to what :meth:`detect` needs of it. ``name`` is for error messages."""
        return as_pixels(image, name, bgr=bgr)

    def check_settings(self, **settings: Any) -> None:
        """Raise now, before any work, what :meth:`detect` would raise for these settings."""
        self.detect(np.zeros((1, 1), np.uint8), **settings)

    @property
    def _has_network(self) -> bool:
        """Whether training can go on from it, and it converts to ONNX."""
        return False

    @property
    def _hint_score(self) -> float:
        """From here, a small box is worth acting on where a miss costs much, whatever the threshold."""
        return math.inf

    def _firm_and_best(self, found: Detections, doubtful: int) -> Mask:
        """Which reach their threshold, or are among the best so many of the rest. ``found`` is best first."""
        is_firm = found.scores >= self.thresholds(found)
        return np.asarray(is_firm | (np.cumsum(~is_firm) <= doubtful))

    def _photo_record(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]] | None:
        """The hashes and boxes of the photos that it has learnt from, if it keeps them."""
        return None

    def _resized(self, factor: float) -> "BaseDetector":
        """A variant with this many times the working size, or itself if it has none."""
        return self


@dataclass(frozen=True, eq=False)
class _Detect:
    """A task that can be sent to another process."""

    detector: BaseDetector
    bgr: bool
    settings: dict[str, Any]

    def __call__(self, named: tuple[str, ImageLike], threads: int) -> Detections:
        # A cascade's image is grey, and outlines are better in colour.
        prepare = as_pixels if self.settings.get("outlines") else self.detector.prepare
        return self.detector.detect(
            prepare(named[1], named[0], bgr=self.bgr), n_jobs=threads, **self.settings
        )
