"""The crossings, entries and exits of one track."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from haarwolf._types import Floats
from haarwolf.counting.events import Event
from haarwolf.counting.lines import Crossings
from haarwolf.counting.shapes import Shapes
from haarwolf.counting.trail import Sighting, Trail
from haarwolf.counting.zones import Presence


class Visitor:
    def __init__(self, id: int, trail: Trail, shapes: Shapes, report: Callable[[Event], Event]) -> None:
        """``report`` gives each event back with the time that it was given."""
        self.trail, self._id, self._report = trail, id, report
        # Until it is confirmed, its sightings wait here and nothing is reported.
        self.is_confirmed, self._waiting = False, list[Sighting]()
        # Whether it was counted under another ID, before a gap.
        self.is_continued = False
        self._votes, self._has_come_in = defaultdict[str, float](float), False
        start = trail.first.centre
        self._crossings = {name: Crossings.starting_at(line, start) for name, line in shapes.lines.items()}
        self._went_over_at = dict.fromkeys(shapes.lines, trail.first.time)
        self._presences: dict[str | None, Presence] = {
            name: Presence(zone) for name, zone in shapes.zones.items()
        }
        if not any(shapes):
            self._presences[None] = Presence(None)

    @property
    def label(self) -> str:
        """The class that it has most often had."""
        return max(self._votes, key=self._votes.__getitem__)

    @property
    def is_inside(self) -> bool:
        return any(presence.entry for presence in self._presences.values())

    def add(self, sighting: Sighting, label: str, score: float) -> None:
        self.trail.add(sighting)
        self._votes[label] += score
        self._waiting.append(sighting)
        if self.is_confirmed:
            self.confirm()

    def confirm(self) -> None:
        """It is taken for a real object, and what it has done so far is reported."""
        self.is_confirmed, first = True, self.trail.first
        if self.trail.before is not None and not self._has_come_in:
            self._has_come_in = True
            for name, own in self._crossings.items():
                outside = Crossings.starting_at(own.line, self.trail.before)
                self._report_crossing(name, outside, outside.moved_to(first.centre), first.time)
        for sighting in self._waiting:
            self._move_over_lines(sighting.centre, sighting.clearance, sighting.time)
            self._move_over_zones(sighting)
        self._waiting.clear()

    def take_over_from(self, other: "Visitor") -> None:
        """The two tracks are one object's, so its stays go on."""
        self._presences, other._presences = other._presences, self._presences

    def end(self, latest_frame: float) -> None:
        """Its track has ended. Where it was last seen inside a zone, its stay is left open."""
        if (after := self.trail.after(latest_frame)) is not None:
            self._move_over_lines(after, 0, self.trail.last.time)
        for presence in self._presences.values():
            if presence.over_since is not None and presence.is_clear:
                self._exit(presence, presence.over_since)

    def leave(self, gap_end: float | None = None) -> None:
        """Ends its stays where it was last seen, or at the end of the gap in which it went."""
        for presence in self._presences.values():
            if gap_end is not None:
                self._exit(presence, gap_end, is_seen=False)
            else:
                self._exit(presence, presence.over_since or self.trail.last.time)

    def _move_over_lines(self, point: Floats, clearance: float, time: float) -> None:
        for name, old in self._crossings.items():
            new = self._crossings[name] = old.moved_to(point, clearance)
            if (new.distance > 0) != (old.distance > 0):
                self._went_over_at[name] = time
            self._report_crossing(name, old, new, self._went_over_at[name])

    def _report_crossing(self, name: str, old: Crossings, new: Crossings, time: float) -> None:
        for direction, before, now in zip(new.line.directions, old.counts, new.counts, strict=True):
            if now > before:
                self._report(Event(time, "cross", name, direction, self.label, self._id))

    def _move_over_zones(self, sighting: Sighting) -> None:
        for name, presence in self._presences.items():
            if (time := presence.move_to(sighting.centre, sighting.clearance, sighting.time)) is None:
                continue
            if presence.entry:
                self._exit(presence, time)
            else:
                presence.entry = self._report(Event(time, "enter", name, None, self.label, self._id))

    def _exit(self, presence: Presence, time: float, is_seen: bool = True) -> None:
        if entry := presence.entry:
            self._report(
                replace(entry, time=time, kind="exit", seconds=time - entry.time if is_seen else None)
            )
            presence.entry, presence.over_since, presence.is_clear = None, None, False
