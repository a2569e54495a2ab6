"""The outliner in ONNX: alone, or after a detector in the layout of Ultralytics' segmentation models."""

import numpy as np

from haarwolf import _core
from haarwolf.detection import Outliner
from haarwolf.detection.outliner import MASKS, Stage
from haarwolf.formats.onnx_graph import FIRST_OUTPUT, Graph, Outputs
from haarwolf.network import Network

_BOXES = "boxes"
# Ultralytics' own limit on a picture's objects, and its IoU for NMS.
_MOST_OBJECTS, _NMS_IOU = 300, 0.7
_MOST_PROTOTYPE_SIDE = 320
# The logit of what lies outside a crop.
_OUTSIDE = -10.0


def write_outliner(outliner: Outliner) -> bytes:
    """It takes a picture of any size and its boxes, and gives the logits of the crop round each."""
    graph, side = Graph(), outliner._parts()[0][-1].side
    before, after = graph.channels(_BOXES, 0, 2), graph.channels(_BOXES, 2, 4)
    centres = graph.add("Mul", graph.add("Add", before, after), [0.5])
    logits = _logits(graph, outliner, graph.add("Concat", centres, graph.add("Sub", after, before), axis=1))
    metadata = {"description": "haarwolf outliner", "task": "outline", "context": _core.OUTLINE_CONTEXT}
    outputs: Outputs = {MASKS: (logits, ["objects", side, side])}
    return graph.to_bytes(["height", "width"], outputs, metadata, {_BOXES: ["objects", 4]})


def segmented(graph: Graph, outliner: Outliner, cells: str, classes: int, side: int, least: float) -> Outputs:
    """From a detector's output. Each box that scores ``least`` has a prototype of its own: its mask."""
    places = graph.add("Transpose", graph.channels(cells, 0, 4), perm=[0, 2, 1])
    scores = graph.channels(cells, 4, 4 + classes)
    kept = graph.add(
        "NonMaxSuppression", places, scores, [_MOST_OBJECTS], [_NMS_IOU], [least], center_point_box=1
    )
    columns = graph.add("Gather", cells, graph.add("Gather", kept, 2, axis=1), axis=2)
    # An empty box keeps every length above zero.
    columns = graph.add("Pad", columns, [0, 0, 0, 0, 0, 1])
    best = graph.add("ReduceMax", graph.channels(columns, 4, 4 + classes), axes=[0, 1], keepdims=0)
    count = graph.add("Min", graph.add("Shape", best), [_MOST_OBJECTS])
    columns = graph.add("Gather", columns, graph.best(best, count), axis=2)
    boxes = graph.add("Transpose", graph.add("Squeeze", graph.channels(columns, 0, 4), axes=[0]))
    prototype_side = min(side // 2, _MOST_PROTOTYPE_SIDE)
    prototypes = _pasted(graph, _logits(graph, outliner, boxes), boxes, outliner, side, prototype_side)
    # Always as many columns, since Ultralytics takes six of them for another layout.
    lacking = graph.add("Concat", [0] * 5, graph.add("Sub", [_MOST_OBJECTS], count), axis=0)
    coefficients = graph.add("Slice", np.eye(_MOST_OBJECTS)[None], [0], count, [1])
    return {
        FIRST_OUTPUT: (
            graph.add("Concat", graph.add("Pad", columns, lacking), coefficients, axis=1),
            [1, "values", _MOST_OBJECTS],
        ),
        "output1": (
            graph.add("Unsqueeze", prototypes, axes=[0]),
            [1, "objects", prototype_side, prototype_side],
        ),
    }


def _logits(graph: Graph, outliner: Outliner, boxes: str) -> str:
    """For rows of centres and sizes: the logits by box, row and column, at the large network's side."""
    stages, large_from = outliner._parts()
    # One more box for each network, so that neither is ever run on none.
    boxes = graph.add("Concat", [[0, 0, 0.0, 0], [0, 0, 1 + large_from, 1]], boxes, axis=0)
    longer = graph.add("ReduceMax", graph.channels(boxes, 2, 4), axes=[1], keepdims=0)
    is_large = graph.add("Greater", longer, [large_from])
    # A fourth channel of ones shows which part of a crop lies in the picture.
    picture = graph.add("Pad", graph.picture(), [0, 0, 0, 0, 0, 1, 0, 0], 1.0)
    rows, parts = [], []
    for stage, is_own in zip(stages, (graph.add("Not", is_large), is_large), strict=True):
        rows.append(graph.add("Squeeze", graph.add("NonZero", is_own), axes=[0]))
        logits = _masks(
            graph, stage, _crops(graph, picture, graph.add("Gather", boxes, rows[-1]), rows[-1], stage.side)
        )
        factor = stages[-1].side / stage.side
        parts.append(
            logits
            if factor == 1
            else graph.add("Resize", logits, np.zeros(0), [1, 1, factor, factor], mode="linear")
        )
    numbers = graph.add("Cast", graph.add("Concat", *rows, axis=0), to=1)
    order = graph.add(
        "Slice", graph.best(graph.add("Neg", numbers), graph.add("Shape", numbers)), [2], [2**31]
    )
    return graph.add("Squeeze", graph.add("Gather", graph.add("Concat", *parts, axis=0), order), axes=[1])


def _crop_sizes(graph: Graph, boxes: str) -> str:
    return graph.add("Mul", graph.add("Max", graph.channels(boxes, 2, 4), [1.0]), [_core.OUTLINE_CONTEXT])


def _crops(graph: Graph, picture: str, boxes: str, rows: str, side: int) -> str:
    """As ``rust/core/src/outline/crop.rs`` paints them."""
    # To RoiAlign, a whole number is a pixel's centre.
    centres = graph.add("Sub", graph.channels(boxes, 0, 2), [0.5])
    reach = graph.add("Mul", _crop_sizes(graph, boxes), [0.5])
    corners = graph.add("Concat", graph.add("Sub", centres, reach), graph.add("Add", centres, reach), axis=1)
    crops = graph.add(
        "RoiAlign", picture, corners, graph.add("Mul", rows, [0]), output_height=side, output_width=side
    )
    colours, shown = graph.channels(crops, 0, 3), graph.channels(crops, 3, 4)
    share = graph.add("Max", graph.add("ReduceMean", shown, axes=[2, 3]), [1e-6])
    means = graph.add("Div", graph.add("ReduceMean", colours, axes=[2, 3]), share)
    centred = graph.add("Sub", colours, graph.add("Mul", means, shown))
    variance = graph.add(
        "Div", graph.add("ReduceMean", graph.add("Mul", centred, centred), axes=[1, 2, 3]), share
    )
    contrast, most_gain = _core.OUTLINE_CONTRAST
    divisor = graph.add("Max", graph.add("Div", graph.add("Sqrt", variance), [contrast]), [1 / most_gain])
    black, white = ((byte - _core.INPUT_CENTRE) / _core.INPUT_SPREAD for byte in (0, 255))
    prompt = graph.add("Add", graph.add("Mul", shown, [0.0]), _core.box_prompt(side).reshape(side, side))
    return graph.add(
        "Concat", graph.add("Clip", graph.add("Div", centred, divisor), black, white), prompt, axis=1
    )


def _masks(graph: Graph, stage: Stage, crops: str) -> str:
    network = Network.from_arrays(stage.network)
    (cells,) = graph.network(network, crops, [network.outputs[MASKS]], channels=4)
    pixels = graph.channels(cells, 0, _core.OUTLINE_CELL_SIDE**2)
    return graph.add("DepthToSpace", pixels, blocksize=_core.OUTLINE_CELL_SIDE)


def _pasted(graph: Graph, logits: str, boxes: str, outliner: Outliner, side: int, prototype_side: int) -> str:
    """Each crop's logits in their place in the picture. Interpolating along an axis is a matrix product."""
    crop_side = outliner._parts()[0][-1].side
    places = ((np.arange(prototype_side) + 0.5) * side / prototype_side)[:, None]
    steps = graph.add("Div", _crop_sizes(graph, boxes), [float(crop_side)])

    def weights(axis: int) -> str:
        centre, step = (
            graph.add("Unsqueeze", graph.channels(each, axis, axis + 1), axes=[2]) for each in (boxes, steps)
        )
        in_crop = graph.add("Div", graph.add("Sub", places, centre), step)
        distances = graph.add("Abs", graph.add("Sub", in_crop, np.arange(crop_side) - (crop_side - 1) / 2))
        return graph.add("Relu", graph.add("Sub", [1.0], distances))

    rows = graph.add("MatMul", weights(1), graph.add("Sub", logits, [_OUTSIDE]))
    return graph.add(
        "Add", graph.add("MatMul", rows, graph.add("Transpose", weights(0), perm=[0, 2, 1])), [_OUTSIDE]
    )
