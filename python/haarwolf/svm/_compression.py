"""From a full SVM to a small one: the greedy pass, the refit, the refinement and the choice of size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from haarwolf.svm import _checks
from haarwolf.svm._fitting import Array, Probes, refine, solve
from haarwolf.svm._machine import Machine
from haarwolf.svm.reduced_set import MAX_VECTORS, in_kernel_widths, reduce_expansion

_MAX_ROWS = 12_000
_HELD_OUT_SHARE = 0.2
_JITTERED_ROWS = 8000


@dataclass(frozen=True)
class Compressed:
    machine: Machine
    agreement: float


class Compressor:
    """Makes reduced machines of any size from one full machine, sharing the work between them."""

    def __init__(
        self, full: Machine, rows: Array | None, refine: bool, random_state: Any, n_jobs: int | None
    ) -> None:
        self.full = full
        self.n_jobs = n_jobs
        self.seed = _checks.seed(random_state)
        rows = full.vectors if rows is None else rows
        order = np.random.default_rng(self.seed).permutation(len(rows))[:_MAX_ROWS]
        self.rows = rows[order]
        self.n_held_out = max(1, round(_HELD_OUT_SHARE * len(order)))
        self.refines = refine and len(order) - self.n_held_out > rows.shape[1]
        self.origin = full.vectors.mean(axis=0)

    def to_size(self, count: int) -> Compressed:
        if count >= len(self.full.vectors):
            return Compressed(self.full, 1.0)
        points, basis = self._span
        found = reduce_expansion(
            points, self.full.coefficients, 1.0, count, random_state=self.seed, n_jobs=self.n_jobs
        )
        vectors, betas = found.vectors, found.betas
        if not len(vectors):
            # The terms cancel, as they do for equal rows of different classes.
            vectors, betas = points[:1], np.zeros_like(self.full.coefficients[:1])
        if basis is not None:
            factor, spanning = basis
            vectors = solve_triangular(factor, vectors.T, trans="T", lower=True).T @ spanning
        fitted, held_out = self._probes
        candidates = [(vectors, betas, self.full.intercepts)]
        if len(fitted.rows) > 2 * len(vectors):
            moved = refine(vectors, fitted, held_out) if self.refines else vectors
            candidates.append((moved, *solve(fitted.kernel(moved), fitted.targets)))
        vectors, betas, intercepts = min(candidates, key=lambda candidate: held_out.error(*candidate))
        vectors = (vectors / np.sqrt(self.full.gamma) + self.origin).astype(self.full.vectors.dtype)
        machine = replace(self.full, vectors=vectors, coefficients=betas, intercepts=intercepts)
        return Compressed(machine, self._agreement(machine, self.n_held_out))

    def to_tolerance(self, max_disagreement: float, max_count: int | None) -> Compressed:
        """The first of a rising series of sizes that agrees well enough, or else the largest."""
        largest = max_count or len(self.full.vectors)
        count = 2
        while count < min(largest, len(self.full.vectors), MAX_VECTORS):
            small = self.to_size(count)
            # A few held-out rows can all agree by luck.
            agreement = min(small.agreement, self._agreement(small.machine, len(self.rows)))
            if 1 - agreement <= max_disagreement + 1e-12:
                return small
            count *= 2
        return self.to_size(largest)

    def _agreement(self, machine: Machine, n_rows: int) -> float:
        winners = machine.winners(machine.decide(self.rows[:n_rows]))
        return float(np.mean(winners == self.full.winners(self._targets[:n_rows])))

    @cached_property
    def _targets(self) -> Array:
        return self.full.decide(self.rows)

    @cached_property
    def _probes(self) -> tuple[Probes, Probes]:
        """Those to fit, and those held out."""
        split = self.n_held_out
        rows, targets = self.rows, self._targets
        if self.refines:
            jittered = self._jittered(rows[split:])
            rows = np.concatenate([rows, jittered])
            targets = np.concatenate([targets, self.full.decide(jittered)])
        rows = in_kernel_widths(rows, self.origin, self.full.gamma)
        return Probes(rows[split:], targets[split:]), Probes(rows[:split], targets[:split])

    def _jittered(self, rows: Array) -> Array:
        """Points between and around rows. The full SVM labels them for free, and they curb overfitting."""
        rng = np.random.default_rng([self.seed, 1])
        count = min(_JITTERED_ROWS, 4 * len(rows))
        start, end, towards, away = rows[rng.integers(len(rows), size=(4, count))]
        along, aside = rng.random((2, count, 1)).astype(rows.dtype)
        return np.asarray(start + along * (end - start) + aside / 2 * (towards - away))

    @cached_property
    def _span(self) -> tuple[Array, tuple[Array, Array] | None]:
        """The support vectors in few coordinates, and the way back if those are not the features.

        Every reduced vector is a weighted mean of support vectors, so it lies in their span.
        """
        points = in_kernel_widths(self.full.vectors, self.origin, self.full.gamma)
        if points.shape[1] <= 2 * len(points):
            return points, None
        products = (points @ points.T).astype(np.float64)
        packed, pivots, rank, _ = lapack.dpstrf(products, tol=1e-5 * products.max(), lower=True)
        if rank == 0:
            return points, None
        factor, order = np.tril(packed[:, :rank]), pivots - 1
        return factor[np.argsort(order)], (factor[:rank], points[order[:rank]])
