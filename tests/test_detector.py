"""Using a two-step Detector."""

import csv
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pictures import astronaut, resized
from PIL import Image
from shapes import LANDMARKS, disc_detector, discs, draw_disc, scene
from skimage import data

import haarwolf as hw
from haarwolf import _core
from haarwolf.cli import main

SAVED = Path(__file__).parent / "models/detector-v1.npz"


@pytest.fixture(scope="module")
def detector():
    return disc_detector()


def disc_in(size, box, label="red"):
    picture = scene(np.random.default_rng(3), (300, 300)).resize(size)
    landmarks = draw_disc(picture, box, label)
    return np.asarray(picture), landmarks


def assert_same(found, expected):
    np.testing.assert_equal(vars(found), vars(expected))


def test_it_names_classes_by_colour_and_places_boxes_and_landmarks(detector):
    photos = discs(30, 1)
    report = hw.evaluate(detector, photos)
    assert detector.classes == ("green", "red") and detector.landmark_names == LANDMARKS
    assert report.ap50 > 0.95 and report.ap > 0.6 and min(report.precision, report.recall) > 0.9
    errors = []
    for photo in photos:
        found = detector.detect(photo.image, min_score=0)
        assert ((found.scores >= 0) & (found.scores <= 1)).all() and (np.diff(found.scores) <= 0).all()
        for box, truth in zip(photo.boxes, photo.landmarks, strict=True):
            errors.append(np.linalg.norm(found.landmarks - truth, axis=2).max(axis=1).min() / box[2])
    assert np.median(errors) < 0.1


def test_grey_input_finds_the_objects_in_any_form(detector):
    photos = discs(20, 2)
    greys = [np.asarray(Image.fromarray(photo.image).convert("L")) for photo in photos]
    found = detector.detect_many(greys, min_score=0.25)
    assert abs(sum(map(len, found)) - 40) <= 4
    assert_same(detector.detect(np.dstack([greys[0]] * 3), min_score=0.25), found[0])


def test_results_do_not_depend_on_threads_or_the_instruction_set(detector, simd_level, monkeypatch):
    image = np.vstack([np.hstack([photo.image for photo in discs(8, row)]) for row in range(4)])[:-1, :-3]
    found = [detector.detect(image, min_score=0, angles=(0, 20), n_jobs=threads) for threads in (1, 3)]
    monkeypatch.delenv("HAARWOLF_SIMD")
    expected = detector.detect(image, min_score=0, angles=(0, 20), n_jobs=2)
    assert len(expected) >= 64
    for each in found:
        assert_same(each, expected)


@pytest.mark.parametrize(
    ("side", "told"), [(5, {"min_size": 4}), (400, {"min_size": 100}), (400, {"max_size": 500})]
)
def test_other_sizes_are_looked_for_only_when_told(detector, side, told):
    box = np.array([200, 400, 400, 400])
    image = Image.fromarray(disc_in((3200, 3200), box.tolist())[0]).resize((8 * side,) * 2)

    def is_found(**settings):
        frames = detector.detect(image, **settings).frames
        return (np.abs(frames * 400 / side - box) < 80).all(axis=1).any()

    assert is_found(**told) and not is_found()


def test_limits_apply_to_the_boxes(detector):
    picture = scene(np.random.default_rng(0))
    draw_disc(picture, (10, 10, 22, 22), "red")
    draw_disc(picture, (70, 30, 42, 42), "green")
    assert detector.detect(picture, min_size=32).labels.tolist() == ["green"]
    assert detector.detect(picture, max_size=(32, 32)).labels.tolist() == ["red"]


def test_a_rotated_object_is_mapped_back(detector):
    image, landmarks = disc_in((151, 120), (90, 20, 36, 36))
    found = detector.detect(np.rot90(image), angles=[90])
    assert found.angles.tolist() == [90] and found.labels.tolist() == ["red"]
    np.testing.assert_allclose(found.boxes[0], (20, 25, 36, 36), atol=4)
    np.testing.assert_allclose(found.landmarks[0], landmarks[:, ::-1] * (1, -1) + (0, 151), atol=6)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900, 3), (900, 2, 3), (17, 15, 3)])
def test_tiny_and_thin_images_give_nothing(detector, shape):
    found = detector.detect(np.full(shape, 90, np.uint8), min_size=4)
    assert found.boxes.shape == (0, 4) and found.labels.shape == (0,) and found.landmarks.shape == (0, 3, 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_score": 3}, "between 0 and 1"),
        ({"min_score": []}, "one number"),
        ({"min_size": 2}, "min_size is past the limit"),
        ({"max_size": -1}, "positive"),
        ({"min_size": 50, "max_size": 30}, "no box"),
        ({"angles": []}, "angles"),
    ],
)
def test_wrong_settings_are_refused(detector, settings, cause):
    with pytest.raises(ValueError, match=cause):
        detector.detect(np.zeros((50, 50), np.uint8), **settings)


def test_saving_and_pickling_keep_it_whole(detector, tmp_path):
    image = discs(1, 5)[0].image
    hw.save(detector, tmp_path / "d.npz")
    assert (tmp_path / "d.npz").stat().st_size < 1e6
    for copy in (hw.load(tmp_path / "d.npz"), pickle.loads(pickle.dumps(detector))):
        assert_same(copy.detect(image, min_score=0), detector.detect(image, min_score=0))
        assert copy.min_score == detector.min_score
    with pytest.raises(ValueError, match=r"must end in \.npz"):
        hw.save(detector, tmp_path / "d.xml")


def test_a_new_model_gets_the_current_tuning(detector):
    state = detector._to_state()
    assert state["family"] == "two-step"
    assert all(state[name] == value for name, value in _core.default_tuning("two-step").items())


def test_a_model_of_format_version_1_answers_as_it_did():
    """This file must never be made anew: it stands for the models that users have saved."""
    picture = Image.new("RGB", (128, 96), (90, 100, 130))
    draw_disc(picture, (10, 12, 26, 26), "red")
    draw_disc(picture, (70, 40, 40, 40), "green", 0.75)
    found = hw.load(SAVED).detect(picture)
    assert found.labels.tolist() == ["green", "red"]
    assert found.boxes.tolist() == [[70, 39, 41, 41], [9, 12, 27, 27]]
    np.testing.assert_allclose(found.scores, [0.998354, 0.996319], atol=1e-5)
    np.testing.assert_allclose(found.landmarks[:, 2], [[89.73, 70.69], [23.02, 19.11]], atol=0.01)


def damaged_copies(array):
    yield array[..., None]
    yield array.astype(np.complex64) if array.dtype.kind != "U" else np.zeros(array.shape)
    if array.ndim:
        yield array[:0]


def test_a_missing_or_misshapen_array_is_refused():
    arrays = hw.load(SAVED)._to_state()
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        for broken in [others, *({**others, name: copy} for copy in damaged_copies(array))]:
            with pytest.raises(ValueError):
                hw.Detector._from_state(broken)


def test_wild_numbers_are_refused_or_harmless():
    arrays = hw.load(SAVED)._to_state()
    image, refused = discs(1, 5)[0].image, set()
    for name in [name for name, array in arrays.items() if array.dtype.kind in "if"]:
        dtype = arrays[name].dtype
        extremes = (
            [np.iinfo(dtype).min, np.iinfo(dtype).max] if dtype.kind == "i" else [np.nan, 1e300, -1, 1e-300]
        )
        for value in [0, *extremes]:
            try:
                found = hw.Detector({**arrays, name: np.full_like(arrays[name], value)}).detect(image)
            except ValueError:
                refused.add(name)
            else:
                assert np.isfinite(found.frames).all() and np.isfinite(found.scores).all()
    assert {"tree_values", "shapes", "sides", "verifier_layers", "mirrored_landmarks", "min_score"} <= refused


def test_the_command_adds_class_and_landmark_columns_and_draws(detector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hw.save(detector, "d.npz")
    image, landmarks = disc_in((128, 96), (40, 30, 40, 40), "green")
    Image.fromarray(image).save("a.png")
    Image.new("RGB", (50, 50)).save("empty.png")

    def run(*options):
        return CliRunner().invoke(main, ["detect", "a.png", "empty.png", "--model", *options])

    (row,) = csv.DictReader(io.StringIO(run("d.npz", "--landmarks", "--draw", "out").stdout))
    assert ",".join(row) == "image,x,y,width,height,score,class,x1,y1,x2,y2,x3,y3" and row["class"] == "green"
    np.testing.assert_allclose([float(cell) for cell in list(row.values())[7:]], landmarks.ravel(), atol=6)
    assert (np.asarray(Image.open("out/a.png")) != image).any()
    assert run("d.npz", "--classify", "gender").stdout.startswith(
        "image,x,y,width,height,score,label,confidence,class\n"
    )
    for wrong in (["d.npz", "--scale-factor", "1.2"], ["d.npz", "--min-score", "3"], ["face", "--landmarks"]):
        assert run(*wrong).exit_code == 2


def test_a_box_that_lies_to_one_side_of_a_face_is_framed_by_its_landmarks():
    faces, framer = hw.load("face-wild"), hw.load("gender")._framer
    (box,) = faces.detect(astronaut()).frames
    crops = framer.crops(astronaut(), box + np.outer([0, 12], [1, 0, 0, 0]), np.zeros(2), faces)
    noses = [faces.detect(crop, min_size=40).landmarks[0, 2, 0] for crop in crops]
    assert abs(noses[0] - noses[1]) < 4 and abs(noses[0] - crops[0].shape[1] / 2) < 6


def test_a_classifier_frames_a_detectors_boxes_as_its_own_images(detector):
    rng = np.random.default_rng(0)
    images, labels = [], ["high", "low"] * 20
    for label in labels:
        picture = scene(rng, (64, 64))
        draw_disc(picture, (8, 16, 40, 40), "red", 0.25 if label == "high" else 0.75)
        images.append(picture)
    classifier = hw.LBPClassifier(mirror=False).fit(images, labels)
    right = []
    for photo in discs(10, 7, sides=(34, 44)):
        found = detector.detect(photo.image)
        answers, _ = classifier.classify_boxes(photo.image, found.frames, detector)
        for frame, answer in zip(found.frames, answers, strict=True):
            own = np.abs(photo.boxes - frame).sum(axis=1).argmin()
            is_high = photo.landmarks[own, 2, 1] < photo.landmarks[own, 0, 1]
            right.append(answer == ("high" if is_high else "low"))
    assert len(right) >= 18 and np.mean(right) >= 0.9


@pytest.mark.parametrize("look", ["colour", "grey", "dim", "half in shadow", "small", "close-up"])
def test_face_wild_finds_the_astronaut_and_her_eyes(look):
    photo, scale, corner = data.astronaut(), 0.2 if look == "small" else 1, (0, 0)
    if look == "grey":
        photo = astronaut()
    elif look == "dim":
        photo = photo // 6
    elif look == "half in shadow":
        photo[:, :225] //= 5
    elif look == "small":
        photo = resized(photo, scale)
    elif look == "close-up":
        photo, corner = photo[55:185, 165:285], (165, 55)
    found = hw.load("face-wild").detect(photo)
    assert found.labels.tolist() == ["face"]
    np.testing.assert_allclose(found.landmarks[0, :2] / scale + corner, [(203, 101), (247, 103)], atol=8)
