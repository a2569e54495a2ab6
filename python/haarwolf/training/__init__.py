"""Training models from photos."""

from haarwolf.training.cascade import train_cascade
from haarwolf.training.classifier import train_classifier
from haarwolf.training.inspector import train_inspector
from haarwolf.training.trainer import train_detector

__all__ = ["train_cascade", "train_classifier", "train_detector", "train_inspector"]
