"""Working through a command's inputs in order, so that a bad one does not stop the rest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from haarwolf._files import FILE_ERRORS
from haarwolf._parallel import backend_is_chosen, map_images, thread_count
from haarwolf._progress import progress
from haarwolf.cli.console import Failures
from haarwolf.media.video.kinds import MediaKind
from haarwolf.media.video.sources import count_frames

Result = TypeVar("Result")
OnFrame = Callable[[], object]


def each_file(
    paths: Sequence[Path],
    kinds: Mapping[Path, MediaKind],
    do_photo: Callable[[Path, int], Result],
    do_frames: Callable[[Path, int, OnFrame], Result],
    jobs: int | None,
    failures: Failures,
    readings: int = 1,
) -> Iterator[tuple[Path, Result]]:
    """Photos are done side by side, or on joblib's cluster. A video has every thread.

    Each function is given the threads that it may use. ``do_frames`` reads its file ``readings`` times.
    """

    def with_bar(path: Path, threads: int) -> Result:
        frames = count_frames(path, kinds[path])
        with progress(frames and readings * frames, "frame", path.name) as bar:
            return do_frames(path, threads, bar.update)

    with progress(len(paths), "file") as bar:
        for is_photo, group in groupby(paths, lambda path: kinds[path] is MediaKind.PHOTO):
            run = list(group)
            results = (
                map_images(partial(_attempt, do_photo), run, None if backend_is_chosen() else jobs)
                if is_photo
                else (_attempt(with_bar, path, thread_count(jobs)) for path in run)
            )
            for path, result in zip(run, results, strict=True):
                bar.update()
                if isinstance(result, Exception):
                    failures.report(result)
                else:
                    yield path, result


def each_photo(
    paths: Sequence[Path], do_photo: Callable[[Path, int], Result], jobs: int | None, failures: Failures
) -> Iterator[tuple[Path, Result]]:
    kinds = dict.fromkeys(paths, MediaKind.PHOTO)
    return each_file(paths, kinds, do_photo, lambda path, threads, _: do_photo(path, threads), jobs, failures)


def _attempt(work: Callable[[Path, int], Result], path: Path, threads: int) -> Result | Exception:
    try:
        return work(path, threads)
    except BrokenPipeError:
        raise
    except FILE_ERRORS as error:
        is_named = isinstance(error, OSError) or str(path) in str(error)
        return error if is_named else ValueError(f"{path}: {error}")
