"""The image classifier: LBP histograms, a tuned Gaussian SVM, and its compression."""

from haarwolf.classifier.estimator import LBPClassifier
from haarwolf.features.histograms import View

__all__ = ["LBPClassifier", "View"]
