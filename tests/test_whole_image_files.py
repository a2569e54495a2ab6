"""The files of classifiers and inspectors: ONNX in two other runtimes, and damaged .npz files."""

import io
from ast import literal_eval
from contextlib import suppress

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from commands import run
from parts import part, parts
from pictures import astronaut
from PIL import Image
from saved_answers import INSPECTOR, NETWORK_CLASSIFIER

import haarwolf as hw
from haarwolf import _archive

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def converted(path):
    """The metadata, and a function from an image to the outputs."""
    run("convert", path, "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    session, net = onnxruntime.InferenceSession("m.onnx"), cv2.dnn.readNetFromONNX("m.onnx")
    metadata = session.get_modelmeta().custom_metadata_map

    def outputs(image):
        sized = Image.fromarray(image).convert("RGB").resize(literal_eval(metadata["imgsz"])[::-1], 2)
        blob = cv2.dnn.blobFromImage(np.asarray(sized), 1 / 255)
        results = session.run(None, {"images": blob})
        net.setInput(blob)
        for own, other in zip(
            results, net.forward([each.name for each in session.get_outputs()]), strict=True
        ):
            np.testing.assert_allclose(other.ravel(), own.ravel(), atol=2e-3, rtol=1e-3)
        return results

    return metadata, outputs


def test_a_classifier_answers_alike_in_onnx():
    model, (metadata, outputs) = hw.load(NETWORK_CLASSIFIER), converted(NETWORK_CLASSIFIER)
    assert (metadata["task"], literal_eval(metadata["names"])) == (
        "classify",
        dict(enumerate(model.classes_)),
    )
    for image in *parts(range(100, 103))[0], astronaut():
        probabilities, strangeness = outputs(image)
        assert (strangeness.item() > 1) == (model.classify([image])[0] == "").item()
        if strangeness.item() <= 1:
            np.testing.assert_allclose(probabilities, model.predict_proba([image]), atol=0.03)


@pytest.mark.parametrize("exposure", [1.0, 0.5])
def test_an_inspector_answers_alike_in_onnx(exposure):
    model = hw.train_inspector([part(seed, exposure=exposure ** (seed % 2)) for seed in range(20)])
    hw.save(model, "m.npz")
    _, outputs = converted("m.npz")
    for is_faulty in False, True:
        image = part(100, is_faulty=is_faulty, exposure=exposure)
        (score, heatmap), result = outputs(image), model.inspect(image)
        assert score.item() == pytest.approx(result.score, rel=0.06) and (score.item() > 1) == is_faulty
        assert np.abs(heatmap[0, 0] - result._patch_scores).mean() < 0.06


@pytest.mark.parametrize("path", [NETWORK_CLASSIFIER, INSPECTOR], ids=lambda path: path.stem)
def test_a_changed_or_missing_array_is_refused_or_runs(path):
    with np.load(path) as archive:
        arrays = {name: archive[name] for name in archive if name != "haarwolf_version"}
    refused = 0
    for name, array in arrays.items():
        changes = [
            None,
            array.ravel()[1:],
            array[None],
            np.full(array.shape, "x")[..., :0:-1] if array.ndim else "x",
        ]
        if array.dtype.kind in "if":
            extremes = (
                (np.nan, 1e30, -1, 0) if array.dtype.kind == "f" else (np.iinfo(array.dtype).max, -1, 0)
            )
            changes += [np.full_like(array, value) for value in extremes]
        for change in changes:
            changed, file = {**arrays, name: np.array(change)}, io.BytesIO()
            _archive.write_arrays(
                {key: own for key, own in changed.items() if own.dtype != object}, file, False
            )
            refused += 1
            with suppress(ValueError):
                model = hw.load(file.getvalue())
                refused -= 1
                assert model._summary()
                image = part(0)
                answer = model.inspect(image).score if path == INSPECTOR else model.classify([image])[1]
                assert np.isfinite(answer), name
    assert refused > 4 * len(arrays)
