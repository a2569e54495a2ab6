"""A reduced set under tangent distance, as a baseline."""

import numpy as np
from scipy.ndimage import gaussian_filter

from haarwolf.svm import Reduction

SIDE = 20


def tangents(rows):
    """For each image, an orthonormal basis of its shifts, turn, scaling, two shears and thickening."""
    down, across = np.gradient(gaussian_filter(rows.reshape(-1, SIDE, SIDE), (0, 1, 1)), axis=(1, 2))
    y, x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    moves = [
        across,
        down,
        y * across - x * down,
        x * across + y * down,
        x * across - y * down,
        y * across + x * down,
    ]
    basis = np.stack([*moves, across**2 + down**2], axis=-1).reshape(len(rows), SIDE**2, -1)
    return np.linalg.qr(basis).Q.swapaxes(1, 2)


class Points:
    def __init__(self, rows, use_tangents):
        self.rows, self.lengths = rows, (rows**2).sum(axis=1)
        self.bases = (
            np.ascontiguousarray(tangents(rows)) if use_tangents else np.zeros((len(rows), 0, SIDE**2))
        )
        self.along = np.einsum("nkd,nd->nk", self.bases, rows)

    def put(self, index, point):
        for name, values in vars(self).items():
            values[index] = getattr(point, name)[0]

    def distances(self, point):
        """Squared, to one point: the mean of the two one-sided tangent distances."""
        row = point.rows[0]
        own = (self.bases.reshape(-1, SIDE**2) @ row).reshape(self.along.shape) - self.along
        others = self.rows @ point.bases[0].T - point.along
        plain = self.lengths + point.lengths - 2 * self.rows @ row
        return plain - ((own**2).sum(axis=1) + (others**2).sum(axis=1)) / 2


def reduce_in_numpy(rows, alphas, gamma, count, use_tangents):
    """The fixed-point iteration, with two starts and halved steps; Euclidean without tangents."""
    total = len(rows)
    points = Points(np.vstack([rows, np.zeros((count, rows.shape[1]))]), use_tangents)
    gram = np.zeros((total + count,) * 2)

    def kernel_row(row):
        return np.exp(-gamma * points.distances(Points(row[None], use_tangents)))

    gram[:total] = [kernel_row(row) for row in rows]
    residual = np.concatenate([alphas, np.zeros(count)])
    norm, rng = alphas @ gram[:total, :total] @ alphas, np.random.default_rng(0)
    errors, iterations = [], []
    for index in range(total, total + count):
        heights = np.abs(gram[:total] @ residual)
        starts = [heights.argmax(), rng.choice(total, p=heights / heights.sum())]
        climbs = [_climb(rows[start], points.rows, residual, kernel_row) for start in starts]
        best = max(climbs, key=lambda climb: climb[1])[0]
        points.put(index, Points(best[None], use_tangents))
        gram[index] = gram[:, index] = kernel_row(best)
        found = slice(total, index + 1)
        betas = np.linalg.solve(
            gram[found, found] + 1e-9 * np.eye(index + 1 - total), gram[found, :total] @ alphas
        )
        residual[found] = -betas
        errors.append(residual @ gram @ residual / norm)
        iterations.append(sum(climb[2] for climb in climbs))
    return Reduction(points.rows[total:], betas, np.array(errors), np.array(iterations))


def _climb(row, rows, residual, kernel_row):
    """The top of the residual's nearest peak, its height, and the steps tried."""
    weights, length, steps = residual * kernel_row(row), 1.0, 0
    while steps < 100 and length > 0.1:
        steps += 1
        moved = row + length * (weights @ rows / weights.sum() - row)
        new_weights = residual * kernel_row(moved)
        rise = new_weights.sum() / weights.sum() - 1
        if rise > 0:
            row, weights = moved, new_weights
            if rise < 1e-3:
                break
        else:
            length /= 2
    return row, abs(weights.sum()), steps
