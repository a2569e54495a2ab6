"""Giving each object one ID while it is in view, in the manner of ByteTrack. Times are in seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats, Mask
from haarwolf.detection import Detections
from haarwolf.media.images import Pixels
from haarwolf.tracking.appearance import appearances, differences
from haarwolf.tracking.camera import MAX_GAP as MAX_GAP
from haarwolf.tracking.camera import CameraStep
from haarwolf.tracking.motion import Motion, distances_from
from haarwolf.tracking.parts import holds, joined, split_objects

Follow = Callable[[Floats], Detections]

# However slowly the frames come, a track outlasts a gap of this many.
LEAST_GAP_FRAMES = 2
# Weak boxes alone keep it alive for this long.
_MAX_WEAK = 3 * MAX_GAP
# How far a box may lie from where it is expected, in its own sides. That grows during a gap.
_REACH = 0.7
_FIRST_REACH = 1.0
_REACH_PER_SECOND = 0.7
_WEAK_REACH_SHARE = 0.7
# A new track takes only a box this near at first, since one further off may be the next object in a row.
_NEW_REACH = 0.5
# How far an object whose speed is not known yet may move in one frame.
_LEAP = 2.5
# What a leap towards the middle of the picture is let off, as a share of its length.
_INWARD = 0.7
# An object that has moved by this share of its sides has changed the picture by itself.
_FAST = 0.1
# A weak box this near to one that was taken is the same object again.
_SAME_OBJECT = 0.45
# A box of another class counts as this much further away. Like classes are often mistaken for each other.
_OTHER_CLASS = 0.3
# An appearance is the mean over about this long, and usually differs from that by this much.
_APPEARANCE_MEMORY = 0.5
_USUAL_DIFFERENCE = 0.3
# What a difference of 1 counts for, in sides.
_APPEARANCE_WEIGHT = 6.0
# After a gap of this length, the difference counts in full against the reach.
_UNSURE_GAP = 0.2
# A box this near is the same object, however the light has changed.
_LEAST_REACH = 0.3
# A further box within an object's is a part of it, until the object has been missed for this long.
# One that stays there for longer is an object of its own.
_MAX_PART = 0.5


class Matches(NamedTuple):
    """The boxes of one frame that belong to tracks, best first."""

    found: Detections
    ids: NDArray[np.int64]
    # The ID that each track began with. It gets a new one where its object may have been replaced.
    first_ids: NDArray[np.int64]


class _Candidates(NamedTuple):
    boxes: Floats
    labels: NDArray[np.str_]
    appearances: Floats

    @classmethod
    def of(cls, found: Detections, pixels: Pixels) -> "_Candidates":
        labels = np.full(len(found), "") if found.labels is None else found.labels
        return cls(found.frames, labels, appearances(pixels, found.frames))


@dataclass(eq=False)
class _Track:
    first_id: int
    # None if its next box may be another object's: after a doubtful cut, or once it has left the picture.
    id: int | None
    label: str
    motion: Motion
    appearance: Floats
    strong_at: float
    missed_frames: int = 0

    @property
    def is_new(self) -> bool:
        """Whether it began in the last frame, and has no box in this one yet."""
        return self.missed_frames == 1 and not self.motion.age

    def is_alive(self, time: float) -> bool:
        seen_at = self.motion.seen_at
        is_near = time - seen_at <= MAX_GAP and time - self.strong_at <= _MAX_WEAK
        return is_near or (self.missed_frames <= LEAST_GAP_FRAMES and self.strong_at == seen_at)

    def may_be_replaced(self, step: CameraStep, time: float) -> bool:
        if step.changed is None or np.hypot(*self.motion.travel(time) / self.motion.sides) > _FAST:
            return False
        return step.replaces(self.motion.expected_box(time))

    def reach(self, time: float) -> float:
        gap = min(time - self.motion.seen_at, MAX_GAP)
        return (_REACH if self.motion.age else _FIRST_REACH) + _REACH_PER_SECOND * gap

    def learn(self, appearance: Floats, time: float, elapsed: float) -> None:
        """From a strong box. A weak one is often partly hidden."""
        share = elapsed / max(min(self.motion.age + elapsed, _APPEARANCE_MEMORY), elapsed, 1e-9)
        self.appearance, self.strong_at = self.appearance + share * (appearance - self.appearance), time


class Tracker:
    """Strong boxes start tracks, and are matched first. Weak ones only continue them.

    With ``drops_parts``, a box within that of a known object does not start one at once.
    """

    def __init__(self, drops_parts: bool = True) -> None:
        self._drops_parts = drops_parts
        self._tracks: list[_Track] = []
        # Those of the latest shots, by the time of each one's last frame.
        self._interrupted: dict[float, list[_Track]] = {}
        # Those that are seen in two parts, and since when.
        self._split_at: dict[_Track, float] = {}
        # Those that hold a further box, and since when.
        self._holding_since: dict[_Track, float] = {}
        self._ids = count(1)
        # Of the latest frame, and of the one before it.
        self._time = self._time_before = 0.0

    def update(
        self,
        pixels: Pixels,
        found: Detections,
        is_strong: Mask,
        time: float,
        step: CameraStep,
        follow: Follow | None,
    ) -> Matches:
        """``follow`` looks again at the boxes where objects were expected and not found."""
        self._advance(time, step)
        if pairs := self._parts(found, is_strong):
            found, is_strong = joined(found, pairs), np.delete(is_strong, [second for _, second in pairs])
        seen, strong = _Candidates.of(found, pixels), np.flatnonzero(is_strong).tolist()
        owners = self._match_near(seen, strong, 1)
        owners |= self._match_weak(seen, np.flatnonzero(~is_strong), strong)
        expected = [track.motion.expected_box(time) for track in self._lost()]
        if follow and expected and len(near := follow(np.array(expected))):
            found = Detections.concatenate([found, near])
            seen = _Candidates.of(found, pixels)
            owners |= self._match_weak(seen, np.arange(len(is_strong), len(found)), [*{*strong, *owners}])
        owners |= self._match_leaps(seen, [row for row in strong if row not in owners], step.size)
        parts = self._inner_parts(seen, [row for row in strong if row not in owners and self._drops_parts])
        for row in (row for row in strong if row not in parts):
            owners[row] = owners.get(row) or self._start(seen, row)
            owners[row].learn(seen.appearances[row], time, time - self._time_before)
        rows = sorted(owners, key=lambda row: (-found.scores[row], row))
        for row in rows:
            owners[row].id, owners[row].label = owners[row].id or next(self._ids), seen.labels[row]
        ids = np.array([(owners[row].id, owners[row].first_id) for row in rows], np.int64).reshape(-1, 2)
        return Matches(found[rows], ids[:, 0], ids[:, 1])

    def _advance(self, time: float, step: CameraStep) -> None:
        tracks = self._tracks
        for track in self._lost():
            if track.motion.has_left(self._time, step.size):
                track.id = None
        if step.is_cut:
            ended = self._interrupted | {self._time: tracks}
            tracks = [] if step.resumes is None else ended.pop(step.resumes, [])
            self._interrupted = {end: own for end, own in ended.items() if time - end <= MAX_GAP}
        for track in tracks:
            track.motion.centre = track.motion.centre + step.shift
            track.missed_frames += 1
            if track.may_be_replaced(step, time):
                track.id = None
        self._tracks = [track for track in tracks if track.is_alive(time)]
        self._time_before, self._time = self._time, time

    def _lost(self) -> list[_Track]:
        return [track for track in self._tracks if track.missed_frames]

    def _start(self, seen: _Candidates, row: int) -> _Track:
        first = next(self._ids)
        motion = Motion.starting(seen.boxes[row], self._time, [track.motion for track in self._tracks])
        self._tracks.append(_Track(first, first, seen.labels[row], motion, seen.appearances[row], self._time))
        return self._tracks[-1]

    def _parts(self, found: Detections, is_strong: Mask) -> list[tuple[int, int]]:
        """The rows of each object that is seen in two parts."""
        tracks = [track for track in self._tracks if track.motion.age]
        rows = np.flatnonzero(is_strong & (found.angles == 0))
        earlier, self._split_at, pairs = self._split_at, {}, []
        if tracks and len(rows) > 1:
            wholes = np.array([track.motion.whole_box(self._time) for track in tracks])
            for index, pair in split_objects(wholes, found.frames[rows]):
                since = self._split_at[tracks[index]] = earlier.get(tracks[index], self._time)
                # Parts that stay apart are two objects, which one box held.
                if self._time - since <= MAX_GAP:
                    pairs.append((rows[pair[0]], rows[pair[1]]))
        return pairs

    def _inner_parts(self, seen: _Candidates, rows: list[int]) -> set[int]:
        """Those of the rows that show a part of a known object, such as a leg."""
        earlier, self._holding_since, parts = self._holding_since, {}, set[int]()
        tracks = [
            own for own in self._tracks if own.motion.age and self._time - own.motion.seen_at <= _MAX_PART
        ]
        if rows and tracks:
            is_part = holds(np.array([own.motion.whole_box(self._time) for own in tracks]), seen.boxes[rows])
            for row, index in np.argwhere(
                is_part & (seen.labels[rows, None] == [own.label for own in tracks])
            ):
                since = self._holding_since[tracks[index]] = earlier.get(tracks[index], self._time)
                if self._time - since <= _MAX_PART:
                    parts.add(rows[row])
        return parts

    def _match_weak(self, seen: _Candidates, rows: NDArray[np.intp], taken: list[int]) -> dict[int, _Track]:
        if not (len(rows) and self._lost()):
            return {}
        # Rows come best first, so of two weak boxes for one object the better stays.
        apart = _distances(seen.boxes[rows], seen.boxes[[*taken, *rows]])
        is_repeat = np.tril(apart < _SAME_OBJECT, len(taken) - 1).any(axis=1)
        return self._match_near(seen, rows[~is_repeat].tolist(), _WEAK_REACH_SHARE)

    def _match_near(self, seen: _Candidates, rows: list[int], reach_share: float) -> dict[int, _Track]:
        """The longer an object has been missed, the less its place says, and the more its appearance."""
        tracks = self._lost()
        reaches = reach_share * np.array([track.reach(self._time) for track in tracks])
        # A track that is new, or has been lost for a while, does not take a box from one that is neither.
        costs = reaches / 2
        reaches[[track.is_new for track in tracks]] = reach_share * _NEW_REACH
        gaps = np.array([self._time_before - track.motion.seen_at for track in tracks])
        return self._match(seen, rows, tracks, reaches, np.minimum(gaps / _UNSURE_GAP, 1), costs)

    def _match_leaps(self, seen: _Candidates, rows: list[int], size: tuple[int, int]) -> dict[int, _Track]:
        """A new track that has found no box nearby may be that of a fast object."""
        tracks = [track for track in self._tracks if track.is_new]
        if not (rows and tracks):
            return {}
        # Of two boxes, the one nearer the edge is more likely the next object to come in.
        corners, sides = seen.boxes[rows, :2], seen.boxes[rows, 2:]
        off_centre = np.hypot(*(corners + (sides - size) / 2).T) / sides.max()
        return self._match(seen, rows, tracks, _LEAP, 1, _INWARD * off_centre[:, None])

    def _match(
        self,
        seen: _Candidates,
        rows: list[int],
        tracks: list[_Track],
        reaches: Floats | float,
        doubts: Floats | float,
        extra_costs: Floats,
    ) -> dict[int, _Track]:
        """Pairs boxes with tracks at the least total cost, and moves those.

        ``doubts``, from 0 to 1, say how far a difference in appearance shortens each track's reach.
        """
        if not (rows and tracks):
            return {}
        distances = distances_from([track.motion for track in tracks], seen.boxes[rows], self._time)
        distances += _OTHER_CLASS * (seen.labels[rows, None] != [track.label for track in tracks])
        unlike = differences(seen.appearances[rows], np.array([track.appearance for track in tracks]))
        unlike = _APPEARANCE_WEIGHT * (unlike - _USUAL_DIFFERENCE)
        allowed = distances < np.maximum(reaches - doubts * unlike, _LEAST_REACH)
        pairs = _cheapest_pairs(distances + unlike + extra_costs, allowed)
        for index, column in pairs:
            track = tracks[column]
            track.motion.move_to(seen.boxes[rows[index]], self._time, track.missed_frames)
            track.missed_frames = 0
        return {rows[index]: tracks[column] for index, column in pairs}


def _cheapest_pairs(costs: Floats, allowed: Mask) -> list[list[int]]:
    # Importing SciPy's solver takes longer than a short clip does, and most frames leave it no choice.
    if max(allowed.sum(axis=0).max(), allowed.sum(axis=1).max()) <= 1:
        return list(np.argwhere(allowed).tolist())
    from scipy.optimize import linear_sum_assignment

    pairs = np.column_stack(linear_sum_assignment(np.where(allowed, costs, costs[allowed].max() + 0.1)))
    return list(pairs[allowed[tuple(pairs.T)]].tolist())


def _distances(boxes: Floats, others: Floats) -> Floats:
    """Between centres, in the boxes' sides, and between the logs of their sizes."""
    ours, theirs = boxes[:, None, 2:], others[:, 2:]
    shifts = (boxes[:, None, :2] - others[:, :2] + (ours - theirs) / 2) / np.sqrt(ours * theirs)
    distances: Floats = np.sqrt(np.square(shifts).sum(axis=2) + np.square(np.log(ours / theirs).mean(axis=2)))
    return distances
