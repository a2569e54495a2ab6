"""The interface that all detectors share, and a user's own class behind it."""

import threading

import numpy as np
import pytest
from clips import pan, read_video, write_video
from PIL import Image

import haarwolf as hw
from haarwolf.detection import BaseDetector, as_detector

FRAMES = pan(4)
FACE = hw.load("face-wild")


class LargestFace:
    """A user's wrapper, as the manual shows it."""

    classes, min_score = FACE.classes, FACE.min_score

    def detect(self, image, **settings):
        found = FACE.detect(image, **settings)
        return found[np.argsort(-found.boxes[:, 2])[:1]]


class Bare:
    def detect(self, image):
        return FACE.detect(image)


class Forwarding:
    def __getattr__(self, name):
        return getattr(FACE, name)

    def detect(self, image, **settings):
        return FACE.detect(image, **settings)


class Subclass(BaseDetector):
    classes, min_score = FACE.classes, FACE.min_score

    def detect(self, image, *, min_score=None, bgr=False, n_jobs=None):
        return FACE.detect(image, min_score=min_score, bgr=bgr)


class Fixed:
    """Gives the same result for every image, and keeps what it was given."""

    def __init__(self, found, **attributes):
        vars(self).update(attributes, found=found, calls=[])

    def detect(self, image, **settings):
        self.calls.append((image, settings, threading.get_ident()))
        return self.found


each_wrapper = pytest.mark.parametrize("wrapper", [LargestFace, Bare, Forwarding, Subclass])


def assert_same(found, expected):
    np.testing.assert_equal(vars(found), vars(expected))


@each_wrapper
def test_a_wrapper_tracks_through_a_video(wrapper, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", FRAMES)
    for source in (FRAMES, clip):
        frames = list(hw.detect_video(wrapper(), source))
        assert [frame.tracks.tolist() for frame in frames] == [[1]] * len(FRAMES)
        for frame, expected in zip(frames, hw.detect_video(FACE, source), strict=True):
            assert_same(frame.found, expected.found)


@each_wrapper
def test_a_wrapper_blurs_photos_and_videos(wrapper, tmp_path):
    Image.fromarray(FRAMES[0]).save(tmp_path / "a.png")
    clip = write_video(tmp_path / "clip.mp4", FRAMES)
    assert hw.blur(wrapper(), tmp_path / "a.png", tmp_path / "b.png", style="solid") == 1
    assert hw.blur(wrapper(), clip, tmp_path / "b.mp4", style="solid", labels=["face"]) == 1
    left, top, right, bottom = FACE.detect(FRAMES[0]).xyxy[0].astype(int)
    down, across = np.ogrid[-1 : 1 : (bottom - top) * 1j, -1 : 1 : (right - left) * 1j]
    oval = np.hypot(down, across) <= 1
    for result in (
        np.asarray(Image.open(tmp_path / "b.png")),
        hw.blur_image(wrapper(), FRAMES[0], style="solid"),
        read_video(tmp_path / "b.mp4")[0][1],
    ):
        assert result[top:bottom, left:right][oval].max() < 30 < result[:, :20].mean()


@each_wrapper
def test_a_wrapper_is_evaluated(wrapper):
    truth = [FACE.detect(frame).boxes for frame in FRAMES]
    photos = [hw.Photo(frame, boxes, ["face"]) for frame, boxes in zip(FRAMES, truth, strict=True)]
    missed = hw.Photo(np.zeros((60, 60, 3), np.uint8), [[10, 10, 30, 30]], ["face"])
    report = hw.evaluate(wrapper(), hw.Dataset([*photos, missed]))
    assert (report.precision, report.recall) == (1, 0.8)
    assert hw.evaluate(wrapper(), FRAMES, truth).recall == 1


def test_no_forwarded_method_bypasses_a_wrappers_filter():
    class FirstFrameOnly(Forwarding):
        def detect(self, image, **settings):
            found = FACE.detect(image, **settings)
            return found if np.array_equal(image, FRAMES[0]) else found[:0]

    assert [len(frame.found) for frame in hw.detect_video(FirstFrameOnly(), FRAMES)] == [1, 0, 0, 0]
    assert np.array_equal(hw.blur_image(FirstFrameOnly(), FRAMES[1]), FRAMES[1])
    assert [len(found) for found in as_detector(FirstFrameOnly()).detect_many(FRAMES)] == [1, 0, 0, 0]


def test_an_own_class_gets_rgb_arrays_in_order_on_one_thread(tmp_path):
    own = Fixed(hw.Detections([]))
    Image.new("L", (9, 7), 50).save(tmp_path / "grey.png")
    images = [tmp_path / "grey.png", *(frame[..., ::-1] for frame in FRAMES)]
    as_detector(own).detect_many(images, bgr=True, n_jobs=2, colour="red")
    given, settings, threads = zip(*own.calls, strict=True)
    np.testing.assert_equal(given, [np.full((7, 9, 3), 50), *FRAMES])
    assert settings == ({"n_jobs": 2, "colour": "red"},) * 5
    assert len(list(hw.detect_video(own, write_video(tmp_path / "clip.mp4", FRAMES), n_jobs=2))) == 4
    assert {thread for *_, thread in own.calls} == set(threads) == {threading.get_ident()}


def test_an_own_result_is_thresholded_sorted_clipped_and_named():
    boxes = [[-5, 10, 20, 200], [30, 30, 10, 10], [1, 1, 0, 5], [50, 50, 9, 9]]
    own = Fixed(hw.Detections(boxes, [0.6, 0.8, 0.9, 0.1]), min_score=0.5, classes=["coin"])
    found = as_detector(own).detect(FRAMES[0])
    assert found.boxes.tolist() == [[30, 30, 10, 10], [0, 10, 15, 110]] and found.frames[1, 0] == -5
    assert found.counts() == {"coin": 2}
    assert len(as_detector(own).detect(FRAMES[0], min_score=0)) == 3
    assert [settings for _, settings, _ in own.calls] == [{"min_score": 0.5}, {"min_score": 0}]


def test_uncertainty_is_full_unless_scores_are_probabilities():
    found = hw.Detections([[0, 0, 5, 5]], [0.75])
    for detector, uncertainty in [
        (FACE, 0.25),
        (hw.load("face"), 1),
        (Bare(), 1),
        (Fixed(found, scores_are_probabilities=True), 0.25),
    ]:
        assert as_detector(detector).uncertainties(found).tolist() == [uncertainty]


def test_what_is_no_detector_is_named():
    for wrong, cause in [("face-wild", "not str"), (Bare, "the class Bare"), (None, "not NoneType")]:
        with pytest.raises(ValueError, match=cause):
            hw.detect_video(wrong, FRAMES)
    with pytest.raises(ValueError, match=r"Fixed\.detect must return Detections, not list"):
        list(hw.detect_video(Fixed([[1, 2, 3, 4]]), FRAMES))
    with pytest.raises(ValueError, match="'cat' is not among"):
        as_detector(Fixed(hw.Detections([[0, 0, 5, 5]], labels=["cat"]), classes=["dog"])).detect(FRAMES[0])
    with pytest.raises(TypeError, match="min_size"):
        hw.detect_video(Bare(), FRAMES, min_size=40)


@pytest.mark.parametrize("model", ["face-wild", "face"])
def test_settings_are_keyword_only(model):
    detector = hw.load(model)
    for call in (lambda: detector.detect(FRAMES[0], 40), lambda: detector.detect_many(FRAMES, 2)):
        with pytest.raises(TypeError, match="positional"):
            call()


@pytest.mark.parametrize("model", ["face-wild", "face"])
def test_opencvs_order_gives_the_same_results(model):
    detector, swapped = hw.load(model), [frame[..., ::-1] for frame in FRAMES]
    expected = detector.detect(FRAMES[0])
    assert detector.detect(swapped[0]).scores.tolist() != expected.scores.tolist()
    assert_same(detector.detect(swapped[0], bgr=True), expected)
    assert_same(detector.detect(Image.fromarray(FRAMES[0]), bgr=True), expected)
    assert_same(detector.detect_many(swapped, bgr=True)[0], expected)
    assert_same(
        detector.detect_near(swapped[0], expected.boxes, bgr=True),
        detector.detect_near(FRAMES[0], expected.boxes),
    )
    frames = hw.detect_video(detector, iter(swapped), bgr=True, keep_images=True)
    for frame, image, plain in zip(frames, swapped, hw.detect_video(detector, FRAMES), strict=True):
        assert_same(frame.found, plain.found)
        assert np.array_equal(frame.image, image)


def test_a_cascade_scores_crops_in_opencvs_order():
    cascade = hw.load("face")
    left, top, right, bottom = cascade.detect(FRAMES[0]).xyxy[0].astype(int)
    crop = FRAMES[0][top:bottom, left:right]
    assert (
        cascade.score([crop[..., ::-1]], bgr=True)
        == cascade.score([crop])
        != cascade.score([crop[..., ::-1]])
    )


def test_the_thorough_variant_and_the_second_look():
    everything = {"min_score": 0}
    assert len(FACE.thorough().detect(FRAMES[0], **everything)) > len(FACE.detect(FRAMES[0], **everything))
    box = FACE.detect(FRAMES[0]).frames
    np.testing.assert_allclose(FACE.detect_near(FRAMES[0], box + 4).frames, box, atol=4)
    assert not len(FACE.detect_near(FRAMES[0], [[0, 0, 20, 20]]))
    cascade = hw.load("face")
    assert cascade.thorough() is cascade and not len(cascade.detect_near(FRAMES[0], box))
