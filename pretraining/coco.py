"""The COCO photos that bundled models learn from, and those that validate them."""

from pathlib import Path

import haarwolf as hw

# COCO's classes have numbers for names, which must not be taken for a user's classes of those numbers.
PREFIX = "pretraining "
_HELD_OUT_EVERY = 25


def read_coco(data: Path) -> tuple[hw.Dataset, hw.Dataset]:
    """Its classes are named by their numbers in YOLO's order."""
    photos = hw.read_dataset(data / "sets/coco")
    others = [index for index in range(len(photos)) if index % _HELD_OUT_EVERY]
    return photos[others], photos[::_HELD_OUT_EVERY]


def unprefixed(model: object) -> hw.Detector:
    assert isinstance(model, hw.Detector)
    return model._renamed([name.removeprefix(PREFIX) for name in model.classes])
