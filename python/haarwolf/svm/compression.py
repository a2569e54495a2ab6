"""From a full SVM to a small one: the greedy pass, the refit, the refinement and the choice of size.

1. A greedy pass finds the vectors one by one. Where that would be slow, random support vectors are the start.
2. All are moved together to close the gap, which is the distance between the small and the full SVM in the
   kernel's own space. It is exact and needs no rows, so it cannot be overfitted.
3. Given more rows than features, they are moved on to match the full SVM's outputs on four fifths of the
   rows, and on random points between them, while the gap holds them back. That is kept if it does better on
   the last fifth.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from haarwolf._gaussian import Array
from haarwolf.svm import checks
from haarwolf.svm.fitting import Expansion, Probes, close_gap, fit_outputs, lower_error
from haarwolf.svm.machine import Machine
from haarwolf.svm.reduced_set import MAX_VECTORS, in_kernel_widths, reduce_expansion
from haarwolf.svm.span import Span

_MAX_ROWS = 12_000
_HELD_OUT_SHARE = 0.2
_JITTERED_ROWS = 12_000
# The greedy pass reads every support vector at each of its steps, which is slow once they outgrow the cache.
_MAX_GREEDY_VALUES = 2**22
_GAP_STEPS, _LARGE_GAP_STEPS = 40, 25
# With more support vectors than this for each new one, finding their span costs more than it saves.
_TERMS_PER_VECTOR = 100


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
        self.seed = checks.seed(random_state)
        rows = full.vectors if rows is None else rows
        order = np.random.default_rng(self.seed).permutation(len(rows))[:_MAX_ROWS]
        self.rows = rows[order]
        self.n_held_out = max(1, round(_HELD_OUT_SHARE * len(order)))
        self.refine = refine
        # With fewer, the rows say more about what the SVM knows by heart than about new data.
        self.has_many_rows = len(order) - self.n_held_out > rows.shape[1]
        self.origin = full.vectors.mean(axis=0)

    def to_size(self, count: int) -> Compressed:
        if count >= len(self.full.vectors):
            return Compressed(self.full, 1.0)
        candidates = self._refined(count) if self.refine else self._greedy(count)
        small = candidates[0] if len(candidates) == 1 else min(candidates, key=self._held_out.error)
        vectors = (small.vectors / np.sqrt(self.full.gamma) + self.origin).astype(self.full.vectors.dtype)
        machine = replace(
            self.full, vectors=vectors, coefficients=small.coefficients, intercepts=small.intercepts
        )
        return Compressed(
            machine, self._agreement(machine, self.rows[: self.n_held_out], self._held_out.values)
        )

    def to_tolerance(self, max_disagreement: float, max_count: int | None) -> Compressed:
        """The first of a rising series of sizes that agrees well enough, or else the largest."""
        largest = max_count or len(self.full.vectors)
        count = 2
        while count < min(largest, len(self.full.vectors), MAX_VECTORS):
            small = self.to_size(count)
            # A few held-out rows can all agree by luck.
            agreement = min(small.agreement, self._agreement(small.machine, self.rows, self._targets))
            if 1 - agreement <= max_disagreement + 1e-12:
                return small
            count *= 2
        return self.to_size(largest)

    def _greedy(self, count: int) -> list[Expansion]:
        vectors, betas = self._search(count)
        found = Expansion(self._span.features_of(vectors), betas, self.full.intercepts)
        has_enough_rows = len(self._fitted.rows) > 2 * len(vectors)
        return [found, fit_outputs(found.vectors, self._fitted)] if has_enough_rows else [found]

    def _refined(self, count: int) -> list[Expansion]:
        terms, width = self.full.vectors.shape
        is_large = terms * min(terms, width) > _MAX_GREEDY_VALUES and not self.has_many_rows
        span = Span(self._points) if is_large and count * _TERMS_PER_VECTOR < terms else self._span
        starts = self._random_starts(span.points, count) if is_large else self._search(count)[0]
        steps = _LARGE_GAP_STEPS if is_large else _GAP_STEPS
        vectors, closed = close_gap(starts, Probes(span.points, self.full.coefficients), steps)
        found = Expansion(span.features_of(vectors), closed.coefficients, self.full.intercepts)
        if not (self.has_many_rows and len(self._fitted.rows) > 2 * len(vectors)):
            return [found]
        support = Probes(self._points, self.full.coefficients)
        moved = lower_error(found, self._squared_norm + closed.loss, support, self._fitted)
        return [found, moved, fit_outputs(moved.vectors, self._fitted)]

    def _search(self, count: int) -> tuple[Array, Array]:
        """The greedy pass: vectors in the span's coordinates, and their coefficients."""
        points, alphas = self._span.points, self.full.coefficients
        found = reduce_expansion(points, alphas, 1.0, count, random_state=self.seed, n_jobs=self.n_jobs)
        # The terms may cancel, as they do for equal rows of different classes.
        return (found.vectors, found.betas) if len(found.vectors) else (points[:1], np.zeros_like(alphas[:1]))

    def _random_starts(self, points: Array, count: int) -> Array:
        """Support vectors, moved part of the way to their mean, where their neighbours can pull on them."""
        weights = np.linalg.norm(self.full.coefficients, axis=1) + 1e-12
        rng = np.random.default_rng([self.seed, 2])
        starts = points[rng.choice(len(weights), count, replace=False, p=weights / weights.sum())]
        moved: Array = starts * (1 - 1 / np.maximum(np.linalg.norm(starts, axis=1, keepdims=True), 2))
        return moved.astype(np.float64)

    def _agreement(self, machine: Machine, rows: Array, targets: Array) -> float:
        return float(np.mean(machine.winners(machine.decide(rows)) == self.full.winners(targets)))

    def _in_widths(self, rows: Array) -> Array:
        return in_kernel_widths(rows, self.origin, self.full.gamma)

    @cached_property
    def _squared_norm(self) -> float:
        return float(
            np.sum(self.full.coefficients * (self.full.decide(self.full.vectors) - self.full.intercepts))
        )

    @cached_property
    def _targets(self) -> Array:
        return np.concatenate([self._held_out.values, self.full.decide(self.rows[self.n_held_out :])])

    @cached_property
    def _held_out(self) -> Probes:
        rows = self.rows[: self.n_held_out]
        return Probes(self._in_widths(rows), self.full.decide(rows))

    @cached_property
    def _fitted(self) -> Probes:
        rows, targets = self.rows[self.n_held_out :], self._targets[self.n_held_out :]
        if self.refine:
            jittered = self._jittered(rows)
            rows = np.concatenate([rows, jittered])
            targets = np.concatenate([targets, self.full.decide(jittered)])
        return Probes(self._in_widths(rows), targets)

    @cached_property
    def _span(self) -> Span:
        return Span.smallest(self._points)

    @cached_property
    def _points(self) -> Array:
        return self._in_widths(self.full.vectors)

    def _jittered(self, rows: Array) -> Array:
        """Points between and around rows. The full SVM labels them for free, and they curb overfitting."""
        rng = np.random.default_rng([self.seed, 1])
        count = min(_JITTERED_ROWS, 4 * len(rows))
        start, end, towards, away = rows[rng.integers(len(rows), size=(4, count))]
        along, aside = rng.random((2, count, 1)).astype(rows.dtype)
        return np.asarray(start + along * (end - start) + aside / 4 * (towards - away))
