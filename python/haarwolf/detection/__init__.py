"""Finding objects with a boosted cascade."""

from haarwolf.detection.cascade import Cascade, Detections

__all__ = ["Cascade", "Detections"]
