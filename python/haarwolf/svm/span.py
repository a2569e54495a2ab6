"""Wide support vectors in few coordinates. A reduced vector is a blend of them, and so lies in their span."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from haarwolf._gaussian import Array


@dataclass(frozen=True)
class Span:
    points: Array
    # The way back, if the coordinates are not the features: a triangular factor, and the vectors it blends.
    basis: tuple[Array, Array] | None = None

    @classmethod
    def smallest(cls, vectors: Array) -> Self:
        if vectors.shape[1] <= 2 * len(vectors):
            return cls(vectors)
        products = vectors @ vectors.T
        tolerance = 1e-5 * products.diagonal().max()
        # The transpose is the same matrix in LAPACK's order, which saves a copy.
        packed, pivots, rank, _ = lapack.spstrf(products.T, tol=tolerance, overwrite_a=True)
        if not rank:
            return cls(vectors)
        factor, order = np.tril(packed.T[:, :rank]), pivots - 1
        return cls(factor[np.argsort(order)], (factor[:rank], vectors[order[:rank]]))

    def features_of(self, coordinates: Array) -> Array:
        if self.basis is None:
            return coordinates
        factor, spanning = self.basis
        blends = solve_triangular(factor, coordinates.T.astype(np.float32), trans="T", lower=True)
        features: Array = blends.T @ spanning
        return features.astype(np.float64)
