"""A dense detector's network as an ONNX graph of floats, read straight from the model's arrays."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def onnx_network(detector, height, width):
    """Its input is (1, 3, height, width), as `network_input` gives it. Its outputs are the raw maps."""
    arrays = detector._to_state()
    nodes, constants, channels, strides = (
        [],
        [numpy_helper.from_array(np.float32([1, 1, 2, 2]), "twice")],
        [4],
        [1],
    )
    weights, first = arrays["weights"], 0
    # What one step of each map's whole numbers stands for.
    all_units = arrays.get("units", np.full(len(arrays["scales"]), 1 / 256))
    units = [np.full(4, 1 / 64 if "units" in arrays else 1 / 256)]
    for number, row in enumerate(arrays["layers"].tolist(), 1):
        source, outputs, kernel, stride, is_depthwise, has_relu, added = row
        shape, own = (
            (kernel, kernel, 1 if is_depthwise else channels[source], outputs),
            slice(first, first + outputs),
        )
        matrix, weights = np.split(weights, [np.prod(shape)])
        units.append(all_units[own])
        matrix = matrix.reshape(shape) * arrays["scales"][own] * units[number]
        matrix = (matrix / (units[source] if is_depthwise else units[source][:, None])).astype(np.float32)
        matrix = matrix.transpose(3, 2, 0, 1)
        constants.append(numpy_helper.from_array(matrix[:, :3] if source == 0 else matrix, f"w{number}"))
        constants.append(numpy_helper.from_array(arrays["biases"][own], f"b{number}"))
        first += outputs
        channels.append(outputs)
        strides.append(strides[source] * stride)
        name = f"map{number}"
        raw = f"raw{number}" if has_relu or added >= 0 else name
        settings = {
            "strides": [stride] * 2,
            "pads": [kernel // 2] * 4,
            "group": outputs if is_depthwise else 1,
        }
        nodes.append(
            helper.make_node("Conv", [f"map{source}", f"w{number}", f"b{number}"], [raw], **settings)
        )
        if has_relu:
            nodes.append(helper.make_node("Relu", [raw], [name]))
        elif added >= 0:
            other = f"map{added}"
            if strides[added] != strides[number]:
                nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                nodes.append(
                    helper.make_node("Resize", [other, "", "twice"], [other := f"up{number}"], **nearest)
                )
            nodes.append(helper.make_node("Add", [raw, other], [name]))
    ends = sorted(set(range(len(channels))) - set(arrays["layers"][:, [0, 6]].ravel().tolist()))
    graph = helper.make_graph(
        nodes,
        "dense",
        [helper.make_tensor_value_info("map0", TensorProto.FLOAT, [1, 3, height, width])],
        [helper.make_tensor_value_info(f"map{end}", TensorProto.FLOAT, None) for end in ends],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return model.SerializeToString()


def one_thread_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def network_input(pixels):
    return {"map0": np.ascontiguousarray((pixels.astype(np.float32) - 114).transpose(2, 0, 1)[None] / 64)}
