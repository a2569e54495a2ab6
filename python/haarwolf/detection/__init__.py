"""Finding objects, with a Haar or LBP cascade or with the two-step detector."""

from haarwolf.detection.cascade import Cascade
from haarwolf.detection.detections import Detections
from haarwolf.detection.detector import Detector

__all__ = ["Cascade", "Detections", "Detector"]
