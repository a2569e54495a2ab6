"""Parting a track wherever it may have passed to someone else, so that keeping it shows one person only.

The frames in doubt belong to the parts on both sides, and so stay covered unless both are kept.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from haarwolf._types import Indices, Mask
from haarwolf.covering.covers import Rows, centre_shifts

# Two tracks may swap their objects while each one's cover holds the other's centre.
_MEETING = 0.5


class Followed(NamedTuple):
    """What the tracker took for one object."""

    # A row for every frame.
    rows: Rows
    # The frames in which it was seen. The others have a value for each of these.
    seen: Indices
    # It may be another object than at the sighting before.
    is_new: Mask
    # It may be either of two objects.
    is_mixed: Mask


def parted(tracks: Sequence[Followed]) -> Iterator[Rows]:
    for (rows, seen, is_new, is_mixed), meetings in zip(tracks, _meetings(tracks), strict=True):
        is_clear = ~(is_mixed | np.isin(seen, meetings))
        # A doubt at an end has a far side too.
        is_clear[[0, -1]] = True
        clear = np.flatnonzero(is_clear)
        is_parted = (np.diff(clear) > 1) | is_new[clear[1:]]
        starts, ends = seen[clear[:-1][is_parted]] + 1, seen[clear[1:][is_parted]]
        bounds = np.searchsorted(rows["frame"], [[0, *starts], [*ends, rows["frame"][-1] + 1]])
        yield from (rows[start:end] for start, end in bounds.T if start < end)


def _meetings(tracks: Sequence[Followed]) -> list[list[int]]:
    """For each track, the frames in which it meets another."""
    meetings: list[list[int]] = [[] for _ in tracks]
    present: list[int] = []
    for index in sorted(range(len(tracks)), key=lambda index: tracks[index].rows["frame"][0]):
        rows = tracks[index].rows
        first = rows["frame"][0]
        present = [other for other in present if tracks[other].rows["frame"][-1] >= first]
        for other in present:
            theirs = tracks[other].rows[first - tracks[other].rows["frame"][0] :][: len(rows)]
            frames = theirs["frame"][centre_shifts(rows[: len(theirs)], theirs) <= _MEETING].tolist()
            meetings[index] += frames
            meetings[other] += frames
        present.append(index)
    return meetings
