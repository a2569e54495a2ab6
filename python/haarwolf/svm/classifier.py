"""A Gaussian SVM with few vectors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.svm import SVC, NuSVC
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from haarwolf._parallel import thread_count
from haarwolf._sklearn import fitted_gamma
from haarwolf._state import State, field
from haarwolf.svm import checks
from haarwolf.svm.compression import Compressed, Compressor
from haarwolf.svm.machine import Machine, dense, machine_of

_DEFAULT_VECTORS = 60
_FLOATS = (np.float64, np.float32)


class ReducedSVC(ClassifierMixin, BaseEstimator):
    """A Gaussian ``SVC`` that is compressed after fitting, as by :func:`reduce_svm`.

    Parameters
    ----------
    C, gamma, class_weight, decision_function_shape, break_ties
        As in ``sklearn.svm.SVC``.
    n_vectors, max_disagreement, refine, random_state, n_jobs
        As in :func:`reduce_svm`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    vectors_ : array of shape (n_vectors_, n_features_in_)
        Shared by all pairs of classes.
    n_vectors_, n_support_vectors_ : int
        The size of this model and of the full SVM.
    gamma_ : float
    agreement_ : float
        The share of held-out rows that get the full SVM's prediction.
    """

    feature_names_in_: NDArray[Any]

    def __init__(
        self,
        C: float = 10.0,
        gamma: float | str = "scale",
        n_vectors: int | None = None,
        *,
        max_disagreement: float | None = None,
        refine: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_vectors = n_vectors
        self.max_disagreement = max_disagreement
        self.refine = refine
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a full SVM on rows of shape (n, n_features), and compress it."""
        self._check_settings()
        rows, labels = validate_data(self, X, y, dtype=_FLOATS)
        checks.classes(labels)
        svc = SVC(**_svc_settings(self)).fit(rows, labels)
        exact = self.from_svc(svc, rows)
        return self._adopt(exact, self._compress(self._compressor(exact, rows)))

    @classmethod
    def from_svc(cls, svc: Any, X: ArrayLike | None = None, *, gamma: float | None = None) -> Self:
        """The exact model of a fitted ``SVC`` or ``NuSVC``, with all its support vectors.

        With ``kernel="precomputed"``, give the training rows ``X`` in their order and the ``gamma`` of
        the Gaussian kernel. The vectors are float32 if ``X`` is.
        """
        if not isinstance(svc, SVC | NuSVC):
            raise ValueError(f"svc must be a fitted SVC or NuSVC, not {type(svc).__name__}")
        check_is_fitted(svc)
        rows = None if X is None else _as_rows(X)
        precomputed = svc.kernel == "precomputed"
        if precomputed:
            if rows is None or gamma is None or len(rows) != svc.shape_fit_[0]:
                raise ValueError(
                    "svc has a precomputed kernel: if that is Gaussian, give ReducedSVC.from_svc "
                    f"its gamma and, as X, the {svc.shape_fit_[0]} training rows"
                )
            vectors = rows[svc.support_]
        elif svc.kernel != "rbf":
            raise ValueError(f"svc must have the Gaussian kernel, 'rbf', not {svc.kernel!r}")
        elif gamma is not None:
            raise ValueError("gamma is only for an svc with a precomputed kernel")
        else:
            gamma = fitted_gamma(svc)
            vectors = dense(svc.support_vectors_).astype(np.float64 if rows is None else rows.dtype)
        machine = machine_of(svc, vectors, checks.positive(gamma, "gamma"))
        settings = _svc_settings(svc)
        if precomputed:
            settings["gamma"] = gamma
        model = cls(n_vectors=len(vectors), **settings)
        if not precomputed and hasattr(svc, "feature_names_in_"):
            model.feature_names_in_ = svc.feature_names_in_
        return model._set(svc.classes_, len(vectors), Compressed(machine, 1.0))

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Decision values with the shape and the signs of ``SVC.decision_function``."""
        decisions = self._decide(X)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        return decisions if self.decision_function_shape == "ovo" else self._machine.class_scores(decisions)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        decisions = self._decide(X)
        return self.classes_[self._machine.winners(decisions)]

    def _decide(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self, "classes_")
        # The machine finds NaN without a second pass over the data.
        rows = validate_data(self, X, reset=False, dtype=_FLOATS, ensure_all_finite=False)
        return self._machine.decide(rows)

    def _check_settings(self) -> None:
        if self.n_vectors is not None:
            checks.count(self.n_vectors, "n_vectors")
        if self.max_disagreement is not None:
            checks.share(self.max_disagreement, "max_disagreement")
        if not isinstance(self.refine, bool | np.bool_):
            raise ValueError(f"refine must be True or False, not {self.refine!r}")
        thread_count(self.n_jobs)

    def _compressor(self, exact: "ReducedSVC", rows: NDArray[Any] | None) -> Compressor:
        if rows is not None and rows.shape[1] != exact.n_features_in_:
            raise ValueError(f"X has {rows.shape[1]} features, but the SVM takes {exact.n_features_in_}")
        return Compressor(exact._machine, rows, self.refine, self.random_state, self.n_jobs)

    def _compress(self, compressor: Compressor) -> Compressed:
        if self.max_disagreement is None:
            return compressor.to_size(self.n_vectors or _DEFAULT_VECTORS)
        return compressor.to_tolerance(self.max_disagreement, self.n_vectors)

    def _adopt(self, exact: "ReducedSVC", compressed: Compressed) -> Self:
        if hasattr(exact, "feature_names_in_"):
            self.feature_names_in_ = exact.feature_names_in_
        return self._set(exact.classes_, exact.n_support_vectors_, compressed)

    def _set(self, classes: NDArray[Any], n_support_vectors: int, compressed: Compressed) -> Self:
        self._machine = compressed.machine
        self.classes_ = classes
        self.vectors_ = self._machine.vectors
        self.n_vectors_, self.n_features_in_ = self.vectors_.shape
        self.n_support_vectors_ = n_support_vectors
        self.gamma_ = self._machine.gamma
        self.agreement_ = compressed.agreement
        return self

    def _to_state(self) -> State:
        check_is_fitted(self, "classes_")
        state = {
            # pandas keeps text as objects, which an archive cannot hold.
            "classes": np.array(self.classes_.tolist()) if self.classes_.dtype == object else self.classes_,
            "vectors": self.vectors_,
            "coefficients": self._machine.coefficients,
            "intercepts": self._machine.intercepts,
            "gamma": np.array(self.gamma_),
            "C": np.array(float(self.C)),
            "break_ties": np.array(self._machine.break_ties),
            "pairwise": np.array(self.decision_function_shape == "ovo"),
            "n_support_vectors": np.array(self.n_support_vectors_),
            "agreement": np.array(self.agreement_),
        }
        if hasattr(self, "feature_names_in_"):
            state["feature_names"] = self.feature_names_in_.astype(str)
        return state

    @classmethod
    def _from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        classes = field(state, "classes", "biufUS", None)
        vectors = field(state, "vectors", "f", None, None)
        if len(classes) < 2 or len(np.unique(classes)) < len(classes) or not vectors.size:
            raise ValueError("the model needs two or more distinct classes, and a vector")
        pairs = len(classes) * (len(classes) - 1) // 2
        machine = Machine(
            vectors if vectors.dtype == np.float32 else vectors.astype(np.float64),
            field(state, "coefficients", "f", len(vectors), pairs).astype(np.float64),
            field(state, "intercepts", "f", pairs).astype(np.float64),
            checks.positive(float(field(state, "gamma", "f")), "gamma"),
            len(classes),
            bool(field(state, "break_ties", "b")),
        )
        model = cls(
            float(field(state, "C", "f")),
            machine.gamma,
            len(vectors),
            decision_function_shape="ovo" if field(state, "pairwise", "b") else "ovr",
            break_ties=machine.break_ties,
        )
        if "feature_names" in state:
            model.feature_names_in_ = field(state, "feature_names", "U", vectors.shape[1]).astype(object)
        compressed = Compressed(machine, float(field(state, "agreement", "f")))
        return model._set(classes, int(field(state, "n_support_vectors", "i")), compressed)

    def _summary(self) -> dict[str, object]:
        return {
            "classes": ", ".join(map(str, self.classes_)),
            "features": self.n_features_in_,
            "vectors": f"{self.n_vectors_}, from {self.n_support_vectors_} support vectors",
            "gamma": f"{self.gamma_:.4g}",
            "agreement with the full SVM": f"{self.agreement_:.1%}",
        }


def reduce_svm(
    svc: Any,
    n_vectors: int | None = None,
    X: ArrayLike | None = None,
    *,
    max_disagreement: float | None = None,
    refine: bool = True,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> ReducedSVC:
    """Compress a fitted Gaussian SVM.

    Parameters
    ----------
    svc : SVC, NuSVC or ReducedSVC
        It is not changed.
    n_vectors : int, optional
        The size of the result; 60 unless ``max_disagreement`` is given, and then only a cap.
        An SVM that is already this small is kept exactly.
    X : array of shape (n, n_features), optional
        Typical rows, such as the training set; no labels are needed. Four fifths are used to refit the
        coefficients and the bias, and the rest are held out. The support vectors stand in by default,
        which gives a poorer model and a pessimistic ``agreement_``.
    max_disagreement : float, optional
        Double the size until at most this share of the predictions differs from the full SVM's.
    refine : bool
        Also move the vectors jointly, which gives a much closer match.
    random_state : int, generator or None
    n_jobs : int, optional
        Threads for the greedy pass; every core by default.
    """
    settings = {"refine": refine, "random_state": random_state, "n_jobs": n_jobs}
    return next(reduce_svm_path(svc, [n_vectors], X, max_disagreement=max_disagreement, **settings))


def reduce_svm_path(
    svc: Any, sizes: Iterable[int | None], X: ArrayLike | None = None, **settings: Any
) -> Iterator[ReducedSVC]:
    """Yield :func:`reduce_svm`'s result for each of ``sizes``, preparing the data only once."""
    if isinstance(svc, ReducedSVC):
        check_is_fitted(svc, "classes_")
    exact = svc if isinstance(svc, ReducedSVC) else ReducedSVC.from_svc(svc, X)
    if hasattr(X, "columns"):
        validate_data(exact, X, reset=False, skip_check_array=True)
    template = ReducedSVC(**_svc_settings(exact), **settings)
    compressor = template._compressor(exact, None if X is None else _as_rows(X))
    for size in sizes:
        model = clone(template).set_params(n_vectors=size)
        model._check_settings()
        yield model._adopt(exact, model._compress(compressor))


def _svc_settings(model: Any) -> dict[str, Any]:
    settings = model.get_params()
    names = ("C", "gamma", "class_weight", "decision_function_shape", "break_ties")
    return {name: settings[name] for name in names if name in settings}


def _as_rows(X: ArrayLike) -> NDArray[Any]:
    return dense(check_array(X, accept_sparse=True, dtype=_FLOATS, input_name="X"))
