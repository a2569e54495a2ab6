"""Training an inspector, its verdicts and heat maps, and its commands."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import rows, run
from parts import SIZE, STAIN, part, write
from PIL import Image
from saved_answers import INSPECTOR, NETWORK_CLASSIFIER
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import haarwolf as hw
from haarwolf import _core
from haarwolf.evaluation import InspectionReport
from haarwolf.training.inspector.coreset import Coreset, farthest_points

pytestmark = pytest.mark.usefixtures("in_empty_folder")
GOOD = [part(seed) for seed in range(30)]
NEW_GOOD, FAULTY = ([part(seed, is_faulty=own) for seed in range(100, 120)] for own in (False, True))


@pytest.fixture(scope="module")
def inspector():
    return hw.train_inspector(GOOD)


def scores(model, images, **settings):
    return [each.score for each in model.inspect_many(images, **settings)]


def test_it_rejects_stains_and_other_parts_and_passes_good_ones(inspector):
    assert sum(each.is_good for each in inspector.inspect_many(NEW_GOOD)) >= 19
    wrong = [*FAULTY, part(0, "nut"), part(0, "east"), np.zeros((96, 128), np.uint8)]
    assert not any(each.is_good for each in inspector.inspect_many(wrong))


def test_the_heat_map_and_the_drawing_lie_on_the_fault(inspector):
    for image in FAULTY[:5]:
        result = inspector.inspect(image)
        assert result.heatmap.shape == SIZE[::-1]
        assert result.heatmap.max() == pytest.approx(result.score, rel=0.05)
        row, column = np.unravel_index(result.heatmap.argmax(), result.heatmap.shape)
        assert STAIN[0] - 4 <= column <= STAIN[2] + 4 and STAIN[1] - 4 <= row <= STAIN[3] + 4
        changed = (np.asarray(result.plot(image)) != image).any(axis=2)
        assert changed[row, column] and not changed[70:, :30].any()


def test_threads_colour_order_and_pickling_change_nothing(inspector):
    again = hw.train_inspector([image[..., ::-1] for image in GOOD], bgr=True, n_jobs=1)
    np.testing.assert_equal(again._to_state(), inspector._to_state())
    swapped = [image[..., ::-1] for image in FAULTY]
    assert scores(pickle.loads(pickle.dumps(again)), swapped, bgr=True, n_jobs=1) == scores(inspector, FAULTY)


def test_exposure_is_evened_out_only_if_it_varies_among_the_good_photos(inspector):
    varied = hw.train_inspector([part(seed, exposure=0.5 + seed % 5 / 5) for seed in range(30)])
    assert varied.inspect(part(100, exposure=0.4)).is_good
    assert not varied.inspect(part(100, is_faulty=True, exposure=0.6)).is_good
    assert (
        inspector.inspect(part(100, exposure=0.4)).score > 1.1 * varied.inspect(part(100, exposure=0.4)).score
    )


def test_a_larger_photo_of_the_same_view_is_scaled(inspector):
    result = inspector.inspect(Image.fromarray(FAULTY[0]).resize((512, 384)))
    assert result.heatmap.shape == (384, 512)
    assert result.score == pytest.approx(inspector.inspect(FAULTY[0]).score, rel=0.2)


def test_copies_and_a_stray_photo_do_not_spoil_the_threshold(inspector):
    np.testing.assert_equal(hw.train_inspector(GOOD + GOOD)._to_state(), inspector._to_state())
    assert min(scores(hw.train_inspector([*GOOD, part(0, "ring")]), FAULTY)) > 1


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (40, 40, 3)])
def test_odd_photos_give_a_usable_model(shape):
    plain = [np.full(shape, 100 + value, np.uint8) for value in range(6)]
    assert hw.train_inspector(plain).inspect(plain[2]).is_good


@pytest.mark.parametrize(
    ("images", "settings", "message"),
    [
        (GOOD[:5] * 2, {}, "6 different good photos, not 5"),
        ([], {}, "not 0"),
        (GOOD, {"size": 2000}, "size must be from 96 to 1024"),
        (GOOD[0], {}, "single image"),
        ("missing", {}, "no such folder"),
    ],
)
def test_bad_input_is_refused(images, settings, message):
    with pytest.raises(ValueError, match=message):
        hw.train_inspector(images, **settings)


def test_distances_equal_scipy_s(simd_level):
    rng = np.random.default_rng(0)
    remembered, others = rng.integers(-64, 65, (77, 96), np.int8), rng.integers(-127, 128, (401, 96), np.int8)
    expected = cdist(others, remembered).min(axis=1) / _core.STEPS_PER_UNIT
    np.testing.assert_allclose(_core.Memory(remembered).distances(others, 2), expected, rtol=1e-5)


def test_the_sampling_covers_as_well_as_a_naive_loop_also_in_a_stream():
    points = np.random.default_rng(0).normal(0, 15, (6000, 8)).clip(-64, 64).astype(np.int8)
    nearest = cdist(points, points[:1])[:, 0]
    for _ in range(199):
        nearest = np.minimum(nearest, cdist(points, points[[nearest.argmax()]])[:, 0])
    chosen, radius = farthest_points(points, 200, 1)
    assert len(np.unique(chosen, axis=0)) == 200
    assert radius * _core.STEPS_PER_UNIT == pytest.approx(cdist(points, chosen).min(axis=1).max(), rel=1e-3)
    assert radius * _core.STEPS_PER_UNIT == pytest.approx(nearest.max(), rel=0.02)
    coreset = Coreset(200, 1)
    for some in np.split(points, 20):
        coreset.add(some)
    assert cdist(points, coreset.sample()).min(axis=1).max() < 1.5 * nearest.max()


def test_auroc_equals_scikit_learn_s_also_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.choice(["good", "crack", "dent"], 200)
    values = rng.integers(5, 14, 200) / 10 + 0.2 * (labels != "good")
    report = InspectionReport(labels, values, values > 1)
    assert report.auroc == pytest.approx(roc_auc_score(labels != "good", values))
    assert report.caught == np.mean(values[labels != "good"] > 1)
    assert report.false_alarms == np.mean(values[labels == "good"] > 1)


def test_the_commands_train_inspect_draw_and_evaluate():
    write("parts/train/good", GOOD)
    write("parts/test/good", NEW_GOOD[:4])
    write("parts/test/stain", FAULTY[:3])
    write("parts/test/nut", [part(0, "nut")])
    assert "good photos: 30" in run("train-inspector", "parts", "-o", "m.npz").stderr
    run("inspect", "m.npz", "parts/test/good", "parts/test/stain", "-o", "rows.csv", "--draw", "drawn")
    header, *lines = (line.split(",") for line in Path("rows.csv").read_text().splitlines())
    assert header == ["image", "score", "verdict"]
    assert [line[2] for line in lines] == ["good"] * 4 + ["bad"] * 3
    assert float(lines[4][1]) == pytest.approx(hw.load("m.npz").inspect(FAULTY[0]).score, abs=1e-4)
    assert len(list(Path("drawn").iterdir())) == 7
    assert run("evaluate", "m.npz", "parts", "--plot", "scores.png").stdout.splitlines() == [
        "AUROC: 1.0000",
        "Faults caught: 4 of 4 (100.0%)",
        "  nut: 1 of 1 (100.0%)",
        "  stain: 3 of 3 (100.0%)",
        "False alarms: 0 of 4 (0.0%)",
    ]
    shutil.rmtree("parts/test/good")
    assert "needs photos with the label good" in run("evaluate", "m.npz", "parts", status=1).stderr


@pytest.mark.parametrize(
    ("good", "others", "message"),
    [
        (".", [], "good photos: 6"),
        ("Good", ["bad", "."], "good photos: 6"),
        ("train", ["test"], "good photos: 6"),
        ("ok", ["broken"], "subfolders broken, ok, and none is called good"),
        (".", ["rejects"], "subfolders rejects, and none is called good"),
        ("test/good", ["test/bad"], "no images in it outside its held-out splits"),
    ],
)
def test_faulty_parts_beside_the_good_ones_are_never_learnt(good, others, message):
    for other in others:
        write(Path("parts", other), FAULTY[:2])
    write(Path("parts", good), GOOD[:6])
    assert message in run("train-inspector", "parts", "-o", "m.npz", status=(0, 1)).stderr


def test_unreadable_photos_are_all_named():
    write("parts", GOOD[:8])
    for index in range(5):
        Path(f"parts/broken{index}.png").write_bytes(b"\x89PNG")
    errors = run("train-inspector", "parts", "-o", "m.npz", status=1).stderr
    assert all(f"broken{index}.png" in errors for index in range(5)) and not Path("m.npz").exists()
    assert len(rows(run("inspect", INSPECTOR, "parts", status=1))) == 8


def test_a_model_of_another_kind_is_neither_run_nor_replaced():
    write("parts", GOOD[:6])
    shutil.copy(NETWORK_CLASSIFIER, "m.npz")
    assert "not an inspector" in run("inspect", "m.npz", "parts", status=1).stderr
    assert "another kind" in run("train-inspector", "parts", "-o", "m.npz", status=1).stderr
    assert "not an image classifier" in run("classify", INSPECTOR, "parts", status=1).stderr
