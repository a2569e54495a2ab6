import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from pictures import ALT2, FACE, LBP, astronaut, centres, resized
from PIL import Image
from skimage import data

import haarwolf as hw


@pytest.fixture(scope="module", params=["face", ALT2, LBP], ids=["face", "haar", "lbp"])
def cascade(request):
    return hw.load(request.param)


def assert_best_is_at(found, centre, within):
    assert np.abs(centres(found.frames)[0] - centre).max() < within


def assert_equal(found, expected):
    for name, value in vars(expected).items():
        np.testing.assert_array_equal(getattr(found, name), value, strict=True)


def test_finds_the_face_first(cascade):
    found = cascade.detect(data.astronaut(), min_score=-np.inf)
    assert_best_is_at(found, FACE, 8)
    assert found.boxes.dtype == np.int32
    assert (np.diff(found.scores) <= 0).all()
    kept = cascade.detect(data.astronaut())
    assert 1 <= len(kept) == (found.scores >= cascade.min_score).sum()


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (300, 300)])
def test_nothing_found_is_an_empty_array(cascade, shape):
    found = cascade.detect(np.full(shape, 90, np.uint8))
    assert (found.boxes.shape, found.scores.shape, found.angles.shape) == ((0, 4), (0,), (0,))


def test_threads_and_instruction_sets_change_nothing(cascade, simd_level, monkeypatch):
    settings = {"min_score": -np.inf, "angles": (0, 20)}
    found = cascade.detect(astronaut(), n_jobs=3, **settings)
    monkeypatch.setenv("HAARWOLF_SIMD", "scalar")
    assert_equal(found, cascade.detect(astronaut(), n_jobs=1, **settings))


def test_a_dim_face(cascade):
    assert_best_is_at(cascade.detect((astronaut() / 6 + 20).astype(np.uint8)), FACE, 8)


def test_a_face_across_the_edge(cascade):
    found = cascade.detect(astronaut()[:, 190:], min_score=3)
    assert_best_is_at(found, FACE - [190, 0], 10)
    assert found.frames[0, 0] < 0 == found.boxes[0, 0]


def test_a_face_smaller_than_the_window(cascade):
    small = resized(astronaut(), 0.15)
    found = cascade.detect(small, min_size=10, min_score=-np.inf)
    assert_best_is_at(found, FACE * 0.15, 2)
    assert found.boxes[0, 2] < min(cascade.window)


@pytest.mark.parametrize("angle", [45, -90])
def test_a_turned_face(cascade, angle):
    turned = Image.fromarray(astronaut()).rotate(angle, Image.Resampling.BICUBIC, center=tuple(FACE))
    found = cascade.detect(turned, angles=(0, 45, -45, 90, -90))
    assert_best_is_at(found, FACE, 8)
    assert found.angles[0] == angle
    assert (np.abs(centres(found.boxes) - FACE).max(axis=1) < 30).sum() == 1


@pytest.mark.parametrize("model", ["face", ALT2], ids=["face", "haar"])
@pytest.mark.parametrize("zoom", [0.5, 0.8])
def test_a_confident_face_inside_a_much_larger_one_is_kept(model, zoom):
    scene = resized(astronaut()[40:190, 150:300], 4).copy()
    small = resized(astronaut()[60:170, 170:280], zoom)
    scene[400 : 400 + len(small), 390 : 390 + len(small)] = small
    inner, outer = sorted(hw.load(model).detect(scene).boxes[:2].tolist(), key=lambda box: box[2])
    assert inner[2] == pytest.approx(98 * zoom, rel=0.2) and outer[2] == pytest.approx(98 * 4, rel=0.2)
    assert outer[0] < inner[0] + inner[2] / 2 < outer[0] + outer[2]


def test_the_parts_of_a_large_face_are_not_faces():
    assert len(hw.load("face").detect(resized(astronaut()[40:190, 150:300], 3))) == 1


def test_size_limits(cascade):
    sides = cascade.detect(astronaut(), min_size=(70, 70), max_size=110, min_score=-np.inf).boxes[:, 2]
    assert len(sides) and sides.min() >= 70 and sides.max() <= 110
    assert (cascade.detect(astronaut(), max_size=40, min_score=-np.inf).boxes[:, 2] <= 40).all()


@pytest.mark.parametrize("path", [ALT2, LBP], ids=["haar", "lbp"])
def test_a_crop_scores_zero_or_more_exactly_when_cv2_accepts_it(path, simd_level):
    cascade, peer = hw.load(path), cv2.CascadeClassifier(str(path))
    side = cascade.window[0]
    image = resized(astronaut(), side / 97)
    x, y = (FACE * side / 97 - side / 2).astype(int)
    crops = [
        image[y + down : y + down + side, x + right : x + right + side]
        for down in range(-4, 5)
        for right in range(-4, 5)
    ]
    accepted = [len(peer.detectMultiScale(crop, minNeighbors=0)) > 0 for crop in crops]
    assert any(accepted)
    assert (cascade.score(crops) >= 0).tolist() == accepted


def test_crops_of_any_size_are_ranked(cascade):
    x, y, width, height = cascade.detect(astronaut()).boxes[0]
    face, flag, flat = cascade.score(
        [astronaut()[y : y + height, x : x + width], astronaut()[:90, :70], np.zeros((9, 9))]
    )
    assert face > max(flag, flat)
    assert cascade.score([]).shape == (0,)


def test_many_images_shared_threads_and_pickles(cascade):
    images = [resized(astronaut(), 0.3 + index / 40) for index in range(16)]
    expected = [cascade.detect(image, n_jobs=1) for image in images]
    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(pickle.loads(pickle.dumps(cascade)).detect, images))
    for results in (shared, cascade.detect_many(iter(images), n_jobs=3)):
        for pair in zip(results, expected, strict=True):
            assert_equal(*pair)


def detect_on_two_threads(cascade):
    return cascade.detect(astronaut(), n_jobs=2)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_after_fork(cascade):
    expected = detect_on_two_threads(cascade)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_equal(pool.apply_async(detect_on_two_threads, (cascade,)).get(timeout=60), expected)


@pytest.mark.parametrize(
    "arguments",
    [
        {"image": None},
        {"image": np.full((30, 30), np.nan)},
        {"scale_factor": 1},
        {"scale_factor": "1.2"},
        {"min_size": 60, "max_size": 30},
        {"min_size": 1},
        {"min_size": (1, 2, 3)},
        {"max_size": -5},
        {"min_score": np.nan},
        {"min_score": []},
        {"min_score": [1, 2]},
        {"angles": [[1], [2, 3]]},
        {"angles": ()},
        {"angles": (np.inf,)},
        {"n_jobs": 0},
    ],
    ids=lambda arguments: str(arguments)[:30],
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        hw.load(LBP).detect(**{"image": astronaut(), **arguments})


def test_many_images_names_the_bad_one():
    with pytest.raises(ValueError, match=r"images\[1\]"):
        hw.load(LBP).detect_many([astronaut(), np.zeros(5)])
    with pytest.raises(ValueError, match="single image"):
        hw.load(LBP).detect_many(data.astronaut())
