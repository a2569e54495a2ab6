"""``Inspector``."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import map_images, thread_count
from haarwolf._state import State, field, without_header
from haarwolf.inspection.result import Inspection
from haarwolf.media.images import ImageLike, as_pixels, each_image, for_workers
from haarwolf.network import Network

# The least and the most working size.
SIZES = (96, 1024)


class Pass(NamedTuple):
    # The width and height to which it stretches a photo like the training photos.
    size: tuple[int, int]
    # Good patches, in the units of the network's output.
    memory: NDArray[np.floating[Any]]
    most_distance: float


class InspectorParts(NamedTuple):
    network: Network
    passes: list[Pass]
    brightness: float


class Inspector:
    """Says whether a part looks like the good parts that it has seen, and where it does not.

    Get one from :func:`haarwolf.train_inspector` or :func:`haarwolf.load`. It can be used from several
    threads at once.
    """

    _has_network = True

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = without_header(arrays)
        self._core = _core.Inspector(self._arrays)
        self._photos = int(field(arrays, "photos", "i"))
        self._photo_size = field(arrays, "photo_size", "i", 2).tolist()
        if not all(0 < side < 2**31 for side in self._photo_size):
            raise ValueError("photo_size is out of range")

    def inspect(self, image: ImageLike, *, bgr: bool = False, n_jobs: int | None = None) -> Inspection:
        """The score, the verdict and the heat map of one photo.

        Parameters
        ----------
        image : path, Pillow image or array
        bgr : bool
            Whether an array's colours are in OpenCV's order.
        n_jobs : int
            Threads; by default every core.
        """
        return self._inspect(bgr, ("image", image), thread_count(n_jobs))

    def inspect_many(
        self, images: Iterable[ImageLike] | StrPath, *, bgr: bool = False, n_jobs: int | None = None
    ) -> list[Inspection]:
        """:meth:`inspect` for each image of a list or a folder, several at a time.

        Inside ``joblib.parallel_config(backend=...)`` the images go to that backend's workers.
        """
        return list(map_images(partial(self._inspect, bgr), for_workers(each_image(images)), n_jobs))

    def _inspect(self, bgr: bool, named: tuple[str, ImageLike], threads: int) -> Inspection:
        pixels = np.atleast_3d(as_pixels(named[1], named[0], bgr=bgr))
        return Inspection(*self._core.inspect(pixels, threads), (pixels.shape[1], pixels.shape[0]))

    def _working_sizes(self) -> list[tuple[int, int]]:
        return _core.Patcher(self._arrays).working_sizes(*self._photo_size)

    def _parts(self) -> InspectorParts:
        arrays = self._arrays
        passes = [
            Pass(
                size, arrays[f"memory{index}"] / _core.STEPS_PER_UNIT, float(arrays["most_distances"][index])
            )
            for index, size in enumerate(self._working_sizes())
        ]
        return InspectorParts(Network.from_arrays(arrays), passes, float(arrays["brightness"]))

    def _to_state(self) -> State:
        return dict(self._arrays)

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        return cls(state)

    def _summary(self) -> dict[str, object]:
        return {
            "good photos": self._photos,
            "working size": "{}x{}".format(*self._working_sizes()[0]),
            "evens out the exposure": "yes" if self._arrays["brightness"] else "no",
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arrays,)

    def __repr__(self) -> str:
        return f"<Inspector from {self._photos} good photos>"
