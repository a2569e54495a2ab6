import cv2
import numpy as np
import pytest
from commands import run
from pictures import backgrounds, signs
from PIL import Image
from scipy.stats import spearmanr

import haarwolf as hw
from haarwolf.opencv import CascadeClassifier
from haarwolf.training.cascade import enhance
from haarwolf.training.cascade.run import Run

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
    assert not np.array_equal(train(random_state=1)._stages.rects, short._stages.rects)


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


def test_resuming_gives_the_unbroken_model(short, tmp_path, monkeypatch):
    add_stage, started = Run.add_stage, []

    def stop_in_the_third(run):
        started.append(run.done)
        if started == [0, 1, 2]:
            raise KeyboardInterrupt
        return add_stage(run)

    monkeypatch.setattr(Run, "add_stage", stop_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=tmp_path / "state")
    for changed, message in [
        ({"depth": 1}, "depth was 2 and is now 1"),
        ({"scenes": SCENES[1:]}, "backgrounds differ"),
        ({"boxes": [box + 1 for box in BOXES]}, "boxes differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(checkpoint=tmp_path / "state", resume=True, **changed)
    assert_same_model(train(checkpoint=tmp_path / "state", resume=True), short)
    assert started == [0, 1, 2, 2]


def test_forgetting_to_resume_loses_no_checkpoint(tmp_path):
    train(checkpoint=tmp_path / "m.npz.checkpoint", stages=1, depth=1)
    saved = (tmp_path / "m.npz.checkpoint").read_bytes()
    with pytest.raises(FileExistsError, match=r"resume=True.*delete it"):
        train(checkpoint=tmp_path / "m.npz.checkpoint")
    with pytest.raises(FileExistsError, match="resume=True"):
        hw.train_detector(hw.Dataset([]), checkpoint=tmp_path / "m.npz.checkpoint")
    assert "add --resume" in run("train-detector", "boxes.csv", "-o", tmp_path / "m.npz", status=1).stderr
    assert (tmp_path / "m.npz.checkpoint").read_bytes() == saved


def test_running_out_of_backgrounds_gives_a_usable_model(monkeypatch):
    refill, pools = Run.refill, []
    monkeypatch.setattr(Run, "refill", lambda run: (refill(run), pools.append(run.pool)))
    with pytest.warns(UserWarning, match="ran out"):
        cascade = train(CROPS, None, [SCENES[0][:24, :24]] * 5, stages=30)
    assert all(len(np.unique(pool, axis=0)) == len(pool) for pool in pools)
    assert hw.evaluate(cascade, *UNSEEN).recalls[-1] > 0.5


def test_odd_boxes_are_reported_with_their_lines(tmp_path):
    rows = ["image,x,y,width,height"]
    for index, (image, box) in enumerate(zip(IMAGES[:20], BOXES, strict=False)):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
        rows.append(f"{index}.png," + ",".join(map(str, box[0])))
    rows += ["0.png,500,500,20,20", "1.png,5,5,80,10", "2.png,-3,5,30,30"]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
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
        ({"boxes": None, "scenes": None}, "no negatives.*crops"),
        ({"boxes": [[[2, 2, 92, 92]]] * 60, "scenes": None}, "no negatives.*no background"),
        ({"images": IMAGES[:1] * 60, "boxes": None}, "copies"),
        ({"boxes": None, "scenes": []}, "backgrounds"),
        ({"boxes": None, "scenes": [np.zeros((50, 50), np.uint8)]}, "backgrounds"),
        ({"images": [np.full((96, 96), grey, np.uint8) for grey in range(60)]}, "contrast"),
    ],
    ids=range(15),
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(**arguments)


def test_enhancement_adds_both_classes_with_real_histograms(monkeypatch):
    boost, runs = Run._boost, []
    monkeypatch.setattr(Run, "_boost", lambda run: runs.append(run) or boost(run))
    cascade = train(enhance=True, stages=8)
    positives, negatives = runs[-1].virtual
    assert len(positives) and len(negatives)
    real = {np.sort(window, axis=None).tobytes() for window in runs[-1]._windows.positives}
    assert all(np.sort(window, axis=None).tobytes() in real for window in positives)
    assert hw.evaluate(cascade, *UNSEEN).recall_at(1) >= 0.9


def test_a_virtual_window_keeps_its_picture():
    rng = np.random.default_rng(0)
    rows, donors = rng.random((3, 64)), rng.integers(256, size=(3, 8, 8)).astype(np.uint8)
    for row, made in zip(rows, enhance.with_histograms(rows, donors), strict=True):
        assert spearmanr(row, made.ravel()).statistic > 0.999


def test_a_single_stage_trains_on_large_backgrounds():
    """It accepts more of their windows than one scan may return."""
    scenes = [np.tile(scene, (16, 16)) for scene in SCENES[:2]]
    assert train(scenes=scenes, stages=1, depth=1, features="lbp").min_score > 0
