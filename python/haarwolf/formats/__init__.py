"""Loading and saving models."""

from haarwolf.formats.models import (
    bundled_card,
    bundled_names,
    check_destination,
    check_replaceable_by,
    load,
    load_detector,
    save,
)

__all__ = [
    "bundled_card",
    "bundled_names",
    "check_destination",
    "check_replaceable_by",
    "load",
    "load_detector",
    "save",
]
