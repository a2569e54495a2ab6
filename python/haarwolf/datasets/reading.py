"""Reading a data set, for users and for the commands."""

from collections.abc import Iterable

from haarwolf._files import StrPath
from haarwolf.datasets.boxes import read_boxes
from haarwolf.datasets.dataset import Dataset


def read_for_training(
    path: StrPath,
    split: str | None = None,
    labels: Iterable[str] | None = None,
    window: tuple[int, int] | None = None,
) -> tuple[Dataset, Dataset | None]:
    """The photos to train on, never the test split, and the validation split if there is one."""
    if split is not None:
        raise ValueError(f"{path}: it has no split called {split!r}")
    return Dataset.from_lists(*read_boxes(path, window, next(iter(labels or ()), None))), None
