"""From tracks to the regions to cover in each frame: gaps are filled, and both ends are extended."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from haarwolf._types import Floats
from haarwolf.covering.cover import Regions
from haarwolf.covering.rule import Rule
from haarwolf.video.detecting import Tracked
from haarwolf.video.tracking import MAX_GAP

# A frame is given this many seconds after it was seen, so that later frames can still add to it.
_DELAY = 4 * MAX_GAP
# Beyond each end of a track, in seconds and at least in frames.
_EXTENSION = 0.4
_LEAST_EXTENSION_FRAMES = 2
# An end moves on as it moved over this many seconds.
_SPEED_SPAN = 0.25
# Where an object was not seen, its region grows by this share of its sides each second.
_GROWTH = 0.5
# So many boxes over the threshold make a track sure.
_GOOD_BOXES = 3


class _Sighting(NamedTuple):
    frame: "_PendingFrame"
    region: Floats


@dataclass(eq=False)
class _PendingFrame:
    index: int
    seconds: float
    shot: int
    # How far the camera has moved the picture since the start, for each of a region's edges.
    camera: Floats
    regions: dict[int, Floats] = field(default_factory=dict)
    # The tracks whose box in this frame reaches the threshold.
    good_tracks: set[int] = field(default_factory=set)


@dataclass
class _CoveredTrack:
    first: _Sighting
    # The sightings of the last moment, from which its speed is taken.
    recent: deque[_Sighting]
    good_boxes: int = 0
    is_sure: bool = False
    has_start_extended: bool = False
    has_end_extended: bool = False


class Timeline:
    """Every box that passes the rule is covered, as in a photo.

    A track is sure when one of its boxes reaches ``sure_score``, or several pass the rule. Then its
    weaker boxes, its gaps and its ends are covered too.
    """

    def __init__(self, rule: Rule, sure_score: float) -> None:
        self._rule, self._sure_score = rule, sure_score
        self._frames: deque[_PendingFrame] = deque()
        self._tracks: dict[int, _CoveredTrack] = {}
        self.objects = 0

    def regions(self, frames: Iterable[Tracked]) -> Iterator[Regions]:
        """Those of each frame in turn. Only boxes are held meanwhile, never pixels."""
        for tracked in frames:
            self._add(tracked)
            while self._is_due():
                yield self._pop()
        for number, track in self._tracks.items():
            self._extend_ends(number, track)
        while self._frames:
            yield self._pop()

    def _add(self, tracked: Tracked) -> None:
        last = self._frames[-1] if self._frames else _PendingFrame(0, 0, 0, np.zeros(4))
        camera = last.camera + np.tile(tracked.step.shift, 2)
        frame = _PendingFrame(tracked.frame.index, tracked.seconds, last.shot + tracked.step.is_cut, camera)
        self._frames.append(frame)
        found, numbers = tracked.frame.found, tracked.frame.tracks.tolist()
        regions, passing = self._rule.regions(found), self._rule.passes(found)
        for row, number in enumerate(numbers):
            self._see(number, _Sighting(frame, regions[row]), found.scores[row], passing[row])
        for number, track in self._tracks.items():
            if not track.has_end_extended and _is_past(track.recent[-1].frame, frame, MAX_GAP):
                self._extend_ends(number, track)

    def _see(self, number: int, sighting: _Sighting, score: float, passes: bool) -> None:
        track = self._tracks.setdefault(number, _CoveredTrack(sighting, deque([sighting])))
        if passes:
            self.objects += not track.good_boxes
            track.good_boxes += 1
            track.is_sure |= score >= self._sure_score or track.good_boxes >= _GOOD_BOXES
            sighting.frame.good_tracks.add(number)
        track.has_end_extended = False
        sighting.frame.regions[number] = sighting.region
        before = track.recent[-1]
        for frame in self._between(before.frame.index + 1, sighting.frame.index):
            frame.regions[number] = _filled(before, sighting, frame)
        if not track.has_start_extended and sighting.frame.seconds >= track.first.frame.seconds + _SPEED_SPAN:
            self._extend(number, track.first, sighting, -1)
            track.has_start_extended = True
        track.recent.append(sighting)
        while len(track.recent) > 2 and track.recent[1].frame.seconds <= sighting.frame.seconds - _SPEED_SPAN:
            track.recent.popleft()

    def _extend_ends(self, number: int, track: _CoveredTrack) -> None:
        if not track.has_start_extended:
            self._extend(number, track.first, track.recent[-1], -1)
        if not track.has_end_extended:
            self._extend(number, track.recent[-1], track.recent[0], 1)
        track.has_start_extended = track.has_end_extended = True

    def _extend(self, number: int, end: _Sighting, inner: _Sighting, direction: int) -> None:
        index = end.frame.index + direction
        while (frame := self._at(index)) and frame.shot == end.frame.shot:
            if _is_past(end.frame, frame, _EXTENSION):
                break
            frame.regions.setdefault(number, _extended(end, inner, frame))
            index += direction

    def _at(self, index: int) -> _PendingFrame | None:
        place = index - self._frames[0].index
        return self._frames[place] if 0 <= place < len(self._frames) else None

    def _between(self, start: int, stop: int) -> Iterator[_PendingFrame]:
        return (frame for index in range(start, stop) if (frame := self._at(index)))

    def _is_due(self) -> bool:
        oldest, newest = self._frames[0], self._frames[-1]
        return newest.seconds - oldest.seconds > _DELAY and len(self._frames) > 4 * _LEAST_EXTENSION_FRAMES

    def _pop(self) -> Regions:
        frame = self._frames.popleft()
        regions = [
            region
            for number, region in frame.regions.items()
            if number in frame.good_tracks or self._tracks[number].is_sure
        ]
        following = self._frames[0].regions if self._frames else {}
        for number in frame.regions:
            if number not in following and self._tracks[number].has_end_extended:
                del self._tracks[number]
        return np.array(regions).reshape(-1, 4)


def _is_past(frame: _PendingFrame, other: _PendingFrame, seconds: float) -> bool:
    apart = abs(other.index - frame.index)
    return abs(other.seconds - frame.seconds) > seconds and apart > _LEAST_EXTENSION_FRAMES


def _filled(before: _Sighting, after: _Sighting, frame: _PendingFrame) -> Floats:
    share = (frame.index - before.frame.index) / (after.frame.index - before.frame.index)
    straight = before.region + share * (after.region - before.region)
    steady_camera = before.frame.camera + share * (after.frame.camera - before.frame.camera)
    unseen = min(frame.seconds - before.frame.seconds, after.frame.seconds - frame.seconds)
    return _grown_hull([straight, straight + frame.camera - steady_camera], unseen)


def _extended(end: _Sighting, inner: _Sighting, frame: _PendingFrame) -> Floats:
    """The object may have gone on as it did, or stopped in the picture, or stopped in the scene."""
    elapsed, span = frame.seconds - end.frame.seconds, end.frame.seconds - inner.frame.seconds
    in_scene = end.region + frame.camera - end.frame.camera
    travel = end.region - inner.region - (end.frame.camera - inner.frame.camera)
    # Over a frame or two, the boxes' own jitter would pass for speed.
    speed = np.tile(travel[:2] + travel[2:], 2) / 2 / np.copysign(max(abs(span), _SPEED_SPAN / 2), span)
    return _grown_hull([end.region, in_scene, in_scene + speed * elapsed], abs(elapsed))


def _grown_hull(guesses: list[Floats], unseen_seconds: float) -> Floats:
    growth = (guesses[0][2:] - guesses[0][:2]) * _GROWTH * min(unseen_seconds, _EXTENSION) / 2
    return np.hstack([np.min(guesses, axis=0)[:2] - growth, np.max(guesses, axis=0)[2:] + growth])
