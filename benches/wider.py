"""WIDER FACE's average precision on the easy, medium and hard faces of a table with a `level` column."""

import csv
from collections import defaultdict

import numpy as np

LEVELS = ("easy", "medium", "hard")


def read_faces(table):
    """For each photo, its boxes and the index of each one's level. Faces in no level come after the hard."""
    rows = defaultdict(list)
    with table.open(newline="") as file:
        for row in csv.DictReader(file):
            level = LEVELS.index(row["level"]) if row["level"] else len(LEVELS)
            rows[table.parent / row["image"]].append(
                [*(float(row[key]) for key in ("x", "y", "width", "height")), level]
            )
    return {photo: np.array(faces) for photo, faces in rows.items()}


def ious(boxes, others):
    low, high = boxes[:, None, :2], boxes[:, None, :2] + boxes[:, None, 2:4]
    shared = (
        (np.minimum(high, others[:, :2] + others[:, 2:4]) - np.maximum(low, others[:, :2]))
        .clip(0)
        .prod(axis=2)
    )
    return shared / (boxes[:, None, 2:4].prod(axis=2) + others[:, 2:4].prod(axis=1) - shared)


def outcomes(faces, found, level):
    """Each detection's score and whether it is right, surest first. `found` has rows of a box and a score."""
    scores, rights = [], []
    for truth, rows in zip(faces, found, strict=True):
        rows = rows[np.argsort(-rows[:, 4])]
        fits = ious(rows, truth)
        nearest, is_on_a_face = fits.argmax(axis=1), fits.max(axis=1) >= 0.5
        is_first = np.zeros(len(rows), bool)
        is_first[np.flatnonzero(is_on_a_face)[np.unique(nearest[is_on_a_face], return_index=True)[1]]] = True
        counts = ~is_on_a_face | (truth[nearest, 4] <= level)
        scores.append(rows[counts, 4])
        rights.append(is_first[counts])
    order = np.argsort(-np.concatenate(scores))
    return np.concatenate(scores)[order], np.concatenate(rights)[order]


def describe(faces, found, min_score):
    """A line of figures, and each level's average precision."""
    parts, aps = [], []
    for level, name in enumerate(LEVELS):
        scores, right = outcomes(faces, found, level)
        count = sum((truth[:, 4] <= level).sum() for truth in faces)
        precisions = right.cumsum() / np.arange(1, len(right) + 1)
        ap = np.maximum.accumulate(precisions[::-1])[::-1][right].sum() / count
        kept = right[scores >= min_score]
        aps.append(ap)
        parts.append(f"{name} AP {ap:.3f}, recall {kept.sum() / count:.3f}")
    return f"{'; '.join(parts)}; precision {kept.mean():.3f} at {min_score}", np.array(aps)
