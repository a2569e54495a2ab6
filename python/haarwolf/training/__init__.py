"""Training detectors from marked photos."""

from haarwolf.training.haar import train_cascade

__all__ = ["train_cascade"]
