"""Finding objects: the detectors, the interface that they share, and their results."""

from haarwolf.detection.adapter import as_detector
from haarwolf.detection.cascade import Cascade
from haarwolf.detection.column_checks import UNNAMED
from haarwolf.detection.detections import Detections
from haarwolf.detection.detector import Detector
from haarwolf.detection.interface import BaseDetector, SupportsDetect
from haarwolf.detection.outliner import Outliner, outline

__all__ = [
    "UNNAMED",
    "BaseDetector",
    "Cascade",
    "Detections",
    "Detector",
    "Outliner",
    "SupportsDetect",
    "as_detector",
    "outline",
]
