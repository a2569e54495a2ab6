"""The boxes that a model suggests. Here a wrong one costs more than a slow one."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from haarwolf.detection import BaseDetector, Detections
from haarwolf.detection.iou import ious
from haarwolf.media.images import Pixels

# Of the working size. A model from few photos makes other mistakes at each.
_ZOOMS = (0.8, 1.0, 1.25)
_SAME_OBJECT_IOU = 0.47
# Of the lowest threshold. A weaker box has no vote.
_VOTING_SHARE = 0.25


def suggest(model: BaseDetector, pixels: Pixels, weakest: float = math.inf) -> Detections:
    """Those that reach their threshold, or else ``weakest``."""
    lowest = min(model.min_scores.values(), default=model.min_score)
    if len(variants := _zoomed(model)) == 1:
        found = model.detect(pixels, min_score=min(weakest, lowest), n_jobs=1)
    else:
        found = fused(
            [own.detect(pixels, min_score=min(weakest, _VOTING_SHARE * lowest), n_jobs=1) for own in variants]
        )
    return found[found.scores >= np.minimum(model.thresholds(found), weakest)]


def fused(views: list[Detections]) -> Detections:
    """Weighted boxes fusion: each object's mean box, and its mean score with 0 for a view that missed it."""
    votes = Detections.concatenate(views)
    view_of = np.repeat(np.arange(len(views)), [len(view) for view in views])
    class_ids, is_free = votes.class_ids, np.ones(len(votes), bool)
    leaders, frames, scores = [], [], []
    for best in np.argsort(-votes.scores, kind="stable").tolist():
        if is_free[best]:
            is_near = ious(votes.frames[best], votes.frames) >= _SAME_OBJECT_IOU
            same = np.flatnonzero(is_free & is_near & (class_ids == class_ids[best]))
            is_free[same] = False
            by_view = np.zeros(len(views))
            np.maximum.at(by_view, view_of[same], votes.scores[same])
            leaders.append(best)
            frames.append(np.average(votes.frames[same], axis=0, weights=votes.scores[same]))
            scores.append(by_view.mean())
    found = replace(votes[leaders], frames=np.array(frames), scores=np.array(scores))
    return found[np.argsort(-found.scores, kind="stable")]


@lru_cache(1)
def _zoomed(model: BaseDetector) -> tuple[BaseDetector, ...]:
    return tuple(dict.fromkeys(map(model._resized, _ZOOMS)))
