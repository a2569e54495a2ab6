"""Detecting with a Haar or LBP cascade."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf._state import State, field
from haarwolf.detection.arguments import SizeLimit, numbers, size_limit, threshold
from haarwolf.detection.detections import UNNAMED, Detections
from haarwolf.detection.interface import BaseDetector
from haarwolf.detection.stages import Stages
from haarwolf.images import Grey, ImageLike, as_grey, each_image


class Cascade(BaseDetector):
    """A boosted cascade, from :func:`haarwolf.load` or :func:`haarwolf.train_cascade`.

    It never changes, so threads may share it, and it can be pickled.
    """

    def __init__(self, stages: Stages, min_score: float | None = None) -> None:
        if not len(stages.stage_sizes):
            raise ValueError("the cascade has no stages")
        self._stages = stages
        self._scanner = stages.scanner(min_score)

    @property
    def window(self) -> tuple[int, int]:
        """The (width, height) that it was trained at."""
        return self._stages.window

    @property
    def classes(self) -> tuple[str, ...]:
        """A cascade finds one class, which has no name of its own."""
        return (UNNAMED,)

    @property
    def is_thread_safe(self) -> bool:
        return True

    @property
    def min_score(self) -> float:
        """The threshold that :meth:`detect` applies unless it is given another."""
        return self._scanner.min_score

    def detect(
        self,
        image: ImageLike,
        *,
        scale_factor: float = 1.1,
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
        scale_factor : float
            The ratio between one size that is tried and the next.
        min_size, max_size : number or (width, height)
            Limits on a box, in pixels; one number limits its shorter side. The default minimum is
            the window. A smaller one, down to a quarter of it, enlarges the image.
        min_score : float
            The threshold; by default the model's own. ``-inf`` keeps everything.
        angles : sequence of float
            The rotations to try, in degrees counter-clockwise. Each costs one more scan.
        bgr : bool
            Whether a colour array is in OpenCV's order, blue first. Otherwise it is RGB.
        n_jobs : int
            Threads; by default every core.
        """
        if not (isinstance(scale_factor, Real) and 1 < scale_factor < math.inf):
            raise ValueError(f"scale_factor must be a number above 1, not {scale_factor!r}")
        sizes = size_limit(min_size, "min_size"), size_limit(max_size, "max_size")
        settings = scale_factor, sizes, threshold(min_score), numbers(angles, "angles"), thread_count(n_jobs)
        return Detections(**self._scanner.detect(self.prepare(image, bgr=bgr), *settings))

    def prepare(self, image: ImageLike, name: str = "image", *, bgr: bool = False) -> Grey:
        """The image's brightness, which is all that a cascade sees."""
        return as_grey(image, name, bgr=bgr)

    def score(
        self, crops: Iterable[ImageLike], *, bgr: bool = False, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """How much each crop, stretched to the window, looks like the object.

        A score is 0 or more exactly when the cascade accepts the crop, and is about one lower for
        each stage that the crop did not pass. A detection's score is a sum over many such windows.
        """
        windows = [
            _fit(as_grey(crop, name, bgr=bgr), self.window) for name, crop in each_image(crops, "crops")
        ]
        stack = np.array(windows, np.uint8).reshape(-1, *self.window[::-1])
        return self._scanner.score(stack, thread_count(n_jobs))

    def _to_state(self) -> State:
        return {**self._stages.to_state(), "min_score": np.array(self.min_score)}

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        return cls(Stages.from_state(state), float(field(state, "min_score", "f")))

    def _summary(self) -> dict[str, object]:
        stages = self._stages
        return {
            "window": "{}x{}".format(*self.window),
            "features": stages.features,
            "stages": len(stages.stage_sizes),
            "weak classifiers": len(stages.tree_sizes),
            "nodes": len(stages.thresholds),
            "carried scores": "yes" if stages.carried else "no",
            "cut-off": round(self.min_score, 3),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_state, (self._to_state(),)

    def __repr__(self) -> str:
        return "<Cascade: {window}, {features}, {stages} stages>".format(**self._summary())


def _fit(crop: Grey, window: tuple[int, int]) -> Grey:
    return np.asarray(_core.crop(crop, [(0, 0, crop.shape[1], crop.shape[0], 0)], window)[0])
