"""SNoW, as a baseline: one Winnow unit per class over (position, grey level) features."""

import numpy as np

LEVELS = 32
EPOCHS = 5
PROMOTION, DEMOTION = 1.1, 0.9


def active_features(rows):
    return np.minimum((rows * LEVELS).astype(np.int32), LEVELS - 1) + LEVELS * np.arange(
        rows.shape[1], dtype=np.int32
    )


def fit_snow(rows, labels):
    """A function from rows to scores. The weights are averaged over time, so the order matters little."""
    features, threshold = active_features(rows), rows.shape[1]
    weights = np.ones((2, LEVELS * rows.shape[1]))
    total, rng = np.zeros(weights.shape[1]), np.random.default_rng(0)
    for step, index in enumerate(np.concatenate([rng.permutation(len(rows)) for _ in range(EPOCHS)])):
        active = features[index]
        for unit, activation in enumerate(weights[:, active].sum(axis=1)):
            if (activation > threshold) != (unit == labels[index]):
                weights[unit, active] *= PROMOTION if unit == labels[index] else DEMOTION
        if step % 100 == 0:
            total += weights[1] - weights[0]
    return lambda rows: total[active_features(rows)].sum(axis=1)
