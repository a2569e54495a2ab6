"""Training an inspector. No weights are learnt: it remembers patches of good parts."""

from haarwolf.training.inspector.train import train_inspector

__all__ = ["train_inspector"]
