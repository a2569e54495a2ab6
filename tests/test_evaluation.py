import numpy as np
import pytest
from sklearn.metrics import average_precision_score, confusion_matrix

from haarwolf.detection import Detections
from haarwolf.evaluation import score_detections, score_labels
from haarwolf.plots.reports import plot_confusion, plot_recall


def found(*rows):
    table = np.array(rows, float).reshape(-1, 5)
    return Detections(table[:, :4].astype(np.int32), table[:, 4], np.zeros(len(table)), table[:, :4])


def test_a_worked_example():
    truth = [np.array([[0, 0, 100, 100], [500, 0, 100, 100], [900, 0, 100, 100]], float), np.empty((0, 4))]
    first = found(
        [29, 0, 100, 100, 9],  # Right.
        [0, 0, 100, 100, 8],  # The box is taken.
        [531, 0, 100, 100, 7],  # Too far.
        [474, -26, 152, 152, 6],  # Too large.
        [475, -25, 150, 150, 5],  # Right, but tied with the other image's.
    )
    report = score_detections([first, found([0, 0, 100, 100, 5])], truth, min_score=7)
    assert report.false_counts.tolist() == [0, 0, 1, 2, 3, 4]
    assert (3 * report.recalls).tolist() == [0, 1, 1, 1, 1, 2]
    assert (report.recall_at(3), report.recall_at(4), report.at_cut_off) == (1 / 3, 2 / 3, (1 / 3, 2))
    legend = plot_recall({"_$5$": report}).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [r"_\$5\$"]


def test_average_precision_equals_scikit_learns():
    rng = np.random.default_rng(0)
    right, scores = rng.random(200) < 0.4, rng.integers(50, size=200)
    truth = [np.array([[0, 0, 9, 9]] * int(is_right), float).reshape(-1, 4) for is_right in right]
    report = score_detections([found([0, 0, 9, 9, score]) for score in scores], truth, 0)
    assert report.average_precision == pytest.approx(average_precision_score(right, scores))


def test_no_detections():
    report = score_detections([found()], [np.array([[0.0, 0, 9, 9]])], 1)
    assert (report.recall_at(99), report.average_precision, report.at_cut_off) == (0, 0, (0, 0))


def test_confusion_equals_scikit_learns():
    truth, predicted = np.random.default_rng(0).choice(["cat", "dog", "$ox_$"], (2, 99))
    report = score_labels(predicted, truth, ["cat", "dog"])
    np.testing.assert_array_equal(report.confusion, confusion_matrix(truth, predicted))
    assert report.accuracy == np.mean(truth == predicted)
    plot_confusion(report).draw_without_rendering()
