"""What a model answers for the pictures in ``models/answers``.

The pictures are drawn, or made of scikit-image's sample photos, which are in the public domain or CC0.
"""

from pathlib import Path

import numpy as np

MODELS = Path(__file__).parent / "models"
ANSWERS = MODELS / "answers"
NETWORK_CLASSIFIER, INSPECTOR = MODELS / "network-classifier-v5.npz", MODELS / "inspector-v5.npz"
SETTINGS = {
    "default": {},
    "everything": {"min_score": -np.inf},
    "limited": {"min_score": -np.inf, "min_size": 30, "max_size": 70},
    "rotated": {"min_score": -np.inf, "angles": (0, 30, -90)},
}


def answers_of(detector):
    answers = {"min_score": np.array(detector.min_score)}
    for picture in ("drawn", "faces"):
        for name, settings in SETTINGS.items():
            found = detector.detect(ANSWERS / f"{picture}.png", n_jobs=1, **settings)
            for column in ("scores", "frames", "angles", "labels", "landmarks"):
                if (values := getattr(found, column)) is not None:
                    answers[f"{picture} {name} {column}"] = values
    return answers


def whole_image_answers(classifier, inspector):
    pictures = [ANSWERS / f"{name}.png" for name in ("part-good", "part-bad", "drawn", "faces")]
    results = inspector.inspect_many(pictures)
    return {
        "probabilities": classifier.predict_proba(pictures),
        "confidences": classifier.classify(pictures)[1],
        "scores": np.array([each.score for each in results]),
        "heatmap": results[1].heatmap[::8, ::8],
    }


def outline_answers(detector, outliner, jobs=1):
    found = detector.detect(ANSWERS / "leaves.png", outlines=True, n_jobs=jobs)
    alone = outliner.outline(ANSWERS / "faces.png", [[20, 30, 40, 30], [10, 5, 150, 120]], n_jobs=jobs)
    return {"frames": found.frames, "outlines": np.vstack(found.outlines), "alone": np.vstack(alone)}
