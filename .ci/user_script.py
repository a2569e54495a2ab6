"""A user's program, which mypy checks and nothing runs. Each ignore marks a mistake that it must see."""

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import haarwolf as hw
from haarwolf.evaluation import ClassificationReport, DetectionReport

faces = assert_type(hw.load("face-wild"), hw.Detector)
found = assert_type(faces.detect("photo.jpg", min_size=32), hw.Detections)
assert_type(found.boxes, NDArray[np.int32])
assert_type(hw.load("face").detect_many(["photo.jpg"]), list[hw.Detections])
faces.detect("photo.jpg", min_size="large")  # type: ignore[arg-type]
faces.find("photo.jpg")  # type: ignore[attr-defined]
hw.train_detecter  # type: ignore[attr-defined]  # noqa: B018

photos = assert_type(hw.read_dataset("bccd", split="train"), hw.Dataset)
mine = assert_type(hw.train_detector(photos, effort=0.5), hw.Detector)
assert_type(hw.evaluate(mine, photos), DetectionReport)
assert_type(hw.evaluate(mine, photos).ap50, float)
assert_type(hw.train_cascade(photos), hw.Cascade)
assert_type(hw.outline("a.png", [[0, 0, 9, 9]]), list[NDArray[np.float64]])
hw.measure(mine.detect("a.png", outlines=True), "0.05mm")
hw.save(mine, "mine.npz")
hw.train_detector("bccd")  # type: ignore[arg-type]

for frame in hw.detect_video(faces, "clip.mp4"):
    assert_type(frame.time, float | None)
assert_type(hw.blur(faces, "clip.mp4", "blurred.mp4"), int)

classifier = assert_type(hw.LBPClassifier().fit(["a.png"], ["a"]), hw.LBPClassifier)
assert_type(hw.load("gender").predict_proba(["a.png"]), NDArray[np.float64])
assert_type(hw.evaluate(classifier, "labelled"), ClassificationReport)
assert_type(hw.reduce_svm(None, 30), hw.ReducedSVC)
assert_type(hw.__version__, str)
