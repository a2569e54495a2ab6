"""``measure``"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._types import Floats, Mask
from haarwolf.datasets import Photo
from haarwolf.detection import Detections, Outliner
from haarwolf.detection.geometry import as_corners
from haarwolf.detection.outliner import bundled_outliner
from haarwolf.detection.polygons import box_round
from haarwolf.measuring.scale import Scale
from haarwolf.media.images import ImageLike, Pixels, as_pixels

Columns = dict[str, NDArray[Any]]
# An outline this near to the picture's edge is cut by it: in pixels, and as a share of its longer side.
_EDGE_PIXELS, _EDGE_SHARE = 0.75, 0.005


def measure(
    found: Detections | Photo,
    scale: float | str | None = None,
    *,
    image: ImageLike | None = None,
    bgr: bool = False,
) -> Columns:
    """Measure each object by its outline.

    Parameters
    ----------
    found : Detections or Photo
        From ``detect(image, outlines=True)``, or one photo of a data set.
    scale : float or str
        The size of a pixel. With a unit, as in ``"0.05mm"`` or ``"90mm/1800px"``, the columns' names end in
        it. A bare number gives bare names. By default the sizes are in pixels, and the names end in ``_px``.
    image : path, Pillow image or array
        Adds the mean colours, and lets objects that have only a box be outlined. A Photo has its own.
    bgr : bool
        Whether a colour array is in OpenCV's order, blue first.

    Returns
    -------
    dict of ndarray
        The columns ``class``, ``score``, ``centre_x_px``, ``centre_y_px``, ``area``, ``perimeter``,
        ``length``, ``width``, ``angle``, ``circularity``, ``mean_red``, ``mean_green``, ``mean_blue`` and
        ``is_cut``. Length, width and angle are those of the smallest rectangle round the outline.
    """
    own_scale = Scale.of(scale)
    if isinstance(found, Photo):
        image = found.image if image is None else image
        found = as_detections(found)
    if not isinstance(found, Detections):
        raise ValueError(f"found must be Detections or a Photo, not {type(found).__name__}")
    pixels = None if image is None else as_pixels(image, bgr=bgr)
    return columns_of(found if pixels is None else all_outlined(found, pixels), own_scale, pixels)


def as_detections(photo: Photo) -> Detections:
    if photo.is_crop:
        raise ValueError(f"{photo.origin}: it is a crop, which has no box to measure")
    return Detections(photo.boxes, labels=photo.labels, outlines=photo.outlines)


def all_outlined(
    found: Detections, pixels: Pixels, outliner: Outliner | None = None, threads: int | None = None
) -> Detections:
    """The outlines that it has are kept."""
    found = found.clipped(pixels.shape[1], pixels.shape[0])
    own = list(found.outlines_or_empty)
    if not all(map(len, own)):
        made = (outliner or bundled_outliner()).outline(pixels, found, n_jobs=threads)
        own = [given if len(given) else new for given, new in zip(own, made, strict=True)]
    return found._with_outlines(own)


def columns_of(found: Detections, scale: Scale, pixels: Pixels | None) -> Columns:
    outlines = list(found.outlines_or_empty)
    if not all(map(len, outlines)):
        raise ValueError("measuring needs outlines: detect with outlines=True, or give the image too")
    x, y, area, perimeter, length, width, angle = _core.measure_polygons(outlines).T
    columns: Columns = {
        "class": found._names(),
        "score": found.scores,
        "centre_x_px": x,
        "centre_y_px": y,
        scale.name("area", 2): scale.pixel**2 * area,
        scale.name("perimeter"): scale.pixel * perimeter,
        scale.name("length"): scale.pixel * length,
        scale.name("width"): scale.pixel * width,
        "angle": angle,
        "circularity": 4 * np.pi * area / np.maximum(perimeter, 1e-9) ** 2,
    }
    if pixels is not None:
        colours = _core.mean_colours(np.atleast_3d(pixels), outlines).T
        columns |= dict(zip(("mean_red", "mean_green", "mean_blue"), colours, strict=True))
    return columns | {"is_cut": _is_cut(outlines, found.bounds)}


def _is_cut(outlines: list[Floats], bounds: Floats) -> Mask:
    boxes = np.array(list(map(box_round, outlines))).reshape(-1, 4)
    gaps = (bounds - as_corners(boxes)) * (-1, -1, 1, 1)
    return np.asarray(gaps.min(axis=1) < _EDGE_PIXELS + _EDGE_SHARE * boxes[:, 2:].max(axis=1))
