"""Every private name of scikit-learn that haarwolf uses. If a release moves one, mend it here."""

from collections.abc import Mapping
from typing import Any

from sklearn.metrics._scorer import _PassthroughScorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import _safe_indexing as take
from sklearn.utils._param_validation import validate_parameter_constraints

__all__ = ["BaseSearchCV", "check_params", "fitted_gamma", "is_own_score", "take", "takes_sample_weight"]


def check_params(estimator: Any, params: Mapping[str, Any]) -> None:
    """What ``fit`` would say of these settings of the estimator."""
    validate_parameter_constraints(estimator._parameter_constraints, params, type(estimator).__name__)


def fitted_gamma(svm: Any) -> float:
    """The number that ``"scale"`` or ``"auto"`` came to."""
    return float(svm._gamma)


def is_own_score(scorer: Any) -> bool:
    """Whether the scorer only calls the estimator's ``score``."""
    return isinstance(scorer, _PassthroughScorer)


def takes_sample_weight(scorer: Any) -> bool:
    """A plain function does not say, and before version 1.7 searches gave no scorer the weights."""
    return hasattr(scorer, "_accept_sample_weight") and bool(scorer._accept_sample_weight())
