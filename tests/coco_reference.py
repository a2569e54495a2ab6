"""Average precision by pycocotools."""

import contextlib
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_precisions(classes, truth, found):
    """AP for each IoU and class, NaN for a class with no objects, with no limit on detections.

    ``truth`` has rows of photo, class name, box and iscrowd; ``found`` of photo, class name, box and score.
    """
    true_set = COCO()
    true_set.dataset = {
        "info": {},
        "images": [{"id": photo} for photo in sorted({row[0] for row in [*truth, *found]})],
        "categories": [{"id": at} for at in range(len(classes))],
        "annotations": [
            {
                "id": at,
                "image_id": photo,
                "category_id": classes.index(name),
                "bbox": box,
                "iscrowd": crowd,
                "area": 1,
            }
            for at, (photo, name, box, crowd) in enumerate(truth, 1)
        ],
    }
    results = [
        {"image_id": photo, "category_id": classes.index(name), "bbox": box, "score": score}
        for photo, name, box, score in found
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        true_set.createIndex()
        scorer = COCOeval(true_set, true_set.loadRes(results), "bbox")
        scorer.params.maxDets, scorer.params.areaRng = [len(found)], [[0, 1e10]]
        scorer.evaluate()
        scorer.accumulate()
    precisions = scorer.eval["precision"][..., 0, 0].mean(axis=1)
    return np.where(precisions < 0, np.nan, precisions)
