"""Training a Detector: boosted trees that propose boxes, and two networks that judge them."""

from haarwolf.training.two_step.trainer import train_detector

__all__ = ["train_detector"]
