"""Scoring a new detector on the held-out photos, and setting its cut-off there."""

from dataclasses import dataclass, replace

import numpy as np

from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections, Detector
from haarwolf.evaluation import Curve, DetectionReport, score_detections
from haarwolf.images import Pixels
from haarwolf.training.two_step.scenes import pixels_of

# A box's second guess of a class scores under the first of these.
_CUT_OFFS = np.linspace(0.25, 0.95, 71)
_USUAL_CUT_OFF = 0.5
# The usual cut-off counts as much as this many held-out objects.
_TRUST = 10


@dataclass(frozen=True)
class Validation:
    """The held-out photos, all that was found in them, and how that scores at the cut-off."""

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
            f"At the cut-off of {report.min_score:.2f}: precision {report.precision:.3f}, "
            f"recall {report.recall:.3f}",
        ]


def validate(detector: Detector, photos: Dataset, threads: int, monitor: Monitor) -> Validation:
    def detect(photo: Photo, own_threads: int) -> Detections:
        return detector.detect(pixels_of(photo), min_score=0.01, n_jobs=own_threads)

    found = list(monitor.track(map_on_threads(detect, photos, threads), len(photos), "validating", "photo"))
    report = score_detections(found, photos, _USUAL_CUT_OFF)
    return Validation(photos, found, replace(report, min_score=choose_cut_off(report.curve)))


def choose_cut_off(curve: Curve) -> float:
    """The middle of the range in which precision and recall are high and alike."""
    precisions, recalls = np.array([curve.at(cut_off) for cut_off in _CUT_OFFS]).T
    f1 = 2 * precisions * recalls / np.maximum(precisions + recalls, 1e-9)
    merits = f1 - 0.2 * np.abs(precisions - recalls)
    best = _CUT_OFFS[merits >= merits.max() - 0.01].mean()
    return round(float((curve.objects * best + _TRUST * _USUAL_CUT_OFF) / (curve.objects + _TRUST)), 3)
