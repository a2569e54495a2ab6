"""IMED, compression and virtual samples, each beside its target."""

import subprocess
import sys
import time

import imed
import numpy as np
import pytest
from patches import SHAPE, cbcl, faces_and_backgrounds
from scipy.linalg import sqrtm
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.plots.samples import plot_samples
from haarwolf.svm import reduce_expansion

GAMMA = 0.065

# Its own process, so that the peak memory is the sampler's. ru_maxrss would inherit the parent's.
ENHANCE = """
import re, sys, time, numpy as np, haarwolf as hw
X, y = np.load(sys.argv[1]).values()
start = time.perf_counter()
labels = hw.BoundarySampler((20, 20), n_jobs=2).fit_resample(X, y)[1][len(y):]
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - start, int(peak) * 1024 / 1e9, *np.bincount(labels))
"""


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


@pytest.fixture(scope="module")
def train(data):
    return cbcl(data, "train")


@pytest.fixture(scope="module")
def svc(train):
    return SVC(C=10, gamma=GAMMA).fit(*train)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_imed_speed(one_thread, race, report, dtype):
    images = np.random.default_rng(0).random((20_000, *SHAPE), dtype)
    offsets = np.subtract.outer(np.arange(20), np.arange(20))
    root = sqrtm(np.exp(-(offsets**2) / 2) / np.sqrt(2 * np.pi)).astype(dtype)
    np.testing.assert_allclose(hw.imed_transform(images[:9]), root @ images[:9] @ root, atol=1e-5)
    ours, products, package = race(
        lambda: hw.imed_transform(images),
        lambda: root @ images @ root,
        lambda: imed.transform(images, [0, 1, 1]),
    )
    report("20,000 patches", f"{1000 * ours:.1f} ms")
    report("against two NumPy products", f"{products / ours:.1f}x", "over 1x", ours < products)
    report("against the imed package", f"{package / ours:.1f}x", "10x", package / ours >= 10)


def test_svm_compression(one_thread, data, train, svc, race, report):
    rows, labels = cbcl(data, "test")
    small, seconds = timed(lambda: hw.reduce_svm(svc, 60, train[0]))
    vectors, lengths = svc.support_vectors_, np.sum(svc.support_vectors_**2, axis=1)

    def product():
        kernel = rows @ (2 * GAMMA * vectors.T)
        kernel -= GAMMA * lengths
        kernel -= GAMMA * np.vecdot(rows, rows)[:, None]
        return np.exp(kernel, out=kernel) @ svc.dual_coef_[0] + svc.intercept_

    full, reduced = roc_auc_score(labels, product()), roc_auc_score(labels, small.decision_function(rows))
    report(f"{len(vectors)} vectors to 60", f"{seconds:.1f} s", "under 5 s", seconds < 5)
    report("agreement on the test patches", f"{np.mean(small.predict(rows) == (product() > 0)):.2%}")
    others = (hw.reduce_svm(svc, 60, train[0], random_state=seed) for seed in range(1, 5))
    scores = [reduced, *(roc_auc_score(labels, other.decision_function(rows)) for other in others)]
    figure = f"{', '.join(f'{score:.4f}' for score in scores)}, against {full:.4f}"
    report("test AUC with five seeds", figure, "each within 0.005", full - min(scores) < 0.005)
    ours, libsvm, blas = race(
        lambda: small.decision_function(rows), lambda: svc.decision_function(rows), product, rounds=3
    )
    report("prediction against SVC", f"{libsvm / ours:.0f}x", "50x", libsvm / ours >= 50)
    report("prediction against a matrix product", f"{blas / ours:.1f}x", "8x", blas / ours >= 8)


@pytest.mark.parametrize("shape", [None, SHAPE], ids=["euclidean", "imed"])
def test_svm_300_vectors(one_thread, svc, report, shape):
    found, seconds = timed(
        lambda: reduce_expansion(svc.support_vectors_, svc.dual_coef_[0], GAMMA, 300, image_shape=shape)
    )
    report(f"{len(found.vectors)} vectors", f"{seconds:.2f} s", "under 3 s", seconds < 3)
    report("rises of the error", rises := np.sum(np.diff(found.errors) > 0), "0", not rises)
    report("final relative error", f"{found.errors[-1]:.3f}")


def test_svm_wide_rows(one_thread, report):
    rng = np.random.default_rng(0)
    labels = np.arange(6000) % 10
    rows = rng.standard_normal((6000, 15_000), np.float32)
    means = 0.08 * rng.standard_normal((10, 15_000), np.float32)
    rows += means[labels]
    gamma = 1 / 30_000
    svc = SVC(C=10, kernel="precomputed").fit(rbf_kernel(rows, gamma=gamma), labels)
    small, seconds = timed(lambda: hw.reduce_svm(hw.ReducedSVC.from_svc(svc, rows, gamma=gamma), 30, rows))
    _, peer = timed(lambda: rows @ rows.T)
    figure = f"{seconds:.1f} s, which is {seconds / peer:.1f} times one product of the rows with themselves"
    report(f"{len(svc.support_)} vectors of 15,000 features to 30", figure)
    unseen = rng.standard_normal((1000, 15_000), np.float32) + means[labels[:1000]]
    agreement = np.mean(small.predict(unseen) == svc.predict(rbf_kernel(unseen, rows, gamma=gamma)))
    report("agreement on new rows", f"{agreement:.1%}", "99%", agreement >= 0.99)


def test_svm_virtual_samples(train, report, tmp_path):
    rows, labels = train
    sampler = hw.BoundarySampler(SHAPE)
    virtual, sides = (part[len(rows) :] for part in sampler.fit_resample(rows, labels))
    decisions = SVC(C=10, gamma=sampler.gamma_).fit(rows, labels).decision_function(virtual)
    kept = np.concatenate([found.kept for found in sampler.reductions_])
    nearest = pairwise_distances_argmin_min(virtual, rows)[1] / 20
    own_side, value = np.mean((decisions > 0) == sides), np.median(np.abs(decisions))
    report(f"of {len(virtual)}, on their own side", f"{own_side:.1%}", "95%", own_side >= 0.95)
    report("the same before the sampler drops any", f"{kept.mean():.1%}")
    report("median absolute decision value", f"{value:.2f}", "under 1.3", value < 1.3)
    report(
        "median RMS distance to a real sample",
        f"{np.median(nearest):.3f}",
        "0.05 or more",
        np.median(nearest) >= 0.05,
    )
    plot_samples(sampler, rows).savefig(tmp_path / "samples.png", dpi=130)
    report("a picture, whose late samples should look like faces", tmp_path / "samples.png")


@pytest.mark.parametrize(("faces", "others"), [(1500, 2500), (15_000, 25_000)])
def test_svm_enhancing(data, report, tmp_path, faces, others):
    np.savez(tmp_path / "patches.npz", *faces_and_backgrounds(data, faces, others))
    output = subprocess.check_output([sys.executable, "-c", ENHANCE, tmp_path / "patches.npz"])
    seconds, gigabytes, new_others, new_faces = map(float, output.split())
    report(
        f"{new_faces:.0f} + {new_others:.0f} virtual samples",
        f"{seconds:.1f} s",
        "under 180 s",
        seconds < 180,
    )
    report("peak memory", f"{gigabytes:.2f} GB", "under 2 GB", gigabytes < 2)
