"""Counting a video's objects: each track once, or each time that one crosses a line."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.lines import Crossings, Line
from haarwolf.tracking.camera import MAX_GAP
from haarwolf.tracking.detecting import Tracked

# A track that is seen in fewer frames is a flicker, unless the video is as short.
_LEAST_FRAMES = 3
# An object has crossed once its centre is this share of its mean side past the line, so that one that
# stands on the line is not counted again and again.
_CLEARANCE = 0.15
# An object's heading is taken over at least this share of its sides, which a box's jitter does not reach.
_STRIDE = 0.3
# A detector may lose an object this many sides, and this many frames, before its centre is at the edge.
_EDGE_SIDES, _EDGE_FRAMES = 1.0, 1


class _Sighting(NamedTuple):
    frame: int
    centre: Floats
    sides: Floats

    def is_a_stride_from(self, other: "_Sighting") -> bool:
        return bool(np.hypot(*(self.centre - other.centre) / np.maximum(self.sides, other.sides)) >= _STRIDE)

    def way_out(self, inner: "_Sighting", size: tuple[int, int], frames: float) -> Floats | None:
        """Where it is after ``frames``, if its way from ``inner`` through here soon leads out of view."""
        if not self.is_a_stride_from(inner):
            return None
        step = (self.centre - inner.centre) / abs(self.frame - inner.frame)
        unseen = _EDGE_SIDES / np.hypot(*step / np.maximum(self.sides, inner.sides)) + _EDGE_FRAMES
        end = self.centre + unseen * step
        return None if ((end >= 0) & (end <= size)).all() else self.centre + min(unseen, frames) * step


class _Track:
    def __init__(self, first: _Sighting, lines: Sequence[Line], shot_start: int) -> None:
        self.frames, self.seen_at, self.votes = 0, 0.0, Counter[str]()
        self.first = self.last = first
        self.crossings = [Crossings.starting_at(line, first.centre) for line in lines]
        self._shot_start, self.shot_end = shot_start, math.inf
        # The sightings a stride apart: the second one, and the latest two.
        self._second, self._strides = first, (first, first)

    def add(self, sighting: _Sighting) -> None:
        self.frames, self.last, self.shot_end = self.frames + 1, sighting, math.inf
        clearance = _CLEARANCE * math.sqrt(sighting.sides.prod())
        self.crossings = [own.moved_to(sighting.centre, clearance) for own in self.crossings]
        if sighting.is_a_stride_from(self._strides[1]):
            self._strides = self._strides[1], sighting
            self._second = sighting if self._second is self.first else self._second

    def counts(self, size: tuple[int, int], latest_frame: float, is_short_video: bool) -> NDArray[np.int64]:
        """One for the track, and then its crossings of each line in each direction.

        A detector sees nothing at the picture's very edge, so the path is continued there at both ends.
        """
        before = self.first.way_out(self._second, size, self.first.frame - self._shot_start)
        after = self.last.way_out(self._strides[0], size, min(latest_frame, self.shot_end) - self.last.frame)
        passed_through = before is not None and after is not None
        counts = [1]
        for own in self.crossings:
            start = Crossings.starting_at(own.line, self.first.centre if before is None else before)
            end = own if after is None else own.moved_to(after)
            counts += np.add(start.moved_to(self.first.centre).counts, end.counts).tolist()
        is_real = self.frames >= _LEAST_FRAMES or passed_through or is_short_video
        return np.array(counts if is_real else [0] * len(counts), np.int64)


class Tally:
    """A track counts under the class that it most often had."""

    def __init__(self, classes: tuple[str, ...], lines: Sequence[Line] = ()) -> None:
        self._classes, self._lines = classes, lines
        self._tracks: dict[int, _Track] = {}
        # For each class, the counts of the tracks that have ended.
        self._ended = np.zeros((len(classes), 1 + 2 * len(lines)), np.int64)
        self._frame, self._shot_start, self._size = -1, 0, (0, 0)

    def add(self, tracked: Tracked) -> None:
        frame, found = tracked.frame, tracked.frame.found
        self._frame, self._size = frame.index, tracked.step.size
        if tracked.step.is_cut:
            self._shot_start = frame.index
            for track in self._tracks.values():
                track.shot_end = min(track.shot_end, frame.index - 1)
        for id, box, score, class_id in zip(
            frame.tracks.tolist(), found.frames, found.scores, found.class_ids, strict=True
        ):
            sighting = _Sighting(frame.index, box[:2] + box[2:] / 2, box[2:])
            if id not in self._tracks:
                self._tracks[id] = _Track(sighting, self._lines, self._shot_start)
            track = self._tracks[id]
            track.add(sighting)
            track.seen_at = tracked.seconds
            track.votes[found.classes[class_id]] += score
        for id, track in list(self._tracks.items()):
            if (
                tracked.seconds - track.seen_at > MAX_GAP
                and frame.index - track.last.frame > 2 * _LEAST_FRAMES
            ):
                self._count(self._tracks.pop(id), self._ended, math.inf)

    def objects(self) -> dict[str, int]:
        """The tracks of each class."""
        return self._by_class(self._totals()[:, 0])

    def crossings(self) -> list[dict[str, dict[str, int]]]:
        """For each line, by direction and by class."""
        columns = iter(self._totals().T[1:])
        return [{name: self._by_class(next(columns)) for name in line.directions} for line in self._lines]

    def _totals(self) -> NDArray[np.int64]:
        totals = self._ended.copy()
        for track in self._tracks.values():
            self._count(track, totals, self._frame)
        return totals

    def _count(self, track: _Track, totals: NDArray[np.int64], latest_frame: float) -> None:
        row = self._classes.index(track.votes.most_common(1)[0][0])
        totals[row] += track.counts(self._size, latest_frame, self._frame + 1 < 2 * _LEAST_FRAMES)

    def _by_class(self, counts: NDArray[np.int64]) -> dict[str, int]:
        return dict(zip(self._classes, counts.tolist(), strict=True))
