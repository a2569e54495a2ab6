"""The classifier that fine-tunes a network, and that network's frozen features."""

from haarwolf.classifier.network.embeddings import Embeddings
from haarwolf.classifier.network.estimator import Classifier
from haarwolf.classifier.network.mislabelled import find_doubts

__all__ = ["Classifier", "Embeddings", "find_doubts"]
