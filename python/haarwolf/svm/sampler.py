"""Virtual samples along the boundary between classes (Wang, Chen, Shan, Chen and Gao, 2008)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator
from sklearn.svm import SVC
from sklearn.utils.validation import validate_data

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.features.imed import flatten, metric_roots, resolve_shape
from haarwolf.svm import checks
from haarwolf.svm.machine import machine_of
from haarwolf.svm.reduced_set import MAX_VECTORS, Reduction, in_kernel_widths, reduce_expansion

MAX_PART_SIZE = 16_000
# A rare class is repeated across parts until each has this many of its rows, or all.
_MIN_CLASS_ROWS = 50
_ROWS_FOR_WIDTH = 1000


@dataclass(frozen=True)
class ClassReduction:
    """One class of one part: its support vectors as rows of X, their reduction, and the vectors kept."""

    part: int
    label: Any
    support: NDArray[np.intp]
    reduction: Reduction
    kept: NDArray[np.bool_]


class BoundarySampler(BaseEstimator):
    """Adds virtual samples near the class boundary to a set of small images.

    It fits a Gaussian SVM on the rows as given and reduces each class's support vectors under IMED.
    The new vectors are the virtual samples, less any that the SVM assigns to another class.

    Parameters
    ----------
    image_shape : (rows, columns), optional
        As in :class:`haarwolf.IMEDTransformer`.
    C : float
    gamma : float or "auto"
        "auto" is 4 over the median squared distance between rows. A much smaller value gives noise,
        and a much larger one copies of support vectors.
    sigma : float
        The width of IMED in pixels.
    n_vectors : int, optional
        The most virtual samples per class and part; by default half its support vectors.
    tol : float
        Stop earlier when J, the relative fall of the error per sample, is below this.
        A smaller value gives a superset of the samples.
    part_size : int
        Larger sets are split into stratified parts of about this many rows at most, each with its own
        SVM. A part takes ``8 * part_size**2`` bytes.
    random_state, n_jobs
        The result depends on the seed alone, not on the threads or the instruction set.

    Attributes
    ----------
    gamma_ : float
    image_shape_ : (rows, columns)
    classes_ : array of shape (n_classes,)
    reductions_ : list of ClassReduction
        For each part and class, in the order of the virtual samples: ``part``, ``label``, ``support``
        (indices into X), ``reduction`` (a :class:`Reduction`) and ``kept`` (a mask of its vectors).
    """

    def __init__(
        self,
        image_shape: tuple[int, int] | None = None,
        *,
        C: float = 10.0,
        gamma: float | str = "auto",
        sigma: float = 1.0,
        n_vectors: int | None = None,
        tol: float = 0.001,
        part_size: int = 8000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.image_shape = image_shape
        self.C = C
        self.gamma = gamma
        self.sigma = sigma
        self.n_vectors = n_vectors
        self.tol = tol
        self.part_size = part_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the virtual samples without returning them."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The real rows followed by the virtual ones, and their labels.

        ``X`` has shape (n, pixels) or (n, rows, columns). The result keeps that layout, its dtype and
        its range; pandas objects stay pandas objects, with a new index.
        """
        flat, shape = flatten(X, self.image_shape)
        rows, labels = validate_data(self, flat, y)
        self.classes_, indices = checks.classes(labels)
        self.image_shape_ = resolve_shape(shape, rows.shape[1])
        self._check_settings()
        rng = np.random.default_rng(checks.seed(self.random_state))
        parts = _stratified_parts(indices, math.ceil(len(rows) / self.part_size), rng)
        self.gamma_ = _auto_gamma(rows, rng) if self.gamma == "auto" else float(self.gamma)
        bounds = float(rows.min()), float(rows.max())
        self.reductions_ = [
            found
            for number, part in enumerate(parts)
            for found in self._reduce_part(number, part, rows[part], indices[part], bounds, rng)
        ]
        virtual = [_as_type(found.reduction.vectors[found.kept], rows.dtype) for found in self.reductions_]
        new_labels = np.repeat(np.tile(self.classes_, len(parts)), [len(block) for block in virtual])
        samples, labels = np.concatenate([rows, *virtual]), np.concatenate([labels, new_labels])
        if flat is not X:
            samples = samples.reshape(-1, *self.image_shape_)
        return _like(X, samples), _like(y, labels)

    def _check_settings(self) -> None:
        checks.positive(self.C, "C")
        checks.share(self.tol, "tol")
        metric_roots(self.image_shape_, self.sigma, np.float32)
        if self.gamma != "auto":
            checks.positive(self.gamma, "gamma, unless 'auto',")
        if self.n_vectors is not None:
            checks.count(self.n_vectors, "n_vectors")
        if not _MIN_CLASS_ROWS <= checks.count(self.part_size, "part_size") <= MAX_PART_SIZE:
            raise ValueError(f"part_size must be from {_MIN_CLASS_ROWS} to {MAX_PART_SIZE}")

    def _reduce_part(
        self,
        number: int,
        part: NDArray[np.intp],
        rows: NDArray[Any],
        indices: NDArray[np.intp],
        bounds: tuple[float, float],
        rng: np.random.Generator,
    ) -> Iterator[ClassReduction]:
        svc = self._fit_svm(in_kernel_widths(rows, bounds[0], self.gamma_), indices)
        machine = machine_of(svc, rows[svc.support_].astype(np.float64), self.gamma_)
        # With more than two classes, a support vector weighs what it does in all its pairs together.
        weights = np.abs(machine.coefficients).sum(axis=1)
        for index, label in enumerate(self.classes_):
            own = indices[svc.support_] == index
            reduction = reduce_expansion(
                machine.vectors[own],
                weights[own],
                self.gamma_,
                min(self.n_vectors or math.ceil(own.sum() / 2), MAX_VECTORS),
                tol=self.tol,
                image_shape=self.image_shape_,
                sigma=self.sigma,
                non_negative=True,
                bounds=bounds,
                random_state=rng,
                n_jobs=self.n_jobs,
            )
            decisions = machine.decide(_as_type(reduction.vectors, rows.dtype).astype(np.float64))
            # Rounding keeps the last bits of BLAS, which vary with its threads, from deciding a tie.
            kept = machine.winners(decisions.round(9)) == index
            yield ClassReduction(number, label, part[svc.support_[own]], reduction, kept)

    def _fit_svm(self, points: NDArray[np.float32], indices: NDArray[np.intp]) -> Any:
        if len(points) > 1.1 * MAX_PART_SIZE:
            raise ValueError(f"y has too many classes for parts within the limit of {MAX_PART_SIZE} rows")
        kernel = np.empty((len(points), len(points)))
        _core.kernel_matrix(points, kernel, thread_count(self.n_jobs))
        return SVC(C=self.C, kernel="precomputed").fit(kernel, indices)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _stratified_parts(indices: NDArray[np.intp], count: int, rng: np.random.Generator) -> list[NDArray[Any]]:
    shares = []
    for index in range(indices.max() + 1):
        members = rng.permutation(np.flatnonzero(indices == index))
        total = max(len(members), count * min(len(members), _MIN_CLASS_ROWS))
        shares.append(np.array_split(np.resize(members, total), count))
    return [np.sort(np.concatenate(part)) for part in zip(*shares, strict=True)]


def _auto_gamma(rows: NDArray[Any], rng: np.random.Generator) -> float:
    distances = pdist(rows[rng.permutation(len(rows))[:_ROWS_FOR_WIDTH]].astype(np.float64), "sqeuclidean")
    distances = distances[distances > 0]
    return float(4 / np.median(distances)) if len(distances) else 1.0


def _as_type(vectors: NDArray[np.float64], dtype: np.dtype[Any]) -> NDArray[Any]:
    return (vectors if dtype.kind == "f" else np.rint(vectors)).astype(dtype)


def _like(original: Any, values: NDArray[Any]) -> Any:
    if not hasattr(original, "iloc"):
        return values
    names = {"columns": original.columns} if original.ndim == 2 else {"name": original.name}
    return type(original)(values, **names).astype(original.dtypes)
