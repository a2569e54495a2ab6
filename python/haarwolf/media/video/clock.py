"""Timestamps that always rise, from a stream whose own may be missing, repeat or start again."""

from datetime import datetime, timedelta
from fractions import Fraction


class Clock:
    """Counts in the ticks of one stream, and leaves sound timestamps as they are."""

    def __init__(self, tick: Fraction) -> None:
        self._second = 1 / tick
        self._last: int | None = None
        self._end = 0
        self._shift = 0

    def place(self, stated: int | None, duration: int) -> int:
        ticks = self._end if stated is None else stated + self._shift
        if self._last is not None:
            # Recordings that were joined end to end each start their own count.
            if ticks < self._last - self._second:
                self._shift += self._end - ticks
                ticks = self._end
            ticks = max(ticks, self._last + 1)
        self._last, self._end = ticks, ticks + duration
        return ticks


class ArrivalClock:
    """Times a live stream's frames in seconds.

    Its own timestamps space them evenly, however the network bunches them. Their arrival keeps those from
    drifting over a day, or jumping.
    """

    TOLERANCE = 1.0

    def __init__(self) -> None:
        self._shift: float | None = None

    def place(self, stated: Fraction | None, arrival: float) -> float:
        if stated is None:
            return arrival
        expected = arrival if self._shift is None else stated + self._shift
        time = min(max(expected, arrival - self.TOLERANCE), arrival + self.TOLERANCE)
        self._shift = time - stated
        return time


def time_of_day(started: datetime | None, seconds: float) -> datetime | None:
    """In the local time of that moment, if the source is live."""
    return started and (started + timedelta(seconds=seconds)).astimezone()
