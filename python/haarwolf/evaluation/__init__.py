"""How well a model does on labelled data."""

from haarwolf.evaluation.classification import ClassificationReport, score_labels
from haarwolf.evaluation.detection import DetectionReport, score_detections
from haarwolf.evaluation.inspection import InspectionReport
from haarwolf.evaluation.models import evaluate
from haarwolf.evaluation.outcomes import Curve

__all__ = [
    "ClassificationReport",
    "Curve",
    "DetectionReport",
    "InspectionReport",
    "evaluate",
    "score_detections",
    "score_labels",
]
