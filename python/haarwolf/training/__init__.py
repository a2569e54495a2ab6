"""Training detectors from labelled photos."""

from haarwolf.training.haar import train_cascade
from haarwolf.training.trainer import train_detector

__all__ = ["train_cascade", "train_detector"]
