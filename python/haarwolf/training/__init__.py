"""Training detectors from labelled photos."""

from haarwolf.training.cascade import train_cascade
from haarwolf.training.trainer import train_detector

__all__ = ["train_cascade", "train_detector"]
