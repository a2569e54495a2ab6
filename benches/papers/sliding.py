"""Sliding-window SVM and SNoW detectors, on one scan grid."""

import numpy as np
from measure import mit_cmu_boxes
from PIL import Image
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.evaluation import score_detections
from haarwolf.media.images import as_grey
from haarwolf.plots.reports import plot_recall
from haarwolf.training.cascade.enhance import equalise
from papers.snow import fit_snow
from papers.study import FAILED, HELD, Section, interval, table
from papers.virtual_sets import LARGEST, original_set, train, virtual_set

SCALE_FACTOR, STEP = 1.2, 2
PART_SIZE = 8000
GAMMA = 0.065


def scan_grid(study):
    """Per test image, the boxes and pixels of the windows that pass the trainer's first five stages.

    The training set's non-faces passed such stages too, so these are the windows that it is about.
    """
    gate, grids = train(study, None, stages=study.size(5, 1))._scanner, []
    for path in mit_cmu_boxes(study.data)[0]:
        picture, boxes, windows, scale = Image.fromarray(as_grey(path)), [], [], 0.9
        while min(picture.size) / scale >= 20:
            level = picture.resize([int(side / scale) for side in picture.size], Image.Resampling.BILINEAR)
            every = np.lib.stride_tricks.sliding_window_view(np.asarray(level), (20, 20))[::STEP, ::STEP]
            passed = np.isfinite(gate.sums(np.ascontiguousarray(every).reshape(-1, 20, 20), 1)).reshape(
                every.shape[:2]
            )
            boxes += [np.array([STEP * x, STEP * y, 20, 20]) * scale for y, x in np.argwhere(passed)]
            windows.append(every[passed])
            scale *= SCALE_FACTOR
        grids.append((np.reshape(boxes, (-1, 4)), np.concatenate(windows)))
    return grids


def fit_svm(rows, labels):
    """An SVM on the support vectors of the parts' SVMs, which is close to one on all the rows."""

    def fit(members):
        return SVC(C=10, kernel="precomputed").fit(rbf_kernel(rows[members], gamma=GAMMA), labels[members])

    parts = np.array_split(np.random.default_rng(0).permutation(len(rows)), -(-len(rows) // PART_SIZE))
    members = np.concatenate([part[fit(part).support_] for part in parts])
    return hw.ReducedSVC.from_svc(fit(members), rows[members], gamma=GAMMA).decision_function


def merge(boxes, scores, floor):
    """Windows vote, by their height above the floor, for the best window that they overlap."""
    order = np.argsort(-scores)[: (scores > floor).sum()]
    boxes, votes, merged = boxes[order], scores[order] - floor, []
    while len(boxes):
        sides = np.minimum(boxes[:, :2] + boxes[:, 2:], boxes[0, :2] + boxes[0, 2:]) - np.maximum(
            boxes[:, :2], boxes[0, :2]
        )
        shared, areas = sides.clip(0).prod(axis=1), boxes[:, 2] ** 2
        same = shared >= 0.4 * (areas + areas[0] - shared)
        merged.append([*np.average(boxes[same], axis=0, weights=votes[same]), votes[same].sum()])
        rest = ~same & (shared < 0.5 * np.minimum(areas, areas[0]))
        boxes, votes = boxes[rest], votes[rest]
    merged = np.reshape(merged, (-1, 5))
    return hw.Detections(merged[:, :4], merged[:, 4])


def sliding_detector(study, kind, enhanced):
    rows, labels = study.run(original_set, None)
    if enhanced:
        virtual, virtual_labels, _, _ = study.run(virtual_set, None, LARGEST)
        # Equalised again, as every scanned window is.
        rows = np.concatenate([rows, equalise((255 * virtual).round().astype(np.uint8))])
        labels = np.concatenate([labels, virtual_labels])
    decide = (fit_svm if kind == "SVM" else fit_snow)(rows, labels)
    grids = study.run(scan_grid)
    scores = [decide(equalise(windows)) if len(windows) else np.empty(0) for _, windows in grids]
    # Every detector gets the same number of votes, whatever the scale of its scores.
    floor = np.quantile(np.concatenate(scores), 0.99)
    return [merge(boxes, own, floor) for (boxes, _), own in zip(grids, scores, strict=True)]


def bootstrapped_gain(better, worse, truth):
    """The difference in recall at 48 false, with a 95% interval from resampling the test images."""

    def gain_on(chosen):
        reports = (
            score_detections([found[i] for i in chosen], truth[chosen], 0) for found in (better, worse)
        )
        return np.subtract(*(report.recall_at(48) for report in reports))

    draws = np.random.default_rng(0).integers(len(truth), size=(200, len(truth)))
    return gain_on(range(len(truth))), *np.quantile([gain_on(draw) for draw in draws], [0.025, 0.975])


def sliding_gain(study, kind):
    truth = hw.Dataset.from_lists(*mit_cmu_boxes(study.data))
    return bootstrapped_gain(*study.runs(sliding_detector, (kind, True), (kind, False)), truth)


def sliding(study):
    study.run(original_set, None)
    study.run(virtual_set, None, LARGEST)
    windows = sum(len(boxes) for boxes, _ in study.run(scan_grid))
    arms = [(kind, enhanced) for kind in ("SVM", "SNoW") for enhanced in (False, True)]
    truth = hw.Dataset.from_lists(*mit_cmu_boxes(study.data))
    reports = {
        f"{kind}, {'enhanced' if enhanced else 'original'}": score_detections(found, truth, np.inf)
        for (kind, enhanced), found in zip(arms, study.runs(sliding_detector, *arms), strict=True)
    }
    svm, snow = study.runs(sliding_gain, ("SVM",), ("SNoW",))
    rows = [
        [name, *(f"{100 * report.recall_at(false):.1f}" for false in (10, 31, 48, 65))]
        for name, report in reports.items()
    ]
    snow_result, snow_verdict = interval(*snow)
    return Section(
        "SVM and SNoW detectors",
        [
            "The paper's figure 6: recall (%) on MIT+CMU, one run each. All four score the same "
            f"{windows:,} windows: "
            f"those of a grid with a step of {STEP} and a scale factor of {SCALE_FACTOR} that pass five "
            "cascade stages. "
            "The intervals come from resampling the test images.",
            table(["Detector", "10 false", "31 false", "48 false", "65 false"], rows),
            study.picture(plot_recall(reports), "sliding", "Recall curves of the SVM and SNoW detectors"),
        ],
        [
            ("Enhancement helps an SVM detector", *interval(*svm)),
            (
                "Enhancement hardly helps a SNoW detector",
                snow_result,
                FAILED if snow_verdict == HELD else HELD,
            ),
        ],
    )
