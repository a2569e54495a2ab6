"""Detection beside cv2, on MIT+CMU."""

import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from measure import PROGRAM, mit_cmu_report, run_process
from PIL import Image

import haarwolf as hw
from haarwolf import _core
from haarwolf.media.images import as_grey, find_images
from haarwolf.opencv import CascadeClassifier

HAAR = Path(cv2.data.haarcascades)
ALT2 = HAAR / "haarcascade_frontalface_alt2.xml"
CV2_SCRIPT = """
import sys, cv2
classifier = cv2.CascadeClassifier(sys.argv[1])
for path in sys.argv[2:]:
    print(classifier.detectMultiScale(cv2.imread(path, cv2.IMREAD_GRAYSCALE)))
"""


@pytest.fixture(scope="module")
def photos(data):
    cv2.setNumThreads(1)
    return [as_grey(path) for path in find_images(data / "mit_cmu/images")]


def mosaic(photos, width, height):
    """The photos side by side, so that every size has the same kind of content."""
    picture = Image.new("L", (width, height))
    corners = [(x, y) for y in range(0, height, 256) for x in range(0, width, 256)]
    large = [photo for photo in photos if min(photo.shape) >= 256]
    for index, corner in enumerate(corners):
        picture.paste(Image.fromarray(large[index % len(large)][:256, :256]), corner)
    return np.asarray(picture)


def test_drop_in_equals_cv2(data, photos, report, monkeypatch):
    rng, boxes = np.random.default_rng(0), 0
    paths = [*sorted(HAAR.glob("*.xml")), *sorted((data / "cascades").glob("*.xml"))]
    for path in paths:
        theirs, ours = cv2.CascadeClassifier(str(path)), CascadeClassifier(path)
        for index in rng.integers(len(photos), size=16):
            image = cv2.resize(photos[index], rng.integers(60, 520, 2).tolist())
            sizes = [tuple((rng.integers(top, size=2) * (rng.random() < 0.4)).tolist()) for top in (60, 200)]
            arguments = (image, rng.uniform(1.05, 1.5), int(rng.choice([0, 0, 1, 3])), 0, *sizes)
            expected = theirs.detectMultiScale2(*arguments), theirs.detectMultiScale3(*arguments, True)
            boxes += len(expected[0][0])
            for level in _core.simd_levels():
                monkeypatch.setenv("HAARWOLF_SIMD", level)
                for ours.n_jobs in (1, 2, 5):
                    found = ours.detectMultiScale2(*arguments), ours.detectMultiScale3(*arguments, True)
                    np.testing.assert_equal(found, expected)
    report(f"{len(paths)} cascades at {', '.join(_core.simd_levels())}", f"all {boxes} boxes equal")


@pytest.mark.parametrize(("name", "target"), [("default", 8), ("alt", 8), ("alt2", 8), ("lbp", 4)])
def test_drop_in_speed(name, target, data, photos, benchmark, report, monkeypatch):
    path = (
        data / "cascades/lbpcascade_frontalface.xml"
        if name == "lbp"
        else HAAR / f"haarcascade_frontalface_{name}.xml"
    )
    theirs, ours = cv2.CascadeClassifier(str(path)), CascadeClassifier(path, n_jobs=1)
    seconds = dict.fromkeys(["cv2", *_core.simd_levels()], 0.0)

    def scan_all():
        # Photo by photo in turn, so that a slow spell of the machine hits all alike.
        for photo in photos:
            results = []
            for level in seconds:
                monkeypatch.setenv("HAARWOLF_SIMD", "" if level == "cv2" else level)
                start = time.perf_counter()
                results.append((theirs if level == "cv2" else ours).detectMultiScale(photo))
                seconds[level] += time.perf_counter() - start
                np.testing.assert_equal(results[-1], results[0])

    benchmark.pedantic(scan_all)
    peer = seconds.pop("cv2")
    report(
        f"cv2 takes {peer:.1f} s",
        ", ".join(f"{level} {peer / own:.1f}x" for level, own in seconds.items()),
        f"{target}x",
        peer / min(seconds.values()) >= target,
    )


def test_two_threads(photos, race, report):
    image, one, two = (
        mosaic(photos, 1280, 1024),
        CascadeClassifier(ALT2, n_jobs=1),
        CascadeClassifier(ALT2, n_jobs=2),
    )
    double, single = race(lambda: two.detectMultiScale(image), lambda: one.detectMultiScale(image), rounds=30)
    report(
        f"1280x1024 in {1e3 * single:.0f} ms on one thread",
        f"{single / double:.2f}x on two",
        "1.7x",
        single / double >= 1.7,
    )


@pytest.mark.parametrize("model", ["face", ALT2], ids=["face", "alt2"])
def test_large_photo(model, photos, race, report, tmp_path):
    cascade, large, small = hw.load(model), mosaic(photos, 8000, 6000), mosaic(photos, 2600, 1950)
    slow, quick = race(
        lambda: cascade.detect(large, n_jobs=1), lambda: cascade.detect(small, n_jobs=1), rounds=2
    )
    growth = slow / large.size / (quick / small.size)
    report("time per pixel, 48 against 5 megapixels", f"{growth:.2f}x", "1.5x", growth <= 1.5)
    for image in (small, large):
        Image.fromarray(image).convert("RGB").save(tmp_path / "photo.jpg")
        used = run_process([*PROGRAM, "detect", tmp_path / "photo.jpg", "--model", model])
        report(
            f"the command on a colour JPEG of {image.size / 1e6:.0f} megapixels",
            used,
            "1000 MB",
            used.megabytes <= 1000,
        )


@pytest.mark.parametrize(
    ("model", "target"),
    [("face", (0.88, 0.92)), (HAAR / "haarcascade_frontalface_alt.xml", (0.87, 0.885))],
    ids=["face", "alt"],
)
def test_recall(model, target, data, report):
    found = mit_cmu_report(data, hw.load(model))
    for false, least in zip((10, 48), target, strict=True):
        report(
            f"at {false} false",
            f"{found.recall_at(false):.2%}",
            f"{least:.1%}",
            found.recall_at(false) >= least,
        )
    recall, false = found.at_cut_off
    verdict = ("88% with 20", recall >= 0.88 and false <= 20) if model == "face" else ()
    report("at the threshold", f"{recall:.2%} with {false} false", *verdict)


def test_thresholds_of_stock_cascades(data, report):
    """The scenes show no faces. Nearly any edge is a smile to that cascade, so it is counted apart."""
    scenes = [as_grey(data / "wild" / name) for name in (data / "wild/scenes.txt").read_text().split()[::40]]
    counts = {"stock cascades": [], "smile": []}
    for path in [*HAAR.glob("*.xml"), *(data / "cascades").glob("lbp*.xml")]:
        ours = sum(map(len, hw.load(path).detect_many(scenes)))
        usual = sum(map(len, map(CascadeClassifier(path).detectMultiScale, scenes)))
        counts["smile" if "smile" in path.name else "stock cascades"].append((ours, usual))
    report("megapixels", f"{sum(scene.size for scene in scenes) / 1e6:.1f}")
    for name, pairs in counts.items():
        figure = "{} false boxes; with minNeighbors=3, {}".format(*np.sum(pairs, axis=0))
        report(f"{len(pairs)} {name}", figure)


def test_face_speed(data, photos, race, report, tmp_path):
    hw.save(hw.load("face"), tmp_path / "face.xml")
    exported, peer = cv2.CascadeClassifier(str(tmp_path / "face.xml")), cv2.CascadeClassifier(str(ALT2))
    own, others = race(
        lambda: [*map(exported.detectMultiScale, photos)],
        lambda: [*map(peer.detectMultiScale, photos)],
        rounds=1,
    )
    report("exported face in cv2, against alt2", f"{others / own:.1f}x", "1x", own <= others)
    used = run_process([*PROGRAM, "detect", data / "mit_cmu/images", "--all", "--model", "face"])
    report(
        f"the whole command's {used.cpu_seconds:.1f} CPU s, against cv2's scans with alt2",
        f"{others / used.cpu_seconds:.1f}x",
        "5x",
        others / used.cpu_seconds >= 5,
    )


def test_one_photo_as_a_process(photos, race, report, tmp_path):
    Image.fromarray(mosaic(photos, 640, 480)).save(photo := tmp_path / "photo.jpg")
    commands = [*PROGRAM, "detect", photo, "--model", "face"], [sys.executable, "-c", CV2_SCRIPT, ALT2, photo]
    own, peer = race(
        *(
            lambda command=command: subprocess.run(command, capture_output=True, check=True)
            for command in commands
        ),
        rounds=15,
    )
    report(f"640x480 in {1e3 * own:.0f} ms, against a cv2 script", f"{peer / own:.1f}x", "1x", own <= peer)


@pytest.mark.parametrize("count", [1000, 10_000])
def test_many_files(count, photos, report, tmp_path):
    Image.fromarray(mosaic(photos, 320, 240)).save(tmp_path / "0.jpg")
    for index in range(1, count):
        (tmp_path / f"{index}.jpg").hardlink_to(tmp_path / "0.jpg")
    report(f"{count} files of 320x240", run_process([*PROGRAM, "detect", tmp_path, "--model", "face"]))
