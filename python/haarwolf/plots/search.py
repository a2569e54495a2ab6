"""Pictures of a search: a fitted ``GreyWolfSearchCV``, or the ``LBPClassifier`` that ran one."""

from typing import TYPE_CHECKING, Any

import numpy as np

from haarwolf.plots.figure import literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_convergence(search: Any) -> "Figure":
    """Each candidate's score in turn, and the best so far within each stage."""
    results, scores = _record(search)
    figure = new_figure(7, 4)
    axes = figure.subplots()
    for stage in np.unique(results["stage"]):
        rows = np.flatnonzero(results["stage"] == stage)
        best = np.fmax.accumulate(scores[rows])
        (line,) = axes.step(rows + 1, best, where="post", label=_title(results, rows[0]))
        axes.scatter(rows + 1, scores[rows], s=8, alpha=0.4, color=line.get_color())
    axes.set(xlabel="Candidate", ylabel="Validation score")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def plot_wolves(search: Any, x: str = "gamma", y: str = "C") -> "Figure":
    """The candidates on the plane of two numeric parameters, one panel per stage, with a star on its best.

    A name may leave out its pipeline step.
    """
    results, scores = _record(search)
    across, up = _parameter(results, x), _parameter(results, y)
    stages = np.unique(results["stage"])
    figure = new_figure(1 + 3.3 * len(stages), 3.6)
    panels = figure.subplots(1, len(stages), sharex=True, sharey=True, squeeze=False)[0]
    # The worst tenth would take up most of the colours.
    low, high = np.nanpercentile(scores, [10, 100])
    for stage, axes in zip(stages, panels, strict=True):
        rows = np.flatnonzero(results["stage"] == stage)
        dots = axes.scatter(across[rows], up[rows], c=scores[rows], s=18, vmin=low, vmax=high)
        best = rows[np.argsort(-scores[rows], kind="stable")[0]]
        axes.plot(across[best], up[best], "*", color="red", markersize=13, markerfacecolor="none")
        axes.set(title=_title(results, rows[0]), xlabel=literal(x), xscale=_scale(across), yscale=_scale(up))
    panels[0].set_ylabel(literal(y))
    figure.colorbar(dots, ax=panels, label="Validation score", extend="min")
    return figure


def _record(search: Any) -> tuple[dict[str, Any], Any]:
    results = getattr(search, "cv_results_", {})
    if "stage" not in results:
        raise ValueError(
            "search must be a fitted GreyWolfSearchCV, or an LBPClassifier fitted and not reloaded"
        )
    return results, results[
        "mean_test_score" if "mean_test_score" in results else f"mean_test_{search.refit}"
    ]


def _parameter(results: dict[str, Any], name: str) -> Any:
    searched = [key.removeprefix("param_") for key in results if key.startswith("param_")]
    matches = [key for key in searched if key == name or key.endswith(f"__{name}")]
    if len(matches) != 1:
        raise ValueError(f"{name!r} must name one of the parameters {', '.join(searched)}")
    values = results[f"param_{matches[0]}"].tolist()
    return np.array([value if isinstance(value, int | float) else np.nan for value in values], np.float64)


def _scale(values: Any) -> str:
    return "log" if 0 < 20 * np.nanmin(values) < np.nanmax(values) else "linear"


def _title(results: dict[str, Any], row: int) -> str:
    return f"Stage {results['stage'][row]}: {results['n_samples'][row]} samples"
