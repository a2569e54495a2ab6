"""Loading and saving models."""

from haarwolf.formats.models import (
    CLASSIFIERS,
    DETECTORS,
    INSPECTORS,
    bundled_card,
    bundled_names,
    check_destination,
    check_replaceable_by,
    load,
    load_detector,
    save,
)

__all__ = [
    "CLASSIFIERS",
    "DETECTORS",
    "INSPECTORS",
    "bundled_card",
    "bundled_names",
    "check_destination",
    "check_replaceable_by",
    "load",
    "load_detector",
    "save",
]
