"""Training a Detector."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from interrupting import stopped_after_each_round
from PIL import Image
from shapes import discs, draw_disc, rods, scene

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf.cli import main
from haarwolf.datasets.record import PhotoRecord
from haarwolf.learning.checkpoint import Checkpoint, finish
from haarwolf.training.collage import Collage
from haarwolf.training.dense.prepare import STARTING_MODEL, prepare_run
from haarwolf.training.landmark_pairs import mirrored_landmarks
from haarwolf.training.material import gather_material
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import Settings

# So little effort may well learn nothing, which these tests do not mind.
pytestmark = pytest.mark.filterwarnings("ignore:the detector learnt next to nothing")
QUICK = 0.004
either_kind = pytest.mark.parametrize("kind", ["dense", "two-step"])


def arrays_of(detector):
    return detector._to_state()


@pytest.mark.parametrize(
    ("settings", "learnt"),
    [
        # The least that takes two rounds before the closing one.
        ({"kind": "dense", "effort": 0.07, "size": 64}, "weights"),
        ({"kind": "two-step", "effort": 0.035}, "verifier_parameters"),
    ],
    ids=["dense", "two-step"],
)
def test_one_seed_gives_one_model_whatever_the_threads_and_the_stops(settings, learnt, tmp_path):
    photos, checkpoint = discs(20, 0), tmp_path / "checkpoint"
    train = partial(hw.train_detector, **settings)
    whole = arrays_of(train(photos, n_jobs=1))
    one, other = (arrays_of(train(photos, effort=QUICK, random_state=seed))[learnt] for seed in (0, 1))
    assert not np.array_equal(one, other)

    resumed, stops = stopped_after_each_round(
        partial(train, photos, n_jobs=3, checkpoint=checkpoint, resume=True)
    )
    assert stops >= 3
    np.testing.assert_equal(arrays_of(resumed), whole)
    with pytest.raises(ValueError, match="cannot resume: effort was"):
        train(photos, effort=1, checkpoint=checkpoint, resume=True)
    with pytest.raises(ValueError, match="cannot resume: the photos or boxes differ"):
        train(photos[1:], checkpoint=checkpoint, resume=True)


def test_photos_that_take_turns_in_memory_give_one_model_too(tmp_path):
    """They are said to be 55 times as wide and high as they are, so that only half of them fit."""
    material = gather_material(discs(20, 0), None, None, PhotoRecord.of_model(None), 0, 1, Monitor(False))
    material = replace(material, training=Photos(material.training.data, 55 * material.training.sizes))

    def train(threads, saved):
        settings = Settings("dense", QUICK, 0, False, None, 7040)
        run = prepare_run(material, settings, hw.load(STARTING_MODEL), None, threads)
        return finish(run, saved, True, Monitor(False))

    resumed, stops = stopped_after_each_round(partial(train, 3, Checkpoint(tmp_path / "checkpoint", {}, {})))
    assert stops >= 2
    np.testing.assert_equal(resumed, train(1, None))


@either_kind
def test_thin_objects_that_lie_or_stand_are_found(kind):
    detector = hw.train_detector(rods(60, 0), effort=0.08, kind=kind)
    assert hw.evaluate(detector, rods(30, 1)).ap50 > 0.9


@pytest.mark.parametrize(("asked", "kind"), [(None, "two-step"), ("dense", "dense")])
def test_crops_without_context_give_a_detector_for_whole_photos(asked, kind):
    rng = np.random.default_rng(0)
    crops = [scene(rng, (36, 36)) for _ in range(40)]
    for crop in crops:
        draw_disc(crop, (0, 0, 36, 36), "red", rng.choice([0.25, 0.75]))
    data = hw.Dataset.from_lists(crops, None)
    with pytest.raises(ValueError, match="no negatives to learn from: the objects fill their pictures"):
        hw.train_detector(data)
    detector = hw.train_detector(data, [scene(rng, (200, 200)) for _ in range(20)], effort=0.1, kind=asked)
    assert detector.kind == kind
    photos = []
    for side in range(30, 90, 3):
        picture = scene(rng, (160, 120))
        draw_disc(picture, (40, 20, side, side), "red")
        photos.append(hw.Photo(picture, [[40, 20, side, side]]))
    assert hw.evaluate(detector, hw.Dataset(photos)).ap50 > 0.9


def test_only_pictures_that_their_box_fills_are_pasted_and_empty_photos_serve_as_backgrounds():
    rng = np.random.default_rng(0)
    filled = [hw.Photo(scene(rng, (40, 40)), [[0, 0, 40, 40]]) for _ in range(30)]
    others = [
        hw.Photo(scene(rng), [[5, 5, 40, 40]], origin="whole"),
        hw.Photo(scene(rng), (), origin="empty"),
    ]
    material = gather_material(
        hw.Dataset(filled + others), None, None, PhotoRecord.of_model(None), 0, 1, Monitor(False)
    )
    photos = (material.training + material.held_out).data
    assert [photo.origin for photo in photos if not isinstance(photo.image, Collage)] == ["whole", "empty"]


def test_a_class_that_only_the_validation_photos_show_is_left_out():
    photos = hw.Dataset([photo.replace(labels="disc") for photo in discs(20, 0)], ["disc", "green", "red"])
    validation = hw.Dataset([photo.replace(labels=["disc", "red"]) for photo in discs(5, 1)])
    assert hw.train_detector(photos, effort=QUICK, validation=validation).learnt_classes == ("disc",)


@pytest.mark.parametrize(("kind", "sure"), [("dense", 0.7), ("two-step", 0.8)])
def test_ignore_regions_are_not_learnt_as_background(kind, sure):
    def with_one_marked(photo):
        return hw.Photo(photo.image, photo.boxes[:1], ignore=photo.boxes[1:])

    detector = hw.train_detector(hw.Dataset(map(with_one_marked, discs(60, 0))), effort=0.06, kind=kind)
    scores = [
        found.scores[:2] for found in detector.detect_many([p.image for p in discs(20, 1)], min_score=0)
    ]
    assert np.median(np.concatenate(scores)) > sure


def moved(photos, count, change):
    return hw.Dataset([p.replace(boxes=change(p.boxes)) if at < count else p for at, p in enumerate(photos)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda photos: photos[:4], "at least 10 objects"),
        (
            lambda photos: (
                photos + hw.Dataset([photos[0].replace(labels=["red", "gren"])], None, photos.landmark_names)
            ),
            "'gren' has 1",
        ),
        (
            lambda photos: moved(photos, 20, lambda boxes: boxes * 9 + 200),
            "outside their photo .*the photo is 128x96",
        ),
        (lambda photos: moved(photos, 20, lambda boxes: boxes / 128), "shares of the photo's size"),
        (
            lambda photos: hw.Dataset([p.replace(image=photos[0].image) for p in photos]),
            "two different photos",
        ),
        (
            lambda photos: hw.Dataset([hw.Photo(p.image, p.boxes, ignore=[[0, 0, 128, 96]]) for p in photos]),
            "no negatives",
        ),
        (lambda photos: hw.Dataset([*photos, photos[0].replace(image="gone.png", origin="")]), "gone.png"),
        (lambda photos: "a folder", "must each be a Dataset"),
    ],
)
def test_unusable_data_is_refused_before_the_first_round(change, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        hw.train_detector(change(discs(20, 0)), effort=QUICK, checkpoint=tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"effort": 0},
        {"effort": "1"},
        {"effort": np.nan},
        {"min_size": 1},
        {"min_size": 500},
        {"random_state": -1},
        {"resume": True},
        {"kind": "yolo"},
        {"size": 10},
        {"size": 320, "kind": "two-step"},
    ],
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        hw.train_detector(discs(20, 0), **settings)


def test_a_few_boxes_outside_are_named_and_a_training_that_learnt_nothing_says_so():
    rng = np.random.default_rng(0)
    noise = [
        hw.Photo(rng.integers(256, size=(96, 128)), [[*rng.integers(60, size=2), 20, 20]]) for _ in range(60)
    ]
    with pytest.warns() as caught:
        hw.train_detector(moved(noise, 1, lambda boxes: boxes + 500), effort=QUICK)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "1 of 60 boxes lie mostly outside" in messages and "learnt next to nothing" in messages


@pytest.mark.parametrize(
    ("names", "points", "pairs"),
    [
        (["Left eye", "nose", "Right eye"], [[1, 1], [2, 2], [3, 3]], [2, 1, 0]),
        (["0", "1", "2"], [[5, 8], [2, 3], [8, 3]], [0, 2, 1]),
        (["head", "tail"], [[1, 2], [7, 9]], None),
    ],
)
def test_landmarks_are_paired_by_name_or_place(names, points, pairs):
    photo = hw.Photo(np.zeros((10, 10)), [[0, 0, 10, 10]], landmarks=[points])
    assert mirrored_landmarks(hw.Dataset([photo], landmark_names=names)) == pairs


def test_the_command_trains_reports_and_evaluates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["image,x,y,width,height"]
    for index, photo in enumerate(discs(40, 0)):
        Image.fromarray(photo.image).save(f"{index}.png")
        rows += [",".join([f"{index}.png", *map(str, box)]) for box in photo.boxes]
    Path("boxes.csv").write_text("\n".join(rows))

    def run(*words):
        return CliRunner().invoke(main, words, catch_exceptions=False)

    done = run(
        "train-detector", "boxes.csv", "-o", "m.npz", "--effort", "0.05", "--report", "r", "--name", "disc"
    )
    assert done.exit_code == 0 and "40 photos, 80 objects" in done.stderr and "Held-out AP50" in done.stderr
    assert hw.load("m.npz").classes == ("disc",) and not Path("m.npz.checkpoint").exists()
    assert sorted(path.name for path in Path("r").iterdir()) == ["curves.png", "false.png", "missed.png"]
    (line,) = [
        line for line in run("evaluate", "m.npz", "boxes.csv").stdout.splitlines() if line.startswith("AP50:")
    ]
    assert float(line.split()[1]) > 0.9
    assert "classes: disc" in run("info", "m.npz").stdout
    assert run("train-detector", "boxes.csv", "-o", "c.xml", "--effort", "2").exit_code == 2
    assert run("train-detector", "boxes.csv", "-o", "c.xml", "--kind", "dense").exit_code == 2
    again = run(
        "train-detector", "boxes.csv", "-o", "n.npz", "--from", "m.npz", "--size", "160", "--effort", "0.01"
    )
    assert again.exit_code == 0 and "working size: 160" in run("info", "n.npz").stdout
    assert (
        "only from a dense" in run("train-detector", "boxes.csv", "-o", "o.npz", "--from", "face-wild").stderr
    )
