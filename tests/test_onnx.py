"""Dense detectors as ONNX files, run as YOLOv8's are."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import run
from saved_answers import MODELS
from shapes import discs
from skimage import data
from yolo_reference import YoloOnnx

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MODEL = MODELS / "detector-dense-v3.npz"
each_runtime = pytest.mark.parametrize("runtime", ["onnxruntime", "cv2"])


@each_runtime
def test_it_finds_what_haarwolf_finds(runtime):
    run("convert", MODEL, "mine.onnx")
    own, exported = (
        hw.evaluate(model, discs(20, 1)) for model in (hw.load(MODEL), YoloOnnx("mine.onnx", runtime))
    )
    assert exported.ap50 > own.ap50 - 0.01 > 0.9 and exported.ap > own.ap - 0.05


@each_runtime
def test_the_coarser_passes_are_in_the_file(runtime):
    hw.save(hw.load("face-accurate"), "faces.onnx")
    exported = YoloOnnx("faces.onnx", runtime)
    for picture in data.astronaut(), data.astronaut()[40:200, 150:310]:
        (expected,), (found,) = (
            hw.load("face-accurate").detect(picture).boxes,
            exported.detect(picture, 0.6).boxes,
        )
        np.testing.assert_allclose(found, expected, atol=12)


def test_its_layout_is_yolov8_s():
    for _ in range(2):
        run("convert", MODEL, "mine.onnx")
    model, side = onnx.load("mine.onnx"), int(hw.load(MODEL)._to_state()["size"])
    onnx.checker.check_model(model, full_check=True)
    shapes = {
        each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim]
        for each in (*model.graph.input, *model.graph.output)
    }
    assert shapes.pop("images") == [1, 3, side, side] and shapes.pop("output0")[:2] == [1, 6] and not shapes
    metadata = {each.key: each.value for each in model.metadata_props}
    assert (
        metadata.items()
        >= {"names": "{0: 'green', 1: 'red'}", "imgsz": f"[{side}, {side}]", "stride": "32"}.items()
    )


def test_other_models_and_other_people_s_files_are_refused():
    for name in "face", "face-wild":
        assert "the C library" in run("convert", name, "out.onnx", status=1).stderr
    Path("theirs.onnx").write_bytes(b"\x08\x07\x12\x07pytorch")
    assert "exists" in run("convert", MODEL, "theirs.onnx", status=1).stderr
