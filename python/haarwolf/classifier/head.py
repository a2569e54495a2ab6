"""One way from images to answers: views, an SVM on them, its confidences and its bounds.

A model that uses colour has a second head for grey images.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf._state import State, field, part_of, prefixed
from haarwolf.classifier.base import Answers
from haarwolf.classifier.bounds import Bounds
from haarwolf.classifier.calibration import Calibration, margins
from haarwolf.classifier.fitting import Fitted
from haarwolf.classifier.views import Describer, Size
from haarwolf.features.histograms import Prepared
from haarwolf.svm import ReducedSVC


@dataclass(frozen=True)
class Head:
    describer: Describer
    fitted: Fitted
    params: dict[str, float]
    # Models of format version 1 have none.
    bounds: Bounds | None

    def answer(self, images: Sequence[Prepared], checks_bounds: bool, n_jobs: int | None) -> Answers:
        points = self.describer(images, n_jobs)
        logits = self.fitted.calibration.logits(margins(self.fitted.svm, points))
        if not np.isfinite(logits).all():
            raise ValueError("the model is damaged: its numbers overflow")
        if self.bounds is None or not checks_bounds:
            return Answers(logits, np.ones(len(images), bool))
        if self.bounds.describer != self.describer:
            points = self.bounds.describer(images, n_jobs)
        return Answers(logits, self.bounds.hold(points, logits.argmax(axis=1)))

    def to_state(self) -> State:
        fitted = self.fitted
        numbers = {"slope": fitted.calibration.slope, "score": fitted.score, **self.params}
        return {
            "offsets": fitted.calibration.offsets,
            **{name: np.array(value) for name, value in numbers.items()},
            **self.describer.to_state(),
            **prefixed("svm_", fitted.svm._to_state()),
            **prefixed("bounds_", self.bounds.to_state() if self.bounds else {}),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]], size: Size, classes: int) -> Self:
        describer, svm = Describer.from_state(state, size), ReducedSVC._from_state(part_of(state, "svm_"))
        found = svm.n_features_in_, len(svm.classes_), svm.decision_function_shape
        if found != (describer.features, classes, "ovo"):
            raise ValueError("the SVM does not match the views and the classes")
        slope, score, gamma, C = (float(field(state, name, "f")) for name in ("slope", "score", "gamma", "C"))
        fitted = Fitted(svm, Calibration(slope, field(state, "offsets", "f", classes)), score)
        saved_bounds = part_of(state, "bounds_")
        bounds = Bounds.from_state(saved_bounds, size, classes) if saved_bounds else None
        return cls(describer, fitted, {"C": C, "gamma": gamma}, bounds)
