"""What the page that reviews covers asks of the server. Every change is written to the table at once."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import numpy as np

from haarwolf._files import FILE_ERRORS, atomic_write, describe
from haarwolf._progress import say
from haarwolf.covering.covers import Covers, Rows, highest_track, new_track
from haarwolf.covering.rendering import render
from haarwolf.covering.table import holds_only, table_bytes
from haarwolf.labelling.pictures import Frames
from haarwolf.labelling.server import Api, Content, as_text, serve

_UNDO_STEPS = 50


class Review:
    def __init__(
        self,
        table: Path,
        covers: Mapping[Path, Covers],
        copies: Mapping[Path, Path],
        style: str,
        threads: int,
    ) -> None:
        """``covers`` is all that the table holds. Only the files that have ``copies`` are shown."""
        self._table, self._covers, self._copies = table, dict(covers), copies
        self._unused_tracks = count(highest_track(covers) + 1)
        self._style, self._threads = style, threads
        self._sources, self._frames, self._lock = list(copies), Frames(), Lock()
        self._saved = table.read_bytes()
        self._history = deque[tuple[Path, Covers]](maxlen=_UNDO_STEPS)
        self._filled: tuple[Covers, Rows] | None = None
        self._rendering: dict[str, Any] = {"is_running": False, "progress": 0, "lines": [], "error": ""}
        self._renderer: Thread | None = None
        self._is_closed = Event()

    def files(self) -> dict[str, Any]:
        files = [
            {"name": as_text(source), "frames": self._covers[source].frame_count} for source in self._sources
        ]
        return {"files": files, "table": as_text(self._table)}

    def tracks(self, file: int) -> list[dict[str, Any]]:
        return [
            {
                "id": int(rows["track"][0]),
                "span": rows["frame"][[0, -1]].tolist(),
                "kept": bool(rows["is_kept"].all()),
            }
            for rows in self._covers[self._sources[file]].by_track()
        ]

    def frame(self, file: int, frame: int) -> list[dict[str, Any]]:
        return [
            {"track": track, "box": box.tolist(), "ellipse": is_ellipse, "kept": is_kept}
            for track, _, box, is_ellipse, is_kept, _ in self._in_frame(file, frame).tolist()
        ]

    def picture(self, file: int, frame: int) -> Content:
        return self._frames.get(self._sources[file], frame)

    def place(self, file: int, frame: int, box: list[float], track: int | None = None) -> int:
        """Sets a track's box in one frame. Without a track it begins one, whose whole rectangle is hidden."""
        with self._lock:
            covers, (x, y, width, height) = self._covers[self._sources[file]], map(float, box)
            if not (frame < covers.frame_count and np.isfinite([x, y, width, height]).all()):
                raise ValueError("there is no such frame, or the box is not four numbers")
            row, rows = new_track(frame, np.array([[x, y, x + width, y + height]]), False), covers.rows
            row["track"] = next(self._unused_tracks) if track is None else track
            for shown in self._in_frame(file, frame):
                if shown["track"] == track:
                    row[["is_ellipse", "is_kept"]] = shown[["is_ellipse", "is_kept"]]
            rows = np.concatenate([rows[(rows["track"] != track) | (rows["frame"] != frame)], row])
            self._change(file, rows[np.lexsort([rows["frame"], rows["track"]])])
            return int(row["track"][0])

    def keep(self, file: int, track: int, kept: bool) -> None:
        with self._lock:
            rows = self._covers[self._sources[file]].rows.copy()
            rows["is_kept"][rows["track"] == track] = kept
            self._change(file, rows)

    def remove(self, file: int, track: int) -> None:
        with self._lock:
            rows = self._covers[self._sources[file]].rows
            self._change(file, rows[rows["track"] != track])

    def undo(self) -> int | None:
        """Gives the file that has changed."""
        with self._lock:
            if not self._history:
                return None
            self._save(*self._history[-1])
            return self._sources.index(self._history.pop()[0])

    def rendering(self) -> dict[str, Any]:
        return self._rendering

    def render(self) -> dict[str, Any]:
        with self._lock:
            if not self._rendering["is_running"]:
                self._rendering = {"is_running": True, "progress": 0, "lines": [], "error": ""}
                covers = {source: self._covers[source] for source in self._sources}
                self._renderer = Thread(target=self._render, args=(covers, self._rendering))
                self._renderer.start()
            return self._rendering

    def close(self) -> None:
        self._is_closed.set()
        if self._renderer:
            self._renderer.join()
        if self._rendering["progress"] < 1:
            say(f"The copies do not have these covers yet. To render them, give --covers {self._table}")

    def _in_frame(self, file: int, frame: int) -> Rows:
        covers, filled = self._covers[self._sources[file]], self._filled
        if filled is None or filled[0] is not covers:
            self._filled = filled = covers, covers.filled()
        return np.asarray(filled[1][filled[1]["frame"] == frame])

    def _change(self, file: int, rows: Rows) -> None:
        source = self._sources[file]
        before = self._covers[source]
        self._save(source, replace(before, rows=rows))
        self._history.append((source, before))

    def _save(self, source: Path, covers: Covers) -> None:
        if self._table.read_bytes() != self._saved:
            raise ValueError(f"another program has changed {self._table}; start again with --covers")
        content = table_bytes(self._table, {**self._covers, source: covers})
        with atomic_write(self._table) as file:
            file.write(content)
        self._saved, self._covers[source] = content, covers
        self._rendering.update(progress=0, lines=[])

    def _render(self, covers: dict[Path, Covers], state: dict[str, Any]) -> None:
        step = 0.999 / sum(own.frame_count for own in covers.values())

        def on_frame() -> None:
            state["progress"] += step
            if self._is_closed.is_set():
                raise ValueError("the rendering was stopped")

        for source in covers:
            try:
                self._copies[source].parent.mkdir(parents=True, exist_ok=True)
                render(
                    source,
                    self._copies[source],
                    partial(covers.__getitem__, source),
                    self._style,
                    self._threads,
                    on_frame,
                )
                state["lines"].append(as_text(f"Wrote {self._copies[source]}"))
                say(state["lines"][-1])
            except FILE_ERRORS as error:
                state["error"] = as_text(describe(error))
                say(f"Error: {state['error']}")
        if any(own is not self._covers[source] for source, own in covers.items()):
            state["error"] = state["error"] or "The covers changed meanwhile, so render again."
        state.update(is_running=False, progress=0 if state["error"] else 1)


def review_covers(
    table: Path,
    covers: Mapping[Path, Covers],
    copies: Mapping[Path, Path],
    style: str,
    threads: int,
    port: int,
    opens_browser: bool,
) -> None:
    if not holds_only(table, list(covers)):
        raise ValueError(
            f"{table}: the page would drop its other files or columns; give --save-covers for a new table"
        )
    review = Review(table, covers, copies, style, threads)
    api: Api = {
        "GET files": review.files,
        "GET files/{file:int}/tracks": review.tracks,
        "GET files/{file:int}/frames/{frame:int}": review.frame,
        "GET files/{file:int}/frames/{frame:int}/picture": review.picture,
        "POST files/{file:int}/frames/{frame:int}": review.place,
        "POST files/{file:int}/tracks/{track:int}/keep": review.keep,
        "POST files/{file:int}/tracks/{track:int}/remove": review.remove,
        "POST undo": review.undo,
        "GET rendering": review.rendering,
        "POST rendering": review.render,
    }
    try:
        serve("review.html", api, port, opens_browser)
    finally:
        review.close()
