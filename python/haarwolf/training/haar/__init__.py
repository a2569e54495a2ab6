"""Training an OpenCV-compatible cascade over Haar or LBP features."""

from haarwolf.training.haar.train import DEFAULT_STAGES, MAX_STAGES, train_cascade

__all__ = ["DEFAULT_STAGES", "MAX_STAGES", "train_cascade"]
