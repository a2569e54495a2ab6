"""Numbering a run's tracks, so that a number in a table never comes to mean someone else."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from haarwolf.covering.covers import Covers, Rows, centre_shifts, split_by

# Two covers are on one object if their centres are this near.
_SAME_PLACE = 0.2


class Numbering:
    """A track that is found again in an unchanged file keeps its number. Any other gets an unused one."""

    def __init__(self, earlier: Mapping[Path, Covers], last_track: int) -> None:
        self._earlier = {file.resolve(): covers for file, covers in earlier.items()}
        self._unused = count(last_track + 1)

    def apply(self, source: Path, found: Covers) -> Covers:
        earlier = self._earlier.get(source.resolve())
        # Tables from before there were fingerprints are taken at their word.
        is_unchanged = earlier is not None and earlier.fingerprint in (found.fingerprint, "")
        pairs = sorted(_same_tracks(found, earlier)) if earlier and is_unchanged else []
        numbers, taken = dict[int, int](), set[int]()
        for _, track, number in pairs:
            if track not in numbers and number not in taken:
                numbers[track] = number
                taken.add(number)
        numbers |= {track: next(self._unused) for track in found.tracks if track not in numbers}
        rows = found.rows.copy()
        rows["track"] = [numbers[track] for track in rows["track"].tolist()]
        return replace(found, rows=rows[np.argsort(rows["track"], kind="stable")])


def _same_tracks(found: Covers, earlier: Covers) -> Iterator[tuple[float, int, int]]:
    """How far apart they are, and their numbers, for the tracks with the same frames and the same places."""
    by_span = defaultdict[tuple[int, int], list[Rows]](list)
    for track in split_by(earlier.filled(), "track"):
        by_span[track["frame"][0], len(track)].append(track)
    stacks = {span: np.stack(tracks) for span, tracks in by_span.items()}
    for track in found.by_track():
        if (others := stacks.get((track["frame"][0], len(track)))) is not None:
            for other in others[centre_shifts(track, others).max(axis=1) <= _SAME_PLACE]:
                change = np.abs(track["box"] - other["box"].astype(float)).mean()
                yield change, int(track["track"][0]), int(other["track"][0])
