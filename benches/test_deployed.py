"""ONNX files beside haarwolf's own accuracy, and WebAssembly, from `make web`, beside its native speed."""

import time
from pathlib import Path

import numpy as np
import pytest
from chromium import new_page, static_site
from PIL import Image
from varied_sets import folder_of
from yolo_reference import YoloOnnx

import haarwolf as hw

WEB = Path(__file__).parents[1] / "build/web"
_TURNS = 30
_TIME_IN_BROWSER = """async ([model, bytes, turns]) => {
    const detector = await (await import("./haarwolf.js")).load(new Uint8Array(model));
    const image = new ImageData(new Uint8ClampedArray(bytes), 640, 480);
    return Array.from({ length: turns }, () => {
        const start = performance.now();
        detector.detect(image);
        return performance.now() - start;
    });
}"""


@pytest.mark.parametrize("name", ["bccd", "chess", "football"])
def test_onnx(name, data, trained, report, tmp_path):
    detector, test = hw.load(trained(name)[0]), hw.read_dataset(folder_of(name, data), "test")
    hw.save(detector, path := tmp_path / "model.onnx")
    own = hw.evaluate(detector, test).ap50
    for runtime in "onnxruntime", "cv2":
        ap50 = hw.evaluate(YoloOnnx(path, runtime), test, min_score=0.001).ap50
        report(runtime, f"AP50 {ap50:.3f}; haarwolf {own:.3f}", "within 0.01", ap50 >= own - 0.01)
    lenient = hw.evaluate(YoloOnnx(path, iou=0.7), test, min_score=0.001).ap50
    report("with suppression at an IoU of 0.7, not 0.45", f"AP50 {lenient:.3f}")


@pytest.mark.skipif(not WEB.exists(), reason="needs make web")
@pytest.mark.parametrize("name", ["face", "face-wild", "face-accurate"])
def test_webassembly(name, data, report, monkeypatch):
    monkeypatch.setenv("HAARWOLF_SIMD", "avx2")
    picture = (
        Image.open(hw.read_dataset(data / "wild/test.csv", "all")[7].image).convert("RGB").resize((640, 480))
    )
    detector, pixels, native = hw.load(name), np.asarray(picture), []
    file = (Path(hw.__file__).parent / f"models/{name}.npz").read_bytes()
    with static_site(WEB) as address, new_page() as page:
        page.goto(address)
        in_browser = np.median(
            page.evaluate(_TIME_IN_BROWSER, [file, picture.convert("RGBA").tobytes(), _TURNS])
        )
    for _ in range(_TURNS):
        start = time.perf_counter()
        detector.detect(pixels, n_jobs=1)
        native.append(1000 * (time.perf_counter() - start))
    ratio = in_browser / np.median(native)
    report("640x480", f"{in_browser:.1f} ms, {ratio:.2f} times native AVX2", "2.5 times", ratio <= 2.5)
    if name == "face-wild":
        report("frames a second", f"{1000 / in_browser:.0f}", "30", in_browser <= 1000 / 30)
