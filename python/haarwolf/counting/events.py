"""What a count reports."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Event:
    """Something that :func:`haarwolf.count_video` saw. What does not apply to its kind is None.

    Attributes
    ----------
    time : float
        When it happened, in seconds since the first frame.
    kind : {"cross", "enter", "exit", "gap", "resume"}
        A live source has broken at a ``gap``, and gives frames again at a ``resume``.
    name : str or None
        Of the line or the zone. Without any, objects enter and leave the picture, which has no name.
    direction : {"down", "up", "right", "left"} or None
        Of a crossing.
    label : str or None
        The object's class.
    track : int or None
        The object's ID. An exit has the label and the ID of its entry.
    seconds : float or None
        At an exit, the length of the stay, unless it ended during a gap. At a resume, that of the gap.
    clock : datetime or None
        For a live source, ``time`` as the local date and time.
    """

    time: float
    kind: Literal["cross", "enter", "exit", "gap", "resume"]
    name: str | None = None
    direction: str | None = None
    label: str | None = None
    track: int | None = None
    seconds: float | None = None
    clock: datetime | None = None
