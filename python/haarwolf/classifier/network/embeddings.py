"""``Embeddings``."""

from functools import cache, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from haarwolf import _core
from haarwolf._parallel import map_images
from haarwolf.features.histograms import Images
from haarwolf.learning.backbone import EMBEDDING, backbone
from haarwolf.media.images import ImageLike, as_pixels, each_image, for_workers

USUAL_SIZE = 224
STRIDE = 32


class Embeddings(TransformerMixin, BaseEstimator):
    """Describes each image by 960 features of an ImageNet network. It needs no fitting.

    Parameters
    ----------
    size : int
        The side of the square to which each image is stretched, a multiple of 32.
    bgr : bool
        Whether the images that are arrays have OpenCV's order of colours.
    n_jobs : int
        Threads; by default every core.
    """

    def __init__(self, size: int = USUAL_SIZE, *, bgr: bool = False, n_jobs: int | None = None) -> None:
        self.size = size
        self.bgr = bgr
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Any = None) -> Self:
        """Only checks the settings."""
        check_size(self.size)
        return self

    def transform(self, X: Images) -> NDArray[np.float32]:
        """An array of shape (n_images, 960)."""
        check_size(self.size)
        rows = map_images(partial(_embed, self.size, self.bgr), for_workers(each_image(X)), self.n_jobs)
        return np.fromiter(rows, np.dtype((np.float32, _width())))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """``embedding0``, ``embedding1`` and so on."""
        return np.array([f"{EMBEDDING}{index}" for index in range(_width())], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def check_size(size: object) -> None:
    if not (isinstance(size, Integral) and int(size) in range(STRIDE, _core.MAX_CLASSIFIER_SIZE + 1, STRIDE)):
        raise ValueError(
            f"size must be a multiple of {STRIDE} up to {_core.MAX_CLASSIFIER_SIZE}, not {size!r}"
        )


def _width() -> int:
    return backbone().outputs[EMBEDDING].channels


@cache
def _runner() -> _core.NetworkRunner:
    return _core.NetworkRunner(backbone().to_arrays(), [EMBEDDING])


def _embed(size: int, bgr: bool, named: tuple[str, ImageLike], threads: int) -> NDArray[np.float32]:
    pixels = as_pixels(named[1], named[0], bgr=bgr)
    return _runner().run(np.atleast_3d(pixels), size, 0, threads)[0].ravel()
