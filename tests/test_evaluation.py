from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from coco_reference import coco_precisions
from labelled import put
from pictures import astronaut
from PIL import Image
from sklearn.metrics import average_precision_score, confusion_matrix

import haarwolf as hw
from haarwolf.cli import main
from haarwolf.evaluation import score_detections, score_labels
from haarwolf.plots.reports import plot_confusion, plot_precision, plot_recall


def found(*rows, labels=None):
    table = np.array(rows, float).reshape(-1, 5)
    return hw.Detections(table[:, :4], table[:, 4], labels=labels)


def labelled(truth):
    return hw.Dataset.from_lists(["photo.png"] * len(truth), truth)


def test_a_worked_example():
    truth = [np.array([[0, 0, 100, 100], [500, 0, 100, 100], [900, 0, 100, 100]], float), np.empty((0, 4))]
    first = found(
        [29, 0, 100, 100, 9],  # Right.
        [0, 0, 100, 100, 8],  # The box is taken.
        [531, 0, 100, 100, 7],  # Too far.
        [474, -26, 152, 152, 6],  # Too large.
        [475, -25, 150, 150, 5],  # Right, but tied with the other image's.
    )
    report = score_detections([first, found([0, 0, 100, 100, 5])], labelled(truth), min_score=7)
    assert report.false_counts.tolist() == [0, 0, 1, 2, 3, 4]
    assert (3 * report.recalls).tolist() == [0, 1, 1, 1, 1, 2]
    assert (report.recall_at(3), report.recall_at(4), report.at_cut_off) == (1 / 3, 2 / 3, (1 / 3, 2))
    legend = plot_recall({"_$5$": report}).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [r"_\$5\$"]


def test_average_precision_equals_scikit_learns():
    rng = np.random.default_rng(0)
    right, scores = rng.random(200) < 0.4, rng.integers(50, size=200)
    truth = [np.array([[0, 0, 9, 9]] * int(is_right), float).reshape(-1, 4) for is_right in right]
    report = score_detections([found([0, 0, 9, 9, score]) for score in scores], labelled(truth), 0)
    assert report.average_precision == pytest.approx(average_precision_score(right, scores))


def test_no_detections():
    report = score_detections([found()], labelled([[0, 0, 9, 9]]), 1)
    assert (report.recall_at(99), report.average_precision, report.at_cut_off) == (0, 0, (0, 0))
    assert (report.ap50, report.precision, report.missed_objects.tolist()) == (0, 0, [[0, 0]])


def test_confusion_equals_scikit_learns():
    truth, predicted = np.random.default_rng(0).choice(["cat", "dog", "$ox_$"], (2, 99))
    report = score_labels(predicted, truth, ["cat", "dog"])
    np.testing.assert_array_equal(report.confusion, confusion_matrix(truth, predicted))
    assert report.accuracy == np.mean(truth == predicted)
    plot_confusion(report).draw_without_rendering()


def random_case(rng, classes, jitter):
    """Boxes on a coarse grid and few distinct scores, so that without jitter there are ties of every kind."""
    photos, detections = [], []
    for _ in range(30):
        count, regions = rng.choice([0, 1, 4, 60]), rng.choice([0, 0, 2])
        boxes = 4 * np.hstack([rng.integers(20, size=(count, 2)), rng.integers(3, 9, (count, 2))])
        crowds = 4 * np.hstack([rng.integers(20, size=(regions, 2)), rng.integers(5, 20, (regions, 2))])
        labels = rng.choice(classes[:-1], count)
        photos.append(
            hw.Photo("photo.png", boxes, labels, crowds, ignore_labels=rng.choice(classes, regions))
        )
        copies = rng.integers(max(count, 1), size=3 * count)
        strays = np.hstack([rng.integers(90, size=(5, 2)), rng.integers(30, size=(5, 2))])
        own = np.vstack([boxes[copies] + 2 * rng.integers(-1, 2, (len(copies), 4)), strays])
        own = own + jitter * rng.random(own.shape)
        names = np.append(labels[copies], rng.choice(classes, 5))
        kept = rng.random(len(own)) < rng.choice([0, 0.5, 1, 1])
        detections.append(found(*np.c_[own, rng.integers(40, size=len(own))][kept], labels=names[kept]))
    return detections, hw.Dataset(photos, classes)


@pytest.mark.parametrize("jitter", [0, 0.49])
@pytest.mark.parametrize("seed", range(8))
def test_ap_equals_pycocotools(seed, jitter):
    classes = ["cat", "dog", "ox", "absent"][-2 - seed % 3 :]
    detections, dataset = random_case(np.random.default_rng(seed), classes, jitter)
    truth = [
        (at, name, box, crowd)
        for at, photo in enumerate(dataset)
        for crowd, rows in enumerate([(photo.labels, photo.boxes), (photo.ignore_labels, photo.ignore)])
        for name, box in zip(*(part.tolist() for part in rows), strict=True)
    ]
    results = [
        (at, *row)
        for at, own in enumerate(detections)
        for row in zip(own.labels.tolist(), own.frames.tolist(), own.scores.tolist(), strict=True)
    ]
    expected = coco_precisions(classes, truth, results)
    report = score_detections(detections, dataset, 20)
    assert list(report.ap50_by_class) == classes[:-1]
    np.testing.assert_allclose(list(report.ap50_by_class.values()), expected[0, :-1], atol=1e-9)
    np.testing.assert_allclose(list(report.ap_by_class.values()), expected[:, :-1].mean(axis=0), atol=1e-9)
    assert (report.ap50, report.ap) == pytest.approx((np.nanmean(expected[0]), np.nanmean(expected)))
    assert 0.01 < report.ap < report.ap50 < 0.95


def test_a_box_is_scored_unrounded_and_cut_off_at_the_edge():
    truth = [[10.4, 10.4, 3.4, 3.4], [0, 20.5, 2.5, 2.5]]
    own = SimpleNamespace(detect=lambda image: hw.Detections([truth[0], [-9, 20.5, 11.5, 2.5]]))
    assert hw.evaluate(own, hw.Dataset([hw.Photo(np.zeros((30, 30), np.uint8), truth)])).ap == pytest.approx(
        1
    )


def test_mistakes_at_the_threshold():
    boxes = [[0, 0, 10, 10], [20, 0, 10, 10], [40, 0, 10, 10]]
    regions = [[0, 50, 10, 10], [50, 50, 40, 40]]
    photo = hw.Photo("photo.png", boxes, ["cat", "cat", "dog"], regions, crowds=[False, True])
    rows = {
        (0, 0, 10, 10, 0.9): "cat",
        (40, 0, 10, 10, 0.6): "cat",  # It is a dog.
        (2, 52, 4, 4, 0.7): "cat",  # Within the difficult object, but not it.
        (0, 50, 10, 10, 0.8): "dog",  # The difficult object.
        (60, 60, 5, 5, 0.8): "dog",  # In the crowd.
        (90, 0, 9, 9, 0.8): "ox",  # Oxen are not labelled.
        (20, 0, 10, 10, 0.2): "cat",
    }
    detections = [found(labels=[]), found(*rows, labels=list(rows.values()))]
    report = score_detections(detections, hw.Dataset([hw.Photo("empty.png", []), photo]), 0.5)
    assert (report.precision, report.recall, report.curves["cat"].at(0.5)) == (1 / 3, 1 / 3, (1 / 3, 1 / 2))
    assert report.false_detections.tolist() == [[1, 2], [1, 1]]
    assert report.missed_objects.tolist() == [[1, 2], [1, 1]]
    assert report.curve.best_min_score == 0.2
    assert replace(report, min_score=0.2).missed_objects.tolist() == [[1, 2]]
    plot_precision(report).draw_without_rendering()


def test_which_classes_a_model_is_scored_on():
    def model(*classes):
        detections = hw.Detections([[0, 0, 9, 9]], labels=classes[:1])
        return SimpleNamespace(classes=classes, detect=lambda image: detections)

    def data(*labels):
        boxes = [[20 * at, 0, 9, 9] for at in range(len(labels))]
        return hw.Dataset([hw.Photo(np.zeros((50, 50), np.uint8), boxes, labels)])

    assert hw.evaluate(model("object"), data("cat")).ap50 == 1
    assert hw.evaluate(model("cat", "dog"), data("object")).ap50 == 1
    with pytest.warns(UserWarning, match="no class called ox"):
        assert hw.evaluate(model("cat", "dog"), data("cat", "ox")).ap50 == 0.5
    with pytest.raises(ValueError, match="no class called Cat; its classes are cat"):
        hw.evaluate(model("cat"), data("Cat"))
    with pytest.raises(ValueError, match="choose a label among cat, ox"):
        hw.evaluate(hw.load("face"), data("cat", "ox"))


@pytest.fixture
def faces(in_empty_folder):
    for name in "ab":
        Image.fromarray(astronaut()[:256]).save(f"{name}.png")
    header = "image,x,y,width,height,class,difficult\n"
    put({
        "train.csv": header + "a.png,300,20,50,50,face,0",
        "test.csv": header + "b.png,176,65,98,98,face,0\nb.png,5,5,9,9,face,1",
    })  # fmt: skip


def test_every_way_in_passes_over_difficult_objects(faces):
    face = hw.load("face")
    for data in (["."], [hw.read_dataset(".", "test")], ["test.csv"]):
        report = hw.evaluate(face, *data)
        assert (report.objects, report.ap50, report.at_cut_off) == (1, 1, (1, 0))


def test_the_command(faces):
    result = CliRunner().invoke(main, ["evaluate", "face", ".", "--images", "."], catch_exceptions=False)
    assert result.stderr == "Read table, split test: 1 photo, 1 object (face 1), 1 ignore region.\n"
    assert result.stdout.startswith("AP50: 1.0000\n") and "  face         1  1.0000" in result.stdout
    assert "AP50: 0.0000" in CliRunner().invoke(main, ["evaluate", "face", ".", "--split", "train"]).stdout


def test_a_users_own_detector(faces):
    class Largest:
        def __init__(self, detector):
            self.detector = detector

        def detect(self, image):
            found = self.detector.detect(image)
            return found[np.argsort(-found.boxes[:, 2])[:1]]

    assert hw.evaluate(Largest(hw.load("face")), ".").ap50 == 1
    two = hw.Dataset([hw.Photo("b.png", [[0, 0, 9, 9], [20, 0, 9, 9]], ["cat", "dog"])])
    cat = SimpleNamespace(detect=lambda image: hw.Detections([[0, 0, 9, 9]], labels=["cat"]))
    with pytest.warns(UserWarning, match="no class called dog"):
        assert hw.evaluate(cat, two).ap50_by_class == {"cat": 1, "dog": 0}
    assert hw.evaluate(SimpleNamespace(detect=lambda image: hw.Detections([])), two).ap50 == 0


def test_arrays_in_opencvs_order():
    red = np.full((20, 20, 3), [200, 0, 0], np.uint8)
    flipped, truth = red[..., ::-1], [[0, 0, 9, 9]]
    finds_red = SimpleNamespace(detect=lambda image: hw.Detections(truth if image[0, 0, 0] else []))
    assert [hw.evaluate(finds_red, [flipped], [truth], bgr=bgr).ap50 for bgr in (False, True)] == [0, 1]
    for declared in False, True:
        assert (
            hw.evaluate(finds_red, hw.Dataset([hw.Photo(flipped, truth, bgr=declared)]), bgr=True).ap50 == 1
        )
    names_red = SimpleNamespace(classes_=[0, 200], predict=lambda images: [each[0, 0, 0] for each in images])
    assert hw.evaluate(names_red, [flipped], [200], bgr=True).accuracy == 1


def test_every_unreadable_photo_is_named(faces):
    put({"a.png": b"", "c.png": b"", "x.csv": "image,x,y,w,h\na.png,1,1,9,9\nb.png,1,1,9,9\nc.png,1,1,9,9"})
    with pytest.raises(ValueError, match=r"2 of 3 images cannot be read.*line 2.*line 4"):
        hw.evaluate(hw.load("face"), hw.read_dataset("x.csv"))


def test_the_other_images_of_the_photos_folder(faces):
    def said(*words):
        return CliRunner().invoke(main, ["evaluate", "face", *words]).stderr

    put({"scenes/b.png": None, "far/test.csv": Path("test.csv").read_text()})
    assert "2 photos, 1 object" in said("test.csv", "--images", "scenes")
    left_out = said("far/test.csv", "--images", ".")
    assert "1 photo, 1 object" in left_out and "2 photos with no labels left out" in left_out
    assert "3 photos, 1 object" in said("far/test.csv", "--images", ".", "--unlabelled", "empty")


def test_a_classifiers_settings_and_labels():
    gender, images = hw.load("gender"), [astronaut()[:200, 125:325]] * 2
    label = gender.predict(images)[0]
    assert hw.evaluate(gender, images, [label] * 2, n_jobs=1).accuracy == 1
    assert gender.n_jobs is None
    assert hw.evaluate(gender, hw.Dataset.from_lists(images, None, [label] * 2)).accuracy == 1
    with pytest.raises(ValueError, match="only a detector takes min_size"):
        hw.evaluate(gender, images, [label] * 2, min_size=30)
    with pytest.raises(ValueError, match="no class called 0, 1; its classes are female, male"):
        hw.evaluate(gender, images, [0, 1])


def test_a_plot_replaces_only_a_plot(faces):
    def plot(name):
        return CliRunner().invoke(main, ["evaluate", "face", ".", "--plot", name]).exit_code

    photo = Path("a.png").read_bytes()
    assert [plot("curve.png"), plot("curve.png"), plot("a.png")] == [0, 0, 1]
    assert Path("a.png").read_bytes() == photo
