"""The decision functions of a one-against-one Gaussian SVM, and the votes that they cast."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from haarwolf._gaussian import to_distances, to_kernel

MAX_COEFFICIENTS = 2**27
# Values in one block of rows: few enough to stay in the cache between passes.
_BLOCK_VALUES = 2**16


@dataclass(frozen=True)
class Machine:
    """Pair (i, j) has one column of ``coefficients``; as in libsvm, a positive value votes for i."""

    vectors: NDArray[Any]
    coefficients: NDArray[Any]
    intercepts: NDArray[Any]
    gamma: float
    n_classes: int
    break_ties: bool = False

    def decide(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The pairwise decision values, with the kernel in the precision of ``rows``."""
        origin, vectors, own_lengths = self._single if rows.dtype == np.float32 else self._double
        decisions = np.empty((len(rows), len(self.intercepts)))
        step = max(_BLOCK_VALUES // rows.shape[1], min(len(own_lengths), 512))
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(rows), step):
                block = rows[start : start + step] - origin
                lengths = np.vecdot(block, block)
                if not np.isfinite(lengths).all():
                    raise ValueError("X holds NaN, infinity or values too large to square")
                kernel = to_kernel(to_distances(block @ vectors, lengths, own_lengths), self.gamma)
                decisions[start : start + step] = kernel @ self.coefficients
        return decisions + self.intercepts  # type: ignore[no-any-return]

    def class_scores(self, decisions: NDArray[Any]) -> NDArray[Any]:
        """Each class's votes, plus less than a third for the size of its decision values."""
        sums = decisions @ self._sides
        return self._votes(decisions) + sums / (3 * (np.abs(sums) + 1))  # type: ignore[no-any-return]

    def winners(self, decisions: NDArray[Any]) -> NDArray[np.intp]:
        scores = self.class_scores(decisions) if self.break_ties else self._votes(decisions)
        return np.asarray(scores.argmax(axis=1))

    def _votes(self, decisions: NDArray[Any]) -> NDArray[Any]:
        # Class j starts with the votes of its j pairs (i, j), and loses each that is positive.
        return np.asarray((decisions > 0) @ self._sides + np.arange(self.n_classes))

    @cached_property
    def _sides(self) -> Any:
        """Of shape (pairs, classes): 1 for the first class of a pair and -1 for the second."""
        first, second = np.triu_indices(self.n_classes, 1)
        identity = sparse.eye_array(self.n_classes, format="csr")
        return identity[first] - identity[second]

    @cached_property
    def _single(self) -> tuple[NDArray[Any], ...]:
        return self._terms(np.float32)

    @cached_property
    def _double(self) -> tuple[NDArray[Any], ...]:
        return self._terms(np.float64)

    def _terms(self, dtype: Any) -> tuple[NDArray[Any], ...]:
        # Far from the origin, distances made of inner products would cancel.
        origin = self.vectors.mean(axis=0, dtype=np.float64).astype(dtype)
        vectors = (self.vectors - origin).astype(dtype, copy=False)
        lengths = np.vecdot(vectors, vectors)
        return origin, np.ascontiguousarray(vectors.T) if vectors.size < 2**20 else vectors.T, lengths

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the cached arrays, which would multiply a pickle's size.
        return Machine, tuple(getattr(self, name) for name in self.__dataclass_fields__)


def machine_of(svc: Any, vectors: NDArray[Any], gamma: float) -> Machine:
    """Unpacks a fitted SVC, whose support vectors are ``vectors``."""
    n_classes = len(svc.classes_)
    first, second = np.triu_indices(n_classes, 1)
    if len(first) * len(vectors) > MAX_COEFFICIENTS:
        raise ValueError(
            f"{len(vectors)} support vectors for {len(first)} pairs of classes "
            f"are past the limit of {MAX_COEFFICIENTS} coefficients"
        )
    packed = dense(svc.dual_coef_)
    ends = np.cumsum(svc.n_support_)
    own = [slice(end - size, end) for end, size in zip(ends, svc.n_support_, strict=True)]
    coefficients = np.zeros((len(vectors), len(first)))
    for pair, (i, j) in enumerate(zip(first, second, strict=True)):
        coefficients[own[i], pair] = packed[j - 1, own[i]]
        coefficients[own[j], pair] = packed[i, own[j]]
    # scikit-learn flips libsvm's signs for two classes.
    sign = -1 if n_classes == 2 else 1
    return Machine(vectors, sign * coefficients, sign * svc.intercept_, gamma, n_classes, svc.break_ties)


def dense(matrix: Any) -> NDArray[Any]:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
