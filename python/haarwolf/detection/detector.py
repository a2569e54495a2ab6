"""Detecting with any of the core's families that name classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf import _core
from haarwolf._state import State, field, without_header
from haarwolf.detection.arguments import SizeLimit
from haarwolf.detection.dense import SIZES, DenseModel
from haarwolf.detection.detections import Detections
from haarwolf.detection.native import NativeDetector
from haarwolf.detection.outliner import Outliner
from haarwolf.media.images import ImageLike

# As a greatest side, it stands for objects that may fill any picture.
ANY_SIDE: float = _core.ANY_SIDE
# A dense detector's small boxes are often right from here, however strict its threshold.
_DENSE_HINT = 0.075


class Detector(NativeDetector):
    """Finds objects of one or more classes. From :func:`haarwolf.load` or :func:`haarwolf.train_detector`.

    It never changes, so threads may share it, and it can be pickled.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = without_header(arrays)
        if "family" not in arrays:  # A pickle from before format version 3, which no migration sees.
            self._arrays |= _core.added_in_version_3(is_cascade=False)
        if self.kind == "dense" and "bits" not in arrays:  # Likewise, before version 5.
            self._arrays |= _core.added_in_version_5(self._arrays)
        core = _core.Detector(self._arrays)
        super().__init__(core, self.classes)

    @property
    def kind(self) -> str:
        """How it works: "dense" or "two-step"."""
        return str(self._arrays["family"])

    @property
    def classes(self) -> tuple[str, ...]:
        """The names that it gives to objects."""
        return tuple(self._arrays["classes"].tolist())

    @property
    def learnt_classes(self) -> tuple[str, ...]:
        """The classes that it can find. The others had no objects in its training, but keep their numbers."""
        return tuple(self._arrays["classes"][self._arrays.get("learnt_classes", slice(None))].tolist())

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """The points that it places on each object, in their order. Most detectors have none."""
        return tuple(self._arrays["landmark_names"].tolist())

    @property
    def outliner(self) -> Outliner:
        """What outlines its objects: its own if it was trained on polygons, and else the bundled one."""
        return self._own_outliner or super().outliner

    @cached_property
    def _own_outliner(self) -> Outliner | None:
        return Outliner._among(self._arrays)

    def detect(
        self,
        image: ImageLike,
        *,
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
        min_size, max_size : number or (width, height)
            Limits on a box, in pixels; one number limits its shorter side. By default it looks for the
            sizes that it was trained on, with a margin.
        min_score : float
            The threshold, at most 1; by default each class's own. 0 keeps everything.
        angles : sequence of float
            The rotations to try, in degrees counter-clockwise. Each costs one more scan.
        outlines : bool
            Whether to give each object an outline too.
        bgr : bool
            Whether a colour array is in OpenCV's order, blue first. Otherwise it is RGB.
        n_jobs : int
            Threads; by default every core.
        """
        limits = {"min_size": min_size, "max_size": max_size, "min_score": min_score, "angles": angles}
        return self._find(image, None, bgr, n_jobs, outlines, **limits)

    def detect_near(self, image: ImageLike, boxes: ArrayLike, **settings: Any) -> Detections:
        """A second look where objects are expected, which may find those that :meth:`detect` missed.

        ``boxes`` are x, y, width and height, and ``settings`` are those of :meth:`detect`.
        """
        return self._find(image, Detections(boxes).frames.tolist(), **settings)

    def thorough(self) -> Self:
        """The same model, set to be slower and to miss less."""
        return self._from_state(self._arrays | self._core.thorough_arrays())

    @property
    def _has_network(self) -> bool:
        return self.kind == "dense"

    @property
    def _hint_score(self) -> float:
        return _DENSE_HINT if self.kind == "dense" else super()._hint_score

    def _parts(self) -> DenseModel:
        if self.kind != "dense":
            raise ValueError(f"a {self.kind} detector has no network to train further or to convert")
        return DenseModel(self._arrays)

    def _photo_record(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]] | None:
        if "photo_hashes" not in self._arrays:
            return None
        hashes = field(self._arrays, "photo_hashes", "u", None, 24)
        return hashes, field(self._arrays, "photo_boxes", "f", len(hashes), 6)

    def _renamed(self, classes: Sequence[str]) -> Self:
        return self._from_state(self._arrays | {"classes": np.array(classes)})

    def _resized(self, factor: float) -> Self:
        if self.kind != "dense":
            return self
        size = np.clip(factor * self._arrays["size"], *SIZES)
        return self._from_state(self._arrays | {"size": np.array(size)})

    def _to_state(self) -> State:
        return dict(self._arrays)

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        field(state, "family", "U")
        return cls(state)

    def _summary(self) -> dict[str, object]:
        return {
            "family": self.kind,
            "classes": ", ".join(self.classes),
            "landmarks": ", ".join(self.landmark_names) or "none",
            "outliner": "its own" if self._own_outliner else "the bundled one",
            **super()._summary(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arrays,)

    def __repr__(self) -> str:
        return "<Detector: {classes}>".format(**self._summary())
