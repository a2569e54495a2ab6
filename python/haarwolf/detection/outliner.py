"""Outlining whatever is in a box. ``rust/core/src/outline`` has the method."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf._state import State, part_of, prefixed
from haarwolf._types import Floats, Mask
from haarwolf.detection.detections import Detections
from haarwolf.media.images import ImageLike, Pixels, as_pixels

# The name of its networks' output.
MASKS = "masks"
_PREFIX = "outliner_"
_STAGES = ("small_", "large_")


class Stage(NamedTuple):
    network: State
    # Of its crops.
    side: int


class Outliner:
    """Gives the outline of the object in a box. It knows no classes.

    ``haarwolf.load("outliner")`` is the bundled one. A detector that was trained on polygons has its own,
    as ``detector.outliner``. It never changes, so threads may share it, and it can be pickled.
    """

    _has_network = True

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = prefixed(_PREFIX, part_of(arrays, _PREFIX))
        self._core = _core.Outliner(self._arrays)

    def outline(
        self, image: ImageLike, boxes: ArrayLike | Detections, *, bgr: bool = False, n_jobs: int | None = None
    ) -> list[Floats]:
        """See :func:`haarwolf.outline`."""
        found = boxes if isinstance(boxes, Detections) else Detections(boxes)
        return self._polygons(as_pixels(image, bgr=bgr), found, np.ones(len(found), bool), n_jobs)

    def _polygons(self, pixels: Pixels, found: Detections, is_firm: Mask, n_jobs: int | None) -> list[Floats]:
        """An object that is not firm takes no pixels from its neighbours."""
        frames = np.where(found.angles[:, None] == 0, found.xywh, found.frames)
        rows = np.column_stack([frames, found.angles, np.where(is_firm, 1.0, -1.0)])
        return self._core.outline(np.atleast_3d(pixels), np.ascontiguousarray(rows), thread_count(n_jobs))

    def _under(self, pixels: Pixels, click: tuple[float, float]) -> tuple[list[Floats], Floats]:
        """Rough outlines of what may lie under a click, and the expected IoU of each."""
        outlines, qualities = self._core.under(np.atleast_3d(pixels), click, 1)
        return outlines, np.array(qualities)

    @classmethod
    def _among(cls, arrays: State) -> Self | None:
        return cls(arrays) if f"{_PREFIX}sides" in arrays else None

    @classmethod
    def _of(cls, stages: list[Stage], large_from: float) -> Self:
        own = {
            "sides": np.array([each.side for each in stages], np.int64),
            "large_from": np.array(large_from),
        }
        for name, stage in zip(_STAGES, stages, strict=True):
            own |= prefixed(name, stage.network)
        return cls(prefixed(_PREFIX, own))

    def _parts(self) -> tuple[list[Stage], float]:
        """The stages for small and for large objects, and the longer side above which one is large."""
        own = part_of(self._arrays, _PREFIX)
        stages = [
            Stage(part_of(own, name), side) for name, side in zip(_STAGES, own["sides"].tolist(), strict=True)
        ]
        return stages, float(own["large_from"])

    def _to_state(self) -> State:
        return dict(self._arrays)

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        return cls(state)

    def _summary(self) -> dict[str, object]:
        (small, large), large_from = self._parts()
        return {"crops": f"{small.side} pixels, and {large.side} for objects over {large_from:g} pixels"}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arrays,)

    def __repr__(self) -> str:
        return "<Outliner>"


@cache
def bundled_outliner() -> Outliner:
    arrays = _core.read_core_model((Path(__file__).parents[1] / "models" / "outliner.npz").read_bytes())
    return Outliner(arrays or {})


def outline(
    image: ImageLike, boxes: ArrayLike | Detections, *, bgr: bool = False, n_jobs: int | None = None
) -> list[Floats]:
    """Outline the object in each box, whatever it is.

    Parameters
    ----------
    image : path, Pillow image or array
    boxes : array of shape (n, 4), or Detections
        x, y, width and height. Each should fit its object closely.
    bgr : bool
        Whether a colour array is in OpenCV's order, blue first.
    n_jobs : int
        Threads; by default every core.

    Returns
    -------
    list of ndarray of shape (k, 2)
        The x and y of each polygon's corners, in pixels. Objects that touch share no pixel.
    """
    return bundled_outliner().outline(image, boxes, bgr=bgr, n_jobs=n_jobs)
