"""Detecting with boosted trees and two tiny networks."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf._state import State, field
from haarwolf.detection.arguments import SizeLimit, numbers, size_limit, threshold
from haarwolf.detection.detections import Detections
from haarwolf.detection.interface import BaseDetector
from haarwolf.images import ImageLike

# As a greatest side, it stands for objects that may fill any picture.
ANY_SIDE: float = _core.ANY_SIDE
# What the core does not read.
_NAMES = ("classes", "landmark_names")
# The log odds by which a thorough search lowers the marks.
_THOROUGH_TREES = 1.0
_THOROUGH_SCREEN = 0.5


class Detector(BaseDetector):
    """Finds objects of one or more classes. From :func:`haarwolf.load` or :func:`haarwolf.train_detector`.

    It never changes, so threads may share it, and it can be pickled.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = {name: array for name, array in arrays.items() if not name.startswith("haarwolf_")}
        self._core = core_detector(self._arrays)
        classes = field(arrays, "classes", "U", len(arrays["usual_sides"]))
        if len(set(classes.tolist())) < len(classes):
            raise ValueError("two classes have the same name")
        field(arrays, "landmark_names", "U", len(arrays["mirrored_landmarks"]))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names that it gives to objects."""
        return tuple(self._arrays["classes"].tolist())

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """The points that it places on each object, in their order. Most detectors have none."""
        return tuple(self._arrays["landmark_names"].tolist())

    @property
    def min_score(self) -> float:
        """The threshold that :meth:`detect` applies unless it is given another."""
        return float(self._arrays["min_score"])

    @property
    def scores_are_probabilities(self) -> bool:
        return True

    @property
    def is_thread_safe(self) -> bool:
        return True

    def detect(
        self,
        image: ImageLike,
        *,
        min_size: SizeLimit = None,
        max_size: SizeLimit = None,
        min_score: float | None = None,
        angles: Sequence[float] = (0,),
        bgr: bool = False,
        n_jobs: int | None = None,
    ) -> Detections:
        """Find the objects in one image.

        Parameters
        ----------
        image : path, Pillow image or array
        min_size, max_size : number or (width, height)
            Limits on a box, in pixels; one number limits its shorter side. By default it looks for the
            sizes that it was trained on, with a margin.
        min_score : float
            The threshold, at most 1; by default the model's own. 0 keeps everything.
        angles : sequence of float
            The rotations to try, in degrees counter-clockwise. Each costs one more scan.
        bgr : bool
            Whether a colour array is in OpenCV's order, blue first. Otherwise it is RGB.
        n_jobs : int
            Threads; by default every core.
        """
        return self._find(image, None, min_size, max_size, min_score, angles, bgr, n_jobs)

    def detect_near(self, image: ImageLike, boxes: ArrayLike, **settings: Any) -> Detections:
        """A second look where objects are expected, which may find those that :meth:`detect` missed.

        ``boxes`` are x, y, width and height, and ``settings`` are those of :meth:`detect`.
        """
        return self._find(image, Detections(boxes).frames.tolist(), **settings)

    def _find(
        self,
        image: ImageLike,
        expected: list[list[float]] | None,
        min_size: SizeLimit = None,
        max_size: SizeLimit = None,
        min_score: float | None = None,
        angles: Sequence[float] = (0,),
        bgr: bool = False,
        n_jobs: int | None = None,
    ) -> Detections:
        """Given ``expected`` boxes, the networks look at those, and nothing is scanned."""
        sizes = size_limit(min_size, "min_size"), size_limit(max_size, "max_size")
        settings = sizes, threshold(min_score), numbers(angles, "angles"), thread_count(n_jobs)
        fields = self._core.detect(np.atleast_3d(self.prepare(image, bgr=bgr)), *settings, expected)
        fields["labels"] = self._arrays["classes"][fields["labels"]]
        if not self.landmark_names:
            del fields["landmarks"]
        return Detections(**fields, classes=self.classes)

    def thorough(self) -> Self:
        """The same model with its trees and screen letting more through: slower, and missing less."""
        marks = self._arrays["marks"].astype(int) - round(_THOROUGH_TREES / _core.LEAF_UNIT)
        lower = {
            "marks": marks.clip(np.iinfo(np.int16).min).astype(np.int16),
            "screen_mark": np.array(self._arrays["screen_mark"] - _THOROUGH_SCREEN),
        }
        return type(self)(self._arrays | lower)

    _thorough = thorough

    def _to_state(self) -> State:
        return dict(self._arrays)

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        return cls(state)

    def _summary(self) -> dict[str, object]:
        least, greatest = self._arrays["sides"]
        return {
            "classes": ", ".join(self.classes),
            "landmarks": ", ".join(self.landmark_names) or "none",
            "mean sides": f"{least:.0f} pixels and up"
            if greatest >= ANY_SIDE
            else f"{least:.0f} to {greatest:.0f} pixels",
            "width over height": ", ".join(f"{shape:.2f}" for shape in self._arrays["shapes"]),
            "trees": len(self._arrays["tree_leaves"]),
            "parameters": len(self._arrays["screen_parameters"]) + len(self._arrays["verifier_parameters"]),
            "cut-off": round(self.min_score, 3),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arrays,)

    def __repr__(self) -> str:
        return "<Detector: {classes}>".format(**self._summary())


def core_detector(arrays: Mapping[str, NDArray[Any]]) -> _core.TwoStep:
    return _core.TwoStep({name: array for name, array in arrays.items() if name not in _NAMES})
