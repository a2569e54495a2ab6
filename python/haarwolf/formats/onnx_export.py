"""A dense detector as an ONNX file with the input, output and metadata of Ultralytics' YOLOv8."""

import math
from typing import Any, NamedTuple

import numpy as np

from haarwolf import _core
from haarwolf._state import State
from haarwolf.detection import Detector

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("writing ONNX needs the extra 'onnx': pip install onnx") from error

# Old enough for OpenCV and the usual converters.
_OPSET, _IR_VERSION = 12, 7
_STRIDE = 32
# A ramp this steep stands in for a comparison, which not every runtime has.
_STEEP = 1e4
# For each unit of ``tuning_support_weight``, about what a box near its threshold loses.
_SUPPORT_LOSS = 0.12


class _Map(NamedTuple):
    name: str
    channels: int
    stride: int


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[bytes, Any] = {}

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are the names of earlier results, or arrays and floats. Equal arrays are stored once."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def channels(self, source: str, start: int, end: int) -> str:
        return self.add("Slice", source, [start], [end], [1])

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        key = f"{array.dtype}{array.shape}".encode() + array.tobytes()
        return str(
            self.constants.setdefault(key, numpy_helper.from_array(array, f"c{len(self.constants)}")).name
        )


def write_detector(detector: Detector) -> bytes:
    arrays, graph = detector._to_state(), _Graph()
    side = _STRIDE * math.ceil(arrays["size"] / _STRIDE)
    spread = _core.INPUT_SPREAD
    picture = graph.add("Add", graph.add("Mul", "images", [255 / spread]), [-_core.INPUT_CENTRE / spread])
    parts, cells = [], 0
    # The caller scales the picture to the input, so the first pass takes it as it is.
    for scale, least, greatest in _core.dense_passes(
        {**arrays, "size": np.array(float(side)), "max_scale": np.array(1.0)}, side
    ):
        shown = round(side * scale)
        padded = _STRIDE * math.ceil(shown / _STRIDE)
        for output in _network(graph, arrays, _shrunk(graph, picture, side, shown, padded)):
            count = padded // output.stride
            parts.append(_candidates(graph, arrays, output, count, shown / side, (least, greatest)))
            cells += count * count
    graph.nodes.append(helper.make_node("Concat", parts, ["output0"], axis=2))
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "haarwolf",
            [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, side, side])],
            [
                helper.make_tensor_value_info(
                    "output0", TensorProto.FLOAT, [1, 4 + len(detector.classes), cells]
                )
            ],
            list(graph.constants.values()),
        ),
        producer_name="haarwolf",
        producer_version=_core.__version__,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    metadata = {
        "author": "haarwolf",
        "description": "haarwolf dense detector, in the layout of YOLOv8",
        "version": _core.__version__,
        "task": "detect",
        "batch": 1,
        "stride": _STRIDE,
        "imgsz": [side, side],
        "names": dict(enumerate(detector.classes)),
        "thresholds": _thresholds(detector, arrays),
    }
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    return bytes(model.SerializeToString())


def _thresholds(detector: Detector, arrays: State) -> list[float]:
    """A model from before format 4 lowers its scores after NMS, which the file cannot do."""
    loss = _SUPPORT_LOSS * float(arrays["tuning_support_weight"])
    return [min(round(each + loss, 6), 1.0) for each in detector.min_scores.values()]


def _shrunk(graph: _Graph, picture: str, side: int, shown: int, padded: int) -> str:
    """For a coarser pass. Halving first keeps it from aliasing."""
    while side >= 2 * shown and side % 2 == 0:
        picture, side = graph.add("AveragePool", picture, kernel_shape=[2, 2], strides=[2, 2]), side // 2
    if side != shown:
        linear = {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"}
        picture = graph.add("Resize", picture, np.zeros(0), np.zeros(0), [1, 3, shown, shown], **linear)
    return picture if shown == padded else graph.add("Pad", picture, [0] * 6 + [padded - shown] * 2)


def _network(graph: _Graph, arrays: State, picture: str) -> list[_Map]:
    """Adds the layers, and gives the output maps."""
    maps, weights, first = [_Map(picture, 4, 1)], arrays["weights"], 0
    for source, channels, kernel, stride, is_depthwise, has_relu, added in arrays["layers"].tolist():
        shape = (kernel, kernel, 1 if is_depthwise else maps[source].channels, channels)
        (matrix, weights), own = np.split(weights, [math.prod(shape)]), slice(first, first + channels)
        matrix, first = (
            (matrix.reshape(shape) * arrays["scales"][own]).transpose(3, 2, 0, 1),
            first + channels,
        )
        name = graph.add(
            "Conv",
            maps[source].name,
            matrix if source else matrix[:, :3],
            arrays["biases"][own],
            kernel_shape=[kernel] * 2,
            strides=[stride] * 2,
            pads=[kernel // 2] * 4,
            group=channels if is_depthwise else 1,
        )
        stride *= maps[source].stride
        if has_relu:
            name = graph.add("Relu", name)
        elif added >= 0:
            other = maps[added].name
            if maps[added].stride != stride:
                nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                other = graph.add(
                    "Resize", other, np.zeros(0), [1.0, 1.0, 2.0, 2.0], mode="nearest", **nearest
                )
            name = graph.add("Add", name, other)
        maps.append(_Map(name, channels, stride))
    read = set(arrays["layers"][:, [0, 6]].ravel().tolist())
    return [each for number, each in enumerate(maps) if number not in read]


def _candidates(
    graph: _Graph, arrays: State, output: _Map, count: int, scale: float, sides: tuple[float, float]
) -> str:
    """Each cell's box and scores, as ``rust/core/src/dense/cells.rs`` reads them."""
    classes, step = int(arrays["class_count"]), output.stride / scale
    values = graph.add("Reshape", output.name, [1, output.channels, count * count])
    # The channels are the quality, the four edges and the classes.
    edges = graph.add("Exp", graph.add("Clip", graph.channels(values, 1, 5), -20.0, 5.0))
    edges = graph.add("Add", graph.add("Mul", edges, [_core.CELL_UNIT * step]), [-_core.CELL_INSET * step])
    before, after = graph.channels(edges, 0, 2), graph.channels(edges, 2, 4)
    cells = (np.indices((count, count))[::-1].reshape(1, 2, -1) + 0.5) * step
    centres = graph.add("Add", graph.add("Mul", graph.add("Sub", after, before), [0.5]), cells)
    sizes = graph.add("Relu", graph.add("Add", before, after))
    quality = graph.add("Sigmoid", graph.channels(values, 0, 1))
    # Each pass reports only its own sizes.
    longer = graph.add("Max", graph.channels(sizes, 0, 1), graph.channels(sizes, 1, 2))
    for limit, sign in zip(sides, (1.0, -1.0), strict=True):
        if 0 < limit < _core.ANY_SIDE:
            beyond = graph.add("Add", graph.add("Mul", longer, [sign]), [-sign * limit])
            quality = graph.add("Mul", quality, graph.add("Clip", beyond, 0.0, 1.0))
    likelihoods = _one_class(graph, arrays, graph.add("Sigmoid", graph.channels(values, 5, 5 + classes)))
    scores = graph.add("Mul", likelihoods, quality)
    if "learnt_classes" in arrays:
        places = np.eye(len(arrays["classes"]))[:, arrays["learnt_classes"], None]
        scores = graph.add("Conv", scores, places, kernel_shape=[1])
    return graph.add("Concat", centres, sizes, scores, axis=1)


def _one_class(graph: _Graph, arrays: State, likelihoods: str) -> str:
    """Lowers each cell's weaker classes, as ``rust/core/src/dense/merge.rs`` does for each object."""
    shared = arrays.get("shared_classes", np.ones(1, bool)).reshape(1, -1, 1).astype(float)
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
