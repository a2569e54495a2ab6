"""The network classifier on six sets, the papers' tools on its frozen features, and the bundled `gender`."""

import csv
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from lists import read_labels
from measure import PROGRAM, run_process
from openvino_peers import fastest, forward_passes
from PIL import Image
from scipy.stats import loguniform
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.formats.onnx_classifier import write_classifier
from haarwolf.media.images import as_pixels, find_images

SETS = ("flowers", "trash", "beans", "land", "skin", "groceries")


@pytest.fixture(scope="module")
def classifier(data, kept):
    """classifier(name, kind) gives the model, and what its training used, if it ran."""

    @cache
    def train(name, kind="network"):
        path = kept / f"{name}-{kind}.npz"
        command = [*PROGRAM, "train-classifier", data / "classes" / name, "--kind", kind, "-o", path]
        used = None if path.exists() else run_process(command)
        return hw.load(path), used

    return train


def split_of(data, name, split):
    paths, labels, _ = read_labels(data / "classes" / name / split)
    return paths, np.array(labels)


def calibration_error(confidences, is_right):
    """Over ten bins of equal width."""
    bins = np.minimum(10 * confidences, 9).astype(int)
    return np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins)


@pytest.mark.parametrize("name", SETS)
def test_network(name, data, classifier, report):
    (model, used), (paths, labels) = classifier(name), split_of(data, name, "test")
    if used:
        report("training", used, "60 s and 1,500 MB", used.seconds <= 60 and used.megabytes <= 1500)
    confidences = model.predict_proba(paths)
    is_right = model.classes_[confidences.argmax(axis=1)] == labels
    error = calibration_error(confidences.max(axis=1), is_right)
    report("accuracy", f"{is_right.mean():.1%}")
    report("calibration error", f"{error:.3f}", "under 0.06", error < 0.06)
    report("unknown", f"{np.mean(model.classify(paths)[0] == ''):.1%}")


def test_network_mean(data, classifier, report):
    mean = np.mean([classifier(name)[0].score(*split_of(data, name, "test")) for name in SETS])
    report("accuracy", f"{mean:.1%}", "84%", mean >= 0.84)


@pytest.mark.parametrize("name", SETS)
def test_beside_lbp(name, data, classifier, report):
    ours, lbp = (classifier(name, *kind)[0].score(*split_of(data, name, "test")) for kind in ([], ["lbp"]))
    report("LBP's accuracy", f"{lbp:.1%}", f"at most the network's {ours:.1%}", lbp <= ours)


@pytest.mark.parametrize("name", SETS)
def test_svm_on_embeddings(name, data, report):
    (train, labels), (test, truth) = (split_of(data, name, split) for split in ("train", "test"))
    train, test = (hw.Embeddings().transform(paths) for paths in (train, test))
    ranges = {"C": loguniform(0.1, 1000), "gamma": loguniform(1e-5, 1e-2)}
    svm = hw.GreyWolfSearchCV(SVC(), ranges, random_state=0).fit(train, labels).best_estimator_
    small = hw.reduce_svm(svm, max(32, 2 * len(svm.classes_)))
    for each, count in (svm, len(svm.support_)), (small, small.n_vectors_):
        report(f"{count} vectors", f"{each.score(test, truth):.1%}")


def test_raccoons_are_no_trash(data, classifier, report):
    model = classifier("trash")[0]
    raccoons, own = (
        np.mean(model.classify(paths)[0] == "")
        for paths in (list(find_images(data / "raccoon")), split_of(data, "trash", "test")[0])
    )
    report("unknown raccoons", f"{raccoons:.1%}", "90%", raccoons >= 0.9)
    report("unknown test photos", f"{own:.1%}", "at most 3%", own <= 0.03)


@pytest.mark.parametrize("name", ["trash", "land"])
def test_classifier_speed(name, data, classifier, race, one_thread, report):
    """Ours is `classify` on one decoded photo at a time, and the peer's a bare forward pass."""
    model = classifier(name)[0]
    photos = [as_pixels(path) for path in split_of(data, name, "test")[0][::10]]
    sized = (Image.fromarray(pixels).convert("RGB").resize([model.size_] * 2) for pixels in photos)
    inputs = [np.asarray(each, np.float32).transpose(2, 0, 1)[None].copy() / 255 for each in sized]
    modes = forward_passes(write_classifier(model), inputs)
    ours, *peers = race(lambda: [model.classify([pixels]) for pixels in photos], *modes.values(), rounds=15)
    best, words = fastest(modes, peers, len(photos))
    report(f"a photo, at {model.size_}", f"{1000 * ours / len(photos):.2f} ms")
    report("the same network in OpenVINO", f"{best / ours:.2f}x ({words})", "1.5x", best >= 1.5 * ours)


def test_ten_times_the_labelled_photos(data, tmp_path, report):
    with (data / "classes/fairface/train.csv").open(newline="") as file:
        lines = [f"{data}/classes/fairface/{row['image']},{row['label']}\n" for row in csv.DictReader(file)]
    used = []
    for count in 1000, 10_000:
        (table := tmp_path / f"{count}.csv").write_text("".join(["image,label\n", *lines[:count]]))
        used.append(
            run_process([*PROGRAM, "train-classifier", table, "--effort=0.3", "-o", tmp_path / "m.npz"])
        )
    is_met = used[1].seconds <= 10 * used[0].seconds and used[1].megabytes <= 2000
    report("1,000 and 10,000 photos", f"{used[0]}; {used[1]}", "ten times the time, and 2,000 MB", is_met)


def test_gender_network(data, report):
    model, groups = hw.load("gender"), defaultdict(list)
    with (data / "classes/fairface/test.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    paths = [data / "classes/fairface" / row["image"] for row in rows]
    for row, label in zip(rows, model.predict(paths), strict=True):
        is_adult = row["age"] not in ("0-2", "3-9", "10-19")
        for group in [
            f"aged {row['age']}",
            *["adults", f"adults, {row['race']}", f"{row['label']} adults"] * is_adult,
        ]:
            groups[group].append(label == row["label"])
    for group, is_right in sorted(groups.items()):
        share, target = np.mean(is_right), 0.91 if group == "adults" else 0.88 * group.startswith("adults")
        report(group, f"{share:.1%} of {len(is_right)}", *[f"{target:.0%}", share >= target] * bool(target))
    faces, labels, _ = read_labels(data / "gender/test")
    report("LFW", f"{(share := model.score(faces, labels)):.1%}", "94%", share >= 0.94)
    for name, images in (
        ("FairFace", paths),
        ("LFW", faces),
        ("raccoons", list(find_images(data / "raccoon"))),
    ):
        report(f"unknown of {name}", f"{np.mean(model.classify(images)[0] == ''):.1%}")
