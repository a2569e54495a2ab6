"""Training both kinds of Detector with the defaults, on varied public sets."""

from functools import cache

import numpy as np
import pytest
from measure import PROGRAM, run_process
from PIL import Image
from varied_sets import HARD, OTHERS, folder_of

import haarwolf as hw
from haarwolf.media.images import as_pixels


@pytest.fixture(scope="module")
def scored(data, kept, trained):
    """scored(name, *options) gives what `trained` does, and the report on the test split."""

    @cache
    def score(name, *options):
        path, used = trained(name, *options)
        return path, used, hw.evaluate(hw.load(path), hw.read_dataset(folder_of(name, data, kept), "test"))

    return score


def figures(found):
    return (
        f"AP50 {found.ap50:.3f}, AP50-95 {found.ap:.3f}; "
        f"precision {found.precision:.2f} and recall {found.recall:.2f} at {found.min_score}"
    )


@pytest.mark.parametrize("name", [*HARD, *OTHERS])
def test_dense(name, scored, report):
    path, used, found = scored(name)
    size = path.stat().st_size / 1e6
    report("the file", f"{size:.2f} MB", "3 MB", size < 3)
    if used:
        report("training", used, "180 s and 2,000 MB", used.seconds <= 180 and used.megabytes <= 2000)
    report("test", figures(found))


@pytest.mark.parametrize("name", [*HARD, *OTHERS])
def test_beside_two_step(name, scored, report):
    (_, used, other), dense = scored(name, "--kind", "two-step"), scored(name)[2]
    report("two-step", f"{figures(other)}; {used}")
    report("dense", figures(dense), "at most 2 points under", dense.ap50 >= other.ap50 - 0.02)


def test_dense_mean(scored, report):
    ap50, ap = np.mean([(found.ap50, found.ap) for _, _, found in map(scored, HARD)], axis=0)
    report(", ".join(HARD), f"AP50 {ap50:.3f}, AP50-95 {ap:.3f}", "0.72 and 0.40", ap50 >= 0.72 and ap >= 0.4)


@pytest.mark.parametrize("name", HARD)
def test_dense_on_enlarged_photos(name, data, scored, report):
    path, _, found = scored(name)
    detector, scores = hw.load(path), []
    test = hw.read_dataset(data / "sets" / name, "test")
    for photo in test:
        picture = Image.fromarray(as_pixels(photo.image))
        large = detector.detect(picture.resize([4 * side for side in picture.size]), min_score=0)
        scores.append(large.scaled(1 / 4, 1 / 4))
    ap50 = hw.evaluation.score_detections(scores, test, detector.min_score).ap50
    report("four times as large", f"AP50 {ap50:.3f}", f"{found.ap50 - 0.02:.3f}", ap50 >= found.ap50 - 0.02)


@pytest.mark.parametrize(
    ("name", "target"), [("aquarium", 0.7), ("potholes", 0.7), ("steel", 0.7), ("asl", 0.92)]
)
def test_ten_times_the_effort(name, target, scored, report):
    _, used, found = scored(name, "--effort", "10")
    report("test", f"{figures(found)}; {used}", f"{target}", found.ap50 >= target)


def test_ten_photos(data, model, report):
    photos = hw.read_dataset(data / "bccd", "trainval")
    detector = model("bccd-ten", lambda: hw.train_detector(photos[:: len(photos) // 10][:10]))
    found = hw.evaluate(detector, hw.read_dataset(data / "bccd", "test"))
    report("BCCD", figures(found), "0.87", found.ap50 >= 0.87)


@pytest.mark.parametrize("options", [(), ("--kind", "dense")], ids=["default", "as a dense one"])
def test_cars_from_crops(options, data, report, tmp_path):
    crops, path = (data / "cars/cars.info", data / "cars/bg.txt"), tmp_path / "m.npz"
    report("training", run_process([*PROGRAM, "train-detector", *crops, *options, "-o", path]))
    detector = hw.load(path)
    found = hw.evaluate(detector, hw.read_dataset(data / "cars/test/boxes.csv"))
    verdict = () if options else ("97%", found.recall_at(10) >= 0.97)
    report("at 10 false", f"{found.recall_at(10):.1%}", *verdict)
    report("at the threshold", "{:.1%} with {} false".format(*found.at_cut_off))


def test_ten_times_the_photos(data, report, tmp_path):
    """At a fifth of the default effort, which the two runs share."""
    photos, uses = hw.read_dataset(data / "bccd", split="trainval"), []
    rows = ["image,x,y,width,height,label"]
    for copy in range(10):
        for number, photo in enumerate(photos):
            # Exact copies would be held out together.
            darker = np.maximum(as_pixels(photo.image), 2 * copy) - 2 * copy
            Image.fromarray(darker).save(tmp_path / f"{number}-{copy}.jpg")
            rows += [
                ",".join([f"{number}-{copy}.jpg", *map(str, box), label])
                for box, label in zip(photo.boxes, photo.labels, strict=True)
            ]
        if copy in (0, 9):
            (tmp_path / "boxes.csv").write_text("\n".join(rows))
            command = ["train-detector", tmp_path / "boxes.csv", "--effort", "0.2", "-o", tmp_path / "m.npz"]
            uses.append(run_process([*PROGRAM, *command]))
            report(f"{(copy + 1) * len(photos)} photos", uses[-1], "2,000 MB", uses[-1].megabytes <= 2000)
    growth = uses[1].seconds / uses[0].seconds
    report("time", f"{growth:.1f}x", "10x at most", growth <= 10)
