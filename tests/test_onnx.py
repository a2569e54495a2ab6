"""Dense detectors as ONNX files, run as YOLOv8's are."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import run
from saved_answers import MODELS
from shapes import discs, trays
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
    assert metadata.keys() >= {"author", "description", "version", "task", "batch"}
    assert (
        metadata.items()
        >= {"names": "{0: 'green', 1: 'red'}", "imgsz": f"[{side}, {side}]", "stride": "32"}.items()
    )


def test_other_models_and_other_people_s_files_are_refused():
    for name in "face", "face-wild":
        assert "the C library" in run("convert", name, "out.onnx", status=1).stderr
    Path("theirs.onnx").write_bytes(b"\x08\x07\x12\x07pytorch")
    assert "exists" in run("convert", MODEL, "theirs.onnx", status=1).stderr


@pytest.mark.parametrize(
    ("name", "error"),
    [("detector-dense-v3.npz", 0.12), ("detector-dense-v4.npz", 0.02), ("detector-dense-v5.npz", 0.02)],
)
def test_it_counts_as_its_model_does_also_where_objects_are_faint(name, error):
    """The older model changes its scores after NMS, which its file's thresholds allow for only roughly."""
    model, rng = hw.load(MODELS / name), np.random.default_rng(0)
    hw.save(model, "mine.onnx")
    photos = [np.asarray(photo.image) for photo in (discs(150, 1) if "v3" in name else trays(40, 1))]
    faint = [np.uint8(110 + (photo - 110.0) * rng.uniform(0.1, 0.5)) for photo in photos]
    own, clear = (sum(len(model.detect(photo)) for photo in each) for each in (faint, photos))
    assert own < 0.9 * clear
    assert sum(map(len, map(YoloOnnx("mine.onnx").count, faint))) == pytest.approx(own, rel=error)
