"""Finding objects with a boosted cascade."""

from haarwolf.detection.cascade import Cascade
from haarwolf.detection.detections import Detections

__all__ = ["Cascade", "Detections"]
