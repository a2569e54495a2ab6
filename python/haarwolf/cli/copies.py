"""Where each input's copy goes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from haarwolf._files import FILE_ERRORS
from haarwolf._names import OutputNames, folded_path
from haarwolf._progress import say
from haarwolf.cli.console import Failures, input_files
from haarwolf.covering.signature import fingerprint_of, origin_in
from haarwolf.media.images.folders import passed_over
from haarwolf.media.video.kinds import MEDIA_SUFFIXES, MediaKind, kind_of
from haarwolf.media.video.writing import output_suffix


class Job(NamedTuple):
    source: Path
    kind: MediaKind
    destination: Path


def plan_copies(inputs: Iterable[Path], output: Path, failures: Failures) -> Iterator[Job]:
    """A folder's files keep their places within it."""
    places: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        for source in _sources(given, output, failures):
            place = source.name if source == given else source.relative_to(given)
            places.setdefault(source.resolve(), (source, output / place))
    # Only the copies of other inputs are stepped round. Any other file there would pass for the result.
    sources, names = set(map(folded_path, places)), OutputNames(origin_in)
    for source, wanted in places.values():
        try:
            kind = kind_of(source)
            if not source.is_file():
                source.stat()
                raise ValueError(f"{source}: is not an ordinary file")
            destination = names.take(
                wanted.with_suffix(output_suffix(source, kind)), partial(fingerprint_of, source)
            )
            if folded_path(destination) in sources:
                raise ValueError(f"{source}: its copy would replace an input; choose another output folder")
        except FILE_ERRORS as error:
            failures.report(error)
        else:
            yield Job(source, kind, destination)


def _sources(given: Path, output: Path, failures: Failures) -> Iterator[Path]:
    """The files that one input stands for. Every other file in it is named, since it gets no copy."""
    # The output folder may lie inside this one, and hold an earlier run's copies.
    holds_output = output.resolve().is_relative_to(given.resolve())
    for source in input_files([given], failures, MEDIA_SUFFIXES):
        if holds_output and source.resolve().is_relative_to(output.resolve()) and origin_in(source):
            say(f"Passed over {source}: it is an earlier copy")
        else:
            yield source
    # What is no folder has nothing to pass over, and one that cannot be read has been reported.
    with suppress(OSError):
        for path, reason in passed_over(given, MEDIA_SUFFIXES):
            say(f"Passed over {path}: {reason}")
