"""Small, fast vision models that train on a CPU: object detectors and LBP + SVM classifiers."""

from importlib import import_module
from typing import Any

from haarwolf._core import __version__ as __version__

# Names load on first use, so that detecting never imports scikit-learn.
_HOMES = {
    "BoundarySampler": "svm",
    "Cascade": "detection",
    "Dataset": "datasets",
    "Detections": "detection",
    "Detector": "detection",
    "GreyWolfSearchCV": "search",
    "IMEDTransformer": "features.imed",
    "LBPClassifier": "classifier",
    "LBPHistograms": "features.histograms",
    "Photo": "datasets",
    "ReducedSVC": "svm",
    "VideoFrame": "video",
    "blur": "covering",
    "blur_image": "covering",
    "detect_video": "video",
    "evaluate": "evaluation",
    "grey_wolf": "search",
    "imed_distance": "features.imed",
    "imed_transform": "features.imed",
    "lbp": "features.lbp",
    "load": "formats",
    "particle_swarm": "search",
    "read_boxes": "datasets.boxes",
    "read_dataset": "datasets",
    "reduce_svm": "svm",
    "save": "formats",
    "train_cascade": "training",
    "train_detector": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'haarwolf' has no attribute {name!r}")
    return getattr(import_module(f"haarwolf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
