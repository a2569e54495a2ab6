"""Writing a file's copy with its covers on it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from haarwolf._files import atomic_write
from haarwolf.covering.covers import Covers
from haarwolf.covering.paint import paint
from haarwolf.covering.signature import blank_comment, fingerprint_of, is_as_signed, origin_in, sign
from haarwolf.media.video.writing import rewritten_to


def render(
    source: Path,
    destination: Path,
    get_covers: Callable[[], Covers],
    style: str,
    threads: int,
    on_frame: Callable[[], object] = int,
) -> Covers:
    """The covers may take long to find, so they are asked for once the copy is known to be possible."""
    _check_paths(source, destination)
    fingerprint = fingerprint_of(source)
    with atomic_write(destination) as file:
        with rewritten_to(file, source, destination, blank_comment(fingerprint), threads) as writer:
            covers = get_covers()
            if covers.fingerprint != fingerprint:
                raise ValueError(f"{source}: has changed since its covers were made")
            for rows in covers.by_frame():
                writer.add_painted(partial(paint, rows, style))
                on_frame()
        sign(file)
        # A video takes long enough for the earlier copy to have been retouched meanwhile.
        _check_paths(source, destination)
    return covers


def _check_paths(source: Path, destination: Path) -> None:
    if source.exists() and not source.is_file():
        raise ValueError(f"{source}: is not an ordinary file")
    if destination.is_file() and destination.stat().st_size:
        if source.exists() and destination.samefile(source):
            raise ValueError(f"{source}: the output would replace this input; write it somewhere else")
        if origin_in(destination) is None:
            raise FileExistsError(f"{destination}: exists, and was not written by blur; move it away first")
        if not is_as_signed(destination):
            raise FileExistsError(
                f"{destination}: may have been retouched since blur wrote it; move it away for a new copy"
            )
