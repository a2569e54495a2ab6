"""What the detectors that run in the core share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.detection.arguments import SizeLimit, numbers, scale_step, size_limit, threshold
from haarwolf.detection.detections import Detections
from haarwolf.detection.interface import BaseDetector
from haarwolf.media.images import ImageLike, as_pixels


class _Settings(NamedTuple):
    """The core reads these by name."""

    min_size: float | list[float] | None
    max_size: float | list[float] | None
    min_score: float | None
    angles: list[float]
    scale_factor: float | None
    zoom: float | None

    @classmethod
    def checked(
        cls,
        min_size: SizeLimit = None,
        max_size: SizeLimit = None,
        min_score: float | None = None,
        angles: Sequence[float] = (0,),
        scale_factor: float | None = None,
        zoom: float | None = None,
    ) -> "_Settings":
        sizes = size_limit(min_size, "min_size"), size_limit(max_size, "max_size")
        return cls(*sizes, threshold(min_score), numbers(angles, "angles"), scale_step(scale_factor), zoom)


class NativeDetector(BaseDetector):
    """``labels`` are the names of the core's classes, or None if its one class has no name."""

    def __init__(self, core: _core.Detector, labels: Sequence[str] | None) -> None:
        self._core = core
        self._labels = None if labels is None else np.array(labels)
        self._zoom: float | None = None

    @property
    def min_score(self) -> float:
        """The one threshold that suits all its classes best."""
        return self._core.min_score

    @property
    def min_scores(self) -> dict[str, float]:
        """Each class's own threshold, which :meth:`detect` applies unless it is given another."""
        return dict(zip(self.classes, self._core.min_scores, strict=True))

    @property
    def scores_are_probabilities(self) -> bool:
        """If not, a score says only that higher is surer."""
        return self._core.scores_are_probabilities

    @property
    def is_thread_safe(self) -> bool:
        """It is, since it never changes."""
        return True

    def framed_like(self, image: ImageLike, *, n_jobs: int | None = None, **settings: Any) -> Self:
        """A variant that keeps to the scale of this image, or to its own if nothing in the image tells."""
        pixels = np.atleast_3d(self.prepare(image, bgr=settings.pop("bgr", False)))
        zoom = self._core.zoom(pixels, _Settings.checked(**settings), thread_count(n_jobs))
        framed = object.__new__(type(self))
        vars(framed).update(vars(self), _zoom=zoom or self._zoom or 1.0)
        return framed

    def _find(
        self,
        image: ImageLike,
        expected: list[list[float]] | None,
        bgr: bool = False,
        n_jobs: int | None = None,
        outlines: bool = False,
        **given: Any,
    ) -> Detections:
        if outlines:
            image = as_pixels(image, bgr=bgr)
            return self.outlined(image, self._find(image, expected, False, n_jobs, **given), n_jobs=n_jobs)
        settings = _Settings.checked(**given, zoom=self._zoom)
        pixels = np.atleast_3d(self.prepare(image, bgr=bgr))
        columns = self._core.detect(pixels, settings, expected, thread_count(n_jobs))
        class_ids, (height, width, _) = columns.pop("class_ids"), pixels.shape
        columns["bounds"] = np.array([[0.0, 0.0, width, height]]).repeat(len(class_ids), 0)
        if self._labels is not None:
            columns["labels"] = self._labels[class_ids]
        if not columns["landmarks"].shape[1]:
            del columns["landmarks"]
        return Detections._unchecked(columns, self.classes)

    def _summary(self) -> dict[str, object]:
        own = self.min_scores
        each = ", ".join(f"{name} {score:.3g}" for name, score in own.items())
        threshold = each if len(set(own.values())) > 1 else round(self.min_score, 3)
        return {**dict(self._core.facts()), "threshold": threshold}
