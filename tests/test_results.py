"""Detections: building, selecting, counting and drawing them."""

import pickle
from dataclasses import fields, replace

import cv2
import numpy as np
import pytest
from commands import rows, run
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.plots.annotate import annotate

PHOTO = data.astronaut()[:256, 100:400]
CLASSES = ("dog", "bird", "cat")


@pytest.fixture
def found():
    return hw.Detections(
        [[10, 20, 30, 40], [50.4, 5, 10, 9.6], [0, 0, 8, 8]],
        [0.9, 0.6, 0.3],
        labels=["cat", "dog", "cat"],
        landmarks=np.arange(6).reshape(3, 1, 2),
        classes=CLASSES,
        outlines=[[[10, 20], [40, 20], [40, 60], [10, 60]], [], [[0, 0], [8, 0], [0, 8]]],
    )


def test_corners_class_ids_and_counts(found):
    assert found.xyxy.dtype == float
    assert found.xyxy.tolist() == [[10, 20, 40, 60], [50.4, 5, 60.4, 14.6], [0, 0, 8, 8]]
    assert found.boxes.dtype == np.int32 and found.boxes[1].tolist() == [50, 5, 10, 10]
    assert found.frames[1].tolist() == found.xywh[1].tolist() == [50.4, 5, 10, 9.6]
    assert found.class_ids.tolist() == [2, 0, 2]
    assert list(found.counts().items()) == [("dog", 1), ("bird", 0), ("cat", 2)]
    assert hw.Detections.from_xyxy(found.xyxy).boxes.tolist() == found.boxes.tolist()
    assert hw.Detections.from_xyxy([[10.4, 10.4, 20.8, 20.8]]).xyxy.tolist() == [[10.4, 10.4, 20.8, 20.8]]


def test_boxes_stay_cut_off_at_their_own_images_edge():
    frames = [[-3.25, 4.25, 10, 30], [90, 5, 5, 5]]
    whole = hw.Detections(frames)
    cut = whole.clipped(50, 20)
    assert cut.xyxy.tolist() == [[0, 4.25, 6.75, 20], [50, 5, 50, 10]]
    assert cut.xywh.tolist() == [[0, 4.25, 6.75, 15.75], [50, 5, 0, 5]]
    assert cut.boxes.tolist() == [[0, 4, 7, 16], [50, 5, 0, 5]] and cut.frames.tolist() == frames
    both = hw.Detections.concatenate([cut[0], whole[0]])
    assert [one.boxes.tolist() for one in both] == [[[0, 4, 7, 16]], [[-3, 4, 10, 30]]]
    assert hw.Detections(both.boxes, frames=both.frames).xyxy.tolist() == both.xyxy.tolist()
    assert replace(cut, frames=cut.frames + 1).boxes[0].tolist() == [0, 5, 9, 15]
    with pytest.raises(ValueError, match="change the frames"):
        replace(cut, boxes=cut.boxes + 1)


def test_scaling_moves_every_point(found):
    found = found.clipped(55, 50)
    assert found.boxes[0].tolist() == [10, 20, 30, 30]
    scaled = found.scaled(2, 0.5)
    np.testing.assert_allclose(scaled.xyxy, found.xyxy * [2, 0.5, 2, 0.5])
    np.testing.assert_array_equal(scaled.landmarks, found.landmarks * [2, 0.5])
    assert scaled.boxes[0].tolist() == [20, 10, 60, 15] and scaled.counts() == found.counts()
    assert len(found[:0].scaled(2, 2)) == 0
    for change in found.scaled, found.clipped:
        for wrong in 0, -1, np.nan:
            with pytest.raises(ValueError, match="positive"):
                change(1, wrong)


def test_every_column_reaches_the_end_of_a_video(found):
    class Own:
        classes = (*CLASSES, "ox")

        def detect(self, image):
            return found

    columns = [field.name for field in fields(found) if field.name != "classes"]
    assert all(getattr(found, name) is not None for name in columns)
    *_, last = hw.detect_video(Own(), [PHOTO] * 2)
    for name in columns:
        np.testing.assert_equal(list(getattr(last.found, name)), list(getattr(found.clipped(300, 256), name)))


@pytest.mark.parametrize(
    ("index", "kept"),
    [
        (1, [1]),
        (np.int64(-1), [2]),
        (slice(None, None, -2), [2, 0]),
        ([2, 2, 0], [2, 2, 0]),
        ([], []),
        (np.array([True, False, True]), [0, 2]),
        ([False] * 3, []),
    ],
)
def test_selecting_keeps_the_columns_together(found, index, kept):
    chosen = found[index]
    for name in {field.name for field in fields(found)} - {"classes"} | {"boxes", "xyxy", "class_ids"}:
        own, expected = getattr(chosen, name), getattr(found, name)[kept]
        np.testing.assert_equal(
            (own.shape, own.dtype, list(own)), (expected.shape, expected.dtype, list(expected))
        )
    assert list(chosen.counts()) == list(CLASSES) and len(found) == 3


@pytest.mark.parametrize("index", [3, [True, False], 0.5, "scores", (0, 1), None, True])
def test_a_wrong_index_is_refused(found, index):
    with pytest.raises(IndexError):
        found[index]


def rows_of(found):
    return {name: list(column) for name, column in vars(found).items()}


def test_iterating_and_joining_undo_each_other(found):
    assert [one.scores.tolist() for one in found] == [[0.9], [0.6], [0.3]]
    for parts in (found, [hw.Detections([]), found[:1], found[:0], found[1:]]):
        np.testing.assert_equal(rows_of(hw.Detections.concatenate(parts)), rows_of(found))
    np.testing.assert_equal(rows_of(pickle.loads(pickle.dumps(found))), rows_of(found))
    mixed = hw.Detections.concatenate([found, hw.Detections([[1, 1, 2, 2]])])
    assert mixed.counts() == {"dog": 1, "bird": 0, "cat": 2, "object": 1} and mixed.landmarks is None
    assert len(hw.Detections.concatenate([])) == 0
    unnamed = hw.Detections.concatenate([found[:0], hw.Detections([[1, 1, 2, 2]])])
    assert unnamed.counts() == {"dog": 0, "bird": 0, "cat": 0, "object": 1}


def test_the_repr_is_one_short_line(found):
    assert repr(found) == "<Detections: 1 dog, 2 cat, scores 0.30 to 0.90>"
    assert repr(found[0]) == "<Detections: 1 cat at [10, 20, 30, 40], score 0.90>"
    assert repr(found[:0]) == "<Detections: none>"
    crowd = repr(hw.Detections(np.ones((500, 4)), labels=[f"a\n{index}" for index in range(500)]))
    assert len(crowd) < 120 and "\n" not in crowd


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"boxes": [1, 2, 3, 4]}, "boxes must be numbers of shape"),
        ({"boxes": [[1, 2, -3, 4]]}, "negative"),
        ({"boxes": [[1, 2, np.nan, 4]]}, "NaN"),
        ({"boxes": [[1, 2, 1e12, 4]]}, "in pixels"),
        ({"scores": [1, 2]}, "scores"),
        ({"scores": []}, "scores"),
        ({"labels": "cat"}, "one name for each"),
        ({"labels": ["cow"], "classes": CLASSES}, "'cow' is not among"),
        ({"classes": CLASSES}, "labels are needed"),
        ({"classes": ["a", "a"]}, "different names"),
        ({"landmarks": [[1, 2]]}, "landmarks"),
        ({"angles": [30]}, "need frames"),
        ({"boxes": None}, "boxes or frames"),
        ({"frames": np.ones((2, 4))}, "frames must be"),
        ({"bounds": [[0, 0, np.nan, 9]]}, "bounds must not hold NaN"),
        ({"bounds": [[9, 0, 1, 9]]}, "bounds must be the left"),
        ({"bounds": [[np.inf] * 4]}, "bounds must be the left"),
    ],
)
def test_wrong_columns_are_named(wrong, cause):
    with pytest.raises(ValueError, match=cause):
        hw.Detections(**{"boxes": [[1, 2, 3, 4]], **wrong})


@pytest.mark.parametrize(("model", "name"), [("face-wild", "face"), ("face", "object")])
def test_a_detectors_results_count_its_classes(model, name):
    detector = hw.load(model)
    found = detector.detect(PHOTO)
    assert found.counts() == {name: 1} and detector.classes[found.class_ids[0]] == name
    nothing = detector.detect(np.zeros((50, 50), np.uint8))
    assert nothing.counts() == {name: 0} and nothing.xyxy.shape == (0, 4) and list(nothing) == []
    assert np.array_equal(nothing.plot(PHOTO), PHOTO)


def test_a_plot_draws_on_a_copy_of_any_kind_of_image(found, tmp_path):
    image = np.full((80, 80, 3), (200, 90, 10), np.uint8)
    Image.fromarray(image).save(tmp_path / "a.png")
    drawn = np.asarray(found.plot(image))
    assert (image == (200, 90, 10)).all() and drawn[70, 70].tolist() == [200, 90, 10]
    cat, dog = drawn[45, 10].tolist(), drawn[14, 55].tolist()
    assert [200, 90, 10] != cat != dog != [200, 90, 10]
    assert np.asarray(found[0].plot(image))[45, 10].tolist() == cat
    for other in (
        found.plot(tmp_path / "a.png"),
        found.plot(image[..., ::-1], bgr=True),
        annotate(Image.fromarray(image), found),
        annotate(image[..., ::-1], found, bgr=True),
    ):
        assert np.array_equal(other, drawn)
    assert found.plot(image[..., 0]).mode == "RGB"
    with pytest.raises(ValueError, match="1 captions for 3"):
        found.plot(image, captions=["one"])


@pytest.mark.parametrize("model", ["face-wild", "face"])
@pytest.mark.parametrize("angle", [90, -90, 180, 35])
def test_a_box_found_at_an_angle_is_the_upright_one_round_the_object(model, angle, tmp_path):
    turned = Image.fromarray(PHOTO).rotate(angle, Image.Resampling.BICUBIC, expand=True)
    found = hw.load(model).detect(turned, angles=[angle])[0]
    x, y, width, height = found.frames[0]
    corners = cv2.boxPoints(((x + width / 2, y + height / 2), (width, height), -angle))
    bounds = np.array([*corners.min(axis=0), *corners.max(axis=0)])
    np.testing.assert_allclose(found.xyxy[0], bounds, atol=1e-3)
    np.testing.assert_allclose(found.upright_frames[0], [*bounds[:2], *bounds[2:] - bounds[:2]], atol=1e-3)

    turned.save(tmp_path / "a.png", compress_level=1)
    row = rows(run("detect", tmp_path / "a.png", "--model", model, f"--angles={angle}"))[0]
    assert [int(row[name]) for name in ("x", "y", "width", "height")] == found.boxes[0].tolist()
    lines = found.plot(Image.new("RGB", turned.size), captions=[""]).getbbox()
    np.testing.assert_allclose(lines, bounds, atol=4)
