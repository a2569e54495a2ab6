"""Tracking with `face-wild`, on videos that are made from the test photos."""

import sys
from collections import Counter

import numpy as np
import pytest
import wider
from made_clips import RATE, repeat_clip, write_clip
from measure import PROGRAM, run_process
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_pixels

# What users of YuNet write. Its arguments are the video, the model and the scale.
CV2_LOOP = """
import cv2, sys
video, scale = cv2.VideoCapture(sys.argv[1]), float(sys.argv[3])
size = (int(scale * video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(scale * video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
detector = cv2.FaceDetectorYN.create(sys.argv[2], "", size)
while (frame := video.read()[1]) is not None:
    print(detector.detect(frame if scale == 1 else cv2.resize(frame, size))[1])
"""


@pytest.fixture(scope="module")
def detector():
    return hw.load("face-wild")


@pytest.fixture(scope="module")
def faces(data):
    return wider.read_faces(data / "wild/test.csv")


def make_clip(path, faces, every, **settings):
    easy = {photo: own[own[:, 4] == 0, :4] for photo, own in faces.items() if (own[:, 4] == 0).any()}
    photos = list(easy)[::every]
    return path, write_clip(path, map(as_pixels, photos), [easy[photo] for photo in photos], **settings)


@pytest.fixture(scope="module")
def clip(faces, tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", faces, 2)


@pytest.fixture(scope="module")
def clip_720p(faces, tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "720p.mp4", faces, 11, size=(1280, 720))


def count_tracks(frames, truths):
    counts, last_tracks, shots = Counter(), {}, {}
    for frame, truth in zip(frames, truths, strict=True):
        counts["faces"] += len(truth.boxes)
        for track in frame.tracks.tolist():
            counts["across cuts"] += shots.get(track, truth.shot) != truth.shot
            shots[track] = truth.shot
        for number, fits in zip(truth.numbers, wider.ious(truth.boxes, frame.found.frames), strict=True):
            if fits.max(initial=0) >= 0.5:
                track = frame.tracks[fits.argmax()]
                counts.update(found=1, switches=int(last_tracks.get(number, track) != track))
                last_tracks[number] = track
    return counts


def test_tracks(detector, clip, report):
    path, truths = clip
    counts = count_tracks(hw.detect_video(detector, path), truths)
    apart = counts["found"] / max(counts["switches"], 1)
    report("switches", f"{counts['switches']}, one in {apart:.0f} frames of a face", "300", apart > 300)
    report("faces in a track", f"{counts['found'] / counts['faces']:.1%}")
    report("numbers kept across a cut", f"{counts['across cuts']}, at {truths[-1].shot} cuts")


def test_speed_on_720p(data, clip_720p, race, report):
    (path, truths), model = clip_720p, data / "peers/face_detection_yunet_2023mar.onnx"
    commands = [
        [*PROGRAM, "detect", path, "--min-size", "32"],
        *([sys.executable, "-c", CV2_LOOP, path, model, scale] for scale in ("1", "0.5")),
    ]
    ours, full, half = race(*(lambda command=command: run_process(command) for command in commands), rounds=2)
    report("frames a second", ", ".join(f"{len(truths) / seconds:.0f}" for seconds in (ours, full, half)))
    report("against cv2", f"{full / ours:.1f}x; at half size {half / ours:.2f}x", "4x", full / ours >= 4)


@pytest.mark.parametrize("command", ["detect", "blur"])
def test_ten_minutes_against_one(command, faces, report, tmp_path):
    """The frames are small, so that whatever grew with their number would stand out."""
    smaller = {photo: own / [3, 3, 3, 3, 1] for photo, own in faces.items() if (own[:, 4] == 0).any()}
    photos = list(smaller)[:30]
    pictures = (np.asarray(Image.fromarray(as_pixels(photo)).reduce(3)) for photo in photos)
    boxes = [smaller[photo][:, :4] for photo in photos]
    write_clip(tmp_path / "1.mp4", pictures, boxes, size=(320, 180), length=2 * RATE)
    repeat_clip(tmp_path / "1.mp4", tmp_path / "10.mp4", 10)
    options = ["-o", tmp_path / "out"] if command == "blur" else []
    one, ten = (run_process([*PROGRAM, command, tmp_path / name, *options]) for name in ("1.mp4", "10.mp4"))
    report("one and ten minutes", f"{one}; {ten}", "the same memory", ten.megabytes < 1.1 * one.megabytes)
