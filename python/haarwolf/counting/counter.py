"""From a video's tracks to its events, each as soon as it is certain. Times are in seconds."""

import math
from collections import Counter
from dataclasses import replace
from datetime import datetime

from haarwolf.counting.events import Event
from haarwolf.counting.shapes import Shapes
from haarwolf.counting.trail import Sighting, Trail
from haarwolf.counting.visitor import Visitor
from haarwolf.counting.zones import HOLD
from haarwolf.media.video.clock import time_of_day
from haarwolf.media.video.live_source import Gap
from haarwolf.tracking.camera import MAX_GAP
from haarwolf.tracking.detecting import NOMINAL_SECONDS, Tracked

# A track that is seen in fewer frames is a flicker, unless the video is as short.
_LEAST_FRAMES = 3
# A new track's events wait this long, since an object that is still coming into view is often misnamed.
_YOUTH = 1.0
# A track that begins this soon after another was lost in a zone, and this many sides from it, goes on with
# its stay. After a gap it must be nearer.
_GRACE, _REACH, _REACH_AFTER_GAP = 3.0, 1.0, 0.5
# When the frames end, an object that has been missed for longer is no longer inside.
_MISSED = 0.5


class EventCounter:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        # The latest time, and that up to which all events have been given.
        self.time = self.settled = 0.0
        # When a live source's first frame came.
        self.started: datetime | None = None
        self._frame, self._frame_length, self._shot_start = -1, NOMINAL_SECONDS, 0
        self._visitors: dict[int, Visitor] = {}
        # Those whose tracks ended inside a zone, and those that were inside when a gap began.
        self._lost, self._stranded = list[Visitor](), list[Visitor]()
        self._gap: Gap | None = None
        self._resumed_at = 0.0
        self._ended, self._events = Counter[str](), list[Event]()

    @property
    def end(self) -> float | None:
        """When the latest frame is over, if there was one."""
        return None if self._frame < 0 else round(self.time + (0 if self._gap else self._frame_length), 3)

    def objects(self) -> Counter[str]:
        """The tracks so far, each under the class that it most often had."""
        real = (own for own in self._visitors.values() if own.trail.frames >= _LEAST_FRAMES)
        return self._ended + Counter(own.label for own in real if not own.is_continued)

    def add(self, seen: Tracked | Gap) -> list[Event]:
        if isinstance(seen, Gap):
            self._add_gap(seen)
        else:
            self._add_frame(seen)
        return self._take_events()

    def finish(self) -> list[Event]:
        """Objects that are still in a zone get no exit."""
        self._end_all()
        self.settled = self.time
        return self._take_events()

    def _add_gap(self, gap: Gap) -> None:
        if self._gap is None:
            self._stranded = self._end_all()
            self._report(Event(gap.start, "gap"))
        self._gap, self.time, self.settled = gap, gap.end, gap.end

    def _add_frame(self, tracked: Tracked) -> None:
        frame, found, size = tracked.frame, tracked.frame.found, tracked.step.size
        if self._frame < 0:
            self.shapes.check_in_view(size)
            self.started = frame.clock
        elif self._gap:
            self._report(Event(tracked.seconds, "resume", seconds=tracked.seconds - self._gap.start))
            self._gap, self._resumed_at = None, tracked.seconds
        else:
            self._frame_length = tracked.seconds - self.time
        self._frame, self.time = frame.index, tracked.seconds
        if tracked.step.is_cut:
            self._shot_start = frame.index
            for visitor in (*self._visitors.values(), *self._lost):
                visitor.trail.shot_end = min(visitor.trail.shot_end, frame.index - 1)
        for id, box, score, class_id in zip(
            frame.tracks.tolist(), found.frames, found.scores, found.class_ids, strict=True
        ):
            sighting = Sighting(frame.index, self.time, box[:2] + box[2:] / 2, box[2:])
            if id not in self._visitors:
                trail = Trail(sighting, size, self._shot_start)
                self._visitors[id] = Visitor(id, trail, self.shapes, self._report)
            self._visitors[id].add(sighting, found.classes[class_id], score)
        self._review_tracks()
        self._give_up_on_lost()

    def _review_tracks(self) -> None:
        for id, visitor in list(self._visitors.items()):
            first, last = visitor.trail.first, visitor.trail.last
            if self.time - last.time > MAX_GAP and self._frame - last.frame > 2 * _LEAST_FRAMES:
                self._end(id, math.inf)
            elif visitor.trail.frames >= _LEAST_FRAMES and self.time - first.time >= _YOUTH:
                self._confirm(visitor)

    def _give_up_on_lost(self) -> None:
        """And moves :attr:`settled` on, as far as the open questions let it."""
        trails = [visitor.trail for visitor in self._visitors.values() if not visitor.is_confirmed]
        # No track that is yet to be confirmed began before this.
        undecided = min([self.time, *(trail.first.time for trail in trails)])
        for visitor in self._lost:
            is_overdue = undecided - visitor.trail.last.time > _GRACE
            if is_overdue or not self.shapes.zones or visitor.trail.has_left(undecided):
                visitor.leave()
        if undecided - self._resumed_at > _GRACE:
            for visitor in self._stranded:
                visitor.leave(self._resumed_at)
        self._lost, self._stranded = (
            [visitor for visitor in own if visitor.is_inside] for own in (self._lost, self._stranded)
        )
        last_seen = [visitor.trail.last.time for visitor in (*self._visitors.values(), *self._lost)]
        earliest = self._resumed_at if self._stranded else min([undecided, *last_seen]) - HOLD
        self.settled = max(self.settled, earliest)

    def _confirm(self, visitor: Visitor) -> None:
        if visitor.is_confirmed:
            return
        if earlier := self._predecessor(visitor.trail.first):
            visitor.take_over_from(earlier)
            visitor.is_continued = earlier in self._stranded
        visitor.confirm()

    def _predecessor(self, first: Sighting) -> Visitor | None:
        """The one that was lost inside a zone where this track began."""
        distances = {
            own: own.trail.distance_to(first, may_have_moved=False) / _REACH_AFTER_GAP
            for own in self._stranded
            if first.time - self._resumed_at <= _GRACE
        }
        for own in (*self._visitors.values(), *self._lost) if self.shapes.zones else ():
            if 0 < first.time - own.trail.last.time <= _GRACE and not own.trail.has_left(first.time):
                distances[own] = own.trail.distance_to(first, may_have_moved=True) / _REACH
        near = (own for own, distance in distances.items() if distance <= 1 and own.is_inside)
        return min(near, key=distances.__getitem__, default=None)

    def _end(self, id: int, latest_frame: float) -> None:
        visitor = self._visitors.pop(id)
        trail = visitor.trail
        passed_through = trail.before is not None and trail.after(latest_frame) is not None
        if trail.frames >= _LEAST_FRAMES or passed_through or self._frame + 1 < 2 * _LEAST_FRAMES:
            self._confirm(visitor)
            visitor.end(latest_frame)
            self._ended[visitor.label] += not visitor.is_continued
            self._lost.append(visitor)

    def _end_all(self) -> list[Visitor]:
        """The frames have ended, for now or for good. Gives those that are still inside a zone."""
        if self._gap:
            return self._stranded
        for id in list(self._visitors):
            self._end(id, self._frame)
        for visitor in self._lost:
            if self.time - visitor.trail.last.time > _MISSED or visitor.trail.has_left(self.time):
                visitor.leave()
        # The next gap may come too soon to tell whether those of the last one are still there.
        if self.time - self._resumed_at > _GRACE:
            for visitor in self._stranded:
                visitor.leave(self._resumed_at)
        inside, self._lost = [own for own in (*self._stranded, *self._lost) if own.is_inside], []
        return inside

    def _report(self, event: Event) -> Event:
        """An object that lingers on a line or an outline is timed late, not in a period that is closed."""
        time = round(max(event.time, self.settled), 3)
        seconds = event.seconds
        if seconds is not None:
            seconds = abs(round(seconds + time - event.time, 3))
        self._events.append(replace(event, time=time, seconds=seconds, clock=time_of_day(self.started, time)))
        return self._events[-1]

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return sorted(events, key=lambda event: event.time)
