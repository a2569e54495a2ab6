"""What is covered in one file: a row for each track in each frame."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from haarwolf._types import Floats
from haarwolf.detection.iou import ious

# The box is x, y, width and height. All of it is hidden, or all of the ellipse within it. A kept row is
# not painted. The parts of a parted track have the same object. It is 0 if that is unknown, as in a table.
ROW = np.dtype(
    [
        ("track", np.int64),
        ("frame", np.int64),
        ("box", np.int32, 4),
        ("is_ellipse", bool),
        ("is_kept", bool),
        ("object", np.int64),
    ]
)
Rows = NDArray[np.void]

_SAME_COVER_IOU = 0.7


@dataclass(frozen=True, eq=False)
class Covers:
    """The rows go by track and then by frame. Between two rows of a track, its cover moves evenly."""

    rows: Rows
    frame_count: int
    # That of the file that they were made for, if it is known.
    fingerprint: str = ""

    @property
    def tracks(self) -> list[int]:
        return list(np.unique(self.rows["track"]).tolist())

    @property
    def objects(self) -> int:
        """Those that are painted anywhere."""
        rows = self.rows[~self.rows["is_kept"]]
        return len(np.unique(np.where(rows["object"], -rows["object"], rows["track"])))

    def by_track(self) -> list[Rows]:
        return split_by(self.rows, "track")

    def filled(self) -> Rows:
        """With the rows that lie between those that were given."""
        return np.concatenate([self.rows[:0], *map(_filled, self.by_track())])

    def by_frame(self) -> Iterator[Rows]:
        """What is painted in each frame in turn."""
        rows = self.filled()
        rows = rows[~rows["is_kept"]]
        rows = rows[np.argsort(rows["frame"], kind="stable")]
        starts = np.searchsorted(rows["frame"], np.arange(self.frame_count + 1))
        return (rows[start:end] for start, end in pairwise(starts))

    def keeping(self, tracks: Collection[int]) -> "Covers":
        rows = self.rows.copy()
        rows["is_kept"] |= np.isin(rows["track"], list(tracks))
        return replace(self, rows=rows)

    def with_news_from(self, other: "Covers") -> "Covers":
        """With those tracks of another look at the same file that show something more."""
        painted = list(self.by_frame())

        def is_known(row: np.void) -> bool:
            return bool((ious(row["box"], painted[row["frame"]]["box"]) >= _SAME_COVER_IOU).any())

        rows = other.rows.copy()
        rows["object"][rows["object"] > 0] += self.rows["object"].max(initial=0)
        news = [track for track in split_by(rows, "track") if not all(map(is_known, track))]
        return joined([*self.by_track(), *news], self.frame_count)


def new_track(first_frame: int, edges: Floats, is_ellipse: bool) -> Rows:
    """From the left, top, right and bottom in each of a run of frames."""
    rows, corners = np.zeros(len(edges), ROW), np.floor(edges[:, :2])
    rows["frame"], rows["is_ellipse"] = first_frame + np.arange(len(edges)), is_ellipse
    rows["box"] = np.hstack([corners, np.maximum(np.ceil(edges[:, 2:]) - corners, 1)]).clip(-(2**30), 2**30)
    return rows


def joined(tracks: Sequence[Rows], frame_count: int) -> Covers:
    """They are numbered from 1, as they appear and then from left to right."""
    ordered = sorted(tracks, key=lambda track: (track["frame"][0], *track["box"][0]))
    rows = np.concatenate([np.zeros(0, ROW), *ordered])
    rows["track"] = np.repeat(np.arange(1, len(ordered) + 1), [len(track) for track in ordered])
    return Covers(rows, frame_count)


def centre_shifts(rows: Rows, others: Rows) -> Floats:
    """How far apart the centres of each pair of covers are, as a share of the smaller one's sides."""
    ours, theirs = rows["box"].astype(float), others["box"]
    changes = ours - theirs
    shifts = (changes[..., :2] + changes[..., 2:] / 2) / np.minimum(ours, theirs)[..., 2:]
    return np.asarray(np.abs(shifts).max(axis=-1))


def highest_track(covers: Mapping[Path, Covers]) -> int:
    return max((int(own.rows["track"].max(initial=0)) for own in covers.values()), default=0)


def split_by(rows: Rows, column: str) -> list[Rows]:
    """The runs of rows with one value."""
    return np.split(rows, np.flatnonzero(np.diff(rows[column])) + 1) if len(rows) else []


def _filled(track: Rows) -> Rows:
    """A frame between two rows is an ellipse, or is kept, only if both of them are."""
    given = track["frame"]
    if given[-1] - given[0] + 1 == len(track):
        return track
    frames = np.arange(given[0], given[-1] + 1)
    before, after = track[np.searchsorted(given, frames, "right") - 1], track[np.searchsorted(given, frames)]
    before["frame"] = frames
    before["box"] = np.rint([np.interp(frames, given, column) for column in track["box"].T]).T
    for column in "is_ellipse", "is_kept":
        before[column] &= after[column]
    return before
