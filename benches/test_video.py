"""Tracking and blurring with `face-wild`, on videos that are made from the test photos."""

import sys
from collections import Counter

import av
import numpy as np
import pytest
import wider
from clips import DARKEST, RATE, repeat_clip, write_clip
from measure import PROGRAM, run_process
from PIL import Image

import haarwolf as hw
from haarwolf.images import as_pixels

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


def pixels_of(box):
    (left, top), (right, bottom) = np.rint([box[:2], box[:2] + box[2:4]]).clip(0).astype(int)
    return slice(top, bottom), slice(left, right)


def are_covered(mask, boxes):
    return [mask[pixels_of(box)].mean() >= 0.9 for box in boxes]


def test_blur_in_photos(detector, faces, report):
    covered, levels, spilt, outside = [], [], [], []
    for photo, own in faces.items():
        result = hw.blur_image(detector, np.maximum(as_pixels(photo), 1), style="solid")
        mask, own = np.atleast_3d(result)[..., 0] == 0, own[own[:, 2:4].min(axis=1) >= 1]
        covered += are_covered(mask, own)
        levels += own[:, 4].tolist()
        is_other = np.ones_like(mask)
        for box in own:
            is_other[pixels_of(box)] = False
        spilt.append(mask[is_other].sum())
        outside.append(is_other.sum())
    easy, medium, hard = (np.mean(covered, where=np.array(levels) <= level) for level in range(3))
    others, per_photo = sum(spilt) / sum(outside), np.mean(np.divide(spilt, outside))
    report(
        "easy, medium and hard faces covered", f"{easy:.1%}, {medium:.1%}, {hard:.1%}", "92%", easy >= 0.92
    )
    report("other pixels", f"{others:.1%}; {per_photo:.1%} as a mean of photos", "under 5%", others < 0.05)


def test_blur_in_video(detector, clip, report, tmp_path):
    path, truths = clip
    hw.blur(detector, path, tmp_path / "out.mp4", style="solid")
    covered, alone, shares = [], [], []
    with av.open(path) as before, av.open(tmp_path / "out.mp4") as after:
        for truth, source, result in zip(truths, before.decode(), after.decode(), strict=True):
            mask = result.to_ndarray(format="gray") < DARKEST / 2
            single = hw.blur_image(detector, np.maximum(source.to_ndarray(format="rgb24"), 1), style="solid")
            covered += are_covered(mask, truth.boxes)
            alone += are_covered(single[..., 0] == 0, truth.boxes)
            shares.append([mask.mean(), np.mean(single[..., 0] == 0)])
    is_met = np.mean(covered) >= max(0.96, np.mean(alone))
    report("the video", f"{len(truths)} frames, {truths[-1].shot + 1} shots, {len(covered)} faces in frames")
    report(
        "covered", f"{np.mean(covered):.1%}; by single frames {np.mean(alone):.1%}", "96%, and more", is_met
    )
    is_whole = np.hstack([truth.is_whole for truth in truths])
    whole, cut = (np.mean(covered, where=chosen) for chosen in (is_whole, ~is_whole))
    report("wholly in view, and cut by the edge", f"{whole:.1%} and {cut:.1%}")
    report("share of all pixels covered", "{:.1%}; by single frames {:.1%}".format(*np.mean(shares, axis=0)))


def count_tracks(frames, truths):
    counts, last_tracks, shots = Counter(), {}, {}
    for frame, truth in zip(frames, truths, strict=True):
        counts["faces"] += len(truth.boxes)
        for track in frame.tracks.tolist():
            counts["across cuts"] += shots.get(track, truth.shot) != truth.shot
            shots[track] = truth.shot
        for number, fits in zip(truth.numbers, wider.overlaps(truth.boxes, frame.found.frames), strict=True):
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
    usage = run_process([*PROGRAM, "blur", path, "-o", path.parent / "out"])
    report("blur, with its defaults", f"{len(truths) / usage.seconds:.0f} frames a second; {usage}")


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
