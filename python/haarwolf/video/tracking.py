"""Giving each object one ID while it is in view, in the manner of ByteTrack.

A place is a box's centre and the logs of its sides. Times are in seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Mask
from haarwolf.detection import Detections
from haarwolf.video.camera import CameraStep

Follow = Callable[[Floats], Detections]

# A track ends when its object has not been seen for this long, and for this many frames.
MAX_GAP = 1.5
LEAST_GAP_FRAMES = 2
# Weak boxes alone keep it alive for this long.
_MAX_WEAK = 3 * MAX_GAP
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
# A box of another class counts as this much further away. Like classes are often mistaken for each other.
_OTHER_CLASS = 0.3


class Matches(NamedTuple):
    """The boxes of one frame that belong to tracks, best first."""

    found: Detections
    ids: NDArray[np.int64]
    # The ID that each track began with. It gets a new one where a doubtful cut may have changed its object.
    first_ids: NDArray[np.int64]


@dataclass
class _Track:
    first_id: int
    # None until it is seen again after a doubtful cut.
    id: int | None
    label: str
    # Where it was last seen, moved since then with the camera.
    place: Floats
    seen_at: float
    strong_at: float
    # Of the centre, apart from the camera's.
    speed: Floats
    age: float = 0.0
    missed_frames: int = 0

    def is_alive(self, time: float) -> bool:
        is_near = time - self.seen_at <= MAX_GAP and time - self.strong_at <= _MAX_WEAK
        return is_near or (self.missed_frames <= LEAST_GAP_FRAMES and self.strong_at == self.seen_at)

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
    """Strong boxes start tracks, and are matched first. Weak ones only continue them."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = count(1)

    def update(
        self, found: Detections, is_strong: Mask, time: float, step: CameraStep, follow: Follow | None
    ) -> Matches:
        """``follow`` looks again at the boxes where objects were expected and not found."""
        self._advance(time, step)
        strong = np.flatnonzero(is_strong).tolist()
        owners = self._match(found, strong, time, 1)
        for row in strong:
            if row not in owners:
                place, first = places_of(found.frames[[row]])[0], next(self._ids)
                owners[row] = _Track(first, first, "", place, time, time, np.zeros(2))
                self._tracks.append(owners[row])
            owners[row].strong_at = time
        owners |= self._match_weak(found, np.flatnonzero(~is_strong), owners, time)
        if follow and (lost := self._lost()):
            first_new = len(found)
            expected = boxes_of(np.array([track.expected(time) for track in lost]))
            found = Detections.concatenate([found, follow(expected)])
            owners |= self._match_weak(found, np.arange(first_new, len(found)), owners, time)
        rows, labels = sorted(owners, key=lambda row: (-found.scores[row], row)), _labels(found)
        for row in rows:
            owners[row].id, owners[row].label = owners[row].id or next(self._ids), labels[row]
        ids = np.array([(owners[row].id, owners[row].first_id) for row in rows], np.int64).reshape(-1, 2)
        return Matches(found[rows], ids[:, 0], ids[:, 1])

    def _advance(self, time: float, step: CameraStep) -> None:
        for track in self._tracks:
            track.place[:2] += step.shift
            track.missed_frames += 1
            if step.changed is not None and step.replaces(boxes_of(track.place[None])[0]):
                track.id = None
        self._tracks = [] if step.is_cut else [track for track in self._tracks if track.is_alive(time)]

    def _lost(self) -> list[_Track]:
        return [track for track in self._tracks if track.missed_frames]

    def _match_weak(
        self, found: Detections, rows: NDArray[np.intp], owners: dict[int, _Track], time: float
    ) -> dict[int, _Track]:
        if not (len(rows) and self._lost()):
            return {}
        # Rows come best first, so of two weak boxes for one object the better stays.
        places = places_of(found.frames)
        apart = _distances(places[rows], places[[*owners, *rows]])
        is_repeat = np.tril(apart < _SAME_OBJECT, len(owners) - 1).any(axis=1)
        return self._match(found, rows[~is_repeat].tolist(), time, _WEAK_REACH_SHARE)

    def _match(
        self, found: Detections, rows: list[int], time: float, reach_share: float
    ) -> dict[int, _Track]:
        """Pairs boxes with tracks that have none in this frame, at the least total cost, and moves those."""
        tracks = self._lost()
        if not (rows and tracks):
            return {}
        places = places_of(found.frames[rows])
        distances = _distances(places, np.array([track.expected(time) for track in tracks]))
        distances += _OTHER_CLASS * (_labels(found)[rows, None] != [track.label for track in tracks])
        reaches = reach_share * np.array([track.reach(time) for track in tracks])
        # A track that has been lost for a while does not take a box from one that has not.
        pairs = _cheapest_pairs(distances + reaches / 2, distances < reaches)
        for index, column in pairs:
            tracks[column].move_to(places[index], time)
        return {rows[index]: tracks[column] for index, column in pairs}


def _cheapest_pairs(costs: Floats, allowed: Mask) -> list[list[int]]:
    # Importing SciPy's solver takes longer than a short clip does, and most frames leave it no choice.
    if max(allowed.sum(axis=0).max(), allowed.sum(axis=1).max()) <= 1:
        return list(np.argwhere(allowed).tolist())
    from scipy.optimize import linear_sum_assignment

    pairs = np.column_stack(linear_sum_assignment(np.where(allowed, costs, costs[allowed].max() + 0.1)))
    return list(pairs[allowed[tuple(pairs.T)]].tolist())


def _labels(found: Detections) -> NDArray[np.str_]:
    return np.full(len(found), "") if found.labels is None else found.labels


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
