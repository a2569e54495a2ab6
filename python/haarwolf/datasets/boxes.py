"""A data set of one class, as two lists."""

import numpy as np
from numpy.typing import NDArray

from haarwolf._files import StrPath
from haarwolf.datasets.reading import read_dataset
from haarwolf.images import ImageLike


def read_boxes(
    path: StrPath, window: tuple[int, int] | None = None, label: str | None = None, split: str | None = None
) -> tuple[list[ImageLike], list[NDArray[np.float64]] | None]:
    """The images, and for each a (k, 4) array of x, y, width and height; for crops, the images and None.

    This is :func:`read_dataset` for one class, which ``label`` names where there are several. The arrays
    take their photo's ignore regions with them into :func:`train_cascade` and :func:`evaluate`.
    """
    dataset = read_dataset(path, split, label, window)
    try:
        dataset.check_one_class()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return dataset.to_lists()
