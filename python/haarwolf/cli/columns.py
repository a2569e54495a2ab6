"""The columns that ``detect`` prints for each detection."""

from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from haarwolf.detection import BaseDetector, Detections
from haarwolf.detection.polygons import as_text


class DetectionColumns:
    def __init__(
        self, detector: BaseDetector, is_classified: bool, wants_landmarks: bool, wants_outlines: bool
    ) -> None:
        points = len(detector.landmark_names)
        if wants_landmarks and not points:
            raise click.UsageError("--landmarks needs a model that was trained with landmarks")
        self._has_classes = len(detector.classes) > 1
        self._has_landmarks, self.has_outlines = wants_landmarks, wants_outlines
        self.names = ["x", "y", "width", "height", "score"]
        if is_classified:
            self.names += ["label", "confidence"]
        if self._has_classes:
            self.names.append("class")
        if wants_landmarks:
            self.names += [f"{axis}{point + 1}" for point in range(points) for axis in "xy"]
        if wants_outlines:
            self.names.append("outline")

    def rows(
        self, found: Detections, verdicts: tuple[NDArray[Any], NDArray[Any]] | None
    ) -> list[list[object]]:
        """``verdicts`` are a classifier's labels and confidences."""
        columns = [*found.boxes.T, found.scores.round(6)]
        if verdicts is not None:
            columns += [verdicts[0], verdicts[1].round(4)]
        if self._has_classes:
            columns.append(found.labels)
        if self._has_landmarks and found.landmarks is not None and len(found):
            columns.extend(found.landmarks.reshape(len(found), -1).round(1).T)
        if self.has_outlines:
            columns.append(np.array(list(map(as_text, found.outlines_or_empty)), object))
        return [list(row) for row in zip(*(column.tolist() for column in columns), strict=True)]
