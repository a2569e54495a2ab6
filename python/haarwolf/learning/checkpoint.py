"""A training in rounds, and the file that lets a stopped one go on."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from haarwolf._archive import read_arrays, write_arrays
from haarwolf._files import StrPath, atomic_write, check_writable
from haarwolf._progress import Monitor
from haarwolf._state import State, field


class Run(Protocol):
    """A training of any kind, in rounds between which it can be saved. A round may drop the later costs."""

    costs: list[float]

    @property
    def done(self) -> int: ...
    def do_round(self, advance: Callable[[float], object]) -> None: ...
    def finished_arrays(self) -> State: ...
    def to_state(self) -> State: ...
    def restore(self, state: Mapping[str, NDArray[Any]]) -> None: ...


class Checkpoint:
    """Holds a trainer's state, and gives it back only to a run with the same settings and data.

    ``settings`` are JSON values by name. ``digests`` name parts of the data, in the plural.
    """

    def __init__(self, path: StrPath, settings: Mapping[str, object], digests: Mapping[str, str]) -> None:
        self.path = Path(path)
        # As they will be read back, with lists for tuples.
        self._settings = json.loads(json.dumps(dict(settings)))
        self._digests = dict(digests)

    def save(self, state: State) -> None:
        inputs = np.array(json.dumps({**self._settings, **self._digests}))
        with atomic_write(self.path) as file:
            write_arrays({"inputs": inputs, **state}, file, compress=False)

    def restore(self, take_state: Callable[[Mapping[str, NDArray[Any]]], None]) -> None:
        """Hands the saved state to ``take_state``. A ValueError from there is given the file's name."""
        try:
            with self.path.open("rb") as file:
                state = read_arrays(file)
            self._check_inputs(json.loads(str(field(state, "inputs", "U"))))
            take_state(state)
        except ValueError as error:
            raise ValueError(f"{self.path}: cannot resume: {error}") from error

    def _check_inputs(self, before: Any) -> None:
        if not isinstance(before, dict) or before.keys() != {*self._settings, *self._digests}:
            raise ValueError("it was written by another trainer, or by another version of this one")
        changes = [
            f"{name} was {before[name]} and is now {value}"
            for name, value in self._settings.items()
            if before[name] != value
        ] or [f"the {name} differ" for name, digest in self._digests.items() if before[name] != digest]
        if changes:
            raise ValueError(", ".join(changes))


def check_checkpoint(path: StrPath | None, resume: bool) -> None:
    """Raise before any work if the checkpoint could not be written, or would replace an earlier run's."""
    if path is not None:
        check_writable(path)
        if not resume and Path(path).exists() and Path(path).stat().st_size:
            raise FileExistsError(
                f"{path}: holds the progress of an earlier training. To go on from it, add --resume "
                "(resume=True in Python); to start afresh, delete it"
            )
    elif resume:
        raise ValueError("resume needs a checkpoint")


def finish(
    run: Run, saved: Checkpoint | None, resume: bool, monitor: Monitor, description: str = "training"
) -> State:
    """Does the rounds that are left, and gives the model's arrays."""
    if saved and resume and saved.path.exists():
        saved.restore(run.restore)
        monitor.say(f"Resuming after round {run.done} of {len(run.costs)}.")
    with monitor.share_bar(sum(run.costs[run.done :]), description) as bar:
        while run.done < len(run.costs):
            run.do_round(bar.update)
            if saved:
                saved.save(run.to_state())
    return run.finished_arrays()
