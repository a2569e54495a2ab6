"""Giving each object one number while it is in view.

A place is a box's centre and the logs of its sides. Times are in seconds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.detection import Detections
from haarwolf.video.camera import CameraStep

Follow = Callable[[Floats], Detections]

# A track ends when its object has not been seen for this long, and for this many frames.
MAX_GAP = 1.5
_LEAST_GAP_FRAMES = 2
# How far a box may lie from where it is expected, in its own sides. That grows during a gap.
_REACH = 0.7
_FIRST_REACH = 1.0
_REACH_PER_SECOND = 0.7
_WEAK_REACH_SHARE = 0.7
# A speed is the mean over about this long, and fades over the second time during a gap.
_SPEED_MEMORY = 0.2
_SPEED_FADE = 2.0
# A weak box this near to one that was taken is the same object again.
_SAME_OBJECT = 0.45


@dataclass
class _Track:
    number: int
    # Where it was last seen, moved since then with the camera.
    place: Floats
    seen_at: float
    # Of the centre, apart from the camera's.
    speed: Floats
    age: float = 0.0
    missed_frames: int = 0

    def expected(self, time: float) -> Floats:
        travel = _SPEED_FADE * -np.expm1((self.seen_at - time) / _SPEED_FADE)
        return np.array([*self.place[:2] + self.speed * travel, *self.place[2:]])

    def reach(self, time: float) -> float:
        return (_REACH if self.age else _FIRST_REACH) + _REACH_PER_SECOND * min(time - self.seen_at, MAX_GAP)

    def move_to(self, place: Floats, time: float) -> None:
        elapsed = max(time - self.seen_at, 1e-3)
        self.age += elapsed
        share = min(elapsed / min(self.age, _SPEED_MEMORY), 1)
        self.speed += share * ((place[:2] - self.place[:2]) / elapsed - self.speed)
        self.place, self.seen_at, self.missed_frames = place.copy(), time, 0


class Tracker:
    """Boxes that reach ``min_score`` start tracks. Weaker ones only continue them."""

    def __init__(self, min_score: float) -> None:
        self._min_score = min_score
        self._tracks: list[_Track] = []
        self._numbers = count(1)

    def update(
        self, found: Detections, time: float, step: CameraStep, follow: Follow | None
    ) -> tuple[Detections, NDArray[np.int64]]:
        """The boxes that belong to tracks, best first, and their numbers.

        ``follow`` looks again at the boxes where objects were expected and not found.
        """
        self._advance(time, step)
        places, is_strong = places_of(found.frames), found.scores >= self._min_score
        strong = np.flatnonzero(is_strong).tolist()
        owners = self._match(places, strong, time, 1)
        for row in strong:
            if row not in owners:
                owners[row] = _Track(next(self._numbers), places[row].copy(), time, np.zeros(2))
                self._tracks.append(owners[row])
        owners |= self._match_weak(places, np.flatnonzero(~is_strong), owners, time)
        if follow and (lost := self._lost()):
            first_new = len(found)
            expected = boxes_of(np.array([track.expected(time) for track in lost]))
            found = Detections.concatenate([found, follow(expected)])
            owners |= self._match_weak(
                places_of(found.frames), np.arange(first_new, len(found)), owners, time
            )
        rows = sorted(owners, key=lambda row: (-found.scores[row], row))
        return found[rows], np.array([owners[row].number for row in rows], np.int64)

    def _advance(self, time: float, step: CameraStep) -> None:
        for track in self._tracks:
            track.place[:2] += step.shift
            track.missed_frames += 1
        self._tracks = [
            track
            for track in ([] if step.is_cut else self._tracks)
            if time - track.seen_at <= MAX_GAP or track.missed_frames <= _LEAST_GAP_FRAMES
        ]

    def _lost(self) -> list[_Track]:
        return [track for track in self._tracks if track.missed_frames]

    def _match_weak(
        self, places: Floats, rows: NDArray[np.intp], owners: dict[int, _Track], time: float
    ) -> dict[int, _Track]:
        if not (len(rows) and self._lost()):
            return {}
        # Rows come best first, so of two weak boxes for one object the better stays.
        apart = _distances(places[rows], places[[*owners, *rows]])
        is_repeat = np.tril(apart < _SAME_OBJECT, len(owners) - 1).any(axis=1)
        return self._match(places, rows[~is_repeat].tolist(), time, _WEAK_REACH_SHARE)

    def _match(
        self, places: Floats, rows: Sequence[int], time: float, reach_share: float
    ) -> dict[int, _Track]:
        """Pairs boxes with tracks that have none in this frame, the nearest first, and moves those."""
        tracks = self._lost()
        owners: dict[int, _Track] = {}
        if not (rows and tracks):
            return owners
        distances = _distances(places[rows], np.array([track.expected(time) for track in tracks]))
        reaches = reach_share * np.array([track.reach(time) for track in tracks])
        pairs = np.argwhere(distances < reaches)
        # A track that has been lost for a while does not take a box from one that has not.
        costs = (distances + reaches / 2)[tuple(pairs.T)]
        for index, column in pairs[np.argsort(costs, kind="stable")].tolist():
            if rows[index] not in owners and tracks[column].missed_frames:
                owners[rows[index]] = tracks[column]
                tracks[column].move_to(places[rows[index]], time)
        return owners


def places_of(boxes: Floats) -> Floats:
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, np.log(boxes[:, 2:])])


def boxes_of(places: Floats) -> Floats:
    sizes = np.exp(places[:, 2:])
    return np.hstack([places[:, :2] - sizes / 2, sizes])


def _distances(places: Floats, others: Floats) -> Floats:
    """Between centres, in the boxes' sides, and between the logs of their sizes."""
    ours, theirs = places[:, None], others[None]
    shifts = (ours[..., :2] - theirs[..., :2]) * np.exp((ours[..., 2:] + theirs[..., 2:]) / -2)
    growth = (ours[..., 2:] - theirs[..., 2:]).mean(axis=2)
    distances: Floats = np.sqrt(np.square(shifts).sum(axis=2) + np.square(growth))
    return distances
