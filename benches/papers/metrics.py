"""The boundary-enhancement paper's comparison of distances, on CBCL."""

import time

import numpy as np
from patches import cbcl
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.plots.figure import new_figure
from haarwolf.plots.samples import plot_samples
from haarwolf.svm import reduce_expansion
from papers.study import Section, fact, table
from papers.tangent import reduce_in_numpy

GAMMA, PAPERS_GAMMA = 0.065, 0.02
METRICS = ("Euclidean", "Euclidean, matched width", "IMED", "tangent (NumPy)", "Euclidean (NumPy)")


def cbcl_svm(study, gamma):
    svc = SVC(C=10, gamma=gamma).fit(*cbcl(study.data, "train"))
    return svc.support_vectors_, svc.dual_coef_[0]


def reduction(study, metric):
    vectors, alphas = study.run(cbcl_svm, GAMMA)
    count, gamma = study.size(300, 8), GAMMA
    if "matched" in metric:
        transformed = hw.imed_transform(vectors.reshape(-1, 20, 20)).reshape(len(vectors), -1)
        gamma *= pdist(transformed, "sqeuclidean").mean() / pdist(vectors, "sqeuclidean").mean()
    start = time.process_time()
    if "NumPy" in metric:
        found = reduce_in_numpy(vectors, alphas, gamma, count, "tangent" in metric)
    else:
        found = reduce_expansion(
            vectors, alphas, gamma, count, image_shape=(20, 20) if metric == "IMED" else None, n_jobs=1
        )
    seconds = time.process_time() - start
    # The same vectors on one yardstick: the SVM's own kernel, with the best betas.
    reach = rbf_kernel(found.vectors, vectors, GAMMA) @ alphas
    explained = reach @ np.linalg.lstsq(rbf_kernel(found.vectors, gamma=GAMMA), reach)[0]
    return found, seconds, 1 - explained / (alphas @ rbf_kernel(vectors, gamma=GAMMA) @ alphas)


def flipped_betas(study, gamma):
    """Of the betas of each class reduced alone and unconstrained: how many change sign, and of how many."""
    vectors, alphas = study.run(cbcl_svm, gamma)
    betas = np.concatenate(
        [
            reduce_expansion(
                vectors[own], np.abs(alphas[own]), gamma, study.size(300, 4), image_shape=(20, 20), n_jobs=1
            ).betas
            for own in (alphas > 0, alphas < 0)
        ]
    )
    return int((betas < 0).sum()), len(betas)


def cbcl_sampler(study):
    rows, labels = cbcl(study.data, "train")
    return hw.BoundarySampler((20, 20), n_jobs=1).fit(rows, np.where(labels > 0, "face", "non-face"))


def metrics(study):
    (_, alphas), (papers_vectors, _) = study.runs(cbcl_svm, (GAMMA,), (PAPERS_GAMMA,))
    results = study.runs(reduction, *[(metric,) for metric in METRICS])
    flips = study.runs(flipped_betas, (GAMMA,), (PAPERS_GAMMA,))
    figure = new_figure(10, 3.8)
    left, right = figure.subplots(1, 2)
    for metric, (found, _, _) in zip(METRICS[:4], results, strict=False):
        left.semilogy(np.arange(len(found.errors)) + 1, found.errors, label=metric)
        right.plot(np.arange(len(found.errors)) + 1, found.iterations.cumsum())
    left.set(xlabel="Vectors", ylabel="Relative error, in each metric's own kernel")
    right.set(xlabel="Vectors", ylabel="Iterations so far")
    left.legend()
    rows = [
        [
            metric,
            f"{found.errors[-1]:.3f}",
            f"{plain:.3f}",
            f"{found.iterations.mean():.1f}",
            f"{seconds:.1f}",
            (found.betas > 0).sum(),
        ]
        for metric, (found, seconds, plain) in zip(METRICS, results, strict=True)
    ]
    errors, steps = (
        [measure(found) for found, _, _ in results]
        for measure in (lambda r: r.errors[-1], lambda r: r.iterations.mean())
    )
    slowdown = results[3][1] / results[4][1]

    def lower(values, first, second, digits=3):
        return fact(
            f"{values[first]:.{digits}f} against {values[second]:.{digits}f}", values[first] < values[second]
        )

    return Section(
        "Distances in the reduced set",
        [
            f"The SVM has {len(alphas)} support vectors, {(alphas > 0).sum()} of them faces (published: "
            "1,148 and 475). "
            f"The paper's own sigma of 5 gives {len(papers_vectors)} here, so we use gamma = {GAMMA}. "
            "The whole expansion is reduced to 300 vectors (published: 100 to 105 of them faces), once.",
            table(
                [
                    "Distance",
                    "Error, own kernel",
                    "Error, the SVM's kernel",
                    "Iterations per vector",
                    "CPU seconds",
                    "Faces",
                ],
                rows,
            ),
            study.picture(figure, "reduction", "Error and iterations against the number of vectors"),
            "The paper's figure 4. Patches: CBCL Face Database #1, MIT Center for Biological and "
            "Computation Learning.",
            study.picture(
                plot_samples(study.run(cbcl_sampler), cbcl(study.data, "train")[0]),
                "samples",
                "Support vectors and virtual samples",
            ),
        ],
        [
            ("IMED gives a lower error than Euclidean distance", *lower(errors, 2, 0)),
            ("(Our control) IMED beats Euclidean distance at the matched width", *lower(errors, 2, 1)),
            (
                "(Our control) IMED's vectors approximate the fitted SVM better",
                *lower([r[2] for r in results], 2, 0),
            ),
            ("Tangent distance gives a slightly lower error than IMED", *lower(errors, 3, 2)),
            ("Euclidean distance needs fewer iterations than IMED", *lower(steps, 0, 2, 1)),
            ("Euclidean distance needs fewer iterations than tangent distance", *lower(steps, 4, 3, 1)),
            (
                "Tangent distance is far slower",
                *fact(f"{slowdown:.1f} times the time, both in NumPy", slowdown > 2),
            ),
            (
                "Reduced class by class, every beta keeps its class's sign",
                *fact(
                    "{} of {} flip; at sigma 5, {} of {}".format(*flips[0], *flips[1]),
                    flips[0][0] + flips[1][0] == 0,
                ),
            ),
        ],
    )
