"""The experiments of the grey-wolf paper."""

import time
from dataclasses import replace

import numpy as np
from sklearn.svm import SVC

import haarwolf as hw
from papers import tuning
from papers.study import Section, fact, gain, spread, table

# The paper's rows: the settings, then its milliseconds and accuracy.
TABLE_1 = {
    (1e-6, 800): (4641, 88.4),
    (1e-3, 800): (9219, 50.0),
    (1e-6, 1): (5141, 83.7),
    (1e-3, 1): (9119, 50.0),
    (1e-6, 580): (4640, 88.6),
    (1e-3, 580): (9234, 50.0),
}
TABLE_2 = {
    (32, 100): (2637, 75.6),
    (64, 100): (2122, 83.0),
    (128, 100): (1451, 86.1),
    (128, 200): (2948, 88.3),
    (256, 400): (6567, 91.0),
}
TABLE_3 = {
    (128, 100): "5e-08, 2070; 86.3",
    (128, 200): "9.7e-07, 470; 88.4",
    (256, 400): "4.8e-07, 1030; 91.3",
}
TABLE_4 = {
    "PSO": "91.4; 1970 s",
    "GWO": "91.5; 1970 s",
    "adaptive GWO": "91.9; 968 s",
    "adaptive, eta = 1": "91.7; 968 s",
}


def fixed_svm(study, size, per_class, gamma, cost, seed):
    train, _, test = tuning.split(study.labelled, per_class, seed)
    rows, labels = tuning.histograms(study.labelled, size), tuning.labelled_images(study.labelled)[1]
    start = time.process_time()
    accuracy = SVC(C=cost, gamma=gamma).fit(rows[train], labels[train]).score(rows[test], labels[test])
    return accuracy, time.process_time() - start


def tuned_svm(study, stages, swarm, kernel, radius, seed):
    """Test accuracy, CPU seconds, and for a Gaussian kernel gamma and C."""
    if study.quick:
        stages = [replace(stage, agents=4, iterations=2) for stage in stages]
    for stage in stages:
        tuning.histograms(study.labelled, stage.size, radius)
    start = time.process_time()
    problem, best = tuning.search(study.labelled, stages, seed, swarm, kernel=kernel, radius=radius)
    seconds = time.process_time() - start
    return 1 - problem.error(best, "test"), seconds, 10 ** best[0] / problem.median, 10 ** best[-1]


def default_classifier(study, seed):
    paths, labels, groups, _ = tuning.labelled_images(study.labelled)
    train, _, test = tuning.split(study.labelled, 400, seed)
    start = time.process_time()
    model = hw.LBPClassifier(random_state=seed, n_jobs=1).fit(
        list(paths[train]), labels[train], groups[train]
    )
    return model.score(list(paths[test]), labels[test]), time.process_time() - start


def over_seeds(study, function, cases, seeds):
    """For each case, an array with a row per measurement and a column per seed."""
    seeds = study.size(seeds, 2)
    results = study.runs(function, *[(*case, seed) for case in cases for seed in range(seeds)])
    return np.reshape(results, (len(cases), seeds, -1)).transpose(0, 2, 1)


def parameters(study):
    first = over_seeds(study, fixed_svm, [(256, 200, *pair) for pair in TABLE_1], 5)
    second = over_seeds(study, fixed_svm, [(*pair, 1e-6, 580) for pair in TABLE_2], 5)
    packs = [((tuning.Stage(*pair, 3, 1, 25, 5),), False, "gaussian", 1) for pair in TABLE_3]
    third = over_seeds(study, tuned_svm, packs, 5)

    def timed_table(names, published, results):
        rows = [
            [*pair, f"{accuracy}; {ms} ms", spread(ours[0]), f"{1e3 * ours[1].mean():.0f} ms"]
            for (pair, (ms, accuracy)), ours in zip(published.items(), results, strict=True)
        ]
        return table([*names, "Published", "Accuracy (%)", "Fit and test"], rows)

    gammas = np.median(third[:, 2], axis=1)
    best = [
        [*pair, published, f"{gamma:.1e}, {np.median(ours[3]):.3g}", spread(ours[0])]
        for (pair, published), ours, gamma in zip(TABLE_3.items(), third, gammas, strict=True)
    ]
    return Section(
        "Parameters and image sizes",
        [
            "The paper's table 1: fixed (gamma, C), with S = 256 and P = 200. Five seeds.",
            timed_table(["gamma", "C"], TABLE_1, first),
            "Its table 2: image size S and training images per class P, at (1e-6, 580).",
            timed_table(["S", "P"], TABLE_2, second),
            "Its table 3: what plain GWO finds with 25 wolves and 5 iterations; our parameters are medians.",
            table(["S", "P", "Published gamma, C; accuracy", "gamma, C", "Accuracy (%)"], best),
        ],
        [
            ("Accuracy depends strongly on gamma: 1e-6 beats 1e-3 by 38.6", *gain(first[4, 0], first[5, 0])),
            ("C = 580 beats C = 1, by 4.9", *gain(first[4, 0], first[2, 0])),
            ("S = 128 beats S = 32, by 10.5", *gain(second[2, 0], second[0, 0])),
            ("(S, P) = (256, 400) beats (128, 100), by 5.0 once tuned", *gain(third[2, 0], third[0, 0])),
            (
                "The best gamma keeps its order across (S, P): within 19 times",
                *fact(f"within {gammas.max() / gammas.min():.0f} times", gammas.max() <= 20 * gammas.min()),
            ),
        ],
    )


def optimizers(study):
    cases = [(stages, name == "PSO", "gaussian", 1) for name, stages in tuning.METHODS.items()]
    ours = dict(zip(tuning.METHODS, over_seeds(study, tuned_svm, cases, 10), strict=True))
    rows = [
        [name, TABLE_4.get(name, ""), spread(runs[0]), f"{runs[1].mean():.1f} ± {runs[1].std(ddof=1):.1f}"]
        for name, runs in ours.items()
    ]
    adaptive = ours["adaptive GWO"]
    speed_up = ours["GWO"][1].mean() / adaptive[1].mean()
    return Section(
        "Optimizers",
        [
            "The paper's table 4: 300 evaluations each, here over ten seeds.",
            table(["Method", "Published", "Accuracy (%)", "CPU seconds"], rows),
        ],
        [
            (
                "Adaptive GWO takes half of GWO's time",
                *fact(f"{speed_up:.1f} times as fast", speed_up >= 1.9),
            ),
            ("Adaptive GWO beats GWO, by 0.4", *gain(adaptive[0], ours["GWO"][0])),
            ("Adaptive GWO beats PSO, by 0.5", *gain(adaptive[0], ours["PSO"][0])),
            ("Varying eta beats eta = 1, by 0.2", *gain(adaptive[0], ours["adaptive, eta = 1"][0])),
            ("(Our control) Adaptive GWO beats random search", *gain(adaptive[0], ours["random search"][0])),
        ],
    )


def kernels(study):
    variants = {
        ("gaussian", 1): 91.9,
        ("linear", 1): 91.3,
        ("polynomial", 1): 91.5,
        ("gaussian", 2): "lower",
        ("gaussian", 3): "lower",
    }
    ours = over_seeds(study, tuned_svm, [(tuning.ADAPTIVE, False, *variant) for variant in variants], 5)[:, 0]
    (default,) = over_seeds(study, default_classifier, [()], 3)[:, 0]
    rows = [
        [*variant, published, spread(runs)]
        for (variant, published), runs in zip(variants.items(), ours, strict=True)
    ]
    return Section(
        "Kernels, radii and descriptors",
        [
            "The adaptive search over five seeds; `LBPClassifier` over three, on the same 400 images per "
            "class.",
            table(
                ["Kernel", "Radius", "Published", "Accuracy (%)"],
                [*rows, ["`LBPClassifier()`", "", "", spread(default)]],
            ),
        ],
        [
            ("The Gaussian kernel beats the linear, by 0.6", *gain(ours[0], ours[1])),
            ("The Gaussian kernel beats the polynomial, by 0.4", *gain(ours[0], ours[2])),
            ("Radius 1 beats radius 2", *gain(ours[0], ours[3])),
            ("Radius 1 beats radius 3", *gain(ours[0], ours[4])),
            (
                "(Our control) Our default descriptor beats the paper's",
                *gain(default, ours[0, : len(default)]),
            ),
        ],
    )
