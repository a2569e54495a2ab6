"""The file that lets a stopped training go on."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from haarwolf._files import StrPath, atomic_write
from haarwolf._state import field
from haarwolf.formats.npz import read_arrays, write_arrays
from haarwolf.training.backgrounds import Backgrounds
from haarwolf.training.objects import Windows
from haarwolf.training.recipe import Recipe
from haarwolf.training.run import Run


class Checkpoint:
    """It holds what the stages made. The positives are cut again, and must come out the same."""

    def __init__(
        self, path: StrPath, recipe: Recipe, enhance: object, windows: Windows, backgrounds: Backgrounds
    ) -> None:
        self.path = Path(path)
        self._settings = json.loads(json.dumps({**asdict(recipe), "enhance": repr(enhance)}))
        objects = hashlib.sha256(windows.positives.data)
        objects.update(windows.held_out.data)
        self._digests = {"images or boxes": objects.hexdigest(), "backgrounds": backgrounds.digest}

    def save(self, run: Run) -> None:
        inputs = np.array(json.dumps({**self._settings, **self._digests}))
        with atomic_write(self.path) as file:
            write_arrays({"inputs": inputs, **run.to_state()}, file, compress=False)

    def restore(self, run: Run) -> None:
        try:
            with self.path.open("rb") as file:
                state = read_arrays(file)
            before = json.loads(str(field(state, "inputs", "U")))
            changes = [
                f"{name} was {before.get(name)} and is now {value}"
                for name, value in self._settings.items()
                if before.get(name) != value
            ] or [
                f"the {name} differ" for name, digest in self._digests.items() if before.get(name) != digest
            ]
            if changes:
                raise ValueError(", ".join(changes))
            run.restore(state)
        except ValueError as error:
            raise ValueError(f"{self.path}: cannot resume: {error}") from error
