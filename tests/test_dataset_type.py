import pickle

import numpy as np
import pytest

import haarwolf as hw

IMAGE = np.zeros((50, 50), np.uint8)
BOXES = [[1, 2, 10, 10], [20, 20, 10, 10]]


@pytest.fixture
def dataset():
    first = hw.Photo(
        "a.png", BOXES, ["dog", "cat"], BOXES, [[[3, 3]], [[25, 25]]], ignore_labels=["dog", ""],
        box_origins=["x.csv line 2", "x.csv line 3"],
    )  # fmt: skip
    return hw.Dataset([first, hw.Photo(IMAGE, []), hw.Photo(IMAGE, BOXES[0], "dog")], landmark_names=["nose"])


def test_parts_keep_their_classes_and_origins(dataset):
    for part in (dataset[2:], dataset[[-1]], dataset[np.array([False, False, True])]):
        assert (part.classes, part.landmark_names, len(part)) == (("cat", "dog"), ("nose",), 1)
        assert part[0].box_origin(0) == "images[2] boxes[0]"
    assert dataset[np.int64(0)].box_origin(1) == "x.csv line 3"
    assert len(dataset[[]]) == 0


def test_joining_and_pickling(dataset):
    joined = pickle.loads(pickle.dumps(dataset + hw.Dataset.from_lists([IMAGE], [BOXES], ["ant"])))
    assert (
        joined.summary() == "arrays: 4 photos, 5 objects (cat 1, dog 2, ant 2), 2 ignore regions, 1 landmark"
    )
    assert np.isnan(joined[3].landmarks).all()
    with pytest.raises(ValueError, match="crops and photos"):
        dataset + hw.Dataset.from_lists([IMAGE], None)


def test_only_some_labels(dataset):
    cats = dataset.only("cat")
    assert [photo.boxes.tolist() for photo in cats] == [BOXES[1:], [], []]
    assert (cats[0].landmarks.tolist(), cats[0].ignore.tolist()) == ([[[25, 25]]], BOXES[1:])
    assert (cats.classes, cats[0].box_origin(0)) == (("cat",), "x.csv line 3")
    with pytest.raises(ValueError, match="nothing has the label 'Cat'; there are cat, dog"):
        dataset.only("Cat")


def test_lists_hold_only_copies_of_the_boxes(dataset):
    images, boxes = dataset.to_lists()
    assert type(boxes[0]) is np.ndarray and boxes[0].base is None
    assert not len(hw.Dataset.from_lists(images, boxes)[0].ignore)
    boxes[0] *= 2
    assert dataset[0].boxes.tolist() == BOXES


def test_opencvs_order_of_colours_is_undone_once():
    rgb = np.random.default_rng(0).integers(256, size=(50, 50, 3), dtype=np.uint8)
    bgr = rgb[..., ::-1].copy()
    photo = hw.Photo(bgr, BOXES, bgr=True)
    for each in (
        photo,
        photo.replace(labels="cat"),
        hw.Dataset([photo], bgr=True)[0],
        hw.Dataset([hw.Photo(bgr, BOXES)], bgr=True)[0],
        hw.Dataset.from_lists([bgr], [BOXES], bgr=True)[0],
    ):
        np.testing.assert_array_equal(each.image, rgb)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hw.Photo(IMAGE, [1, 2, 3]), r"shape \(k, 4\)"),
        (lambda: hw.Photo(IMAGE, BOXES, ["cat"]), "labels must be one value or 2"),
        (lambda: hw.Photo(IMAGE, BOXES, landmarks=[[1, 2], [3, 4]]), r"shape \(2, points, 2\)"),
        (lambda: hw.Dataset([(IMAGE, BOXES)]), "not tuple"),
        (lambda: hw.Dataset([hw.Photo(IMAGE, BOXES, "cat")], ["dog"]), "cat are not among"),
        (lambda: hw.Dataset.from_lists([IMAGE], [BOXES, BOXES]), "1 images and 2 arrays"),
        (lambda: hw.Dataset.from_lists([IMAGE], [None]), "takes an empty list"),
        (lambda: hw.read_dataset([IMAGE]), "not be a list"),
    ],
    ids=range(8),
)
def test_wrong_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()
