"""The image classifiers: a fine-tuned network, and the paper's LBP histograms with a tuned SVM."""

from haarwolf.classifier.base import ImageClassifier
from haarwolf.classifier.estimator import LBPClassifier
from haarwolf.classifier.network import Classifier, Embeddings
from haarwolf.features.histograms import View

__all__ = ["Classifier", "Embeddings", "ImageClassifier", "LBPClassifier", "View"]
