"""The default model finds faces, which someone who came for people or cars may not know."""

from threading import Lock

import click
from click.core import ParameterSource

from haarwolf._progress import say

# A live source has no end to wait for.
_PATIENCE = 250


class FaceHint:
    """Names `street` once, if the command was given no model and finds nothing."""

    def __init__(self) -> None:
        self._is_due = click.get_current_context().get_parameter_source("model") is ParameterSource.DEFAULT
        self._pictures, self._lock = 0, Lock()

    def note(self, found: int) -> None:
        """Takes the number of objects in a photo or a frame, from any thread."""
        with self._lock:
            self._is_due &= not found
            self._pictures += 1
            if self._pictures == _PATIENCE:
                self.tell()

    def tell(self) -> None:
        if self._is_due and self._pictures:
            say("The default model found no face. For people and vehicles, give --model street.")
            self._is_due = False
