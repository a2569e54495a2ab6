"""The drop-in against cv2 itself."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from pictures import ALT2, LBP, STOCK, astronaut, resized
from skimage import data

from haarwolf import _core, opencv


@pytest.fixture(autouse=True, scope="module")
def cv2_keeps_its_order():
    cv2.setNumThreads(1)


def assert_same(ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        assert type(own) is type(other)
        np.testing.assert_array_equal(own, other, strict=True)


def compare(path, cases, monkeypatch):
    """Returns how many boxes were compared."""
    theirs, ours = cv2.CascadeClassifier(str(path)), opencv.CascadeClassifier(path)
    total = 0
    for image, settings in cases:
        counted = theirs.detectMultiScale2(image, **settings)
        scored = theirs.detectMultiScale3(image, **settings, outputRejectLevels=True)
        total += len(counted[0])
        for level in _core.simd_levels():
            monkeypatch.setenv("HAARWOLF_SIMD", level)
            ours.n_jobs = 1
            assert_same(ours.detectMultiScale2(image, **settings), counted)
            ours.n_jobs = 3
            assert_same(ours.detectMultiScale3(image, **settings, outputRejectLevels=True), scored)
    return total


def random_cases(seed, count):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        image = resized(astronaut(), rng.uniform(0.3, 0.9))
        height, width = (int(rng.integers(length // 3, length)) for length in image.shape)
        settings = {"scaleFactor": rng.uniform(1.08, 1.6), "minNeighbors": int(rng.choice([0, 0, 1, 2, 3]))}
        if rng.random() < 0.4:
            settings["minSize"] = tuple(rng.integers(0, 70, 2).tolist())
        if rng.random() < 0.3:
            settings["maxSize"] = tuple(rng.integers(0, 120, 2).tolist())
        yield image[:height, :width], settings


def first_stages(path, count, folder):
    """A stock cascade cut short, so that thousands of windows pass and every one is compared."""
    text = re.sub(r"<!--.*?-->", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    head, *stages = re.split(r"(?=<_>\s*<(?:maxWeakCount|trees)>)", text)
    short = folder / path.name
    short.write_text(head + "".join(stages[:count]) + text[text.index("</stages>") :], encoding="utf-8")
    return short


@pytest.mark.parametrize("path", STOCK, ids=lambda path: path.stem)
def test_stock_cascades(path, tmp_path, monkeypatch):
    seed = STOCK.index(path)
    compare(path, random_cases(seed, 3), monkeypatch)
    wide = (astronaut()[:200], {"scaleFactor": 1.3, "minNeighbors": 0})
    assert compare(first_stages(path, 5, tmp_path), [wide, *random_cases(seed + 100, 2)], monkeypatch) > 50


@pytest.mark.parametrize("path", [ALT2, LBP], ids=["haar", "lbp"])
def test_many_sizes_and_settings(path, monkeypatch):
    assert compare(path, random_cases(7, 40), monkeypatch) > 50


def test_tiny_images_and_crossed_size_limits(tmp_path, monkeypatch):
    cases = [
        (astronaut()[100 : 100 + h, 200 : 200 + w], {"minNeighbors": 0})
        for h in (1, 19, 20, 21, 45)
        for w in (19, 20, 53)
    ]
    cases += [
        (astronaut(), {"minSize": low, "maxSize": high})
        for low, high in [((99, 99), (30, 30)), ((900, 900), (0, 0))]
    ]
    assert compare(first_stages(ALT2, 2, tmp_path), cases, monkeypatch) > 50


def test_sums_within_rounding_of_the_threshold(tmp_path, monkeypatch):
    """Beside a huge leaf the small ones round to nothing in integers, yet they decide."""
    stump = "<_><internalNodes>0 -1 {} {}</internalNodes><leafValues>{} {}</leafValues></_>"
    stumps = stump.format(0, -1e9, 1e9, 0) + stump.format(0, 0, 0.3, 0.1) + stump.format(1, 0.01, -0.2, 0.2)
    stage = f"<_><stageThreshold>0.3</stageThreshold><weakClassifiers>{stumps}</weakClassifiers></_>"
    rects = "<_><rects><_>0 0 8 8 {}</_><_>1 2 3 4 {}</_></rects></_>"
    path = tmp_path / "close.xml"
    path.write_text(
        '<?xml version="1.0"?>\n<opencv_storage><cascade><stageType>BOOST</stageType><featureType>'
        "HAAR</featureType>"
        "<height>8</height><width>8</width><featureParams><maxCatCount>0</maxCatCount></featureParams><stages>"
        f"{stage * 2}</stages>"
        f"<features>{rects.format(-0.37, 1.973)}{rects.format(-1.0, 5.0)}</features></cascade>"
        "</opencv_storage>"
    )
    assert compare(path, [(astronaut()[:90, :300], {"minNeighbors": 0})], monkeypatch) > 1000


@pytest.mark.parametrize("channels", [[2, 1, 0], [2, 1, 0, 1], [1]])
def test_colour_is_bgr(channels, monkeypatch):
    assert compare(ALT2, [(data.astronaut()[:250, 100:350, channels], {"minNeighbors": 0})], monkeypatch) > 5


@pytest.mark.parametrize("seed", range(30))
def test_group_rectangles(seed):
    rng = np.random.default_rng(seed)
    seeds = rng.integers([-20, -20, 10, 10], [150, 150, 90, 90], (8, 4))
    rects = (seeds[rng.integers(8, size=60)] + rng.integers(-5, 6, (60, 4))).tolist()
    arguments = (rects, seed % 4, rng.choice([0.1, 0.2, 0.5]))
    assert_same(opencv.groupRectangles(*arguments), cv2.groupRectangles(*arguments))


def test_cv2_conventions():
    classifier = opencv.CascadeClassifier()
    assert classifier.empty()
    assert classifier.load(filename=str(LBP))
    assert classifier.getOriginalWindowSize() == (24, 24)
    assert classifier.detectMultiScale(np.zeros((50, 50), np.uint8), flags=opencv.CASCADE_SCALE_IMAGE) == ()
    assert opencv.groupRectangles([], 1) == ((), ())
    assert not classifier.load("missing.xml")
    assert classifier.empty()
    for name in filter(lambda name: name.startswith("CASCADE_"), dir(cv2)):
        assert getattr(opencv, name) == getattr(cv2, name)


def test_an_empty_classifier_says_why(tmp_path):
    with pytest.raises(
        ValueError, match=r"github.com/opencv/opencv.*haarcascades.*models/haarcascade_eye.xml"
    ):
        opencv.CascadeClassifier("models/haarcascade_eye.xml").detectMultiScale(astronaut())
    (tmp_path / "cut.xml").write_bytes(ALT2.read_bytes()[:9000])
    with pytest.raises(ValueError, match=r"cut\.xml.*well-formed"):
        opencv.CascadeClassifier(tmp_path / "cut.xml").detectMultiScale(astronaut())


@pytest.mark.parametrize(
    "arguments",
    [
        {"image": None},
        {"image": np.zeros((40, 40))},
        {"image": np.zeros((40, 40, 2), np.uint8)},
        {"image": np.zeros((0, 0), np.uint8)},
        {"scaleFactor": 1.0},
        {"scaleFactor": float("nan")},
        {"minNeighbors": 2.5},
        {"minSize": (3,)},
        {"maxSize": (2**40, 1)},
    ],
    ids=str,
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        opencv.CascadeClassifier(LBP).detectMultiScale(**{"image": astronaut(), **arguments})


def test_one_classifier_serves_eight_threads_and_pickles():
    images = [resized(astronaut(), 0.3 + index / 50) for index in range(24)]
    expected = list(map(cv2.CascadeClassifier(str(ALT2)).detectMultiScale, images))
    shared = pickle.loads(pickle.dumps(opencv.CascadeClassifier(ALT2)))
    with ThreadPoolExecutor(8) as pool:
        assert_same(pool.map(shared.detectMultiScale, images), expected)


@pytest.mark.parametrize("path", [ALT2, LBP], ids=["haar", "lbp"])
def test_nodes_and_umats_give_what_cv2_gives(path):
    storage, ours, theirs = (
        cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ),
        opencv.CascadeClassifier(),
        cv2.CascadeClassifier(),
    )
    assert ours.read(storage.getFirstTopLevelNode()) is theirs.read(storage.getFirstTopLevelNode()) is True
    assert ours.isOldFormatCascade() is theirs.isOldFormatCascade()
    expected = theirs.detectMultiScale3(cv2.UMat(astronaut()), outputRejectLevels=True)
    assert len(expected[0])
    np.testing.assert_equal(ours.detectMultiScale3(cv2.UMat(astronaut())), expected)
    assert not ours.read(storage.getNode("missing"))
