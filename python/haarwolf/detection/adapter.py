"""Giving the full interface to any object that has a ``detect`` method."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from haarwolf.detection.arguments import threshold
from haarwolf.detection.detections import Detections
from haarwolf.detection.interface import BaseDetector, SupportsDetect
from haarwolf.media.images import ImageLike, Pixels, as_pixels


def as_detector(detector: SupportsDetect) -> BaseDetector:
    """The full interface for any object whose ``detect(image)`` returns :class:`Detections`.

    The object is given RGB uint8 arrays, the caller's settings and, if its signature takes them,
    ``min_score`` and ``n_jobs``. It may declare ``classes``, ``landmark_names``, ``min_score``,
    ``scores_are_probabilities`` and ``is_thread_safe``. Without a ``min_score``, all that it returns counts.
    """
    if isinstance(detector, BaseDetector):
        return detector
    if isinstance(detector, type) or not callable(getattr(detector, "detect", None)):
        given = f"the class {detector.__name__}" if isinstance(detector, type) else type(detector).__name__
        raise ValueError(f"detector must be an object with a detect method, such as a Detector, not {given}")
    return _Adapter(detector)


class _Adapter(BaseDetector):
    """It calls no method but ``detect``. Another, forwarded by a wrapper, would bypass the wrapper."""

    def __init__(self, own: Any) -> None:
        self._own = own
        parameters = inspect.signature(own.detect).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._offered = {name for name in ("min_score", "n_jobs") if takes_any or name in parameters}

    @property
    def classes(self) -> tuple[str, ...]:
        return self._names("classes")

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return self._names("landmark_names")

    @property
    def min_score(self) -> float:
        declared = threshold(getattr(self._own, "min_score", None))
        return -math.inf if declared is None else declared

    @property
    def scores_are_probabilities(self) -> bool:
        return bool(getattr(self._own, "scores_are_probabilities", False))

    @property
    def is_thread_safe(self) -> bool:
        return bool(getattr(self._own, "is_thread_safe", False))

    def detect(
        self,
        image: ImageLike,
        *,
        min_score: float | None = None,
        outlines: bool = False,
        bgr: bool = False,
        n_jobs: int | None = None,
        **settings: Any,
    ) -> Detections:
        pixels, given = self.prepare(image, bgr=bgr), threshold(min_score)
        least = self.min_score if given is None else given
        # An object with no threshold to declare keeps its own idea of one, until the caller gives a number.
        offers = {"min_score": None if least == self.min_score == -math.inf else least, "n_jobs": n_jobs}
        found = self._own.detect(
            pixels, **{name: offers[name] for name in self._offered if offers[name] is not None}, **settings
        )
        if not isinstance(found, Detections):
            raise ValueError(
                f"{type(self._own).__name__}.detect must return Detections, not {type(found).__name__}"
            )
        if (classes := self.classes) and classes != found.classes:
            # Labels outside the declared classes are refused here, and a single class needs no labels.
            found = replace(found, classes=classes)
        found = found.clipped(pixels.shape[1], pixels.shape[0])
        found = found[(found.scores >= least) & (found.frames[:, 2:] > 0).all(axis=1)]
        found = found[np.argsort(-found.scores, kind="stable")]
        return self.outlined(pixels, found, n_jobs=n_jobs) if outlines and found.outlines is None else found

    def prepare(self, image: ImageLike, name: str = "image", *, bgr: bool = False) -> Pixels:
        pixels = as_pixels(image, name, bgr=bgr)
        return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)

    def check_settings(self, **settings: Any) -> None:
        """By the signature alone, since the object may keep state from one image to the next."""
        threshold(settings.get("min_score"))
        own = {name: settings[name] for name in settings.keys() - {"min_score", "outlines", "bgr", "n_jobs"}}
        inspect.signature(self._own.detect).bind(None, **own)

    def _names(self, attribute: str) -> tuple[str, ...]:
        names = getattr(self._own, attribute, None)
        if isinstance(names, str | Mapping):
            raise ValueError(f"{type(self._own).__name__}.{attribute} must be a list of names")
        return () if names is None else tuple(map(str, names))

    def __repr__(self) -> str:
        return f"as_detector({self._own!r})"
