"""cv2's cascade interface, with OpenCV 4.14's exact results and no need for OpenCV."""

import operator
from collections.abc import Sequence
from numbers import Real
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import thread_count
from haarwolf.detection import Cascade
from haarwolf.formats import load
from haarwolf.media.images import ImageLike, as_grey

__all__ = [
    "CASCADE_DO_CANNY_PRUNING",
    "CASCADE_DO_ROUGH_SEARCH",
    "CASCADE_FIND_BIGGEST_OBJECT",
    "CASCADE_SCALE_IMAGE",
    "CascadeClassifier",
    "groupRectangles",
]

# Accepted as ``flags`` and, as in OpenCV 4, ignored.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

# cv2 returns an empty tuple in place of an empty array.
ArrayOrEmpty = NDArray[Any] | tuple[()]
SizeArgument = Sequence[int] | None


class CascadeClassifier:
    """A stand-in for ``cv2.CascadeClassifier`` that threads may share and that can be pickled.

    Parameters
    ----------
    filename : str, path or bytes
        Whatever :func:`haarwolf.load` takes. If it fails to load, the classifier is empty, as in cv2.
    n_jobs : int
        Threads; by default every core.
    """

    def __init__(self, filename: StrPath | bytes | None = None, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs
        self._loaded: Cascade | str = "no file has been loaded"
        if filename is not None:
            self.load(filename)

    def load(self, filename: StrPath | bytes) -> bool:
        """Whether the file held a cascade. If not, detecting raises an error that says why."""
        try:
            model = load(filename)
            self._loaded = (
                model if isinstance(model, Cascade) else f"{filename!s:.200} does not hold a cascade"
            )
        except (OSError, ValueError) as error:
            self._loaded = str(error)
        return not self.empty()

    def read(self, node: Any) -> bool:
        """:meth:`load` for a node of a ``cv2.FileStorage``, which may also be YAML or JSON."""
        root = Element("opencv_storage")
        root.append(_as_element("cascade", node))
        return self.load(tostring(root))

    def isOldFormatCascade(self) -> bool:
        """Never, as in OpenCV 4, which converts the old layout while it loads it."""
        return False

    def empty(self) -> bool:
        return isinstance(self._loaded, str)

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._cascade().window

    def getFeatureType(self) -> int:
        """0 for Haar and 1 for LBP."""
        return int(self._cascade()._stages.features == "lbp")

    def detectMultiScale(
        self,
        image: ImageLike,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: SizeArgument = None,
        maxSize: SizeArgument = None,
    ) -> ArrayOrEmpty:
        """The boxes, as (n, 4) int32 x, y, width, height. Arrays and UMats are uint8: grey, BGR or BGRA."""
        return self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)[0]

    def detectMultiScale2(
        self,
        image: ImageLike,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: SizeArgument = None,
        maxSize: SizeArgument = None,
    ) -> tuple[ArrayOrEmpty, ArrayOrEmpty]:
        """The boxes, and how many windows each was merged from."""
        return self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)[:2]

    def detectMultiScale3(
        self,
        image: ImageLike,
        scaleFactor: float | None = 1.1,
        minNeighbors: int | None = 3,
        flags: int | None = 0,
        minSize: SizeArgument = None,
        maxSize: SizeArgument = None,
        outputRejectLevels: bool = False,
    ) -> tuple[ArrayOrEmpty, ArrayOrEmpty, ArrayOrEmpty]:
        """The boxes, the number of stages that each passed, and its best window's last stage sum.

        All three come back without ``outputRejectLevels`` too, where cv2 fails an assertion.
        """
        boxes, _, scores, levels = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        return boxes, levels, scores

    def _cascade(self) -> Cascade:
        loaded = self._loaded
        if isinstance(loaded, str):
            raise ValueError(f"the classifier is empty: {loaded}")
        return loaded

    def _detect(
        self,
        image: ImageLike,
        factor: float | None,
        neighbours: int | None,
        min_size: SizeArgument,
        max_size: SizeArgument,
    ) -> tuple[ArrayOrEmpty, ArrayOrEmpty, ArrayOrEmpty, ArrayOrEmpty]:
        cascade = self._cascade()
        factor = 1.1 if factor is None else factor
        if not (isinstance(factor, Real) and factor > 1):
            raise ValueError(f"scaleFactor must be a number above 1, not {factor!r}")
        boxes, counts, scores = cascade._scanner.detect_like_opencv(
            _pixels(image),
            factor,
            _integer(3 if neighbours is None else neighbours, "minNeighbors"),
            (_size(min_size, "minSize"), _size(max_size, "maxSize")),
            thread_count(self.n_jobs),
        )
        levels = np.full(len(boxes), len(cascade._stages.stage_sizes), np.int32)
        return (boxes, counts, scores, levels) if len(boxes) else ((), (), (), ())


def groupRectangles(
    rectList: ArrayLike, groupThreshold: int, eps: float = 0.2
) -> tuple[ArrayOrEmpty, ArrayOrEmpty]:
    """The means of the groups of more than ``groupThreshold`` similar boxes, and the groups' sizes."""
    rects = np.asarray(rectList)
    if not rects.size:
        return (), ()
    if rects.shape[-1:] != (4,) or rects.dtype.kind not in "iu" or (rects.astype(np.int32) != rects).any():
        raise ValueError("rectList must hold rows of four 32-bit integers: x, y, width and height")
    if not (isinstance(eps, Real) and np.isfinite(eps)):
        raise ValueError(f"eps must be a finite number, not {eps!r}")
    rects = np.ascontiguousarray(rects.reshape(-1, 4), np.int32)
    boxes, counts, _ = _core.group_rectangles(rects, _integer(groupThreshold, "groupThreshold"), eps)
    return (boxes, counts) if len(boxes) else ((), ())


def _as_element(tag: str, node: Any) -> Element:
    element = Element(tag)
    if node.isMap():
        element.extend(_as_element(key, node.getNode(key)) for key in node.keys())  # noqa: SIM118
        return element
    items = [node.at(index) for index in range(node.size())] if node.isSeq() else [node]
    if any(item.isMap() or item.isSeq() for item in items):
        element.extend(_as_element("_", item) for item in items)
    else:
        element.text = " ".join(item.string() if item.isString() else f"{item.real():.17g}" for item in items)
    return element


def _pixels(image: Any) -> NDArray[np.uint8]:
    if type(image).__name__ == "UMat":
        image = image.get()
    pixels = image if isinstance(image, np.ndarray) else as_grey(image)
    if pixels.dtype != np.uint8:
        raise ValueError(f"image must be uint8, not {pixels.dtype}")
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"image must be grey, BGR or BGRA and not empty, but its shape is {pixels.shape}")
    return np.ascontiguousarray(np.atleast_3d(pixels))


def _integer(value: Any, name: str) -> int:
    try:
        return int(np.int32(operator.index(value)))
    except (TypeError, OverflowError):
        raise ValueError(f"{name} takes 32-bit integers, not {value!r}") from None


def _size(size: SizeArgument, name: str) -> tuple[int, int]:
    if size is None:
        return 0, 0
    if np.shape(size) != (2,):
        raise ValueError(f"{name} must be (width, height), not {size!r}")
    return _integer(size[0], name), _integer(size[1], name)
