"""Scoring a new detector on the held-out photos, and setting its threshold there."""

from dataclasses import dataclass

from haarwolf._messages import counted, listed
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections, Detector
from haarwolf.evaluation import DetectionReport, score_detections
from haarwolf.images import Pixels
from haarwolf.training.scenes import pixels_of
from haarwolf.training.thresholds import choose_thresholds

# With fewer held-out objects than this, or fewer of some class, the figures are said to be rough.
_FEW_OBJECTS, _FEW_OF_A_CLASS = 50, 10
# A two-step detector's second guess of a class scores under this.
_LEAST_THRESHOLDS = {"dense": 0.08, "two-step": 0.25}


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
            f"  {name:<{width}}  AP50 {report.ap50_by_class[name]:.3f}"
            f"  threshold {report.min_scores[name]:.2f}  objects {curve.objects}"
            for name, curve in report.curves.items()
        ]
        return [
            f"Held-out AP50: {report.ap50:.3f}, on {counted(len(self.photos), 'photo')}",
            *classes,
            f"At the threshold: precision {report.precision:.3f}, recall {report.recall:.3f}",
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        report = self.report
        if report.objects < _FEW_OBJECTS:
            return [f"These figures are rough: they rest on {counted(report.objects, 'object')}."]
        few = [name for name, curve in report.curves.items() if curve.objects < _FEW_OF_A_CLASS]
        return [f"The figures are rough for the classes with few objects: {listed(few)}."] if few else []


def validate(detector: Detector, photos: Dataset, threads: int, monitor: Monitor) -> Validation:
    def detect(photo: Photo, own_threads: int) -> Detections:
        return detector.detect(pixels_of(photo), min_score=0.003, n_jobs=own_threads)

    found = list(monitor.track(map_on_threads(detect, photos, threads), len(photos), "validating", "photo"))
    report = score_detections(found, photos, detector.min_score)
    return Validation(
        photos, found, report.with_thresholds(*choose_thresholds(report, _LEAST_THRESHOLDS[detector.kind]))
    )
