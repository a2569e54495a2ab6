"""The classifier on the gender and texture sets: accuracy, cost, and labelling what a cascade finds."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from lists import read_labels
from measure import PROGRAM, run_process
from PIL import Image
from skimage import data as shipped
from skimage.feature import local_binary_pattern
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.media.images import as_grey, find_images

ALT2 = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"


@pytest.fixture(scope="module")
def held_out(data):
    paths, labels, _ = read_labels(data / "gender/test")
    return [as_grey(path) for path in paths], np.array(labels)


def train(data, output, *options):
    command = [*PROGRAM, "train-classifier", "--kind=lbp", data / "gender/train.csv", "-o", output, *options]
    return run_process(command).megabytes / 1000


def test_training(benchmark, data, held_out, tmp_path, report):
    gigabytes = benchmark.pedantic(train, (data, tmp_path / "small.npz"))
    train(data, tmp_path / "full.npz", "--no-compress")
    small, full = (hw.load(tmp_path / name) for name in ("small.npz", "full.npz"))
    images, labels = held_out
    right, seconds, uncompressed = (
        small.predict(images) == labels,
        benchmark.stats.stats.min,
        full.score(*held_out),
    )
    report(
        "training", f"{seconds:.0f} s, {gigabytes:.2f} GB", "120 s, 3 GB", seconds <= 120 and gigabytes <= 3
    )
    report(f"accuracy, {small.n_vectors_} vectors", f"{right.mean():.1%}", "93.4%", right.mean() >= 0.934)
    is_near = right.mean() >= uncompressed - 0.005
    report(f"accuracy, {full.n_vectors_} vectors", f"{uncompressed:.1%}", "within 0.5 points", is_near)
    report("by class", ", ".join(f"{name} {right[labels == name].mean():.1%}" for name in small.classes_))
    report("mean confidence", f"{small.predict_proba(images).max(axis=1).mean():.1%}")
    size = (tmp_path / "small.npz").stat().st_size / 1e6
    report("file", f"{size:.2f} MB", "2 MB", size <= 2)


def describe_with_skimage(image, views):
    """The same cells and codes, without the mirror image or the smoothing."""
    picture, parts = Image.fromarray(image), []
    for view in views:
        crop = np.asarray(picture.resize(view.size, Image.BILINEAR, tuple(np.multiply(view.region, 160))))
        codes = local_binary_pattern(crop, view.points, view.radius, view.method).astype(np.intp)
        bins = 2**view.points if view.method == "default" else view.points * (view.points - 1) + 3
        across, down = (
            np.arange(side) * cells // side for side, cells in zip(view.size, view.grid, strict=True)
        )
        cells = down[:, np.newaxis] * view.grid[0] + across
        counts = np.bincount((cells * bins + codes).ravel(), minlength=(cells.max() + 1) * bins)
        parts.append(np.sqrt(counts / codes.size))
    return np.hstack(parts)


def test_classifying(race, data, held_out, one_thread, report):
    model, images = hw.load("gender-lbp"), held_out[0]
    # A fifth of the training set gives the peer fewer support vectors, which only makes it faster.
    paths, labels, _ = read_labels(data / "gender/train.csv")
    features = [describe_with_skimage(as_grey(path), model.views_) for path in paths[::5]]
    svm = SVC(C=10).fit(features, labels[::5])
    ours, without_unknown, peer = race(
        lambda: model.classify(images),
        lambda: model.predict(images),
        lambda: svm.predict([describe_with_skimage(image, model.views_) for image in images[:50]]),
    )
    report("images a second", f"{len(images) / ours:.0f}", "2000", len(images) / ours >= 2000)
    report(
        "classify's time against predict's",
        f"{ours / without_unknown:.2f}x",
        "1.1x",
        ours <= 1.1 * without_unknown,
    )
    gain = (peer / 50) / (ours / len(images))
    report("against scikit-image and SVC", f"{gain:.0f}x", "20x", gain >= 20)


def pasted(images, backgrounds, rng):
    """Each image at 0.7 to 2 times its size somewhere in a 480x400 scene, with its centre and side."""
    for image in images:
        scene = Image.fromarray(as_grey(backgrounds[rng.integers(len(backgrounds))])).resize((480, 400))
        side = round(160 * rng.uniform(0.7, 2))
        corner = rng.integers(0, np.subtract(scene.size, side))
        scene.paste(Image.fromarray(image).resize((side, side), Image.LANCZOS), tuple(corner.tolist()))
        yield np.asarray(scene), corner + side / 2, side


def label_pasted(model, detector, images, backgrounds):
    """The label of the detection on each pasted face, or a question mark if there is none."""
    labels = []
    for scene, centre, side in pasted(images, backgrounds, np.random.default_rng(0)):
        frames = detector.detect(scene).frames
        near = np.hypot(*(frames[:, :2] + frames[:, 2:] / 2 - centre).T) < 0.2 * side
        ours = frames[near & (frames[:, 2] > 0.3 * side) & (frames[:, 2] < 1.2 * side)][:1]
        labels.append(model.classify_boxes(scene, ours, detector)[0][0] if len(ours) else "?")
    return np.array(labels)


@pytest.mark.parametrize("detector", [ALT2, "face", "face-wild"], ids=["alt2", "face", "face-wild"])
def test_pasted_faces(benchmark, data, held_out, detector, report):
    model, (images, labels) = hw.load("gender-lbp"), held_out
    backgrounds = list(find_images(data / "backgrounds"))
    guesses = benchmark.pedantic(label_pasted, (model, hw.load(detector), images, backgrounds))
    found = guesses != "?"
    whole, right = (np.mean((own == labels)[found]) for own in (model.classify(images)[0], guesses))
    report("found", f"{found.mean():.1%}", "95%", found.mean() >= 0.95)
    figure = f"{right:.1%}, and {np.mean(guesses[found] == ''):.1%} unknown"
    report("right", figure, f"within 2 points of {whole:.1%}", right >= whole - 0.02)


def texture_patches(count, right_half, rng):
    """Patches of ten of scikit-image's pictures. Training and test take different halves."""
    names = ["brick", "grass", "gravel", "moon", "text", "page", "coins", "chelsea"]
    names += ["immunohistochemistry", "hubble_deep_field"]
    patches = []
    for name in names:
        half = np.array_split(as_grey(getattr(shipped, name)()), 2, axis=1)[right_half]
        for top, left in rng.integers(0, np.subtract(half.shape, 64), (count, 2)):
            patches.append(half[top : top + 64, left : left + 64])
    return patches, np.repeat(names, count)


@pytest.mark.parametrize("per_class", [20, 200, 2000])
def test_textures(benchmark, per_class, report):
    rng = np.random.default_rng(0)
    training, test = texture_patches(per_class, 0, rng), texture_patches(100, 1, rng)
    model = benchmark.pedantic(hw.LBPClassifier().fit, training)
    figure = (
        f"{model.score(*test):.1%} with {model._summary()['views']}, in {benchmark.stats.stats.min:.0f} s"
    )
    report(f"{10 * per_class} images", figure)
    if per_class == 20:
        report("with the layout views", f"{hw.LBPClassifier('layout').fit(*training).score(*test):.1%}")


@pytest.mark.parametrize("count", [2000, 20_000])
def test_ten_times_the_images(count, data, tmp_path, report):
    """Shifted copies make up the number, each in its original's group."""
    paths, labels, groups = read_labels(data / "gender/train.csv")
    rng, rows = np.random.default_rng(0), ["image,label,group"]
    for number, index in enumerate(np.resize(rng.permutation(len(paths)), count)):
        shifted = np.roll(as_grey(paths[index]), rng.integers(-3, 4, 2), (0, 1))
        Image.fromarray(shifted).save(tmp_path / f"{number}.pgm")
        rows.append(f"{number}.pgm,{labels[index]},{groups[index]}")
    (tmp_path / "train.csv").write_text("\n".join(rows))
    command = [
        *PROGRAM,
        "train-classifier",
        "--kind=lbp",
        tmp_path / "train.csv",
        "-o",
        tmp_path / "model.npz",
    ]
    report(f"{count} images of 160x160", run_process(command))
