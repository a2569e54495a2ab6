"""The bundled `street` on photos and videos that it never saw, and `count` beside a loop of YOLO26n."""

import sys
from collections import Counter
from functools import cache

import numpy as np
import pytest
import wider
from measure import PROGRAM, run_process
from openvino_peers import save_rounded, yolo_network
from real_clips import clip_path
from scipy.optimize import linear_sum_assignment

import haarwolf as hw
from haarwolf.counting.lines import Line
from haarwolf.evaluation import score_detections

VEHICLES = ("car", "bus", "truck")
PETS_LINES = {"left": (256, 0, 256, 576), "right": (512, 0, 512, 576), "level": (0, 288, 768, 288)}
# A true centre has crossed once it is so many pixels past the line, as its boxes tremble.
_CLEARANCE = 5
_YOLO_SHAPE = (384, 640)
# Its weights are random, so it finds nothing and is spared a tracker. It takes the video and the model.
YOLO_LOOP = """
import cv2, openvino, sys
video, core = cv2.VideoCapture(sys.argv[1]), openvino.Core()
request = core.compile_model(sys.argv[2], "CPU", {"INFERENCE_NUM_THREADS": 2}).create_infer_request()
while (frame := video.read()[1]) is not None:
    padded = cv2.copyMakeBorder(cv2.resize(frame, (640, 360)), 12, 12, 0, 0, cv2.BORDER_CONSTANT)
    request.infer(cv2.dnn.blobFromImage(padded, 1 / 255, swapRB=True), share_inputs=True)
"""


@pytest.fixture(scope="module")
def street():
    return hw.load("street")


def ap50_as_one(detector, photos, names):
    found, truth = [], []
    for photo in photos:
        own = detector.detect(photo.image, min_score=0)
        own = own[np.isin(own.labels, names)]
        found.append(hw.Detections.from_xyxy(own.xyxy, own.scores))
        truth.append(hw.Photo(photo.image, photo.boxes[np.isin(photo.labels, names)]))
    return score_detections(found, hw.Dataset(truth), detector.min_score).ap50


@pytest.mark.parametrize(("name", "target"), [("snapshots", 0.8), ("drone", 0.5)])
def test_vehicles(name, target, data, street, report):
    ap50 = ap50_as_one(street, hw.read_dataset(data / "sets" / name, "test"), VEHICLES)
    report("AP50", f"{ap50:.3f}", f"{target}", ap50 >= target)


@cache
def true_tracks(data, name):
    """Rows of a frame, an ID and a box. The ID 0 is neither needed nor false."""
    return np.loadtxt(data / f"tracks/{name}.txt", delimiter=",")


def identity_f1(truth, frames):
    """IDF1 (Ristani and others), and the number of tracks of three frames or more."""
    together, lengths = Counter(), Counter()
    for frame in frames:
        true, is_person = truth[truth[:, 0] == frame.index], frame.found.labels == "person"
        for track, hits in zip(
            frame.tracks[is_person], wider.ious(frame.found.xywh[is_person], true[:, 2:]) >= 0.5, strict=True
        ):
            together.update((int(person), track) for person in true[hits, 1] if person)
            lengths[track] += true[hits, 1].any() or not hits.any()
    table = np.zeros(np.max(list(together), axis=0) + 1)
    table[tuple(np.transpose(list(together)))] = list(together.values())
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    tracks = sum(length >= 3 for length in lengths.values())
    return 2 * right / (np.count_nonzero(truth[:, 1]) + lengths.total()), tracks


def test_people_tracks(data, street, report):
    frames = hw.detect_video(street, data / "tracks/PETS09-S2L1.mp4")
    score, tracks = identity_f1(true_tracks(data, "PETS09-S2L1"), frames)
    report("IDF1", f"{score:.3f}", "0.80", score >= 0.8)
    report("tracks for 19 people", tracks, "at most 24", tracks <= 24)


def true_crossings(truth, line):
    axis, total = int(line[1] == line[3]), 0
    for person in set(truth[:, 1]) - {0}:
        boxes = truth[truth[:, 1] == person, 2:]
        offsets = boxes[:, axis] + boxes[:, 2 + axis] / 2 - line[axis]
        total += np.count_nonzero(np.diff(offsets[np.abs(offsets) > _CLEARANCE] > 0))
    return total


def test_people_crossings(data, street, report):
    events = hw.count_video(street, data / "tracks/PETS09-S2L1.mp4", lines=PETS_LINES)
    counts = Counter(event.name for event in events if event.label == "person")
    truth = {name: true_crossings(true_tracks(data, "PETS09-S2L1"), own) for name, own in PETS_LINES.items()}
    error = counts.total() / sum(truth.values()) - 1
    words = ", ".join(f"{counts[name]} of {truth[name]}" for name in truth)
    report("three lines", f"{words}: {error:+.1%}", "within 5%", abs(error) <= 0.05)


@pytest.mark.parametrize(
    ("name", "line", "classes", "truth"),
    [
        ("cars", Line((0, 216), (768, 216)), VEHICLES, 4),
        ("people", Line((640, 0), (640, 432)), ["person"], 6),
    ],
    ids=["cars", "people"],
)
def test_clips_with_no_training(name, line, classes, truth, data, street, report):
    for what, lines, kind in ("tracks", [], "enter"), ("crossings", [line], "cross"):
        events = hw.count_video(street, clip_path(data, name), lines=lines)
        counts = Counter(event.label for event in events if event.kind == kind)
        report(what, dict(counts), f"{truth}", sum(counts[each] for each in classes) == truth)


def test_count_on_1080p(data, race, report, tmp_path):
    video, model = data / "tracks/MOT16-11.mp4", tmp_path / "yolo.xml"
    noise = [np.random.default_rng(0).random((1, 3, *_YOLO_SHAPE), np.float32)] * 4
    save_rounded(yolo_network(80, _YOLO_SHAPE, tmp_path), noise, model)
    ours, peer = race(
        lambda: run_process([*PROGRAM, "count", video, "--model", "street"]),
        lambda: run_process([sys.executable, "-c", YOLO_LOOP, video, model]),
        rounds=2,
    )
    report("the whole process", f"{ours:.1f} s, {peer / ours:.2f}x YOLO26n", "2x", peer >= 2 * ours)
