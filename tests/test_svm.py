import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC, NuSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import haarwolf as hw
from haarwolf import _core
from haarwolf.plots.samples import plot_samples
from haarwolf.svm import reduce_expansion, reduce_svm_path
from haarwolf.svm.fitting import Probes, match

DIGITS, NUMBERS = load_digits(return_X_y=True)
X, Y, UNSEEN = DIGITS[:1200:2], NUMBERS[:1200:2], DIGITS[1::2]
GAMMA = 0.001


@pytest.fixture(scope="module")
def binary():
    return SVC(C=10, gamma=GAMMA).fit(X, Y % 2)


@pytest.fixture(scope="module")
def ten_classes():
    return SVC(C=10, gamma=GAMMA).fit(X, Y)


def agreement(a, b, rows=UNSEEN):
    return np.mean(a.predict(rows) == b.predict(rows))


# No check is excepted.
@parametrize_with_checks([hw.IMEDTransformer(), hw.ReducedSVC(n_vectors=8), hw.BoundarySampler()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [None, (4, 16)])
@pytest.mark.parametrize("outputs", [1, 3])
def test_errors_and_betas_equal_those_of_explicit_matrices(shape, outputs):
    points, alphas = X[:150], np.random.default_rng(0).normal(size=(150, outputs))
    found = reduce_expansion(points, alphas, GAMMA, 25, image_shape=shape)
    both = np.concatenate([points, found.vectors])
    kernel = rbf_kernel(hw.IMEDTransformer(shape).fit_transform(both) if shape else both, gamma=GAMMA)
    norm = np.sum(alphas * (kernel[:150, :150] @ alphas))
    for count in (1, 10, 25):
        new = slice(150, 150 + count)
        targets = kernel[new, :150] @ alphas
        betas = np.linalg.solve(kernel[new, new], targets)
        assert found.errors[count - 1] == pytest.approx(1 - np.sum(betas * targets) / norm, abs=1e-5)
    assert_allclose(found.betas, betas, atol=1e-3)
    assert (np.diff(found.errors) < 0).all()
    assert found.iterations.shape == (25,)
    assert found.iterations.min() > 0


def test_the_fixed_point_between_two_near_points_is_their_middle():
    found = reduce_expansion([[0.0, 0], [1, 0]], [1, 1], 0.2, 1)
    assert_allclose(found.vectors, [[0.5, 0]], atol=0.01)


def test_one_class_keeps_its_sign_and_range(binary):
    own = binary.dual_coef_[0] > 0
    points, alphas = binary.support_vectors_[own], binary.dual_coef_[0, own]
    found = reduce_expansion(points, alphas, GAMMA, 40, non_negative=True, bounds=(0, 16))
    assert found.betas.min() >= 0
    assert (found.vectors.min(), found.vectors.max()) == (0, 16)
    root = np.linalg.cholesky(rbf_kernel(np.concatenate([found.vectors, points]), gamma=GAMMA))
    whole = root[40:].T @ alphas
    error = np.sum((root[:40].T @ found.betas - whole) ** 2) / np.sum(whole**2)
    assert found.errors[-1] == pytest.approx(error, abs=1e-5)
    assert error == pytest.approx(nnls(root[:40].T, whole)[1] ** 2 / np.sum(whole**2), rel=0.01)


def test_stopping_by_j_gives_nested_sets(binary):
    coarse, fine = (
        reduce_expansion(binary.support_vectors_, binary.dual_coef_[0], GAMMA, tol=tol)
        for tol in (0.04, 0.02)
    )
    assert 11 < len(coarse.vectors) < len(fine.vectors)
    assert_array_equal(coarse.vectors, fine.vectors[: len(coarse.vectors)])
    falls = 1 - coarse.errors[1:] / coarse.errors[:-1]
    assert falls[-10:].mean() < 0.04 <= falls[-11:-1].mean()


@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize(
    "svc", [SVC(), SVC(gamma=0.01, decision_function_shape="ovo"), NuSVC(gamma="auto", break_ties=True)]
)
def test_exact_model_equals_scikit_learn(svc, classes):
    svc.fit(X / 4 + 1000, np.array(list("jihgfedcba"))[Y % classes])
    exact, rows = hw.ReducedSVC.from_svc(svc), UNSEEN / 4 + 1000
    assert_allclose(exact.decision_function(rows), svc.decision_function(rows), atol=1e-6)
    assert_array_equal(exact.predict(rows), svc.predict(rows))


def test_sparse_fits_convert(ten_classes):
    svc = SVC(C=10, gamma=GAMMA).fit(sparse.csr_array(X), Y)
    assert agreement(hw.ReducedSVC.from_svc(svc), ten_classes) == 1


def test_wide_float32_rows_with_a_precomputed_kernel():
    spread = np.linalg.qr(np.random.default_rng(0).normal(size=(1500, 64)))[0].T
    rows, unseen = (X @ spread).astype(np.float32), (UNSEEN @ spread).astype(np.float32)
    svc = SVC(C=10, kernel="precomputed").fit(rbf_kernel(rows, gamma=GAMMA), Y)
    exact = hw.ReducedSVC.from_svc(svc, rows, gamma=GAMMA)
    assert_array_equal(exact.predict(unseen), svc.predict(rbf_kernel(unseen, rows, gamma=GAMMA)))
    tiny, small = reduce_svm_path(exact, [4, 40], rows)
    assert (small.vectors_.shape, small.vectors_.dtype) == ((40, 1500), np.float32)
    assert agreement(tiny, exact, unseen) < 0.95 < agreement(small, exact, unseen)
    assert_array_equal(small.vectors_, hw.reduce_svm(exact, 40, rows).vectors_)


def test_refinement_brings_unseen_decisions_closer(binary):
    def miss(refine):
        small = hw.reduce_svm(binary, 10, X, refine=refine)
        return np.std(small.decision_function(UNSEEN) - binary.decision_function(UNSEEN))

    assert miss(True) < 0.9 * miss(False) < 0.4


@pytest.mark.parametrize("has_probes", [False, True])
def test_the_loss_equals_explicit_matrices_and_its_gradient_finite_differences(has_probes):
    rng = np.random.default_rng(0)
    points, rows = (rng.normal(0, 0.4, (count, 5)).astype(np.float32) for count in (30, 50))
    alphas, targets, vectors = rng.normal(size=(30, 2)), rng.normal(size=(50, 2)), rng.normal(0, 0.4, (4, 5))
    others = Probes(points, alphas), Probes(rows, targets) if has_probes else None, 0.3
    found = match(vectors, *others)
    both, signed = np.vstack([points, vectors]), np.vstack([alphas, -found.coefficients])
    gap = np.sum(signed * (rbf_kernel(both, gamma=1) @ signed))
    norm = np.sum(alphas * (rbf_kernel(points, gamma=1) @ alphas))
    misses = rbf_kernel(rows, vectors, gamma=1) @ found.coefficients + found.intercepts - targets
    assert found.loss == pytest.approx(0.3 * (gap - norm) + has_probes * np.sum(misses**2) / 50, abs=1e-3)
    for step in 3e-3 * np.eye(20).reshape(20, 4, 5):
        rise = match(vectors + step, *others).loss - match(vectors - step, *others).loss
        assert rise == pytest.approx(2 * np.sum(found.gradient * step), abs=5e-5)


def test_a_large_wide_svm_is_matched_as_well_as_by_the_greedy_pass():
    """With over 2,048 vectors and features, and few rows, refining starts from random vectors."""
    rng = np.random.default_rng(0)
    spread, copies = np.linalg.qr(rng.normal(size=(2100, 64)))[0].T, np.tile(X, (4, 1))
    rows, unseen = (np.float32(own @ spread) for own in (copies + rng.normal(size=copies.shape), UNSEEN))
    svc = SVC(C=0.02, kernel="precomputed").fit(rbf_kernel(rows, gamma=GAMMA), np.tile(Y % 3, 4))
    exact = hw.ReducedSVC.from_svc(svc, rows, gamma=GAMMA)
    assert exact.n_vectors_ > 2048
    for count, slack in (3, 0.05), (30, 0.01):
        greedy = agreement(hw.reduce_svm(exact, count, rows, refine=False), exact, unseen)
        assert agreement(hw.reduce_svm(exact, count, rows), exact, unseen) > greedy - slack


def test_tolerance_chooses_the_size(ten_classes):
    loose, tight = (hw.reduce_svm(ten_classes, X=X, max_disagreement=d, refine=False) for d in (0.2, 0.01))
    assert loose.n_vectors_ < tight.n_vectors_ < len(ten_classes.support_)
    assert agreement(tight, ten_classes, X) >= 0.99
    assert 0.8 <= loose.agreement_ < 1
    assert loose.agreement_ == pytest.approx(agreement(loose, ten_classes), abs=0.1)
    assert hw.reduce_svm(ten_classes, 3, X, max_disagreement=0, refine=False).n_vectors_ == 3


def test_support_vectors_stand_in_for_x(binary):
    assert agreement(hw.reduce_svm(binary, 20), binary) > 0.95


def test_few_features_and_many_vectors_stay_stable():
    rows, labels = make_moons(600, noise=0.3, random_state=0)
    small = hw.ReducedSVC(C=100, gamma=0.5).fit(rows, labels)
    assert agreement(small, SVC(C=100, gamma=0.5).fit(rows, labels), rows) > 0.99


def test_saving_pickling_and_sharing_change_nothing(tmp_path):
    model = hw.ReducedSVC(n_vectors=12, refine=False).fit(X, np.array(list("abcdefghij"), object)[Y])
    hw.save(model, tmp_path / "model.npz")
    for copy in (hw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        with ThreadPoolExecutor(8) as pool:
            for scores in pool.map(copy.decision_function, [UNSEEN] * 8):
                assert_allclose(scores, model.decision_function(UNSEEN), atol=1e-12)
        assert_array_equal(copy.predict(UNSEEN), model.predict(UNSEEN))
        assert copy._summary() == model._summary()


def test_a_model_of_format_1_opens():
    model, iris = hw.load(Path(__file__).parent / "models" / "reduced-svc-v1.npz"), load_iris()
    assert model.n_vectors_ == 6
    assert model.score(iris.data, iris.target_names[iris.target]) > 0.96


def test_each_damaged_array_is_refused(binary):
    state = hw.ReducedSVC.from_svc(binary)._to_state()
    for name, array in state.items():
        for damaged in (array[None], np.full(array.shape, np.nan), array[:1] if array.ndim else None):
            broken = {key: value for key, value in (state | {name: damaged}).items() if value is not None}
            if name != "intercepts" or damaged.shape != array.shape or np.isnan(damaged).any():
                with pytest.raises(ValueError, match=r"array|classes"):
                    hw.ReducedSVC._from_state(broken)


@pytest.mark.parametrize(("dtype", "classes"), [(np.uint8, 2), (np.float32, 3), (np.float64, 10)])
def test_virtual_samples_follow_the_real_rows_on_their_own_side(dtype, classes):
    rows, labels = X.astype(dtype), Y % classes
    sampler = hw.BoundarySampler((8, 8))
    samples, new_labels = sampler.fit_resample(rows, labels)
    assert (samples.dtype, samples.min(), samples.max()) == (dtype, 0, 16)
    assert_array_equal(samples[: len(X)], rows)
    assert_array_equal(new_labels[: len(X)], labels)
    assert sampler.gamma_ == pytest.approx(4 / np.median(euclidean_distances(X, squared=True)), rel=0.01)
    virtual, virtual_labels = samples[len(X) :], new_labels[len(X) :]
    assert set(virtual_labels) == set(labels)
    assert np.concatenate([found.kept for found in sampler.reductions_]).mean() > 0.9
    assert SVC(C=10, gamma=sampler.gamma_).fit(X, labels).score(virtual, virtual_labels) > 0.99
    assert np.median(euclidean_distances(virtual, X).min(axis=1)) / 8 > 0.05 * 16


def test_virtual_samples_depend_on_the_seed_alone(simd_level, monkeypatch):
    def sample(seed, n_jobs):
        sampler = hw.BoundarySampler(n_vectors=15, part_size=300, random_state=seed, n_jobs=n_jobs)
        return sampler.fit_resample(X[:, :63].reshape(-1, 7, 9), Y % 2)[0]

    got = sample(1, 3)
    assert got.shape[1:] == (7, 9)
    monkeypatch.setenv("HAARWOLF_SIMD", "scalar")
    assert_array_equal(got, sample(1, 1))
    assert not np.array_equal(got, sample(2, 1))


def test_parts_are_disjoint_but_share_a_rare_class():
    labels = np.where(np.arange(len(X)) < 2, "rare", np.where(Y % 2, "odd", "even"))
    sampler = hw.BoundarySampler(n_vectors=3, part_size=200).fit(X, labels)
    odd, rare = ([f.support for f in sampler.reductions_ if f.label == name] for name in ("odd", "rare"))
    assert len(odd) == 3
    assert len(np.unique(np.concatenate(odd))) == sum(map(len, odd))
    assert (labels[np.concatenate(odd)] == "odd").all()
    assert_array_equal(rare, [[0, 1]] * 3)


def test_sampler_in_an_imbalanced_learn_pipeline():
    pipeline = make_pipeline(hw.BoundarySampler((8, 8), n_vectors=5), SVC()).fit(X, Y)
    assert len(X) < pipeline[-1].shape_fit_[0] <= len(X) + 50
    assert pipeline.score(UNSEEN, NUMBERS[1::2]) > 0.9


def test_plot_shows_both_kinds_for_each_class():
    sampler = hw.BoundarySampler(n_vectors=5).fit(X, Y % 3)
    panels = plot_samples(sampler, X).axes
    first = sampler.reductions_[0]
    assert len(panels) == 6
    assert_array_equal(panels[0].images[0].get_array()[:8, :8].ravel(), X[first.support[0]])
    assert_array_equal(
        panels[1].images[0].get_array()[:8, :8].ravel(), first.reduction.vectors[first.kept][0]
    )
    with pytest.raises(ValueError, match="not the data"):
        plot_samples(sampler, X[:5])


@pytest.mark.parametrize(
    "rows",
    [np.ones((60, 16)), np.zeros((60, 400)), np.tile(X[:3], (20, 1)), np.arange(60.0)[:, None].repeat(16, 1)],
)
def test_duplicate_rows_and_constant_images_give_finite_results(rows):
    labels = np.arange(60) % 2
    assert np.isfinite(hw.BoundarySampler().fit_resample(rows, labels)[0]).all()
    assert np.isfinite(hw.ReducedSVC(n_vectors=5).fit(rows, labels).decision_function(rows)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda svc: hw.reduce_svm(SVC()), "not fitted"),
        (lambda svc: hw.reduce_svm(hw.ReducedSVC()), "not fitted"),
        (lambda svc: hw.reduce_svm("svc"), "svc must be"),
        (lambda svc: hw.reduce_svm(SVC(kernel="linear").fit(X, Y)), "Gaussian"),
        (lambda svc: hw.reduce_svm(SVC(kernel="precomputed").fit(X @ X.T, Y), X=X), "precomputed"),
        (lambda svc: hw.reduce_svm(svc, 0), "n_vectors"),
        (lambda svc: hw.reduce_svm(svc, X), "n_vectors"),
        (lambda svc: hw.reduce_svm(svc, max_disagreement=5), "max_disagreement"),
        (lambda svc: hw.reduce_svm(svc, X=X[:, :9]), "X has 9 features"),
        (lambda svc: hw.reduce_svm(svc, X=X * np.nan), "NaN"),
        (lambda svc: hw.reduce_svm(svc, random_state=-1), "random_state"),
        (lambda svc: hw.ReducedSVC.from_svc(svc).predict(X * np.nan), "NaN"),
        (lambda svc: hw.ReducedSVC().fit(X, Y * 0), "one class"),
        (lambda svc: hw.BoundarySampler().fit_resample(X, Y * 0), "one class"),
        (lambda svc: hw.BoundarySampler().fit_resample(X * np.nan, Y), "NaN"),
        (lambda svc: hw.BoundarySampler((20, 20)).fit_resample(X, Y), "image_shape"),
        (lambda svc: hw.BoundarySampler(gamma="scale").fit_resample(X, Y), "gamma"),
        (lambda svc: hw.BoundarySampler(part_size=10**6).fit_resample(X, Y), "part_size"),
        (lambda svc: reduce_expansion(X, Y[:5], 1), "coefficients"),
        (lambda svc: reduce_expansion(X, -Y, 1, non_negative=True), "non_negative"),
        (lambda svc: reduce_expansion(X, Y, 1, bounds=(1, 0)), "bounds"),
        (lambda svc: reduce_expansion(X, Y, 1e300), "gamma"),
        (lambda svc: reduce_expansion(np.ones((6000, 1)), np.ones(6000), 1), "limit of 5000"),
    ],
)
def test_bad_input_is_named(binary, call, message):
    with pytest.raises(ValueError, match=message):
        call(binary)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize(
    "call",
    [
        lambda rows: reduce_expansion(rows[:, :50], rows[:, 0], 0.5, n_starts=50, n_jobs=2),
        lambda rows: _core.kernel_matrix(rows, np.empty((len(rows), len(rows))), 1),
        lambda rows: hw.imed_transform(rows.reshape(-1, 500, 500), n_jobs=1),
    ],
)
def test_ctrl_c_stops_the_kernels(call, monkeypatch):
    monkeypatch.setenv("HAARWOLF_SIMD", "scalar")
    rows = np.random.default_rng(0).random((4000, 10_000), np.float32)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.4)
            call(rows)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - start < 1.4
