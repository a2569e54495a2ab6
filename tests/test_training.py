import re
import signal
import subprocess
import sys
from functools import partial

import cv2
import interrupting
import numpy as np
import pytest
from commands import each_way_to_stop, needs_signals, run
from interrupting import signal_at_each_checkpoint, stopped_after_each_round
from pictures import backgrounds, signs
from PIL import Image
from scipy.stats import spearmanr

import haarwolf as hw
from haarwolf.opencv import CascadeClassifier
from haarwolf.training.cascade import enhance
from haarwolf.training.cascade.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("ignore:the threshold of", "ignore:the cascade learnt")

IMAGES, BOXES = signs(60, seed=0)
SCENES = backgrounds(30, seed=1)
UNSEEN = signs(30, seed=2)
CROPS = [
    image[y : y + side, x : x + side]
    for image, ((x, y, side, _),) in zip(IMAGES, np.int_(BOXES), strict=True)
]


def train(images=IMAGES, boxes=BOXES, scenes=SCENES, **settings):
    return hw.train_cascade(images, boxes, scenes, **{"window": (12, 12), "stages": 3, **settings})


def assert_same_model(model, other):
    np.testing.assert_equal(model._to_state(), other._to_state())


def write_table(folder, count):
    rows = ["image,x,y,width,height"]
    for index, (image, box) in enumerate(zip(IMAGES[:count], BOXES, strict=False)):
        Image.fromarray(image).save(folder / f"{index}.png")
        rows.append(f"{index}.png," + ",".join(map(str, box[0])))
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder / "boxes.csv"


@pytest.fixture(scope="module")
def short():
    return train(n_jobs=1)


@pytest.mark.parametrize(("features", "depth"), [("haar", 1), ("haar", 3), ("lbp", 2)])
def test_it_finds_unseen_objects_and_cv2_runs_the_export(features, depth, tmp_path):
    cascade = train(features=features, depth=depth, stages=8, window=(15, 15))
    assert hw.evaluate(cascade, *UNSEEN).recall_at(1) >= 0.9
    hw.save(cascade, tmp_path / "sign.xml")
    hw.save(cascade, tmp_path / "sign.npz")
    cv2.setNumThreads(1)
    image, settings = np.hstack(UNSEEN[0]), {"minNeighbors": 0, "outputRejectLevels": True}
    theirs = cv2.CascadeClassifier(str(tmp_path / "sign.xml")).detectMultiScale3(image, **settings)
    assert len(theirs[0]) > 30
    np.testing.assert_equal(
        CascadeClassifier(tmp_path / "sign.npz").detectMultiScale3(image, **settings), theirs
    )


def test_one_seed_gives_one_model(short, simd_level):
    assert_same_model(train(n_jobs=3), short)


def test_another_seed_gives_another(short):
    assert not np.array_equal(train(random_state=1).score(CROPS), short.score(CROPS))


def test_a_lower_false_rate_accepts_fewer_background_windows():
    crops = np.lib.stride_tricks.sliding_window_view(np.hstack(SCENES), (12, 12))[::9, ::9].reshape(
        -1, 12, 12
    )
    # Three stages of stumps cannot separate such loosely labelled objects, so each has a choice to make.
    moved = [
        box + np.random.default_rng(index).integers(-4, 5, 4) * [1, 1, 0, 0]
        for index, box in enumerate(BOXES)
    ]
    strict, lenient = (train(boxes=moved, depth=1, false_rate=rate) for rate in (0.01, 0.99))
    assert (strict.score(crops) >= 0).sum() < (lenient.score(crops) >= 0).sum()


def test_mirroring_can_be_turned_off():
    crops = [
        image[y : y + side, x : x + side]
        for image, ((x, y, side, _),) in zip(UNSEEN[0], np.int_(UNSEEN[1]), strict=True)
    ]

    def preference(cascade):
        return np.mean(cascade.score(crops) - cascade.score([crop[:, ::-1] for crop in crops]))

    assert preference(train(mirror=False, stages=6)) > 2 * abs(preference(train(stages=6)))


def test_crops_train_and_choose_their_own_window():
    crops = [
        image[y : y + side // 2, x : x + side]
        for image, ((x, y, side, _),) in zip(IMAGES, np.int_(BOXES), strict=True)
    ]
    cascade = train(crops, None, window=None)
    assert cascade.window[0] / cascade.window[1] == pytest.approx(2, abs=0.1)
    assert np.mean(cascade.score(crops) >= 0) > 0.8


def test_resuming_gives_the_unbroken_model(short, tmp_path):
    resume = partial(train, checkpoint=tmp_path / "checkpoint", resume=True)
    resumed, stops = stopped_after_each_round(resume)
    assert stops == 3
    assert_same_model(resumed, short)
    for changed, message in [
        ({"depth": 1}, "depth was 2 and is now 1"),
        ({"scenes": SCENES[1:]}, "backgrounds differ"),
        ({"boxes": [box + 1 for box in BOXES]}, "boxes differ"),
        ({"validation": hw.Dataset.from_lists(*UNSEEN)}, "validation photos differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            resume(**changed)


@needs_signals
@each_way_to_stop
def test_a_stopped_command_resumes_to_the_same_file(stop, tmp_path):
    command = ["train-detector", write_table(tmp_path, 40), "--window", "12", "--stages", "3", "-o"]
    model, whole = tmp_path / "stopped.npz", tmp_path / "whole.npz"
    program = [sys.executable, interrupting.__file__, str(stop)]
    stopped = subprocess.run([*program, *command, model], capture_output=True, text=True)
    assert not model.exists(), stopped.stderr
    assert ("Add --resume" in stopped.stderr) == (stop == signal.SIGINT)
    assert "Resuming after round 1 of 3." in run(*command, model, "--resume").stderr
    run(*command, whole)
    assert model.read_bytes() == whole.read_bytes()


def test_forgetting_to_resume_loses_no_checkpoint(tmp_path):
    train(checkpoint=tmp_path / "m.npz.checkpoint", stages=1, depth=1)
    saved = (tmp_path / "m.npz.checkpoint").read_bytes()
    with pytest.raises(FileExistsError, match=r"resume=True.*delete it"):
        train(checkpoint=tmp_path / "m.npz.checkpoint")
    with pytest.raises(FileExistsError, match="resume=True"):
        hw.train_detector(hw.Dataset([]), checkpoint=tmp_path / "m.npz.checkpoint")
    assert "add --resume" in run("train-detector", "boxes.csv", "-o", tmp_path / "m.npz", status=1).stderr
    assert (tmp_path / "m.npz.checkpoint").read_bytes() == saved


def test_running_out_of_backgrounds_gives_a_usable_model_and_ends_the_training(tmp_path, capsys):
    scarce = partial(train, CROPS, None, [SCENES[0][:24, :24]] * 5, stages=30, checkpoint=tmp_path / "state")
    with pytest.warns(UserWarning, match="ran out"):
        cascade = scarce()
    assert hw.evaluate(cascade, *UNSEEN).recalls[-1] > 0.5
    with pytest.warns(UserWarning, match="ran out"):
        assert_same_model(scarce(resume=True, verbose=True), cascade)
    assert re.search(r"Resuming after round (\d+) of \1\.", capsys.readouterr().err)


def test_equal_windows_count_as_one_negative(capsys):
    """Stripes look the same at every height, so they cannot fill the pool as a photo of their size does."""

    def negatives(scene):
        train(CROPS, None, [scene], stages=1, depth=1, verbose=True)
        return int(re.search(r"of (\d+) negatives", capsys.readouterr().err)[1])

    photo = np.vstack(SCENES[:3])[:, :16]
    assert 2 * negatives(np.tile(photo[0], (len(photo), 1))) < negatives(photo)


def test_odd_boxes_are_reported_with_their_lines(tmp_path):
    with write_table(tmp_path, 20).open("a") as table:
        table.write("\n0.png,500,500,20,20\n1.png,5,5,80,10\n2.png,-3,5,30,30")
    with pytest.warns(UserWarning) as caught:
        train(hw.read_dataset(tmp_path / "boxes.csv"), None, stages=1)
    left_out, padded = (str(warning.message) for warning in caught[:2])
    assert all(
        part in left_out for part in ("2 of 23 boxes are left out", "line 22: too much", "line 23: 80x10")
    )
    assert "padded" in padded and padded.endswith("line 24")

    photos = hw.read_dataset(tmp_path / "boxes.csv")
    (tmp_path / "3.png").unlink()
    (tmp_path / "4.png").write_bytes(b"")
    with pytest.raises(
        ValueError, match=r"2 of 20 images cannot be read: .*line 5: .*3\.png.*line 6: .*4\.png"
    ):
        train(photos, None)
    (tmp_path / "bg.txt").write_text("0.png\n\n3.png\n")
    with pytest.raises(ValueError, match=r"1 of 2 backgrounds cannot be read: .*bg\.txt line 3"):
        train(scenes=tmp_path / "bg.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": BOXES[1:]}, "one array per image"),
        ({"boxes": [[[np.nan] * 4]] * 60}, r"boxes\[0\]"),
        ({"images": IMAGES[:3], "boxes": BOXES[:3]}, "at least 10 objects"),
        ({"window": (60, 12)}, "far from the shape"),
        ({"window": (5000, 5000)}, "window"),
        ({"features": "hog"}, "features"),
        ({"stages": 0}, "stages"),
        ({"false_rate": 1}, "false_rate"),
        ({"resume": True}, "checkpoint"),
        ({"boxes": None, "scenes": None}, "no negatives.*fill their pictures"),
        ({"boxes": [[[2, 2, 92, 92]]] * 60, "scenes": None}, "no negatives.*no background"),
        ({"images": IMAGES[:1] * 60, "boxes": None}, "copies"),
        ({"boxes": None, "scenes": []}, "backgrounds"),
        ({"boxes": None, "scenes": [np.zeros((50, 50), np.uint8)]}, "backgrounds"),
        ({"images": [np.full((96, 96), grey, np.uint8) for grey in range(60)]}, "contrast"),
        ({"images": [np.hstack(IMAGES[:10])], "boxes": [np.vstack(BOXES[:10])]}, "two different photos"),
        ({"validation": hw.Dataset.from_lists(IMAGES[:5], BOXES[:5])}, "all copies of training photos"),
        ({"validation": "val.csv"}, "validation must be a Dataset"),
    ],
    ids=range(18),
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(**arguments)


def test_enhancement_adds_both_classes_and_survives_a_stop(tmp_path, capsys):
    enhanced = partial(train, enhance=True, stages=2, depth=1)
    cascade = enhanced(verbose=True)
    assert re.search(r"added [1-9]\d* virtual positives and [1-9]\d* virtual neg", capsys.readouterr().err)
    assert not np.array_equal(cascade.score(CROPS), train(stages=2, depth=1).score(CROPS))
    assert np.mean(cascade.score(CROPS) >= 0) > 0.9
    with signal_at_each_checkpoint(), pytest.raises(KeyboardInterrupt):
        enhanced(checkpoint=tmp_path / "checkpoint")
    assert_same_model(enhanced(checkpoint=tmp_path / "checkpoint", resume=True), cascade)


def test_virtual_windows_have_the_histograms_of_real_ones_of_their_class():
    real = [np.array([image[:12, :12] for image in images]) for images in (CROPS, SCENES)]
    recipe = Recipe((12, 12), "haar", 1, 1, 0.5, True, 0, len(CROPS))
    for own, made in zip(real, enhance.virtual_windows(*real, recipe, True, 1), strict=True):
        histograms = {np.sort(window, axis=None).tobytes() for window in own}
        assert len(made) and all(np.sort(window, axis=None).tobytes() in histograms for window in made)


def test_a_virtual_window_keeps_its_picture():
    rng = np.random.default_rng(0)
    rows, donors = rng.random((3, 64)), rng.integers(256, size=(3, 8, 8)).astype(np.uint8)
    for row, made in zip(rows, enhance.with_histograms(rows, donors), strict=True):
        assert spearmanr(row, made.ravel()).statistic > 0.999


def test_a_single_stage_trains_on_large_backgrounds():
    """It accepts more of their windows than one scan may return."""
    scenes = [np.tile(scene, (16, 16)) for scene in SCENES[:2]]
    assert train(scenes=scenes, stages=1, depth=1, features="lbp").min_score > 0
