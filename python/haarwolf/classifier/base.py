"""What both kinds of classifier do once they are trained."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from haarwolf._types import Floats
from haarwolf.classifier.framing import Framer, checked_boxes
from haarwolf.detection import SupportsDetect, as_detector
from haarwolf.features.histograms import Images
from haarwolf.media.images import ImageLike, as_grey, as_pixels


class Answers(NamedTuple):
    # Of shape (images, classes).
    logits: Floats
    is_known: NDArray[np.bool_]


class ImageClassifier(ClassifierMixin, BaseEstimator, ABC):
    classes_: NDArray[Any]
    unknown: bool
    _framer: Framer

    @property
    @abstractmethod
    def _sees_colour(self) -> bool: ...

    @abstractmethod
    def _answer(self, X: Images, bgr: bool, checks_bounds: bool) -> Answers: ...

    def predict(self, X: Images, *, bgr: bool = False) -> NDArray[Any]:
        """The likeliest label of each image, however unlike the training images it is."""
        best = self._answer(X, bgr, checks_bounds=False).logits.argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def predict_proba(self, X: Images, *, bgr: bool = False) -> Floats:
        """Calibrated confidences, of shape (n_images, n_classes)."""
        confidences: Floats = softmax(self._answer(X, bgr, checks_bounds=False).logits, axis=1)
        return confidences

    def score(
        self, X: Images, y: ArrayLike, sample_weight: ArrayLike | None = None, *, bgr: bool = False
    ) -> float:
        """The share of the images that :meth:`predict` gets right."""
        return float(accuracy_score(y, self.predict(X, bgr=bgr), sample_weight=sample_weight))

    def classify(self, X: Images, *, bgr: bool = False) -> tuple[NDArray[Any], Floats]:
        """The label of each image, and the confidence in it.

        An unknown image gets the label ``""`` and a confidence of 0. If the classes are not text, the
        labels then become an array of objects.
        """
        logits, is_known = self._answer(X, bgr, checks_bounds=self.unknown)
        labels = self.classes_[logits.argmax(axis=1)]
        if not is_known.all():
            labels = labels if labels.dtype.kind == "U" else labels.astype(object)
            labels[~is_known] = ""
        return labels, softmax(logits, axis=1).max(axis=1) * is_known

    def classify_boxes(
        self,
        image: ImageLike,
        boxes: ArrayLike,
        cascade: SupportsDetect,
        angles: ArrayLike | None = None,
        *,
        bgr: bool = False,
    ) -> tuple[NDArray[Any], Floats]:
        """:meth:`classify` for what a detector found in an image, framed as the training images were.

        Parameters
        ----------
        boxes : array of shape (n, 4)
            x, y, width and height. ``Detections.frames`` is best, since the edge does not cut those.
        cascade : detector
            The one that found the boxes.
        angles : array of shape (n,)
            How far each object is rotated, in degrees counter-clockwise.
        """
        check_is_fitted(self)
        if not isinstance(cascade, SupportsDetect):
            raise ValueError(
                f"cascade must be the detector that found the boxes, not {type(cascade).__name__}"
            )
        frames, rotations = checked_boxes(boxes, angles)
        pixels = (as_pixels if self._sees_colour else as_grey)(image, bgr=bgr)
        return self.classify(self._framer.crops(pixels, frames, rotations, as_detector(cascade)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
