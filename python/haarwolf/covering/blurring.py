"""``blur`` and ``blur_image``."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from haarwolf._files import StrPath
from haarwolf._parallel import thread_count
from haarwolf.covering.finding import Finder
from haarwolf.covering.paint import STYLES, paint
from haarwolf.covering.rendering import render
from haarwolf.detection import SupportsDetect
from haarwolf.media.images import ImageLike, Pixels, as_pixels
from haarwolf.media.video.painting import Plane


def blur(
    detector: SupportsDetect,
    source: StrPath,
    destination: StrPath,
    *,
    style: str = "blur",
    margin: float = 0,
    min_score: float | None = None,
    labels: Collection[str] | None = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> int:
    """Write a photo, a file of pages or a video with every object covered, and without its metadata.

    No detector finds everything, so look at the result before you publish it.

    Parameters
    ----------
    detector : Detector, Cascade or any object with a ``detect`` method
    source, destination : path
        The destination's suffix decides its format. It may be an earlier output that has not been
        changed since, but no other file.
    style : {"blur", "mosaic", "solid"}
    margin : float
        More padding on every side of a box, as a share of its mean side. Each box has some already.
    min_score : float
        The threshold; by default it is lower than the model's own.
    labels : list of str
        The classes to cover; by default all.
    n_jobs : int
        Threads; by default every core.
    **settings
        The other arguments of the detector's ``detect``, such as ``min_size``.

    Returns
    -------
    int
        How many objects were covered. In a video, one counts once for as long as it is followed.
    """
    _check_style(style)
    finder, threads = Finder.checked(detector, margin, min_score, labels, settings), thread_count(n_jobs)
    find = partial(finder.in_file, Path(source), threads)
    return render(Path(source), Path(destination), find, style, threads).objects


def blur_image(
    detector: SupportsDetect,
    image: ImageLike,
    *,
    style: str = "blur",
    margin: float = 0,
    min_score: float | None = None,
    labels: Collection[str] | None = None,
    bgr: bool = False,
    n_jobs: int | None = None,
    **settings: Any,
) -> Pixels:
    """:func:`haarwolf.blur` for one image in memory. It gives a new, upright uint8 array.

    With ``bgr``, colour arrays are in OpenCV's order, blue first: the one that is given, and the result.
    """
    _check_style(style)
    finder = Finder.checked(detector, margin, min_score, labels, settings)
    pixels = np.array(as_pixels(image, bgr=bgr))
    paint(finder.in_image(pixels, thread_count(n_jobs)).rows, style, Plane(pixels, 1, 0))
    # Swapping red and blue is its own inverse.
    return as_pixels(pixels, bgr=bgr)


def _check_style(style: str) -> None:
    if style not in STYLES:
        raise ValueError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
