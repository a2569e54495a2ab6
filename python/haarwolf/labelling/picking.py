"""What the page that draws lines and zones asks of the server. It writes no file."""

import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

from haarwolf.counting.shapes import Shapes, as_numbers
from haarwolf.labelling.pictures import Frames, encoded
from haarwolf.labelling.server import Api, Content, as_text, serve
from haarwolf.media.images import Pixels, find_images
from haarwolf.media.video.correction import TimedPixels
from haarwolf.media.video.kinds import kind_of
from haarwolf.media.video.live_source import LiveSource
from haarwolf.media.video.sources import count_frames, read_frames, read_live

# A camera needs this many seconds to find its exposure.
_WARM_UP = 1.0


class Picking:
    def __init__(self, source: Path | LiveSource, shapes: Shapes) -> None:
        if isinstance(source, Path) and source.is_dir():
            if (photo := next(find_images(source), None)) is None:
                raise ValueError(f"{source}: the folder holds no photos; name one of its videos")
            source = photo
        first = _first_frame(source)
        self._source, self._frames, self._first = source, Frames(), encoded(first)
        self._size = first.shape[1], first.shape[0]
        self._count = (count_frames(source, kind_of(source)) or 1) if isinstance(source, Path) else 1
        shapes.check_in_view(self._size)
        self.shapes, self.is_done = shapes, Event()

    def start(self) -> dict[str, Any]:
        shapes = [
            {"kind": kind, "name": "" if name == as_numbers(points) else as_text(name), "points": points}
            for kind, name, points in _listed(self.shapes)
        ]
        return {"name": as_text(self._source), "frames": self._count, "shapes": shapes}

    def picture(self, frame: int) -> Content:
        source = self._source
        return self._frames.get(source, frame) if frame and isinstance(source, Path) else self._first

    def change(self, shapes: list[dict[str, Any]]) -> str:
        """Takes them all, if the command would, and gives their options."""
        texts = (
            [f"{own['name']}={as_numbers(own['points'])}" for own in shapes if own["kind"] == kind]
            for kind in ("line", "zone")
        )
        checked = Shapes.of(*texts)
        checked.check_in_view(self._size)
        self.shapes = checked
        return _options(checked)


def pick_shapes(source: Path | LiveSource, shapes: Shapes, port: int, opens_browser: bool) -> str:
    """Serves the page until its button Done or Ctrl-C, and gives the options for what was drawn."""
    picking = Picking(source, shapes)
    api: Api = {
        "GET start": picking.start,
        "GET frames/{frame:int}": picking.picture,
        "POST shapes": picking.change,
        "POST done": picking.is_done.set,
    }
    serve("pick.html", api, port, opens_browser, picking.is_done)
    return _options(picking.shapes)


def _first_frame(source: Path | LiveSource) -> Pixels:
    is_camera = isinstance(source, LiveSource) and source.camera is not None
    with closing(read_frames(source) if isinstance(source, Path) else read_live(source)) as frames:
        pictures = (frame for frame in frames if isinstance(frame, TimedPixels))
        return next(frame.pixels for frame in pictures if not is_camera or (frame.time or 0) >= _WARM_UP)


def _listed(shapes: Shapes) -> list[tuple[str, str, list[list[float]]]]:
    return [
        *(("line", name, list(map(list, line))) for name, line in shapes.lines.items()),
        *(("zone", name, zone.corners.tolist()) for name, zone in shapes.zones.items()),
    ]


def _options(shapes: Shapes) -> str:
    """Quoted for this system's shell."""
    words: list[str] = []
    for kind, name, points in _listed(shapes):
        numbers = as_numbers(points)
        words += f"--{kind}", numbers if name == numbers else f"{name}={numbers}"
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
