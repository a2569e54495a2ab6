"""Detecting with a Haar or LBP cascade."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf._state import State, field
from haarwolf.detection.arguments import SizeLimit
from haarwolf.detection.column_checks import UNNAMED
from haarwolf.detection.detections import Detections
from haarwolf.detection.native import NativeDetector
from haarwolf.detection.stages import Stages
from haarwolf.media.images import Grey, ImageLike, as_grey, each_image


class Cascade(NativeDetector):
    """A boosted cascade, from :func:`haarwolf.load` or :func:`haarwolf.train_cascade`.

    It never changes, so threads may share it, and it can be pickled.
    """

    def __init__(self, stages: Stages, min_score: float | None = None, tuning: State | None = None) -> None:
        """Without a threshold, the core works one out from the last stage. A new cascade gives no tuning."""
        if not len(stages.stage_sizes):
            raise ValueError("the cascade has no stages")
        self._stages = stages
        self._tuning = _core.default_tuning("cascade") if tuning is None else tuning
        threshold = {} if min_score is None else {"min_score": np.array(min_score, float)}
        self._scanner = _core.Cascade(stages.to_state() | self._tuning | threshold)
        super().__init__(self._scanner.detector(), None)

    @property
    def window(self) -> tuple[int, int]:
        """The (width, height) that it was trained at."""
        return self._stages.window

    @property
    def classes(self) -> tuple[str, ...]:
        """A cascade finds one class, which has no name of its own."""
        return (UNNAMED,)

    def detect(
        self,
        image: ImageLike,
        *,
        scale_factor: float | None = None,
        min_size: SizeLimit = None,
        max_size: SizeLimit = None,
        min_score: float | None = None,
        angles: Sequence[float] = (0,),
        outlines: bool = False,
        bgr: bool = False,
        n_jobs: int | None = None,
    ) -> Detections:
        """Find the objects in one image.

        Parameters
        ----------
        image : path, Pillow image or array
        scale_factor : float
            The ratio between one size that is tried and the next; by default the model's own, 1.1.
        min_size, max_size : number or (width, height)
            Limits on a box, in pixels; one number limits its shorter side. The default minimum is
            the window. A smaller one, down to a quarter of it, enlarges the image.
        min_score : float
            The threshold; by default the model's own. ``-inf`` keeps everything.
        angles : sequence of float
            The rotations to try, in degrees counter-clockwise. Each costs one more scan.
        outlines : bool
            Whether to give each object an outline too.
        bgr : bool
            Whether a colour array is in OpenCV's order, blue first. Otherwise it is RGB.
        n_jobs : int
            Threads; by default every core.
        """
        sizes = {"min_size": min_size, "max_size": max_size, "scale_factor": scale_factor}
        return self._find(image, None, bgr, n_jobs, outlines, min_score=min_score, angles=angles, **sizes)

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
        own = {"family": np.array("cascade"), "min_score": np.array(self.min_score)}
        return self._stages.to_state() | own | self._tuning

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        if "family" not in state:  # A pickle has no format version to be migrated by.
            state = {**state, **_core.added_in_version_3(is_cascade=True)}
        tuning = {name: field(state, name, "f") for name in _core.default_tuning("cascade")}
        return cls(Stages.from_state(state), float(field(state, "min_score", "f")), tuning)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_state, (self._to_state(),)

    def __repr__(self) -> str:
        return "<Cascade: {window}, {features}, {stages} stages>".format(**self._summary())


def _fit(crop: Grey, window: tuple[int, int]) -> Grey:
    return np.asarray(_core.crop(crop, [(0, 0, crop.shape[1], crop.shape[0], 0)], window)[0])
