"""Adding events up over intervals, or over a whole video. Times are in seconds."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from haarwolf.counting.counter import EventCounter
from haarwolf.counting.events import Event
from haarwolf.media.video.clock import time_of_day

# A zone's name and a class.
Key = tuple[str | None, str | None]


@dataclass
class Period:
    start: float
    end: float
    clock: datetime | None
    # Its length without the gaps.
    watched: float = 0.0
    # By the line's name, the direction and the class.
    crossings: Counter[tuple[str | None, str | None, str | None]] = field(default_factory=Counter)
    entries: Counter[Key] = field(default_factory=Counter)
    # At its end, which is not known during a gap, and the most at one time.
    inside: Counter[Key] | None = None
    peak: Counter[Key] = field(default_factory=Counter)
    # The time that all objects together spent in each zone.
    seconds: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))
    # Of the stays that ended in it: how many, and their total length.
    stays: Counter[Key] = field(default_factory=Counter)
    stay_seconds: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))


class Periods:
    """An event counts in the period of its time, so a period ends only when the counter has settled it."""

    def __init__(self, counter: EventCounter, length: float | None) -> None:
        self._counter, self._length = counter, length
        self._current: Period | None = None
        self._time, self._is_in_gap = 0.0, False
        self._inside, self._waiting = Counter[Key](), list[Event]()

    def add(self, events: list[Event]) -> list[Period]:
        """Gives the periods that have now ended."""
        ended, settled = [], self._counter.settled
        self._waiting = sorted([*self._waiting, *events], key=lambda event: event.time)
        while self._waiting and self._waiting[0].time <= round(settled, 3):
            event = self._waiting.pop(0)
            ended += self._advance(event.time)
            self._count(event)
        return ended + self._advance(settled)

    def finish(self) -> list[Period]:
        """The last one, unless there was no frame."""
        if (end := self._counter.end) is None:
            return []
        period = self._period()
        period.end = min(period.end, end)
        self._spend_until(period.end)
        return [self._close()]

    def _period(self) -> Period:
        if self._current is None:
            start, clock = self._time, time_of_day(self._counter.started, self._time)
            end = math.inf if self._length is None else start + self._length
            if self._length and clock and not start:
                # A live source's later periods begin at round times of the day.
                midnight = clock.replace(hour=0, minute=0, second=0, microsecond=0)
                end -= (clock - midnight).total_seconds() % self._length
            self._current = Period(start, max(round(end, 3), start + 0.001), clock)
        return self._current

    def _advance(self, time: float) -> list[Period]:
        ended = []
        while (end := self._period().end) <= time:
            self._spend_until(end)
            ended.append(self._close())
        self._spend_until(time)
        return ended

    def _spend_until(self, time: float) -> None:
        period, elapsed, self._time = self._period(), time - self._time, max(time, self._time)
        if elapsed > 0 and not self._is_in_gap:
            period.watched += elapsed
            period.peak |= self._inside
            for key, number in self._inside.items():
                period.seconds[key] += number * elapsed

    def _close(self) -> Period:
        period, self._current = self._period(), None
        period.inside = None if self._is_in_gap else self._inside.copy()
        return period

    def _count(self, event: Event) -> None:
        period, key = self._period(), (event.name, event.label)
        if event.kind == "cross":
            period.crossings[event.name, event.direction, event.label] += 1
        elif event.kind == "enter":
            period.entries[key] += 1
            period.peak[key] = max(period.peak[key], 1)
            self._inside[key] += 1
        elif event.kind == "exit":
            self._inside[key] -= 1
            if event.seconds is not None:
                period.stays[key] += 1
                period.stay_seconds[key] += event.seconds
        else:
            self._is_in_gap = event.kind == "gap"
