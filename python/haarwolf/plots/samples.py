"""Support vectors beside the virtual samples that were made from them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from haarwolf.plots.figure import literal, new_figure
from haarwolf.svm import BoundarySampler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS, _COLUMNS = 4, 8


def plot_samples(sampler: BoundarySampler, X: ArrayLike) -> "Figure":
    """One row of panels per class. Virtual samples are spread evenly from the first found to the last.

    ``X`` is the data that ``sampler`` was fitted on; the resampled data serves too.
    """
    check_is_fitted(sampler, "reductions_")
    rows = np.asarray(X)
    needed = max(found.support.max() for found in sampler.reductions_) + 1
    if rows.ndim < 2 or len(rows) < needed or rows[0].size != sampler.n_features_in_:
        raise ValueError(f"X, of shape {rows.shape}, is not the data that the sampler was fitted on")
    height, width = sampler.image_shape_
    panel_height = min(4.5 * _ROWS * height / (_COLUMNS * width), 6) + 0.4
    figure = new_figure(9, panel_height * len(sampler.classes_))
    limits = {"vmin": float(rows.min()), "vmax": float(rows.max())}
    for label, panels in zip(sampler.classes_, figure.subplots(len(sampler.classes_), 2), strict=True):
        own = [found for found in sampler.reductions_ if found.label == label]
        groups = {
            "support vectors": rows[np.concatenate([found.support for found in own])],
            "virtual samples": np.concatenate([found.reduction.vectors[found.kept] for found in own]),
        }
        for axes, (kind, images) in zip(panels, groups.items(), strict=True):
            axes.imshow(_mosaic(images.reshape(-1, height, width)), cmap="gray", **limits)
            axes.set_title(f"{literal(label)}: {len(images)} {kind}")
            axes.set_axis_off()
    return figure


def _mosaic(images: NDArray[Any]) -> NDArray[Any]:
    count, height, width = images.shape
    shown = np.linspace(0, count - 1, min(count, _ROWS * _COLUMNS)).round().astype(int)
    cells = np.full((_ROWS * _COLUMNS, height + 1, width + 1), np.nan)
    cells[: len(shown), :height, :width] = images[shown]
    return cells.reshape(_ROWS, _COLUMNS, height + 1, -1).swapaxes(1, 2).reshape(_ROWS * (height + 1), -1)
