"""Writing a cascade as XML that cv2 loads."""

import numpy as np
from numpy.typing import NDArray

from haarwolf.detection import Cascade
from haarwolf.detection.stages import Stages
from haarwolf.formats.opencv_xml import THRESHOLD_TAG, TUNING_TAG


def write_cascade(cascade: Cascade) -> bytes:
    """OpenCV starts each stage's sum from zero, so a carried stage repeats all the trees before it."""
    stages = cascade._stages
    ends = np.cumsum(stages.tree_sizes)
    trees = [_tree(stages, range(end - size, end)) for size, end in zip(stages.tree_sizes, ends, strict=True)]
    ends = np.cumsum(stages.stage_sizes)
    starts = np.zeros_like(ends) if stages.carried else ends - stages.stage_sizes
    body = "".join(
        f"<_><maxWeakCount>{end - start}</maxWeakCount><stageThreshold>{_real(threshold)}</stageThreshold>\n"
        f"<weakClassifiers>\n{''.join(trees[start:end])}</weakClassifiers></_>\n"
        for start, end, threshold in zip(starts, ends, stages.stage_thresholds, strict=True)
    )
    features = "".join(_feature(stages, node) for node in range(len(stages.thresholds)))
    tuning = "".join(f"<{name}>{float(value):.16e}</{name}>\n" for name, value in cascade._tuning.items())
    return (
        '<?xml version="1.0"?>\n<opencv_storage>\n<cascade type_id="opencv-cascade-classifier">\n'
        f"<stageType>BOOST</stageType>\n<featureType>{stages.features.upper()}</featureType>\n"
        f"<height>{stages.window[1]}</height>\n<width>{stages.window[0]}</width>\n"
        f"<stageParams><maxWeakCount>{(ends - starts).max()}</maxWeakCount></stageParams>\n"
        f"<featureParams><maxCatCount>{256 if stages.features == 'lbp' else 0}</maxCatCount>"
        "</featureParams>\n"
        f"<stageNum>{len(ends)}</stageNum>\n<stages>\n{body}</stages>\n<features>\n{features}</features>\n"
        f"<{THRESHOLD_TAG}>{cascade.min_score:.16e}</{THRESHOLD_TAG}>\n"
        f"<{TUNING_TAG}>\n{tuning}</{TUNING_TAG}>\n</cascade>\n</opencv_storage>\n"
    ).encode()


def _tree(stages: Stages, nodes: range) -> str:
    words: list[object] = []
    leaves: list[str] = []
    for node in nodes:
        for child, leaf in zip(stages.children[node], stages.leaves[node], strict=True):
            words.append(child or -len(leaves))
            leaves += [] if child else [_real(leaf)]
        words += [
            node,
            *(stages.code_sets[node] if stages.features == "lbp" else [_real(stages.thresholds[node])]),
        ]
    # OpenCV finds the next tree's leaves by counting one more than this tree's nodes.
    if len(leaves) > len(nodes) + 1:
        raise ValueError("a tree has nodes that its root does not lead to, which OpenCV's layout cannot hold")
    leaves += ["0."] * (len(nodes) + 1 - len(leaves))
    return (
        f"<_><internalNodes>{' '.join(map(str, words))}</internalNodes>"
        f"<leafValues>{' '.join(leaves)}</leafValues></_>\n"
    )


def _feature(stages: Stages, node: int) -> str:
    if stages.features == "lbp":
        return f"<_><rect>{_rect(stages.rects[node, 0])}</rect></_>\n"
    terms = [
        (rect, weight)
        for rect, weight in zip(stages.rects[node], stages.weights[node], strict=True)
        if weight
    ]
    rects = "".join(f"<_>{_rect(rect)} {_real(weight)}</_>" for rect, weight in terms) or "<_>0 0 1 1 0.</_>"
    return f"<_><rects>{rects}</rects>{'<tilted>1</tilted>' if stages.tilted[node] else ''}</_>\n"


def _rect(rect: NDArray[np.int32]) -> str:
    return " ".join(map(str, rect))


def _real(value: np.float32) -> str:
    """Nine digits give every float32 back, also to a reader that goes through float64."""
    return f"{value:.8e}"
