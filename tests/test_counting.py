"""`count`, each class's threshold, and the errors of counts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clips import portrait, read_video, write_video
from commands import rows, run
from PIL import Image
from saved_answers import MODELS
from shapes import discs

import haarwolf as hw
from haarwolf.counting.lines import Crossings, Line
from haarwolf.evaluation import score_detections
from haarwolf.training.thresholds import choose_thresholds

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MODEL = MODELS / "detector-dense-v3.npz"


def test_each_photo_gets_a_row_with_its_zeros():
    photos = discs(6, 1)
    for index, photo in enumerate(photos):
        Image.fromarray(photo.image).save(f"{index}.png")
    Image.new("RGB", (96, 96), "grey").save("none.png")
    for _ in range(2):
        run("count", ".", "--model", MODEL, "-o", "counts.csv", "--draw", "drawn")
    expected = [
        f"{at}.png,{sum(own.labels == 'green')},{sum(own.labels == 'red')}" for at, own in enumerate(photos)
    ]
    assert Path("counts.csv").read_text().splitlines() == ["image,green,red", *expected, "none.png,0,0"]
    assert len(list(Path("drawn").iterdir())) == 7
    assert "no earlier results" in run("detect", "0.png", "-o", "counts.csv", status=1).stderr
    run("detect", "0.png", "--model", MODEL, "-o", "found.jsonl")
    assert Path("found.jsonl").read_text().count('{"image": "0.png"') == len(photos[0].boxes)
    run("count", "0.png", "--line", "0,9,50,9", status=2)


def write_passing_discs():
    """They all cross x = 128 to the right. Gives their counts."""
    photo = discs(1, 1)[0]
    frames = [
        np.pad(photo.image, [(0, 0), (at, 136 - at), (0, 0)], constant_values=90) for at in range(0, 137, 4)
    ]
    write_video("clip.mp4", frames, sound=False)
    return {name: str(sum(photo.labels == name)) for name in ("green", "red")}


def test_a_video_counts_tracks_or_crossings():
    counts = write_passing_discs()
    assert rows(run("count", "clip.mp4", "--model", MODEL)) == [{"image": "clip.mp4", **counts}]
    assert rows(run("count", "clip.mp4", "--model", MODEL, "--line", "128,0,128,96", "--draw", "drawn")) == [
        {"image": "clip.mp4", **counts, "direction": "right"},
        {"image": "clip.mp4", "green": "0", "red": "0", "direction": "left"},
    ]
    red, green, _ = read_video("drawn/clip.mp4")[0][1][-5, 128].astype(int)
    assert red > green + 50


def test_each_line_gets_its_rows():
    counts, zeros = write_passing_discs(), {"green": "0", "red": "0"}
    lines = "--line", "a=b gate=128,0,128,96", "--line", "0,2,200,2"
    assert rows(run("count", "clip.mp4", "--model", MODEL, *lines, "--draw", "drawn")) == [
        {"image": "clip.mp4", **own, "line": line, "direction": direction}
        for own, line, direction in [
            (counts, "a=b gate", "right"),
            (zeros, "a=b gate", "left"),
            (zeros, "0,2,200,2", "down"),
            (zeros, "0,2,200,2", "up"),
        ]
    ]
    assert rows(run("count", "clip.mp4", "--model", MODEL, *lines[:2]))[0]["line"] == "a=b gate"
    assert "two lines" in run("count", "clip.mp4", *lines[:2] * 2, status=2).stderr
    for wrong in "gate", "gate=1,2,3", "5,5,5,5", "0,0,nan,5":
        assert "two different points" in run("count", "clip.mp4", "--line", wrong, status=2).stderr


@pytest.mark.parametrize(
    "points", ["0,0.5,1,0.5", "0,0,0,96", "264,0,264,96", "0,97,50,300", "220,-60,330,40"]
)
def test_a_line_outside_the_picture_is_an_error(points):
    write_passing_discs()
    result = run("count", "clip.mp4", "--line", "-5,9,300,9", "--line", f"far={points}", status=1)
    assert "line far lies outside" in result.stderr and "264x96" in result.stderr and not rows(result)


def test_the_pages_of_a_tiff_are_photos_however_alike():
    photos = [discs(1, 1)[0]] * 4 + list(discs(4, 2))
    first, *rest = (Image.fromarray(photo.image) for photo in photos)
    first.save("scan.tif", save_all=True, append_images=rest)
    first.save("single.png")
    printed = rows(run("count", ".", "--model", MODEL, "--draw", "drawn"))
    assert [(row["frame"], int(row["green"]) + int(row["red"])) for row in printed] == [
        *((str(page), len(photo.boxes)) for page, photo in enumerate(photos)),
        ("", len(photos[0].boxes)),
    ]
    tracks = [row["track"] for row in rows(run("detect", "scan.tif", "--model", MODEL))]
    assert len(set(tracks)) == len(tracks) == sum(len(photo.boxes) for photo in photos)
    assert "for videos" in run("count", "scan.tif", "--line", "0,9,50,9", status=2).stderr


@pytest.mark.parametrize("line", [Line((0, 100), (200, 100)), Line((200, 100), (0, 100))])
@pytest.mark.parametrize(
    ("x", "path", "down", "up"),
    [
        (50, [20, 90, 110, 150], 1, 0),
        (50, [150, 20, 150, 20], 1, 2),
        (50, [20, 99, 101, 99, 102, 98, 103, 150], 1, 0),
        (50, [20, 101, 20], 0, 0),
        (250, [20, 150], 0, 0),
    ],
)
def test_only_a_clear_crossing_between_the_line_s_ends_counts(line, x, path, down, up):
    crossings = Crossings.starting_at(line, np.array([x, path[0]]))
    for y in path[1:]:
        crossings = crossings.moved_to(np.array([x, y]), clearance=6)
    assert dict(zip(line.directions, crossings.counts, strict=True)) == {"down": down, "up": up}


def simulated(photos, seed):
    """Both classes have ten objects a photo. A timid one's scores are all lower."""
    rng, boxes = np.random.default_rng(seed), [[20 * at, 0, 9, 9] for at in range(40)]
    labels = np.repeat(["bold", "timid"] * 2, 10)
    means = np.repeat([0.65, 0.35, 0.35, 0.1], 10)
    found = [hw.Detections(boxes, rng.normal(means, 0.1).clip(0, 1), labels=labels) for _ in range(photos)]
    return score_detections(
        found, hw.Dataset([hw.Photo(f"{at}.png", boxes[:20], labels[:20]) for at in range(photos)]), 0.35
    )


def test_each_class_s_threshold_balances_its_count():
    unseen = simulated(200, 1)
    assert unseen.count_errors["bold"] > 0.4 and unseen.count_errors["timid"] < -0.4
    balanced = unseen.with_thresholds(*choose_thresholds(simulated(30, 0), simulated(30, 2), 5000, 0.08))
    assert max(map(abs, balanced.count_errors.values())) < 0.05
    assert balanced.precision == pytest.approx(balanced.recall, abs=0.03)
    assert 0 < max(balanced.count_errors_per_photo.values()) < 1.5
    assert replace(balanced, min_score=0.35).count_errors == unseen.count_errors
    # One held-out photo says little, so the learnt ones decide.
    for seed in range(10):
        chosen = choose_thresholds(simulated(1, seed), simulated(30, 2), 5000, 0.08)
        assert max(map(abs, unseen.with_thresholds(*chosen).count_errors.values())) < 0.2


def test_a_model_applies_and_keeps_its_classes_thresholds():
    photo = next(photo for photo in discs(10, 1) if len(set(photo.labels)) == 2)
    hw.save(hw.Detector({**hw.load(MODEL)._to_state(), "min_scores": np.array([1.0, 0.3])}), "strict.npz")
    strict = hw.load("strict.npz")
    assert strict.min_scores == {"green": 1, "red": 0.3}
    assert set(strict.detect(photo.image).labels) == {"red"}
    assert set(strict.detect(photo.image, min_score=0.3).labels) == {"green", "red"}
    assert set(next(hw.detect_video(strict, [photo.image])).found.labels) == {"red"}
    assert hw.evaluate(strict, hw.Dataset([photo])).count_errors == {"green": -1, "red": 0}


@pytest.mark.parametrize("command", ["count", "detect"])
def test_finding_no_face_names_street(command):
    Image.new("RGB", (96, 96), "grey").save("none.png")
    Image.fromarray(portrait()).save("face.png")
    write_video(Path("none.mp4"), [np.full((32, 32, 3), 128, np.uint8)] * 300, sound=False)
    for inputs in ["none.png"], ["none.mp4"]:
        assert run(command, *inputs).stderr.count("--model street") == 1
    for inputs in ["none.png", "face.png"], ["none.png", "--model", "face-wild"], ["missing.png"]:
        assert "street" not in run(command, *inputs, status=(0, 1)).stderr
