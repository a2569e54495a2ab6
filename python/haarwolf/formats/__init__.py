"""Loading and saving models."""

import io
import os
from pathlib import Path
from typing import Any

from haarwolf._files import StrPath, atomic_write
from haarwolf._state import Model
from haarwolf.formats import npz


def load(source: StrPath | bytes) -> Any:
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        return npz.read_model(io.BytesIO(data))
    except ValueError as error:
        raise ValueError(f"{'model' if isinstance(source, bytes) else os.fspath(source)}: {error}") from error


def save(model: Model, path: StrPath) -> None:
    with atomic_write(path) as file:
        npz.write_model(model, file)
