"""The original training set, and the virtual samples made from it at each stopping value J."""

import time

import numpy as np

import haarwolf as hw
from papers.study import Section, fact, table

PUBLISHED = {0.01: (350, 617), 0.001: (910, 1535), 0.0005: (1515, 2520)}
LARGEST = min(PUBLISHED)


class Replay:
    """A sampler that adds given rows, and remembers those that the trainer showed it."""

    def __init__(self, rows, labels):
        self.added = rows, labels

    def fit_resample(self, rows, labels):
        self.shown = rows, labels
        return np.concatenate([rows, self.added[0]]), np.concatenate([labels, self.added[1]])


def train(study, faces, **settings):
    """On that many faces, evenly spread over the list; None is all."""
    images, boxes = hw.read_boxes(study.data / "faces/boxes.csv")
    every = slice(None, None, max(len(images) // (faces or len(images)), 1))
    return hw.train_cascade(
        images[every], boxes[every], study.data / "backgrounds", (20, 20), n_jobs=1, **settings
    )


def original_set(study, faces):
    """The equalised rows that the trainer enhances: a window per face, and 5 non-faces for every 3."""
    nothing = Replay(np.empty((0, 400), np.float32), np.empty(0, int))
    train(study, faces, stages=1, enhance=nothing)
    return nothing.shown


def virtual_set(study, faces, stop):
    """Virtual rows, their labels, as many support vectors of each class, and the CPU seconds."""
    rows, labels = study.run(original_set, faces)
    start = time.process_time()
    sampler = hw.BoundarySampler((20, 20), tol=stop, n_vectors=5000, n_jobs=1)
    virtual, virtual_labels = (part[len(rows) :] for part in sampler.fit_resample(rows, labels))
    seconds, rng = time.process_time() - start, np.random.default_rng(0)
    repeated = [rng.permutation(found.support)[: found.kept.sum()] for found in sampler.reductions_]
    return virtual, virtual_labels, rows[np.concatenate(repeated)], seconds


def virtual_sets(study):
    _, labels = study.run(original_set, None)
    sets = study.runs(virtual_set, *[(None, stop) for stop in PUBLISHED])
    counts = [((found[1] == 1).sum(), (found[1] == 0).sum()) for found in sets]
    rows = [
        [stop, "{} + {}".format(*published), "{} + {}".format(*ours), f"{found[3]:.0f}"]
        for (stop, published), ours, found in zip(PUBLISHED.items(), counts, sets, strict=True)
    ]
    members = [{row.tobytes() for row in found[0]} for found in sets]
    totals = [sum(pair) for pair in counts]
    return Section(
        "The number of virtual samples",
        [
            f"The paper's table 1, from {(labels == 1).sum():,} faces and {(labels == 0).sum():,} "
            "non-faces in five parts.",
            table(["J", "Published faces + non-faces", "Ours", "CPU seconds"], rows),
        ],
        [
            (
                "A smaller J gives a larger set that contains the last: 967, 2,445 and 4,035 samples",
                *fact("{:,}, {:,} and {:,}".format(*totals), members[0] < members[1] < members[2]),
            )
        ],
    )
