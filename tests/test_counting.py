"""`count`, each class's threshold, and the errors of counts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clips import read_video, write_video
from commands import rows, run
from PIL import Image
from saved_answers import MODELS
from shapes import discs

import haarwolf as hw
from haarwolf.counting import Line, Tally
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


def test_a_video_counts_tracks_or_crossings():
    photo = discs(1, 1)[0]
    height, width = photo.image.shape[:2]
    frames = [
        np.pad(photo.image, [(0, 0), (at, width + 8 - at), (0, 0)], constant_values=90)
        for at in range(0, width + 9, 4)
    ]
    write_video("clip.mp4", frames, sound=False)
    counts = {name: str(sum(photo.labels == name)) for name in ("green", "red")}
    assert rows(run("count", "clip.mp4", "--model", MODEL)) == [{"image": "clip.mp4", **counts}]
    line = f"{width},0,{width},{height}"
    assert rows(run("count", "clip.mp4", "--model", MODEL, "--line", line, "--draw", "drawn")) == [
        {"image": "clip.mp4", **counts, "direction": "right"},
        {"image": "clip.mp4", "green": "0", "red": "0", "direction": "left"},
    ]
    red, green, _ = read_video("drawn/clip.mp4")[0][1][-5, width].astype(int)
    assert red > green + 50
    assert "in pixels" in run("count", "clip.mp4", "--line", "0,0.5,1,0.5", status=1).stderr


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
    tally = Tally(("object",), line)
    for index, y in enumerate(path):
        tally.add(hw.VideoFrame(index, None, hw.Detections([[x - 20, y - 20, 40, 40]]), np.array([1])))
    assert tally.counts() == {"down": {"object": down}, "up": {"object": up}}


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
    balanced = unseen.with_thresholds(*choose_thresholds(simulated(30, 0), 0.08))
    assert max(map(abs, balanced.count_errors.values())) < 0.05
    assert balanced.precision == pytest.approx(balanced.recall, abs=0.03)
    assert 0 < max(balanced.count_errors_per_photo.values()) < 1.5
    assert replace(balanced, min_score=0.35).count_errors == unseen.count_errors
    from_one_photo = [choose_thresholds(simulated(1, seed), 0.08)[1]["bold"] for seed in range(20)]
    assert np.std(from_one_photo) < 0.04


def test_a_model_applies_and_keeps_its_classes_thresholds():
    photo = next(photo for photo in discs(10, 1) if len(set(photo.labels)) == 2)
    hw.save(hw.Detector({**hw.load(MODEL)._to_state(), "min_scores": np.array([1.0, 0.3])}), "strict.npz")
    strict = hw.load("strict.npz")
    assert strict.min_scores == {"green": 1, "red": 0.3}
    assert set(strict.detect(photo.image).labels) == {"red"}
    assert set(strict.detect(photo.image, min_score=0.3).labels) == {"green", "red"}
    assert set(next(hw.detect_video(strict, [photo.image])).found.labels) == {"red"}
    assert hw.evaluate(strict, hw.Dataset([photo])).count_errors == {"green": -1, "red": 0}
