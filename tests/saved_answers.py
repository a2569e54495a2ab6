"""What a detector finds in the two pictures in ``models/answers``, under a range of settings.

The pictures are made of scikit-image's sample photos, which are in the public domain or CC0.
"""

from pathlib import Path

import numpy as np

MODELS = Path(__file__).parent / "models"
ANSWERS = MODELS / "answers"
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
