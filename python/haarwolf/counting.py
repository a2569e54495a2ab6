"""Counting a video's objects: each track once, or each time that one crosses a line."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from haarwolf._types import Floats
from haarwolf.video import VideoFrame

# A track that is seen in fewer frames is a flicker, unless the video is as short.
_LEAST_FRAMES = 3
# An object has crossed once its centre is this share of its mean side past the line, so that one that
# stands on the line is not counted again and again.
_CLEARANCE = 0.15


class Line(NamedTuple):
    start: tuple[float, float]
    end: tuple[float, float]

    @property
    def directions(self) -> tuple[str, str]:
        """The names of a crossing that raises :meth:`place`'s distance, and of one that lowers it."""
        return ("down", "up") if self._is_level else ("right", "left")

    def place(self, point: Floats) -> tuple[float, float]:
        """How far along the line a point lies, from 0 to 1, and its distance below it or to its right."""
        run, offset = np.subtract(self.end, self.start), point - self.start
        normal = np.array([-run[1], run[0]]) / np.hypot(*run)
        return float(offset @ run / (run @ run)), float(
            offset @ normal * np.sign(normal[int(self._is_level)])
        )

    @property
    def _is_level(self) -> bool:
        return abs(self.end[0] - self.start[0]) >= abs(self.end[1] - self.start[1])


@dataclass
class _Track:
    place: tuple[float, float]
    # The side that it was last clearly on, and whether it has since gone over between the line's ends.
    is_beyond: bool
    went_through: bool = False
    frames: int = 0
    votes: Counter[str] = field(default_factory=Counter)
    # In each direction.
    crossings: list[int] = field(default_factory=lambda: [0, 0])


class Tally:
    def __init__(self, classes: tuple[str, ...], line: Line | None) -> None:
        self._classes, self._line = classes, line
        self._tracks: dict[int, _Track] = {}
        self._frames = 0

    def add(self, frame: VideoFrame) -> None:
        self._frames += 1
        found = frame.found
        for id, box, score, class_id in zip(
            frame.tracks.tolist(), found.frames, found.scores, found.class_ids, strict=True
        ):
            along, distance = self._line.place(box[:2] + box[2:] / 2) if self._line else (0, 0)
            track = self._tracks.setdefault(id, _Track((along, distance), distance > 0))
            track.frames += 1
            track.votes[found.classes[class_id]] += score
            (last_along, last_distance), track.place = track.place, (along, distance)
            if (distance > 0) != (last_distance > 0):
                share = last_distance / (last_distance - distance)
                track.went_through = 0 <= last_along + share * (along - last_along) <= 1
            if (distance > 0) != track.is_beyond and abs(distance) >= _CLEARANCE * np.sqrt(box[2:].prod()):
                track.crossings[track.is_beyond] += track.went_through
                track.is_beyond = distance > 0

    def counts(self) -> dict[str, dict[str, int]]:
        """By direction, which is empty without a line, and by class. A track has its likeliest class."""
        totals = {
            name: dict.fromkeys(self._classes, 0) for name in (self._line.directions if self._line else [""])
        }
        for track in self._tracks.values():
            is_real = track.frames >= _LEAST_FRAMES or self._frames < 2 * _LEAST_FRAMES
            for own, count in zip(totals.values(), track.crossings if self._line else [is_real], strict=True):
                own[track.votes.most_common(1)[0][0]] += count
        return totals
