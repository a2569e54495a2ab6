"""Networks in OpenVINO on one thread, in each of its modes."""

import os
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest

# Ultralytics stays offline, and Intel's tools send no usage figures.
_QUIET = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "CI": "true", "NNCF_CI": "1"}


def yolo_network(classes, shape, folder, name="yolo26n"):
    """YOLO26n with random weights, as ONNX. It has neither NMS nor the selection that replaces it."""
    # Ultralytics sets OMP_NUM_THREADS to 1, which would hold every later process to one core.
    with patch.dict(os.environ, _QUIET), chdir(folder):
        ultralytics = pytest.importorskip("ultralytics")
        yolo = ultralytics.YOLO(f"{name}.yaml")
        network = type(yolo.model)(f"{name}.yaml", nc=classes, verbose=False)
        network.args, network.task, yolo.model = yolo.model.args, yolo.model.task, network
        return Path(yolo.export(format="onnx", imgsz=shape, simplify=False, verbose=False)).read_bytes()


def _both_precisions(network, inputs):
    """OpenVINO, and the network in floats and in 8 bits."""
    with patch.dict(os.environ, _QUIET):
        openvino, nncf = pytest.importorskip("openvino"), pytest.importorskip("nncf")
        floats = openvino.Core().read_model(network)
        rounded = nncf.quantize(floats, nncf.Dataset(inputs[:4]), subset_size=4, fast_bias_correction=True)
    return openvino, floats, rounded


def save_rounded(network, inputs, path):
    openvino, _, rounded = _both_precisions(network, inputs)
    openvino.save_model(rounded, path)


def forward_passes(network, inputs):
    """For each mode that the processor has, a function that runs the network once for each input."""
    openvino, floats, rounded = _both_precisions(network, inputs)
    core = openvino.Core()
    modes = {"float32": (floats, "f32"), "8 bits with float32": (rounded, "f32")}
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        modes |= {"bfloat16": (floats, "bf16"), "8 bits with bfloat16": (rounded, "bf16")}

    def runner(model, precision):
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.infer(inputs[0])
        return lambda: [request.infer(each, share_inputs=True, share_outputs=True) for each in inputs]

    return {name: runner(*mode) for name, mode in modes.items()}


def fastest(modes, seconds, count):
    best, mode = min(zip(seconds, modes, strict=True))
    return best, f"{1000 * best / count:.2f} ms in {mode}"
