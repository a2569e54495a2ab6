"""The dense Detector: what it learns, and how it fits itself to a photo."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from onnx_reference import network_input, one_thread_session, onnx_network
from PIL import Image, ImageDraw
from saved_answers import MODELS
from scipy.special import expit
from shapes import LANDMARKS, discs, draw_disc, scene

import haarwolf as hw
from haarwolf.network import Network
from haarwolf.training.dense.prepare import run_for
from haarwolf.training.dense.recipe import Recipe, choose_recipe
from haarwolf.training.dense.sizing import choose_sizing
from haarwolf.training.scenes import Photos
from haarwolf.training.settings import AUGMENTATIONS

SAVED = MODELS / "detector-dense-v3.npz"


@pytest.fixture(scope="module")
def detector():
    """It was trained on `discs(100, 0)`."""
    return hw.load(SAVED)


@pytest.fixture(scope="module", params=[16, 8])
def either(request, detector):
    """The same detector in each precision."""
    if request.param == 8:
        detector = hw.train_detector(discs(30, 2), effort=0.003, start=detector)
    assert detector._to_state()["bits"] == request.param
    return detector


def changed(detector, **arrays):
    return hw.Detector(
        detector._to_state() | {name: np.array(value, float) for name, value in arrays.items()}
    )


def test_it_learns_classes_boxes_and_landmarks():
    detector, photos = hw.train_detector(discs(100, 0), effort=0.1), discs(30, 1)
    report = hw.evaluate(detector, photos)
    assert (detector.kind, detector.classes, detector.landmark_names) == (
        "dense",
        ("green", "red"),
        LANDMARKS,
    )
    assert report.ap50 > 0.95 and report.ap > 0.75 and min(report.precision, report.recall) > 0.9
    errors = [
        np.linalg.norm(detector.detect(photo.image, min_score=0.1).landmarks - truth, axis=2)
        .max(axis=1)
        .min()
        / box[2]
        for photo in photos
        for box, truth in zip(photo.boxes, photo.landmarks, strict=True)
    ]
    assert np.median(errors) < 0.1


def test_it_goes_on_from_a_model_with_a_class_more(detector):
    photos = hw.Dataset(
        [
            photo.replace(labels=["a third", photo.labels[1]]) if at < 5 else photo
            for at, photo in enumerate(discs(30, 2))
        ],
        landmark_names=LANDMARKS,
    )
    # Too few steps to learn anything anew.
    later = hw.train_detector(photos, effort=0.003, start=detector)
    assert later.classes == ("a third", "green", "red")
    assert hw.evaluate(later, discs(20, 1)).ap50 > 0.9


def test_each_augmentation_reaches_the_training(detector):
    def weights(*augment):
        later = hw.train_detector(discs(30, 2), effort=0.003, start=detector, augment=augment)
        return later._to_state()["weights"].tobytes()

    assert len({weights(), weights(), *map(weights, AUGMENTATIONS)}) == 1 + len(AUGMENTATIONS)


@pytest.mark.parametrize("inset", [0, 3])
def test_objects_of_two_classes_may_lie_on_one_another(inset):
    def ringed(count, seed):
        rng, photos = np.random.default_rng(seed), []
        for _ in range(count):
            picture, (x, y) = scene(rng), rng.integers(50, size=2).tolist()
            draw_disc(picture, (x, y, 40, 40), "green")
            inner = (x + inset, y + inset, 40 - 2 * inset, 40 - 2 * inset)
            ImageDraw.Draw(picture).rectangle((*inner[:2], x + 39 - inset, y + 39 - inset), None, "red", 2)
            photos.append(hw.Photo(np.asarray(picture), [(x, y, 40, 40), inner], ["disc", "square"]))
        return hw.Dataset(photos)

    assert hw.evaluate(hw.train_detector(ringed(20, 0), effort=0.1), ringed(10, 1)).recall > 0.9


def test_onnx_runtime_gives_the_same_cells(either):
    grey = np.asarray(Image.fromarray(discs(1, 4)[0].image).convert("L").resize((224, 160)))
    expected = []
    maps = one_thread_session(onnx_network(either, 160, 224)).run(None, network_input(np.dstack([grey] * 3)))
    for (outputs,) in maps:
        stride = 160 // outputs.shape[1]
        centres = (np.indices(outputs.shape[1:])[::-1] + 0.5) * stride
        reach = stride * (2 * np.exp(outputs[1:5]) - 0.5)
        corners = np.concatenate([centres - reach[:2], centres + reach[2:]]).reshape(4, -1).T
        for scores in expit(outputs[0]) * expit(outputs[5:7]):
            expected += np.c_[corners.clip(0, [224, 160] * 2), scores.ravel()].tolist()
    unmerged = changed(either, size=224, tuning_suppression_iou=1, tuning_support_weight=0).detect(
        grey, min_score=0.1
    )
    assert len(unmerged) >= 5
    for row in np.c_[
        unmerged.frames[:, :2], unmerged.frames[:, :2] + unmerged.frames[:, 2:], unmerged.scores
    ]:
        assert (np.abs(np.array(expected) - row) < [1, 1, 1, 1, 0.03]).all(axis=1).any()


def test_results_do_not_depend_on_threads_or_the_instruction_set(either, simd_level, monkeypatch):
    image = np.vstack([np.hstack([photo.image for photo in discs(2, row)]) for row in range(2)])[:-1, :-3]
    detector = changed(either, size=450)
    found = [detector.detect(image, min_score=0, angles=(0, 20), n_jobs=threads) for threads in (1, 3)]
    monkeypatch.delenv("HAARWOLF_SIMD")
    expected = detector.detect(image, min_score=0, angles=(0, 20), n_jobs=2)
    assert len(expected) >= 8
    for each in found:
        np.testing.assert_equal(vars(each), vars(expected))


def test_a_photo_gives_the_same_objects_at_any_resolution(detector):
    for photo in discs(5, 3):
        small, large = (
            detector.detect(Image.fromarray(photo.image).resize((128 * by, 96 * by))) for by in (1, 9)
        )
        assert len(small) == len(large) == 2
        np.testing.assert_allclose(np.sort(large.frames, 0) / 9, np.sort(small.frames, 0), atol=1.5)


def test_tiles_find_each_object_of_a_large_scene_once(detector):
    rng = np.random.default_rng(0)
    picture = Image.new("RGB", (1900, 900), (90, 100, 130))
    boxes = [(97 * x + rng.integers(40), 89 * y + rng.integers(30), 50, 50) for x, y in np.ndindex(19, 10)]
    for box in boxes:
        draw_disc(picture, box, "red")
    tiled = changed(detector, size=1900, tuning_tile_side=768)
    assert hw.evaluate(tiled, hw.Dataset([hw.Photo(picture, boxes, "red")])).recall == 1
    assert len(tiled.detect(picture)) == len(boxes)


@pytest.mark.parametrize(("side", "told"), [(24, {"min_size": 16}), (700, {"max_size": 800})])
def test_other_sizes_are_looked_for_when_told(detector, side, told):
    picture, box = Image.new("RGB", (1200, 900), (90, 100, 130)), (300, 150, side, side)
    draw_disc(picture, box, "red")
    found = detector.detect(picture, **told)
    assert len(found) == 1 and np.abs(found.frames[0] - box).max() < 0.15 * side


def test_a_rotated_object_is_mapped_back(detector):
    picture = scene(np.random.default_rng(3))
    landmarks = draw_disc(picture, (70, 20, 36, 36), "red")
    found = detector.detect(np.rot90(np.asarray(picture)), angles=[90])
    assert found.angles.tolist() == [90] and found.labels.tolist() == ["red"]
    np.testing.assert_allclose(found.boxes[0], (20, 22, 36, 36), atol=3)
    np.testing.assert_allclose(found.landmarks[0], landmarks[:, ::-1] * (1, -1) + (0, 128), atol=5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900, 3), (90_000, 2, 3), (17, 15, 3)])
def test_tiny_and_thin_images_give_nothing(detector, shape):
    for settings in ({}, {"min_size": 1e-3}, {"min_size": 1e9}, {"max_size": np.inf}):
        assert detector.detect(np.full(shape, 90, np.uint8), **settings).landmarks.shape == (0, 3, 2)


def test_a_picture_that_would_be_enlarged_past_the_limit_is_refused(detector):
    with pytest.raises(ValueError, match="past the limit"):
        detector.detect(np.zeros((9000, 9000), np.uint8), min_size=1)


def test_rounding_to_8_bits_keeps_the_answers_on_photos_unlike_the_training_photos():
    photos = discs(30, 2)
    photos = Photos(photos, np.tile([128, 96], (len(photos), 1)))
    start = hw.load(SAVED)
    run = run_for(photos, start, start._parts().sizing, Recipe(10, 0, side=128), None, 0, 1)
    run.do_round(lambda _: None)
    rounded, unrounded = hw.Detector(run.finished_arrays()), hw.Detector(run.unrounded_arrays())
    for contrast, offset in (1, 0), (0.4, -60), (2, 0):
        for photo in discs(5, 3):
            image = np.clip(110 + offset + contrast * (photo.image - 110.0), 0, 255).astype(np.uint8)
            found, expected = (model.detect(image, min_score=0.02) for model in (rounded, unrounded))
            for frame, score in zip(expected.frames[:2], expected.scores[:2], strict=True):
                errors = np.abs(np.c_[found.frames, found.scores] - [*frame, score])
                assert (errors < [2, 2, 2, 2, 0.08]).all(axis=1).any()


def test_a_network_s_description_survives_its_arrays(either):
    network = either._parts().network
    again = Network.from_arrays(network.to_arrays())
    assert (again.outputs, again.backbone) == (network.outputs, network.backbone)
    for layer, expected in zip(again.layers, network.layers, strict=True):
        assert (layer.input, layer.operation, layer.added) == (
            expected.input,
            expected.operation,
            expected.added,
        )
        np.testing.assert_allclose(
            layer.weights, expected.weights, atol=np.abs(expected.weights).max() / 1000
        )


def test_it_is_small_and_survives_pickling(detector):
    image = discs(1, 5)[0].image
    assert SAVED.stat().st_size < 3e6
    copy = pickle.loads(pickle.dumps(detector))
    np.testing.assert_equal(vars(copy.detect(image, min_score=0)), vars(detector.detect(image, min_score=0)))


def test_a_mutated_model_is_refused_or_harmless(either):
    arrays, image, refused = either._to_state(), discs(1, 5)[0].image, set()
    rng = np.random.default_rng(0)
    mutants = []
    for name, array in arrays.items():
        mutants += [(name, array[..., None]), (name, array.ravel()[1:])]
        if array.dtype.kind in "if":
            values = [0, -1, np.iinfo(array.dtype).max] if array.dtype.kind == "i" else [0, -1, np.nan, 1e30]
            mutants += [(name, np.full_like(array, value)) for value in values]
    for _ in range(60):
        layers = arrays["layers"].copy()
        layers.flat[rng.integers(layers.size)] += rng.choice([-32, -2, -1, 1, 2, 2**30])
        mutants.append(("layers", layers))
    for name, array in mutants:
        try:
            found = hw.Detector(arrays | {name: array}).detect(image, n_jobs=1)
        except ValueError:
            refused.add(name)
        else:
            assert np.isfinite(found.frames).all() and np.isfinite(found.scores).all()
    # Detecting does not read these.
    assert refused >= arrays.keys() - {"backbone_layers", "photo_hashes", "photo_boxes"}
    with pytest.raises(ValueError):
        hw.load(SAVED.read_bytes()[:-5000])


@pytest.mark.parametrize(
    ("photo", "side", "size"),
    [(4000, 2000, 192), (4000, 250, 384), (400, 25, 384), (1280, 40, 640), (3000, 20, 2688), (300, 3, 640)],
)
def test_the_working_size_follows_the_objects_share_of_the_photo(photo, side, size):
    data = hw.Dataset([hw.Photo("unread.jpg", [[0, 0, side, side]])])
    assert choose_sizing(Photos(data, np.array([[photo, photo // 2]])), False, None, None).size == size


def recipe_for(count, effort=1, classes=1, augment=()):
    photo = hw.Photo("unread.jpg", [[0, 0, 40, 40]] * classes, [str(name) for name in range(classes)])
    photos = Photos(hw.Dataset([photo] * count), np.tile([640, 480], (count, 1)))
    return choose_recipe(effort, photos, choose_sizing(photos, False, None, None), 47, augment)


def test_regularisation_grows_with_the_passes_for_each_class():
    recipes = recipe_for(600, classes=26), recipe_for(600), recipe_for(600, effort=10)
    assert 0 == recipes[0].perturbation < recipes[1].perturbation < recipes[2].perturbation
    assert recipe_for(10).drop_path > recipe_for(60_000).drop_path == 0
    assert recipe_for(10, augment=["rotate"]).rotation == 45


def test_the_work_grows_much_more_slowly_than_the_data():
    steps = [recipe_for(photos).steps for photos in (6, 60, 600, 6000, 60_000)]
    # Six photos reach the limit on passes.
    assert steps == sorted(steps) and steps[1] < 5 * steps[0]
    assert all(more < 4 * fewer for fewer, more in pairwise(steps[1:]))


def test_few_photos_are_not_passed_over_without_end():
    two, ten, twenty = (recipe_for(photos).steps for photos in (2, 10, 20))
    assert 200 < two < ten and twenty == pytest.approx(2 * ten, abs=2)
    assert recipe_for(10, effort=3).steps == pytest.approx(3 * ten, abs=3)
