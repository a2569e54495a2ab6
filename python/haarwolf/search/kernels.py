"""The fast path for SVMs: inner products are computed once per stage, and every candidate reuses them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from haarwolf._gaussian import to_distances, to_kernel
from haarwolf._sklearn import check_params, is_own_score, take
from haarwolf._types import Indices
from haarwolf.search.folds import SVMS, Fold, Outcome, Task, length, plain_accuracy
from haarwolf.search.space import ParameterSpace, Params
from haarwolf.search.stages import Split

_KERNELS = ("rbf", "linear", "poly", "sigmoid")
# Multiplications per matrix product, so that Ctrl-C is seen between them.
_BLOCK_WORK = 2**33


@dataclass(frozen=True)
class KernelFold(Fold):
    """``estimator`` is the SVM alone. Matrices have the training rows, then the test rows."""

    prefix: str
    # Each is None unless some candidate's kernel needs it.
    products: Any
    distances: Any
    n_features: int
    variance: float

    def evaluate(self, candidates: Sequence[Params]) -> list[Outcome]:
        # On a small stage, scikit-learn's checks and cloning would take longer than the solver.
        with config_context(skip_parameter_validation=True):
            return super().evaluate(candidates)

    def prepare(self, params: Params) -> tuple[Any, Any, Any, Params]:
        svm, changes = copy(self.estimator), self._own(params)
        check_params(svm, changes)
        vars(svm).update(changes)
        scale = 1 / (self.n_features * self.variance) if self.variance else 1.0
        gamma = {"scale": scale, "auto": 1 / self.n_features}.get(svm.gamma, svm.gamma)
        if svm.kernel == "rbf":
            kernel = to_kernel(self.distances.copy(), gamma)
        elif svm.kernel == "linear":
            kernel = self.products
        else:
            kernel = self.products * gamma + svm.coef0
            kernel = kernel**svm.degree if svm.kernel == "poly" else np.tanh(kernel)
        svm.kernel = _as_given
        count = len(self.train)
        return svm, kernel[:count], kernel[count:], self._own(self.task.fit_params_for(self.train))

    def _own(self, params: Params) -> Params:
        return {name.removeprefix(self.prefix): value for name, value in params.items()}


def _as_given(kernel: Any, _: Any) -> Any:
    """Like ``kernel="precomputed"``, except that scikit-learn does not check the matrix again."""
    return kernel


def kernel_folds(
    estimator: Any, space: ParameterSpace, task: Task, splits: Sequence[Split], max_bytes: float
) -> list[Fold] | None:
    """The folds of the fast path, or None where only the plain path gives the right scores or fits."""
    svm, prefix = estimator, ""
    if type(estimator) is Pipeline:
        svm, prefix = estimator[-1], f"{estimator.steps[-1][0]}__"
    if type(svm) not in SVMS:
        return None
    kernels = [kernel for branch in space.branches for kernel in _kernels(branch, prefix, svm)]
    if not (
        all(name.startswith(prefix) for name in (*space.names, *task.fit_params))
        and all(isinstance(kernel, str) and kernel in _KERNELS for kernel in kernels)
        # A scorer of the user's own may look at the features or at the support vectors.
        and all(type(scorer).__module__.startswith("sklearn.") for scorer in task.scorers.values())
    ):
        return None
    needs_distances, needs_products = "rbf" in kernels, set(kernels) != {"rbf"}
    used = np.unique(np.hstack([rows for split in splits for rows in split]))
    cells = sum(len(train) * (len(train) + len(test)) for train, test in splits)
    if 8 * (cells * (needs_distances + needs_products) + 2 * len(used) ** 2) > max_bytes:
        return None

    # Workers need the labels and weights, and of X only its length.
    light = replace(task, X=range(length(task.X) or 0))
    if is_classifier(svm) and all(map(is_own_score, task.scorers.values())):
        light = replace(light, scorers=dict.fromkeys(task.scorers, plain_accuracy))
    steps = estimator[:-1] if prefix and len(estimator) > 1 else None
    folds: list[Fold] = []
    check_params(
        svm, {name: own for name, own in svm.get_params().items() if prefix + name not in space.names}
    )
    shared = None if steps else _Products(take(task.X, used))
    for train, test in splits:
        rows = np.hstack([train, test])
        source = shared or _Products(_transformed(steps, task, train, test))
        order = np.searchsorted(used, rows) if shared else np.arange(len(rows))
        columns = order[: len(train)]
        matrices = (
            source.matrix[np.ix_(order, columns)] if needs_products else None,
            squared_distances(source.matrix, order, columns) if needs_distances else None,
        )
        folds.append(
            KernelFold(svm, light, train, test, prefix, *matrices, source.width, source.variance(columns))
        )
    return folds


def inner_products(X: Any, dtype: Any = np.float64, centred: bool = False) -> Any:
    """``X @ X.T``, summed over blocks of columns so that X is never copied whole."""
    if sparse.issparse(X):
        return (X.astype(dtype) @ X.astype(dtype).T).toarray()
    total = np.zeros((len(X), len(X)), dtype)
    step = max(256, _BLOCK_WORK // len(X) ** 2)
    for start in range(0, X.shape[1], step):
        block = X[:, start : start + step].astype(dtype)
        if centred:  # Distances stay the same, and lose fewer digits.
            block -= block.mean(axis=0)
        total += block @ block.T
    return total


def squared_distances(products: Any, rows: Indices, columns: Indices) -> Any:
    lengths = products.diagonal()
    return to_distances(products[np.ix_(rows, columns)], lengths[rows], lengths[columns])


class _Products:
    def __init__(self, X: Any) -> None:
        X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
        self.matrix, self.width = inner_products(X), X.shape[1]
        self._means = np.asarray(X.mean(axis=1, dtype=np.float64)).ravel()

    def variance(self, rows: Indices) -> float:
        """Of all values in these rows, as ``gamma="scale"`` takes it."""
        return max(
            0.0, float(self.matrix.diagonal()[rows].mean() / self.width - self._means[rows].mean() ** 2)
        )


def _kernels(branch: Any, prefix: str, svm: Any) -> list[Any]:
    choices = branch.get(f"{prefix}kernel", [svm.kernel])
    return [None] if hasattr(choices, "ppf") else list(choices)


def _transformed(steps: Any, task: Task, train: Indices, test: Indices) -> Any:
    steps = clone(steps)
    parts = [
        steps.fit_transform(take(task.X, train), task.labels(train)),
        steps.transform(take(task.X, test)),
    ]
    return sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts)
