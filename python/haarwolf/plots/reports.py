"""Pictures of what :func:`haarwolf.evaluate` reports."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from haarwolf.evaluation import ClassificationReport, DetectionReport, InspectionReport
from haarwolf.plots.figure import literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLASSES_IN_LEGEND = 10


def plot_recall(reports: Mapping[str, DetectionReport], max_false: int = 200) -> "Figure":
    """Recall against false detections, one named curve per report, with a dot at each model's threshold."""
    figure = new_figure(6, 4)
    axes = figure.subplots()
    lines = []
    for report in reports.values():
        (line,) = axes.step(
            [*report.false_counts, report.false_counts[-1] + max_false],
            100 * np.append(report.recalls, report.recalls[-1]),
            where="post",
        )
        recall, false = report.at_cut_off
        axes.plot(false, 100 * recall, "o", color=line.get_color())
        lines.append(line)
    axes.set(xlim=(0, max_false), xlabel="False detections", ylabel="Recall (%)")
    axes.set_ylim(
        max(0, 100 * min(report.recall_at(max_false / 20) for report in reports.values()) - 15), 100.5
    )
    axes.grid(alpha=0.3)
    axes.legend(lines, map(literal, reports), loc="lower right")
    return figure


def plot_precision(report: DetectionReport) -> "Figure":
    """Precision against recall at an IoU of 0.5, for each class, with a dot at the threshold."""
    figure = new_figure(6, 4)
    axes = figure.subplots()
    lines = {}
    for name, curve in report.curves.items():
        (lines[name],) = axes.plot(curve.recalls[1:], curve.precisions[1:])
        precision, recall = curve.at(report.min_scores[name])
        if recall:
            axes.plot(recall, precision, "o", color=lines[name].get_color())
    axes.set(
        xlim=(0, 1.01), ylim=(0, 1.01), xlabel="Recall", ylabel="Precision", title=f"AP50 {report.ap50:.3f}"
    )
    axes.grid(alpha=0.3)
    # There are only so many colours; the worst classes are the ones to look at.
    named = sorted(lines, key=report.ap50_by_class.__getitem__)[:_CLASSES_IN_LEGEND]
    texts = [f"{literal(name)} {report.ap50_by_class[name]:.3f}" for name in named]
    axes.legend([lines[name] for name in named], texts, loc="lower left")
    return figure


def plot_confusion(report: ClassificationReport) -> "Figure":
    count = len(report.labels)
    figure = new_figure(*[min(3 + 0.4 * count, 20)] * 2)
    axes = figure.subplots()
    axes.imshow(report.confusion, cmap="Blues", vmin=0)
    names = [literal(label) for label in report.labels]
    axes.set_xticks(range(count), names, rotation=45, ha="right")
    axes.set_yticks(range(count), names)
    axes.set(xlabel="Predicted", ylabel="True", title=f"Accuracy {report.accuracy:.1%}")
    for row, column in np.argwhere(report.confusion):
        value = report.confusion[row, column]
        colour = "white" if 2 * value > report.confusion.max() else "black"
        axes.text(column, row, str(value), ha="center", va="center", color=colour)
    return figure


def plot_scores(report: InspectionReport) -> "Figure":
    """Each photo's score, in a row for its label, with a line at the threshold."""
    labels, rows = np.unique(report.labels, return_inverse=True)
    figure = new_figure(6, min(1.5 + 0.5 * len(labels), 20))
    axes = figure.subplots()
    heights = rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    axes.scatter(report.scores, heights, 10, np.where(report.is_faulty, "tab:red", "tab:green"))
    axes.axvline(1, color="black")
    axes.set_yticks(range(len(labels)), [literal(label) for label in labels])
    axes.set(xlabel="Score", title=f"AUROC {report.auroc:.3f}")
    return figure
