"""Reading both layouts of OpenCV's cascade XML."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring

import numpy as np

from haarwolf import _core
from haarwolf._state import State
from haarwolf.detection import Cascade
from haarwolf.detection.stages import Stages

MAX_BYTES = 32 * 2**20
_MAX_ELEMENTS = 2_000_000
# Our own elements, which cv2 passes over.
THRESHOLD_TAG = "haarwolfMinScore"
TUNING_TAG = "haarwolfTuning"

Number = TypeVar("Number", int, float)
StageLists = defaultdict[str, list[Any]]
# Three rectangles, their weights, and whether they are tilted.
XmlFeature = tuple[list[list[int]], list[float], bool]


def read_cascade(data: bytes) -> Cascade:
    model = _parse_model(data)
    stages = _read_new(model) if model.find("size") is None else _read_old(model)
    min_score = None if model.find(THRESHOLD_TAG) is None else _numbers(model, THRESHOLD_TAG, float, 1)[0]
    return Cascade(stages, min_score, _read_tuning(model))


def _read_tuning(model: Element) -> State:
    stored = model.find(TUNING_TAG)
    first = _core.added_in_version_3(is_cascade=True)
    del first["family"]
    return (
        first if stored is None else {name: np.array(_numbers(stored, name, float, 1)[0]) for name in first}
    )


class _LimitedTree(TreeBuilder):
    """Counts elements as they are made, so that neither their spelling nor the encoding hides any."""

    elements = 0

    def start(self, tag: str, attributes: dict[str, str]) -> Element:
        self.elements += 1 + len(attributes)
        if self.elements > _MAX_ELEMENTS:
            raise ValueError(f"the XML is past the limit of {_MAX_ELEMENTS} elements")
        return super().start(tag, attributes)


def _parse_model(data: bytes) -> Element:
    if len(data) > MAX_BYTES:
        raise ValueError(f"the XML is past the limit of {MAX_BYTES >> 20} MiB")
    # OpenCV lets a comment stand anywhere and hold anything, which XML does not.
    text = re.sub(rb"<!--.*?(?:-->|\Z)", b" ", data, flags=re.DOTALL).strip(b" \t\r\n")
    if text[:100].lower().startswith((b"<!doctype html", b"<html")):
        raise ValueError("this is a web page, not a cascade; download the raw file")
    try:
        root = fromstring(text, XMLParser(target=_LimitedTree()))
    except (ParseError, LookupError) as error:
        raise ValueError(
            f"neither a haarwolf .npz nor well-formed XML ({error.args[0].split(':')[0]})"
        ) from error
    if root.tag != "opencv_storage" or not len(root):
        raise ValueError("not an OpenCV cascade: the XML has no model under <opencv_storage>")
    return root[0]


def _read_new(model: Element) -> Stages:
    if _word(model, "stageType") != "BOOST":
        raise ValueError("<stageType> must be BOOST")
    kind = _word(model, "featureType")
    if kind not in ("HAAR", "LBP"):
        raise ValueError(f"<featureType> is {kind}; only HAAR and LBP cascades can be read")
    features = [
        _haar_feature(item) if kind == "HAAR" else _lbp_feature(item) for item in _child(model, "features")
    ]
    columns: StageLists = defaultdict(list)
    for number, stage in enumerate(_child(model, "stages")):
        trees = _child(stage, "weakClassifiers")
        columns["stage_sizes"].append(len(trees))
        columns["stage_thresholds"] += _numbers(stage, "stageThreshold", float, 1)
        for index, tree in enumerate(trees):
            try:
                _add_new_tree(columns, tree, features, kind == "LBP")
            except ValueError as error:
                raise ValueError(f"stage {number}, weak classifier {index}: {error}") from error
    if all(size == 1 for size in columns["tree_sizes"]):
        # Where every tree is a stump, OpenCV takes the leaves in order, whatever the nodes say.
        columns["leaves"] = columns["leaves_in_order"]
    window = (_numbers(model, "width", int, 1)[0], _numbers(model, "height", int, 1)[0])
    return Stages.build(window, kind.lower(), False, columns)


def _add_new_tree(columns: StageLists, tree: Element, features: list[XmlFeature], lbp: bool) -> None:
    words = _word(tree, "internalNodes").split()
    width = 11 if lbp else 4
    if not words or len(words) % width:
        raise ValueError(f"<internalNodes> must hold {width} numbers per node, but holds {len(words)}")
    leaves = _numbers(tree, "leafValues", float, len(words) // width + 1)
    columns["tree_sizes"].append(len(words) // width)
    columns["leaves_in_order"].append(leaves[:2])
    for start in range(0, len(words), width):
        *children, feature = _parse(words[start : start + 3], int, "internalNodes")
        if not 0 <= feature < len(features):
            raise ValueError(f"there is no feature {feature}")
        if -min(children) >= len(leaves):
            raise ValueError(f"there is no leaf {-min(children)}")
        columns["children"].append([max(child, 0) for child in children])
        columns["leaves"].append([0 if child > 0 else leaves[-child] for child in children])
        rule = words[start + 3 : start + width]
        columns["thresholds"] += [0] if lbp else _parse(rule, float, "internalNodes")
        columns["code_sets"].append(_parse(rule, int, "internalNodes") if lbp else [0] * 8)
        _add_feature(columns, features[feature])


def _read_old(model: Element) -> Stages:
    """Like OpenCV, this ignores <parent> and <next>, and runs a branching cascade as one chain."""
    columns: StageLists = defaultdict(list)
    for stage in _child(model, "stages"):
        trees = _child(stage, "trees")
        columns["stage_sizes"].append(len(trees))
        columns["stage_thresholds"] += _numbers(stage, "stage_threshold", float, 1)
        columns["tree_sizes"] += map(len, trees)
        for node in (node for tree in trees for node in tree):
            children, leaves = zip(_old_side(node, "left"), _old_side(node, "right"), strict=True)
            columns["children"].append(children)
            columns["leaves"].append(leaves)
            columns["thresholds"] += _numbers(node, "threshold", float, 1)
            columns["code_sets"].append([0] * 8)
            rects, weights, tilted = _haar_feature(_child(node, "feature"))
            _add_feature(
                columns, (rects, [*weights[:2], 0 if abs(weights[2]) < 2**-23 else weights[2]], tilted)
            )
    width, height = _numbers(model, "size", int, 2)
    return Stages.build((width, height), "haar", False, columns)


def _old_side(node: Element, side: str) -> tuple[int, float]:
    if node.find(f"{side}_val") is not None:
        return 0, _numbers(node, f"{side}_val", float, 1)[0]
    (child,) = _numbers(node, f"{side}_node", int, 1)
    if child <= 0:
        raise ValueError(f"<{side}_node> leads to {child}, which is not a later node")
    return child, 0


def _add_feature(columns: StageLists, feature: XmlFeature) -> None:
    for name, value in zip(("rects", "weights", "tilted"), feature, strict=True):
        columns[name].append(value)


def _haar_feature(feature: Element) -> XmlFeature:
    terms = [(item.text or "").split() for item in _child(feature, "rects")]
    if not 1 <= len(terms) <= 3 or any(len(term) != 5 for term in terms):
        raise ValueError("<rects> must hold one to three rectangles, each as x y width height weight")
    terms += [["0"] * 5] * (3 - len(terms))
    rects = [_parse(term[:4], int, "rects") for term in terms]
    tilted = feature.find("tilted") is not None and _numbers(feature, "tilted", int, 1) != [0]
    return rects, _parse([term[4] for term in terms], float, "rects"), tilted


def _lbp_feature(feature: Element) -> XmlFeature:
    return [_numbers(feature, "rect", int, 4), [0] * 4, [0] * 4], [0] * 3, False


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    if child is None:
        raise ValueError(f"<{tag}> is missing")
    return child


def _word(parent: Element, tag: str) -> str:
    return (_child(parent, tag).text or "").strip().strip('"')


def _numbers(parent: Element, tag: str, kind: Callable[[str], Number], count: int) -> list[Number]:
    words = _word(parent, tag).split()
    if len(words) != count:
        raise ValueError(f"<{tag}> holds {len(words)} numbers in place of {count}")
    return _parse(words, kind, tag)


def _parse(words: list[str], kind: Callable[[str], Number], tag: str) -> list[Number]:
    try:
        return list(map(kind, words))
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise ValueError(f"<{tag}> must hold {wanted}, not {' '.join(words)[:60]!r}") from None
