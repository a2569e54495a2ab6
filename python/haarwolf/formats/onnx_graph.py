"""An ONNX graph in the making, and a network's layers in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from haarwolf import _core
from haarwolf.network import Network, Operation, Output

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("writing ONNX needs the extra 'onnx': pip install onnx") from error

# Old enough for OpenCV and the usual converters.
_OPSET, _IR_VERSION = 12, 7
# Ultralytics' names.
INPUT, FIRST_OUTPUT = "images", "output0"
# A length is a number, or the name of one that varies.
Shape = list[int | str]
# For each output's name in the file: the result that it is, and its shape.
Outputs = dict[str, tuple[str, Shape]]


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: dict[bytes, Any] = {}

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are the names of earlier results, or arrays and floats. Equal arrays are stored once."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def channels(self, source: str, start: int, end: int) -> str:
        return self.add("Slice", source, [start], [end], [1])

    def best(self, values: str, count: str) -> str:
        """The indices of so many of the greatest values, in order."""
        self.add("TopK", values, count)
        self._nodes[-1].output.append(name := f"{self._nodes[-1].name}indices")
        return name

    def picture(self, source: str = INPUT) -> str:
        """A picture, from 0 to 1, as a network reads it."""
        spread = _core.INPUT_SPREAD
        return self.add("Add", self.add("Mul", source, [255 / spread]), [-_core.INPUT_CENTRE / spread])

    def resized(self, source: str, channels: int, size: tuple[int, int]) -> str:
        """Bilinear, to a width and a height."""
        linear = {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"}
        return self.add("Resize", source, np.zeros(0), np.zeros(0), [1, channels, *size[::-1]], **linear)

    def network(self, network: Network, picture: str, outputs: list[Output], channels: int = 3) -> list[str]:
        """Adds the layers that these outputs need, in floats. Gives the outputs, with any unused channels."""
        maps = {0: picture}

        def made(map: int) -> str:
            if map in maps:
                return maps[map]
            layer = network.layers[map - 1]
            source, weights = made(layer.input), layer.weights.transpose(3, 2, 0, 1)
            name = self.add(
                "Conv",
                self.add("GlobalAveragePool", source) if layer.operation is Operation.POOL else source,
                weights if layer.input else weights[:, :channels],
                layer.biases,
                kernel_shape=[layer.kernel] * 2,
                strides=[layer.stride] * 2,
                pads=[layer.kernel // 2] * 4,
                group=1 if layer.operation is Operation.CONVOLUTION else layer.channels,
            )
            if layer.has_relu:
                name = self.add("Relu", name)
            elif layer.added is not None:
                other = made(layer.added)
                if network.stride(layer.added) != network.stride(map):
                    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                    other = self.add(
                        "Resize", other, np.zeros(0), [1.0, 1.0, 2.0, 2.0], mode="nearest", **nearest
                    )
                name = self.add("Add", name, other)
            return maps.setdefault(map, name)

        return [made(output.map) for output in outputs]

    def to_bytes(
        self,
        sides: Sequence[int | str],
        outputs: Outputs,
        metadata: dict[str, Any],
        other_inputs: dict[str, Shape] | None = None,
    ) -> bytes:
        inputs = {INPUT: [1, 3, *sides], **(other_inputs or {})}
        renamed = {result: name for name, (result, _) in outputs.items()}
        for node in self._nodes:
            for names in node.input, node.output:
                names[:] = [renamed.get(name, name) for name in names]
        model = helper.make_model(
            helper.make_graph(
                self._nodes,
                "haarwolf",
                [
                    helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                    for name, shape in inputs.items()
                ],
                [
                    helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                    for name, (_, shape) in outputs.items()
                ],
                list(self._constants.values()),
            ),
            producer_name="haarwolf",
            producer_version=_core.__version__,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        common = {"author": "haarwolf", "version": _core.__version__, "batch": 1, "imgsz": sides}
        helper.set_model_props(model, {key: str(value) for key, value in (common | metadata).items()})
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        key = f"{array.dtype}{array.shape}".encode() + array.tobytes()
        return str(
            self._constants.setdefault(key, numpy_helper.from_array(array, f"c{len(self._constants)}")).name
        )
