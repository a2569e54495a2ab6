"""What every reader of boxes fills in, whatever the format."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from haarwolf.datasets.listing import Listing, refuse


class Annotations:
    """Boxes by image, in the order met. Faults are gathered, so that one message can count them all."""

    def __init__(self) -> None:
        self._images: dict[Path, tuple[str, list[Sequence[float]], list[str]]] = {}
        self._faults: list[str] = []
        self._entries = 0
        self.labels: set[str] = set()

    @contextmanager
    def entry(self, where: str) -> Iterator[str]:
        self._entries += 1
        try:
            yield where
        except (OSError, ValueError) as error:
            self._faults.append(str(error) if str(error).startswith(where) else f"{where}: {error}")

    def add(self, image: Path, boxes: Sequence[Sequence[float]], where: str) -> None:
        if not all(len(box) == 4 and all(map(math.isfinite, box)) for box in boxes):
            raise ValueError("a box must be four finite numbers")
        _, all_boxes, origins = self._images.setdefault(image, (where, [], []))
        all_boxes += boxes
        origins += [where] * len(boxes)

    def wants(self, found: str, label: str | None) -> bool:
        self.labels.add(found)
        return label in (None, found)

    def lists(self) -> tuple[Listing[Path], Listing[NDArray[np.float64]]]:
        refuse(self._faults, self._entries, "entries cannot be read")
        entries = self._images.values()
        return (
            Listing(self._images, [[where] for where, _, _ in entries]),
            Listing(
                [np.array(boxes, float).reshape(-1, 4) for _, boxes, _ in entries],
                [lines for _, _, lines in entries],
            ),
        )
