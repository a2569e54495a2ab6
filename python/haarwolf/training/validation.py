"""Scoring a new detector on the held-out photos, and setting its threshold there."""

from dataclasses import dataclass, replace

import numpy as np

from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections, Detector
from haarwolf.evaluation import Curve, DetectionReport, score_detections
from haarwolf.images import Pixels
from haarwolf.training.scenes import pixels_of

# The usual threshold counts as much as this many held-out objects.
_TRUST = 10


@dataclass(frozen=True)
class Validation:
    """The held-out photos, all that was found in them, and how that scores at the threshold."""

    photos: Dataset
    found: list[Detections]
    report: DetectionReport

    def pixels(self, index: int) -> Pixels:
        return pixels_of(self.photos[index])

    def lines(self) -> list[str]:
        report = self.report
        width = max(map(len, report.curves))
        classes = [
            f"  {name:<{width}}  AP50 {report.ap50_by_class[name]:.3f}  objects {curve.objects}"
            for name, curve in report.curves.items()
        ]
        return [
            f"Held-out AP50: {report.ap50:.3f}, on {len(self.photos)} photos",
            *classes,
            f"At the threshold of {report.min_score:.2f}: precision {report.precision:.3f}, "
            f"recall {report.recall:.3f}",
        ]


def validate(detector: Detector, photos: Dataset, threads: int, monitor: Monitor) -> Validation:
    """The detector comes with the usual threshold of its kind."""

    def detect(photo: Photo, own_threads: int) -> Detections:
        return detector.detect(pixels_of(photo), min_score=0.003, n_jobs=own_threads)

    found = list(monitor.track(map_on_threads(detect, photos, threads), len(photos), "validating", "photo"))
    report = score_detections(found, photos, detector.min_score)
    return Validation(
        photos, found, replace(report, min_score=choose_threshold(report.curve, detector.min_score))
    )


def choose_threshold(curve: Curve, usual: float) -> float:
    """The middle of the range in which precision and recall are high and alike."""
    # A two-step detector's second guess of a class scores under half of its usual threshold.
    thresholds = np.arange(usual / 2, 0.955, 0.01)
    precisions, recalls = np.array([curve.at(threshold) for threshold in thresholds]).T
    f1 = 2 * precisions * recalls / np.maximum(precisions + recalls, 1e-9)
    merits = f1 - 0.2 * np.abs(precisions - recalls)
    best = thresholds[merits >= merits.max() - 0.01].mean()
    return round(float((curve.objects * best + _TRUST * usual) / (curve.objects + _TRUST)), 3)
