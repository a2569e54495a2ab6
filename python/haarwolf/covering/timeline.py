"""From a video's tracks to its covers: gaps are filled, the ends extended and the motion steadied."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from haarwolf._types import Floats, Indices, Mask
from haarwolf.covering.box_changes import BoxChanges
from haarwolf.covering.covers import Covers, joined, new_track, split_by
from haarwolf.covering.parting import Followed, parted
from haarwolf.covering.rule import Rule, are_faces
from haarwolf.tracking.detecting import Tracked
from haarwolf.tracking.tracker import LEAST_GAP_FRAMES, MAX_GAP

_FRAME = np.dtype([("seconds", float), ("shot", np.int64), ("camera", float, 2), ("size", np.int32, 2)])
_SIGHTING = np.dtype(
    [
        ("first_id", np.int32),
        ("id", np.int32),
        ("frame", np.int32),
        # The frame in which the track showed something else, or else this one.
        ("changed_since", np.int32),
        ("edges", np.float32, 4),
        ("passes", bool),
        ("is_sure", bool),
        ("is_ellipse", bool),
    ]
)

# Times are in seconds. Boxes that pass the rule for this long make a track sure, whatever their scores.
_CONVINCING = 0.2
# A weak box is covered this near to one that passes.
_WEAK_REACH = 1.0
# Beyond each end of a track, and at least in frames.
_EXTENSION = 0.2
_LEAST_EXTENSION_FRAMES = 2
# An end moves on as it moved over this long.
_SPEED_SPAN = 0.25
# Where an object was not seen, its cover grows by this share of its sides each second, up to the limit.
_GROWTH, _MAX_GROWTH = 0.5, 0.2
# Someone else may take the place of an object that is unseen for longer than this.
_LONGEST_BLINK = 0.2
# A cover's motion is averaged over this long before and after each frame.
_STEADYING = 0.1


def covers_of(frames: Iterable[Tracked], rule: Rule, sure_score: float) -> Covers:
    """Only boxes are held meanwhile, never pixels."""
    clock, sightings, shot, camera = bytearray(), bytearray(), 0, np.zeros(2)
    changes = BoxChanges()
    for tracked in frames:
        shot, camera = shot + tracked.step.is_cut, camera + tracked.step.shift
        clock += np.array((tracked.seconds, shot, camera, tracked.step.size), _FRAME).tobytes()
        sightings += _sightings_in(tracked, rule, sure_score, changes).tobytes()
    timeline, seen = _Timeline(np.frombuffer(clock, _FRAME)), np.frombuffer(sightings, _SIGHTING)
    tracks = split_by(seen[np.argsort(seen["first_id"], kind="stable")], "first_id")
    followed = [own for track in tracks for own in timeline.covers(track)]
    return joined(list(parted(followed)), timeline.length)


def _sightings_in(tracked: Tracked, rule: Rule, sure_score: float, changes: BoxChanges) -> NDArray[np.void]:
    frame, found = tracked.frame, tracked.frame.found
    rows = np.zeros(len(found), _SIGHTING)
    rows["first_id"], rows["id"], rows["frame"] = tracked.first_ids, frame.tracks, frame.index
    rows["edges"], rows["passes"], rows["is_ellipse"] = (
        rule.edges(found, tracked.step.size),
        rule.passes(found),
        are_faces(found),
    )
    # Frames with no clock may be unrelated photos, so that none speaks against what another shows.
    rows["is_sure"] = rows["passes"] & ((found.scores >= sure_score) | (frame.time is None))
    rows["changed_since"] = frame.index - 1 if frame.time is None else changes.changed_since(frame)
    return rows


class _Timeline:
    def __init__(self, frames: NDArray[np.void]) -> None:
        self.length = len(frames)
        self._seconds, self._shots = frames["seconds"].copy(), frames["shot"].copy()
        self._sizes = frames["size"]
        # How far the camera has moved the picture since the start, for each of a cover's edges.
        self._camera = np.tile(frames["camera"], 2)
        self._durations = np.gradient(self._seconds) if len(frames) > 1 else np.ones(len(frames))

    def covers(self, track: NDArray[np.void]) -> Iterator[Followed]:
        """One for each stretch in which the track is sure."""
        for run in self._runs(track):
            if not self._is_sure(run):
                continue
            seen, edges = run["frame"].astype(np.intp), run["edges"].astype(float)
            before, after = self._extended(seen, edges)[::-1], self._extended(seen[::-1], edges[::-1], 1)
            edges = np.vstack([before, self._filled(seen, edges), after])
            frames = seen[0] - len(before) + np.arange(len(edges))
            edges = _steadied(edges, round(_STEADYING / np.median(self._durations[frames])))
            rows = new_track(int(frames[0]), edges, bool(run["is_ellipse"].all()))
            rows["object"] = run["id"][np.searchsorted(seen, frames).clip(max=len(seen) - 1)]
            in_view = np.flatnonzero(((edges[:, 2:] > 0) & (edges[:, :2] < self._sizes[frames])).all(axis=1))
            if len(in_view):
                yield Followed(rows[in_view[0] : in_view[-1] + 1], seen, *self._doubts(run))

    def _doubts(self, run: NDArray[np.void]) -> tuple[Mask, Mask]:
        """Which sightings may be of another object than the one before, and which lie in a dissolve."""
        seen, since = run["frame"], run["changed_since"]
        unseen_seconds = self._seconds[seen[1:] - 1] - self._seconds[seen[:-1]]
        is_new = since < seen
        # The tracker gives a new ID after a doubtful cut.
        is_new[1:] |= (unseen_seconds > _LONGEST_BLINK) | (np.diff(run["id"]) != 0)
        return is_new, np.minimum.accumulate(np.append(since[1:], seen[-1])[::-1])[::-1] < seen

    def _runs(self, track: NDArray[np.void]) -> list[NDArray[np.void]]:
        """Without the weak boxes that are far from any good one, and parted where that leaves a long gap."""
        seconds = self._seconds[track["frame"]]
        good = np.concatenate([[-np.inf], seconds[track["passes"]], [np.inf]])
        following = np.searchsorted(good, seconds)
        track = track[np.minimum(good[following] - seconds, seconds - good[following - 1]) <= _WEAK_REACH]
        frames = track["frame"]
        is_gap = (np.diff(self._seconds[frames]) > MAX_GAP) & (np.diff(frames) > LEAST_GAP_FRAMES)
        return np.split(track, np.flatnonzero(is_gap) + 1) if len(track) else []

    def _is_sure(self, run: NDArray[np.void]) -> bool:
        """In a shot that is too short to show more, it is enough to be there for half of it."""
        first, end = self._shot_of(run["frame"][0])
        needed = min(_CONVINCING, self._durations[first:end].sum() / 2)
        return bool(
            run["is_sure"].any() or self._durations[run["frame"][run["passes"]]].sum() > 0.999 * needed
        )

    def _shot_of(self, frame: int) -> tuple[int, int]:
        first, end = np.searchsorted(self._shots, self._shots[frame] + np.arange(2)).tolist()
        return first, end

    def _filled(self, seen: Indices, edges: Floats) -> Floats:
        """In a gap, the object may have moved evenly in the picture, or in the scene."""
        frames = np.arange(seen[0], seen[-1] + 1)

        def between(values: Floats) -> Floats:
            return np.column_stack([np.interp(frames, seen, column) for column in values.T])

        seconds = self._seconds[frames]
        since = seconds - self._seconds[seen[np.searchsorted(seen, frames, "right") - 1]]
        until = self._seconds[seen[np.searchsorted(seen, frames)]] - seconds
        in_scene = between(edges - self._camera[seen]) + self._camera[frames]
        return _grown_hull([between(edges), in_scene], np.minimum(since, until))

    def _extended(self, seen: Indices, edges: Floats, direction: int = -1) -> Floats:
        """Away from the first of these sightings. The object may have gone on as it did, or stopped."""
        end, (first, stop) = seen[0], self._shot_of(seen[0])
        count = max(round(_EXTENSION / self._durations[end]), _LEAST_EXTENSION_FRAMES)
        frames = end + direction * np.arange(1, min(count, self.length) + 1)
        frames = frames[(first <= frames) & (frames < stop)]
        spans = np.abs(self._seconds[seen] - self._seconds[end])
        inner = min(int(np.searchsorted(spans, _SPEED_SPAN)), len(seen) - 1)
        travel = edges[0] - edges[inner] - (self._camera[end] - self._camera[seen[inner]])
        # Over a frame or two, the boxes' own jitter would pass for speed.
        speed = np.tile(travel[:2] + travel[2:], 2) / 2 / max(spans[inner], _SPEED_SPAN / 2)
        elapsed = np.abs(self._seconds[frames] - self._seconds[end])
        in_scene = edges[0] + self._camera[frames] - self._camera[end]
        stopped = np.broadcast_to(edges[0], in_scene.shape)
        return _grown_hull([stopped, in_scene, in_scene + speed * elapsed[:, None]], elapsed)


def _grown_hull(guesses: list[Floats], unseen_seconds: Floats) -> Floats:
    shares = np.minimum(_GROWTH * unseen_seconds, _MAX_GROWTH)[:, None]
    growth = (guesses[0][:, 2:] - guesses[0][:, :2]) * shares / 2
    return np.hstack([np.min(guesses, axis=0)[:, :2] - growth, np.max(guesses, axis=0)[:, 2:] + growth])


def _steadied(edges: Floats, reach: int) -> Floats:
    """A smooth path, with sides that change slowly and are always long enough to hold the given edges."""
    reach = min(reach, len(edges) - 1)

    def windows(values: Floats, **padding: Any) -> Floats:
        return sliding_window_view(np.pad(values, [(reach, reach), (0, 0)], **padding), 2 * reach + 1, axis=0)

    centres = windows((edges[:, :2] + edges[:, 2:]) / 2, mode="reflect", reflect_type="odd").mean(axis=2)
    needed = np.maximum(centres - edges[:, :2], edges[:, 2:] - centres)
    halves = windows(windows(needed, mode="edge").max(axis=2), mode="edge").mean(axis=2)
    return np.hstack([centres - halves, centres + halves])
