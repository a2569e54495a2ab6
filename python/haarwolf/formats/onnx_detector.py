"""A dense detector as an ONNX file with the input, output and metadata of Ultralytics' YOLOv8."""

import math

import numpy as np

from haarwolf import _core
from haarwolf._types import Mask
from haarwolf.detection import Detector
from haarwolf.detection.dense import Pass
from haarwolf.formats.onnx_graph import FIRST_OUTPUT, Graph, Outputs
from haarwolf.formats.onnx_outliner import segmented

_STRIDE = 32
# A ramp this steep stands in for a comparison, which not every runtime has.
_STEEP = 1e4
# For each unit of the support weight, about what a box near its threshold loses.
_SUPPORT_LOSS = 0.12


def write_detector(detector: Detector, outlines: bool = False) -> bytes:
    model, graph = detector._parts(), Graph()
    side = _STRIDE * math.ceil(model.sizing.size / _STRIDE)
    picture, parts, cells = graph.picture(), [], 0
    # The caller scales the picture to the input, so the first pass takes it as it is.
    for own in model.passes(side):
        shown = round(side * own.scale)
        padded = _STRIDE * math.ceil(shown / _STRIDE)
        maps = graph.network(model.network, _shrunk(graph, picture, side, shown, padded), model.cells)
        for name, output in zip(maps, model.cells, strict=True):
            stride = model.network.stride(output.map)
            count, channels = padded // stride, model.network.layers[output.map - 1].channels
            values = graph.add("Reshape", name, [1, channels, count * count])
            centres, sizes = _boxes(graph, values, count, stride * side / shown)
            scores = _scores(graph, detector, values, sizes, own)
            parts.append(graph.add("Concat", centres, sizes, scores, axis=1))
            cells += count * count
    boxes = graph.add("Concat", *parts, axis=2)
    # A model from before format 4 lowers its scores after NMS, which the file cannot do.
    loss = _SUPPORT_LOSS * model.support_weight
    metadata = {
        "description": "haarwolf dense detector, in the layout of YOLOv8",
        "task": "segment" if outlines else "detect",
        "stride": _STRIDE,
        "names": dict(enumerate(detector.classes)),
        "thresholds": [min(round(each + loss, 6), 1.0) for each in detector.min_scores.values()],
    }
    classes = len(detector.classes)
    outputs: Outputs = {FIRST_OUTPUT: (boxes, [1, 4 + classes, cells])}
    if outlines:
        outputs = segmented(
            graph, detector.outliner, boxes, classes, side, min(detector.min_scores.values()) / 2
        )
    return graph.to_bytes([side, side], outputs, metadata)


def _shrunk(graph: Graph, picture: str, side: int, shown: int, padded: int) -> str:
    """For a coarser pass. Halving first keeps it from aliasing."""
    while side >= 2 * shown and side % 2 == 0:
        picture, side = graph.add("AveragePool", picture, kernel_shape=[2, 2], strides=[2, 2]), side // 2
    if side != shown:
        picture = graph.resized(picture, 3, (shown, shown))
    return picture if shown == padded else graph.add("Pad", picture, [0] * 6 + [padded - shown] * 2)


def _boxes(graph: Graph, values: str, count: int, step: float) -> tuple[str, str]:
    """Each cell's centre and size, as ``rust/core/src/dense/cells.rs`` reads them."""
    # The channels are the quality, the four edges and the classes.
    edges = graph.add("Exp", graph.add("Clip", graph.channels(values, 1, 5), -20.0, 5.0))
    edges = graph.add("Add", graph.add("Mul", edges, [_core.CELL_UNIT * step]), [-_core.CELL_INSET * step])
    before, after = graph.channels(edges, 0, 2), graph.channels(edges, 2, 4)
    cells = (np.indices((count, count))[::-1].reshape(1, 2, -1) + 0.5) * step
    centres = graph.add("Add", graph.add("Mul", graph.add("Sub", after, before), [0.5]), cells)
    return centres, graph.add("Relu", graph.add("Add", before, after))


def _scores(graph: Graph, detector: Detector, values: str, sizes: str, own: Pass) -> str:
    quality = graph.add("Sigmoid", graph.channels(values, 0, 1))
    # Each pass reports only its own sizes.
    longer = graph.add("Max", graph.channels(sizes, 0, 1), graph.channels(sizes, 1, 2))
    for limit, sign in zip((own.least, own.greatest), (1.0, -1.0), strict=True):
        if 0 < limit < _core.ANY_SIDE:
            beyond = graph.add("Add", graph.add("Mul", longer, [sign]), [-sign * limit])
            quality = graph.add("Mul", quality, graph.add("Clip", beyond, 0.0, 1.0))
    likelihoods = graph.add("Sigmoid", graph.channels(values, 5, 5 + len(detector.learnt_classes)))
    scores = graph.add("Mul", _one_class(graph, detector._parts().shared_classes, likelihoods), quality)
    if detector.learnt_classes == detector.classes:
        return scores
    places = np.equal.outer(detector.classes, detector.learnt_classes)[..., None]
    return graph.add("Conv", scores, places.astype(float), kernel_shape=[1])


def _one_class(graph: Graph, is_shared: Mask, likelihoods: str) -> str:
    """Lowers each cell's weaker classes, as ``rust/core/src/dense/merge.rs`` does for each object."""
    shared = is_shared.reshape(1, -1, 1).astype(float)
    if shared.size == 1 or shared.all():
        return likelihoods
    rival = graph.add("ReduceMax", likelihoods, axes=[1])
    if shared.any():
        # A class that may share its object has only those for rivals that may not.
        alone = graph.add("ReduceMax", graph.add("Mul", likelihoods, 1 - shared), axes=[1])
        rival = graph.add("Add", graph.add("Mul", rival, 1 - shared), graph.add("Mul", alone, shared))
    lead = graph.add("Mul", graph.add("Sub", likelihoods, rival), [_STEEP])
    return graph.add(
        "Mul", likelihoods, graph.add("Clip", graph.add("Add", lead, [1.0]), _core.RIVAL_SHARE, 1.0)
    )
