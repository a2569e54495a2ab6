"""Cascades trained on the original and the enhanced sets."""

import time

import numpy as np
from measure import mit_cmu_report
from PIL import Image
from skimage import data

from haarwolf.plots.annotate import annotate
from haarwolf.plots.figure import new_figure
from haarwolf.plots.reports import plot_recall
from papers.study import Section, fact, gain, spread, table
from papers.virtual_sets import LARGEST, PUBLISHED, Replay, original_set, train, virtual_set

STAGES = 13
FEW = 500
# Each arm's real faces, stopping value, and whether support vectors stand in for the virtual samples.
ARMS = {
    "original": (None, None, False),
    **{f"enhanced, J = {stop}": (None, stop, False) for stop in PUBLISHED},
    "repeated support vectors": (None, LARGEST, True),
    f"{FEW} faces": (FEW, None, False),
    f"{FEW} faces, enhanced": (FEW, LARGEST, False),
}


def cascade_arm(study, faces, stop, repeats, seed):
    enhance = False
    if stop:
        virtual, labels, repeated, _ = study.run(virtual_set, faces, stop)
        enhance = Replay(repeated if repeats else virtual, labels)
    start = time.process_time()
    cascade = train(study, faces, stages=study.size(STAGES, 2), enhance=enhance, random_state=seed)
    return mit_cmu_report(study.data, cascade), time.process_time() - start, cascade


def cascades(study):
    study.runs(original_set, (None,), (FEW,))
    study.runs(virtual_set, *dict.fromkeys((faces, stop) for faces, stop, _ in ARMS.values() if stop))
    seeds = range(study.size(3, 2))
    results = study.runs(cascade_arm, *[(*arm, seed) for seed in seeds for arm in ARMS.values()])
    runs = {name: results[index :: len(ARMS)] for index, name in enumerate(ARMS)}

    def recalls(name, false=48):
        return [report.recall_at(false) for report, _, _ in runs[name]]

    original, smallest, _, largest, repeated, few, few_enhanced = ARMS
    rows = [
        [
            name,
            *(spread(recalls(name, false)) for false in (10, 31, 48, 65)),
            f"{np.mean([run[1] for run in runs[name]]):.0f}",
        ]
        for name in ARMS
    ]
    examples = new_figure(8, 4)
    for axes, photo in zip(examples.subplots(1, 2), (data.astronaut(), data.camera()), strict=True):
        axes.imshow(annotate(Image.fromarray(photo), runs[largest][0][2].detect(photo)))
        axes.set_axis_off()
    reached, plain = np.mean(recalls(largest)), np.mean(recalls(original))
    figures, verdict = fact(f"{reached:.1%}; without enhancement, {plain:.1%}", reached >= 0.9073)
    return Section(
        "Cascades on enhanced sets",
        [
            f"The paper's figure 5 and table 2: recall (%) on MIT+CMU over three seeds, with {STAGES} "
            "stages in every arm. "
            "It reports 90.73% at 48 false with its largest set, and cites 88.5% at 31 (Viola and Jones), "
            "94.3% at 65 (Brubaker) and 94.4% at 65 (Schneiderman).",
            table(["Training set", "10 false", "31 false", "48 false", "65 false", "CPU seconds"], rows),
            study.picture(
                plot_recall({name: runs[name][0][0] for name in ARMS}),
                "cascades",
                "Recall curves of the first seed",
            ),
            "Its figure 7, on photos that may be republished: NASA's portrait of Eileen Collins, and Lav "
            "Varshney's "
            "CC0 cameraman, whose profile a frontal detector is not expected to find.",
            study.picture(examples, "detections", "Detections of the cascade on the largest set"),
        ],
        [
            (
                "The enhanced cascade finds 90.73% at 48 false",
                figures,
                f"{verdict}, but the plain cascade is higher" if plain > reached else verdict,
            ),
            (
                "The largest enhanced set beats the original, at 48 false",
                *gain(recalls(largest), recalls(original)),
            ),
            ("The largest enhanced set beats the smallest", *gain(recalls(largest), recalls(smallest))),
            (
                "(Our control) Virtual samples beat repeated support vectors",
                *gain(recalls(largest), recalls(repeated)),
            ),
            (
                f"(Our control) Enhancement helps with only {FEW} faces",
                *gain(recalls(few_enhanced), recalls(few)),
            ),
        ],
    )
