"""The classifier on colour, on strangers, and on faces that are not like its training set."""

import csv

import numpy as np
import pytest
from lists import read_labels
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_grey, as_pixels, find_images

BORDER = 38


def unknown_share(model, images):
    return np.mean(model.classify(images)[1] == 0)


def test_traffic_lights(benchmark, data, report):
    images, labels, _ = read_labels(data / "lights/training")
    model = benchmark.pedantic(hw.LBPClassifier().fit, (images, labels))
    images, labels, _ = read_labels(data / "lights/test")
    labels, guesses = np.array(labels), model.predict(images)
    accuracy, dangerous = np.mean(guesses == labels), np.sum((labels == "red") & (guesses == "green"))
    report("training", f"{benchmark.stats.stats.min:.0f} s; {model._summary()['views']}")
    report(f"accuracy on {len(labels)}", f"{accuracy:.1%}", "99%", accuracy >= 0.99)
    report("red called green", dangerous, "none", not dangerous)
    report("unknown", f"{unknown_share(model, images):.1%}")
    report("accuracy on grey copies", f"{model.score(list(map(as_grey, images)), labels):.1%}")


@pytest.mark.parametrize(("people", "photos", "draws"), [(3, 7, 10), (30, 5, 3)])
def test_strangers(people, photos, draws, data, report):
    faces = np.array(
        [[as_grey(data / f"orl/s{one}/{shot}.pgm") for shot in range(1, 11)] for one in range(1, 41)]
    )
    shares = []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        drawn = np.array([rng.permutation(own) for own in rng.permutation(faces)])
        enrolled, later, strangers = (
            part.reshape(-1, *faces.shape[2:])
            for part in (drawn[:people, :photos], drawn[:people, photos:], drawn[people:])
        )
        model = hw.LBPClassifier().fit(enrolled, np.arange(people).repeat(photos))
        names = np.arange(people).repeat(10 - photos)
        shares.append(
            [
                model.score(later, names),
                np.mean(model.classify(later)[0] == names),
                unknown_share(model, strangers),
            ]
        )
    accuracy, named, unknown = np.mean(shares, axis=0)
    each = ", ".join(f"{own[0]:.1%}" for own in shares)
    report("accuracy by predict", f"{accuracy:.1%} ({each})")
    report("named rightly", f"{named:.1%}", *("90%", named >= 0.9) if people == 3 else ())
    report("strangers unknown", f"{unknown:.1%}", *("80%", unknown >= 0.8) if people == 3 else ())


def test_thirty_people_by_their_first_photos(data, report):
    paths = np.array([[data / f"orl/s{one}/{shot}.pgm" for shot in range(1, 11)] for one in range(1, 31)])
    names = np.arange(30).repeat(5)
    model = hw.LBPClassifier().fit(list(paths[:, :5].flat), names)
    report("accuracy by predict", f"{model.score(list(paths[:, 5:].flat), names):.1%}")


def nonsense(rng):
    """Flat images, gradients at any angle, and noise of any grain."""
    across, down = np.meshgrid(*[np.linspace(-1, 1, 160)] * 2)
    flat = [np.full((160, 160), level) for level in range(0, 256, 15)]
    angles, slopes = rng.uniform(0, 2 * np.pi, 100), rng.uniform(10, 90, 100)
    ramps = [
        128 + slope * (np.cos(at) * across + np.sin(at) * down)
        for at, slope in zip(angles, slopes, strict=True)
    ]
    spots = [128 + slope * (np.hypot(across, down) - 0.7) for slope in rng.uniform(-170, 170, 30)]
    grains = [
        rng.normal(128, rng.uniform(1, 80), (side, side)) for side in np.geomspace(4, 500, 150).astype(int)
    ]
    return [image.clip(0, 255).astype(np.uint8) for image in (*flat, *ramps, *spots, *grains)]


def test_gender_on_what_is_no_face(data, report):
    model, (faces, labels, _) = hw.load("gender-lbp"), read_labels(data / "gender/test")
    right = model.predict(faces) == labels
    by_class = ", ".join(f"{name} {right[np.array(labels) == name].mean():.1%}" for name in model.classes_)
    report("gender/test by predict", f"{right.mean():.1%} ({by_class})", "93.4%", right.mean() >= 0.934)
    report("unknown among them", f"{(share := unknown_share(model, faces)):.1%}", "under 1%", share < 0.01)
    images = nonsense(np.random.default_rng(0))
    report(
        f"{len(images)} flats, gradients and noise",
        f"{(share := unknown_share(model, images)):.1%}",
        "all",
        share == 1,
    )
    for name, others in {
        "raccoons": find_images(data / "raccoon"),
        "scenes": list(find_images(data / "backgrounds"))[::5],
        "faces upside down": [as_grey(path)[::-1] for path in faces],
    }.items():
        report(name, f"{unknown_share(model, list(others)):.1%} unknown")


@pytest.mark.parametrize("classifier", ["gender", "gender-lbp"])
@pytest.mark.parametrize("name", ["face", "face-wild"])
def test_gender_on_other_faces(name, classifier, data, report):
    """AFLW's faces, with a grey border. The largest box in each is taken."""
    detector, model, results = hw.load(name), hw.load(classifier), []
    with (data / "wild/aflw_test.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        rgb = np.asarray(Image.fromarray(as_pixels(data / "wild" / row["image"])).convert("RGB"))
        picture = np.pad(rgb, [(BORDER,) * 2] * 2 + [(0, 0)], constant_values=128)
        if len(frames := detector.detect(picture, min_size=48).frames):
            box = frames[[frames[:, 2].argmax()]]
            labels = [
                model.set_params(unknown=on).classify_boxes(picture, box, detector)[0][0]
                for on in (False, True)
            ]
            results.append([labels[0] == row["label"], labels[1] == ""])
    is_right, is_unknown = np.transpose(results)
    report("found", f"{len(results) / len(rows):.1%} of {len(rows)}")
    report("right when it must answer", f"{is_right.mean():.1%}")
    report("unknown", f"{is_unknown.mean():.1%}; right on the rest {is_right[~is_unknown].mean():.1%}")
