"""Reduced sets: small, fast Gaussian SVMs, and virtual samples along a class boundary.

:func:`reduce_svm` compresses a fitted ``SVC`` into a :class:`ReducedSVC`, :class:`BoundarySampler` adds
virtual samples to a training set, and :func:`reduce_expansion` is the iteration under both.

An ``SVC`` fitted on a precomputed Gaussian kernel becomes an exact model first::

    exact = ReducedSVC.from_svc(svc, X_train, gamma=gamma)
    small = reduce_svm(exact, n_vectors=30, X=X_train)
    small.n_vectors_, small.agreement_

To compare several sizes, :func:`reduce_svm_path` does the costly preparation once::

    for small in reduce_svm_path(exact, [8, 16, 32], X=X_train): ...

Vectors are float32 if ``X_train`` is, so a model takes about ``4 * n_features * n_vectors`` bytes.
"""

from haarwolf.svm.classifier import ReducedSVC, reduce_svm, reduce_svm_path
from haarwolf.svm.reduced_set import Reduction, reduce_expansion
from haarwolf.svm.sampler import BoundarySampler

__all__ = ["BoundarySampler", "ReducedSVC", "Reduction", "reduce_expansion", "reduce_svm", "reduce_svm_path"]
