"""The classifier that fine-tunes a network, its frozen features, and its commands."""

import csv
import pickle
from pathlib import Path

import numpy as np
import pytest
from commands import rows, run
from parts import KINDS, part, parts, write
from pictures import astronaut
from PIL import Image
from saved_answers import NETWORK_CLASSIFIER
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.classifier.calibration import fit_slope
from haarwolf.classifier.network.probe import Probe

pytestmark = pytest.mark.usefixtures("in_empty_folder")
TRAIN, NEW = parts(range(20)), parts(range(100, 110))
QUICK = {"effort": 0.1, "size": 64}
QUICKLY = ["--effort", 0.1, "--size", 64]


@pytest.fixture(scope="module")
def model():
    return hw.Classifier(**QUICK).fit(*TRAIN)


def write_classes(folder, count):
    for kind in KINDS:
        write(Path(folder, kind), [part(seed, kind) for seed in range(count)])


def test_it_labels_new_photos_and_does_not_know_other_things(model):
    labels, confidences = model.classify(NEW[0])
    assert model.score(*NEW) == 1 and np.mean(labels == NEW[1]) >= 0.9
    assert np.median(confidences) > 0.8
    np.testing.assert_allclose(model.predict_proba(NEW[0]).sum(axis=1), 1)
    others = [astronaut(), np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)]
    assert [each.tolist() for each in model.classify(others)] == [["", ""], [0, 0]]
    assert set(pickle.loads(pickle.dumps(model)).set_params(unknown=False).classify(others)[0]) <= set(KINDS)
    assert model.predict_proba([]).shape == (0, 3)


def test_threads_and_colour_order_change_nothing_but_the_seed_does(model):
    again = clone(model).set_params(n_jobs=1).fit([each[..., ::-1] for each in TRAIN[0]], TRAIN[1], bgr=True)
    np.testing.assert_equal(again._to_state(), model._to_state())
    other = clone(model).set_params(random_state=1).fit(*TRAIN)
    assert not np.array_equal(other.predict_proba(NEW[0]), model.predict_proba(NEW[0]))


def test_three_photos_of_a_class_will_do_and_numbers_stay_numbers():
    images = [part(seed, "nut") for seed in range(3)] + [part(seed, "ring") for seed in range(40)]
    hw.save(hw.Classifier(**QUICK).fit(images, [7] * 3 + [-2] * 40), "m.npz")
    assert hw.load("m.npz").predict([part(100, "nut"), part(100, "ring")]).tolist() == [7, -2]


def test_classes_that_are_each_other_s_mirror_images_are_told_apart():
    sides = ("east", "west")
    assert hw.Classifier(**QUICK).fit(*parts(range(20), sides)).score(*parts(range(100, 110), sides)) == 1


def test_it_goes_on_from_a_model_with_other_classes(model):
    kinds = ("nut", "east")
    further = hw.Classifier(effort=0.1).fit(*parts(range(10), kinds), start=model)
    assert further.size_ == model.size_ and further.score(*parts(range(100, 105), kinds)) == 1
    with pytest.raises(ValueError, match="only from a Classifier, not from a Cascade"):
        hw.Classifier().fit(*TRAIN, start=hw.load("face"))


def test_a_checkpoint_gives_the_same_model_and_only_for_the_same_data(model):
    clone(model).fit(*TRAIN, checkpoint="saved")
    resumed = clone(model).fit(*TRAIN, checkpoint="saved", resume=True)
    np.testing.assert_equal(resumed._to_state(), model._to_state())
    with pytest.raises(FileExistsError, match="--resume"):
        clone(model).fit(*TRAIN, checkpoint="saved")
    with pytest.raises(ValueError, match="the photos or labels differ"):
        clone(model).fit(TRAIN[0], TRAIN[1][::-1], checkpoint="saved", resume=True)


def test_random_labels_get_a_warning():
    with pytest.warns(UserWarning, match="accuracy"):
        hw.Classifier(**QUICK).fit([part(seed) for seed in range(120)], np.arange(120) % 2)


def test_boxes_are_cut_out_and_labelled(model):
    scene = np.hstack([part(100, "ring"), part(100, "nut")])
    boxes, lenient = [[0, 0, 128, 96], [128, 0, 128, 96]], pickle.loads(pickle.dumps(model))
    labels, _ = lenient.set_params(unknown=False).classify_boxes(scene, boxes, hw.load("face"))
    assert labels.tolist() == ["ring", "nut"]


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({"effort": 0}, TRAIN[1], "effort must be above 0"),
        ({"size": 100}, TRAIN[1], "multiple of 32"),
        ({"mirror": "auto"}, TRAIN[1], "True or False"),
        ({}, ["nut"] * 60, "train-inspector"),
        ({}, ["a"] * 58 + ["b"] * 2, "the class 'b' has 2 image"),
        ({}, TRAIN[1][1:], "one entry for each of the 60"),
    ],
)
def test_bad_input_is_refused(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        hw.Classifier(**settings).fit(TRAIN[0], labels)
    with pytest.raises(NotFittedError):
        hw.Classifier().predict(NEW[0])


def test_the_probe_s_left_out_answers_equal_those_of_refitting():
    rng = np.random.default_rng(0)
    labels = np.arange(30) % 3
    features = (rng.normal(size=(30, 8)) + np.eye(8)[labels]).astype(np.float32)
    probe, targets = Probe.fit(features, labels, 3), np.eye(3)[labels]
    standard, slope = (features - probe.means) * probe.scales, probe.biases.sum()

    def refitted(penalty):
        rest = (np.arange(30) != row for row in range(30))
        return [
            Ridge(8 * penalty).fit(standard[own], targets[own]).predict(standard[~own])[0] for own in rest
        ]

    assert any(np.allclose(refitted(own), probe.left_out / slope, atol=1e-3) for own in (0.1, 0.3, 1, 3, 10))


def test_the_slope_follows_many_photos_and_the_expectation_for_few():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 4))
    labels = (2.5 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_slope(logits, labels, 1.2) == pytest.approx(2.5, rel=0.08)
    assert fit_slope(logits[:3], labels[:3], 1.2) == pytest.approx(1.2, rel=0.1)


def test_embeddings_serve_a_pipeline():
    features = hw.Embeddings().transform([*NEW[0][:2], Image.fromarray(NEW[0][0])])
    assert (features.shape, features.dtype) == ((3, 960), np.float32)
    assert np.array_equal(features[0], features[2]) and not np.array_equal(features[0], features[1])
    assert make_pipeline(hw.Embeddings(96), SVC()).fit(*TRAIN).score(*NEW) == 1


def test_the_command_trains_a_network_and_its_report_finds_a_mislabelled_photo():
    write_classes("parts", 15)
    Image.fromarray(part(50, "ring")).save("parts/nut/stray.png")
    run("train-classifier", "parts", "-o", "m.npz", *QUICKLY, "--report", "report")
    assert isinstance(hw.load("m.npz"), hw.Classifier) and not Path("m.npz.checkpoint").exists()
    first = next(csv.DictReader(Path("report/mislabelled.csv").read_text().splitlines()))
    assert (Path(first["image"]).name, first["label"], first["likelier"]) == ("stray.png", "nut", "ring")
    assert {path.name for path in Path("report").glob("*.png")} == {"confusion.png", "mislabelled.png"}
    assert {row["label"] for row in rows(run("classify", "m.npz", "parts/plate"))} == {"plate"}
    np.testing.assert_equal(hw.train_classifier("parts", **QUICK)._to_state(), hw.load("m.npz")._to_state())
    run("train-classifier", "parts", "-o", "m.npz", "--effort", 0.05, "--from", NETWORK_CLASSIFIER)


def test_an_option_of_the_paper_s_method_chooses_it():
    write_classes("parts", 6)
    run("train-classifier", "parts", "-o", "m.npz", "--no-compress")
    assert isinstance(hw.load("m.npz"), hw.LBPClassifier)
    for options in ["--kind", "network", "--no-colour"], ["--views", "auto", "--effort", 2]:
        assert "only for --kind" in run("train-classifier", "parts", "-o", "m.npz", *options, status=2).stderr
    with pytest.raises(ValueError, match="kind must be network or lbp"):
        hw.train_classifier("parts", "svm")


def test_unreadable_photos_are_all_named_and_one_class_is_sent_to_the_inspector():
    write_classes("parts", 4)
    for index in range(5):
        Path(f"parts/nut/broken{index}.png").write_bytes(b"\x89PNG")
    errors = run("train-classifier", "parts", "-o", "m.npz", status=1).stderr
    assert all(f"broken{index}.png" in errors for index in range(5))
    assert not list(Path().glob("m.npz*"))
    write("one/good", TRAIN[0][:6])
    for folder in "one", "one/good":
        assert "train-inspector" in run("train-classifier", folder, "-o", "m.npz", status=1).stderr
