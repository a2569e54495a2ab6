"""The bundled `face-accurate` beside YuNet."""

import time

import numpy as np
import pytest
import wider
from peers import YuNet, as_bgr, bare_yunet

import haarwolf as hw
from haarwolf.media.images import as_pixels


@pytest.fixture(scope="module")
def faces(data):
    return wider.read_faces(data / "wild/test.csv")


def test_average_precision(faces, report):
    detector = hw.load("face-accurate")

    def score(change):
        found = detector.detect_many((change(as_pixels(path)) for path in faces), min_score=0)
        rows = [np.column_stack([own.boxes, own.scores]) for own in found]
        return wider.describe(list(faces.values()), rows, detector.min_score)

    (figures, aps), (swapped_figures, swapped) = score(np.asarray), score(as_bgr)
    report("RGB", figures, "0.90, 0.86 and 0.73", (aps > (0.9, 0.86, 0.73)).all())
    report("BGR, taken for RGB", swapped_figures, "within 0.03", (swapped >= aps - 0.03).all())


def test_speed(data, faces, report):
    """The three take turns on each photo, so drift hits all alike."""
    detector, yunet, (forward, prepare) = hw.load("face-accurate"), YuNet(data), bare_yunet(data)
    photos, seconds = list(faces)[::4], np.zeros(3)
    for photo in map(as_pixels, photos):
        calls = (lambda image: detector.detect(image, n_jobs=1), yunet.detect, forward)
        for turn, (call, image) in enumerate(
            zip(calls, (photo, as_bgr(photo), prepare(as_bgr(photo))), strict=True)
        ):
            start = time.perf_counter()
            call(image)
            seconds[turn] += time.perf_counter() - start
    ours, in_cv2, bare = 1000 * seconds / len(photos)
    report("a photo", f"{ours:.0f} ms, {in_cv2 / ours:.2f}x FaceDetectorYN", "1x", in_cv2 > ours)
    report("against YuNet's bare forward pass in ONNX Runtime", f"{bare / ours:.2f}x")
