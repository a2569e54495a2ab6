"""The bundled `face-wild` beside YuNet."""

import time

import numpy as np
import pytest
import wider
from measure import PROGRAM, mit_cmu_boxes, run_process
from peers import YuNet, as_bgr, bare_yunet
from PIL import Image

import haarwolf as hw
from haarwolf.evaluation import score_detections
from haarwolf.media.images import as_pixels

YUNET_THRESHOLD = 0.9
BORDER = 38


@pytest.fixture(scope="module")
def detector():
    return hw.load("face-wild")


@pytest.fixture(scope="module")
def faces(data):
    return wider.read_faces(data / "wild/test.csv")


@pytest.fixture(scope="module")
def photos(faces):
    return [as_pixels(path) for path in faces]


def rows_of(found):
    return np.column_stack([found.boxes, found.scores])


def test_average_precision(data, detector, faces, photos, report):
    truth = list(faces.values())

    def score(min_size):
        found = detector.detect_many(photos, min_score=0, min_size=min_size)
        return wider.describe(truth, list(map(rows_of, found)), detector.min_score)

    (figures, aps), (figures_from_32, aps_from_32) = score(None), score(32)
    report("by default", figures, "0.85, 0.82 and 0.71", (aps >= (0.85, 0.82, 0.71)).all())
    report("with min_size=32", figures_from_32, "easy within 0.02", aps_from_32[0] >= aps[0] - 0.02)
    yunet = YuNet(data, 0.02)
    found = [yunet.detect(as_bgr(photo))[:, [0, 1, 2, 3, 14]] for photo in photos]
    report("YuNet", wider.describe(truth, found, YUNET_THRESHOLD)[0])


def test_speed(data, detector, photos, report):
    """The four take turns on each photo, so drift hits all alike."""
    yunet, (forward, prepare) = YuNet(data), bare_yunet(data)
    seconds = np.zeros(4)
    for photo in photos:
        bgr = as_bgr(photo)
        calls = (
            (detector.detect, (photo,), {"n_jobs": 1}),
            (yunet.detect, (bgr,), {}),
            (detector.detect, (photo,), {"n_jobs": 1, "min_size": 32}),
            (forward, (prepare(bgr),), {}),
        )
        for turn, (call, arguments, settings) in enumerate(calls):
            start = time.perf_counter()
            call(*arguments, **settings)
            seconds[turn] += time.perf_counter() - start
    ours, in_cv2, from_32, bare = (
        1000 * seconds / sum(photo.shape[0] * photo.shape[1] / 1e6 for photo in photos)
    )
    report("ms per megapixel", f"{ours:.1f}; FaceDetectorYN {in_cv2:.1f}; ONNX Runtime {bare:.1f}")
    report("against cv2", f"{in_cv2 / ours:.2f}x", "3x", in_cv2 / ours >= 3)
    report("against ONNX Runtime", f"{bare / ours:.2f}x", "1.3x", bare / ours >= 1.3)
    report("with min_size=32", f"{ours / from_32:.2f}x its own speed", "3x", ours / from_32 >= 3)


def test_two_threads_on_1080p(detector, photos, report):
    """Each picture's best of 30 turns counts, since a virtual core is seldom undisturbed for long."""
    pictures = [np.asarray(Image.fromarray(photo).resize((1920, 1080))) for photo in photos[::40]]
    seconds = np.empty((30, len(pictures), 2))
    for turn, index, extra_threads in np.ndindex(seconds.shape):
        start = time.perf_counter()
        detector.detect(pictures[index], n_jobs=1 + extra_threads)
        seconds[turn, index, extra_threads] = time.perf_counter() - start
    one, two = seconds.min(axis=0).mean(axis=0)
    report("two threads", f"{1000 * two:.1f} ms, {one / two:.2f}x one", "1.7x", one / two >= 1.7)
    report("the median of all pairs of turns", f"{np.median(seconds[..., 0] / seconds[..., 1]):.2f}x")


@pytest.fixture(scope="module")
def portraits(data):
    """Close-ups with a grey border, and their landmarks."""
    crops = hw.read_dataset(data / "wild/aflw_test.csv")
    pictures = [np.asarray(Image.fromarray(as_pixels(crop.image)).convert("RGB")) for crop in crops]
    framed = [np.pad(picture, [(BORDER,) * 2] * 2 + [(0, 0)], constant_values=128) for picture in pictures]
    return framed, np.array([crop.landmarks[0] for crop in crops]) + BORDER


def landmark_errors(found, truths):
    """For each face, the nearest detection's mean error over the distance between the eyes."""
    errors = [
        np.linalg.norm(points - truth, axis=2).mean(axis=1).min(initial=np.inf)
        for points, truth in zip(found, truths, strict=True)
    ]
    return errors / np.linalg.norm(truths[:, 0] - truths[:, 1], axis=1)


def test_landmarks(data, detector, portraits, report):
    (pictures, truths), yunet = portraits, YuNet(data, 0.6)
    ours = [found.landmarks for found in detector.detect_many(pictures)]
    peers = [yunet.detect(as_bgr(picture))[:, 4:14].reshape(-1, 5, 2) for picture in pictures]
    for name, found in ("face-wild", ours), ("YuNet from 0.6", peers):
        errors = landmark_errors(found, truths)
        error, share = errors[errors < 0.5].mean(), np.mean(errors < 0.5)
        verdict = ("0.10 with 99%", error <= 0.1 and share >= 0.99) if found is ours else ()
        report(name, f"{error:.3f}, with {share:.1%} found", *verdict)
    bare = [picture[BORDER:-BORDER, BORDER:-BORDER] for picture in pictures]
    errors = landmark_errors([found.landmarks for found in detector.detect_many(bare)], truths - BORDER)
    report("with no border", f"{errors[errors < 0.5].mean():.3f}, with {np.mean(errors < 0.5):.1%} found")


def test_half_in_shadow(data, detector, portraits, report):
    """The picture has a fifth of its light on one side of the nose."""
    (pictures, truths), yunet, shaded = portraits, YuNet(data), []
    for index, (picture, truth) in enumerate(zip(pictures, truths, strict=True)):
        is_dark = (np.arange(picture.shape[1]) < truth[2, 0]) == index % 2
        shaded.append(np.where(is_dark[:, None], picture // 5, picture))
    for name, boxes in (
        ("face-wild", [found.boxes for found in detector.detect_many(shaded)]),
        ("face", [found.boxes for found in hw.load("face").detect_many(shaded, min_size=40)]),
        ("YuNet", [yunet.detect(as_bgr(picture))[:, :4] for picture in shaded]),
    ):
        middles = truths.mean(axis=1)
        hits = [
            (
                (np.abs(own[:, :2] + own[:, 2:] / 2 - middle) < 0.3 * own[:, 2:]).all(axis=1)
                & (own[:, 3] > 50)
            ).any()
            for own, middle in zip(boxes, middles, strict=True)
        ]
        report(
            name, f"{np.mean(hits):.1%} found", *("90%", np.mean(hits) >= 0.9) if name == "face-wild" else ()
        )


def as_square(frames, shape):
    """Boxes as `face` draws them: their mean side scaled, and their centre moved down by a share of it."""
    sides = np.sqrt(frames[:, 2:].prod(axis=1, keepdims=True))
    centres = frames[:, :2] + frames[:, 2:] / 2 + sides * (0, shape[1])
    return np.hstack([centres - shape[0] * sides / 2, shape[0] * sides * (1, 1)])


def test_mit_cmu(data, detector, report):
    """The change of shape is measured on the training faces of `face`."""
    known = hw.read_dataset(data / "faces/boxes.csv")[::30]
    pairs = zip(detector.detect_many([photo.image for photo in known], min_size=24), known, strict=True)
    ours, theirs = map(
        np.array,
        zip(*((found.frames[0], photo.boxes[0]) for found, photo in pairs if len(found)), strict=True),
    )
    sides = np.sqrt(ours[:, 2:].prod(axis=1))
    shift = (theirs[:, 1] + theirs[:, 3] / 2 - ours[:, 1] - ours[:, 3] / 2) / sides
    shape = np.median(theirs[:, 2] / sides), np.median(shift)
    images, boxes = mit_cmu_boxes(data)
    found = [
        hw.Detections(as_square(own.frames, shape), own.scores)
        for own in detector.detect_many(images, min_score=0)
    ]
    scored = score_detections(found, hw.Dataset.from_lists(images, boxes), detector.min_score, by_label=False)
    report("squares", "{:.2f} of the mean side, {:.2f} lower".format(*shape))
    report(
        "at 10 and 48 false",
        f"{scored.recall_at(10):.1%} and {scored.recall_at(48):.1%}",
        "95% at 48",
        scored.recall_at(48) >= 0.95,
    )


def test_one_photo_beside_face(photos, race, report, tmp_path):
    Image.fromarray(photos[0]).resize((640, 480)).save(photo := tmp_path / "photo.jpg")
    runs = [
        lambda name=name: run_process([*PROGRAM, "detect", photo, "--model", name])
        for name in ("face-wild", "face")
    ]
    ours, cascade = race(*runs, rounds=15)
    report(
        "the whole process",
        f"{ours:.3f} s; with face {cascade:.3f} s",
        "no slower, within 3%",
        ours <= 1.03 * cascade,
    )


def test_200_megapixels(photos, report, tmp_path):
    mosaic = Image.new("RGB", (16320, 12240))
    for index in range(16 * 16):
        mosaic.paste(
            Image.fromarray(photos[index]).resize((1020, 765)), (index % 16 * 1020, index // 16 * 765)
        )
    mosaic.save(tmp_path / "photo.jpg")
    report("a colour JPEG", run_process([*PROGRAM, "detect", tmp_path / "photo.jpg"]))
