"""What the writers of pages and of videos have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from haarwolf.media.images import Pixels


class Plane(NamedTuple):
    """Samples of an upright frame, which may have fewer rows and columns than it has pixels."""

    # Of shape (rows, columns) or (rows, columns, channels).
    samples: NDArray[Any]
    pixels_per_sample: int
    black: int | tuple[int, ...]


Painter = Callable[[Plane], None]


class Writer(Protocol):
    def add_painted(self, paint: Painter) -> None:
        """Add the source's next frame, after ``paint`` has changed each of its planes in place."""

    def add_instead(self, rgb: Pixels) -> None:
        """Add these pixels in place of the source's next frame."""

    def finish(self) -> None: ...

    def close(self) -> None: ...


def changed_while_read(source: object) -> ValueError:
    return ValueError(f"{source}: the file changed while it was being read")
