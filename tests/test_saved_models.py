"""A saved model fixes its answers.

The files in ``models`` stand for those that users have saved, and ``models/answers`` holds what they found
when they were released. Never make either anew.
"""

import io

import numpy as np
import pytest
from pictures import ALT2
from saved_answers import ANSWERS, INSPECTOR, MODELS, NETWORK_CLASSIFIER, answers_of, whole_image_answers
from skimage import data

import haarwolf as hw
from haarwolf import _archive, _core

SAMPLES = {path.name: path for kind in ("cascade", "detector") for path in MODELS.glob(f"{kind}-*")}
SAMPLES[ALT2.name] = ALT2


def assert_answers_as_recorded(detector, name):
    answers = answers_of(detector)
    with np.load(ANSWERS / f"{SAMPLES[name].stem}.npz") as recorded:
        assert answers.keys() == set(recorded)
        for key, expected in recorded.items():
            if expected.dtype.kind == "U":
                assert answers[key].tolist() == expected.tolist(), key
            else:
                # Each system's exp and log may differ in their last bit.
                np.testing.assert_allclose(answers[key], expected, rtol=1e-6, atol=1e-9, err_msg=key)


def with_arrays(model, **arrays):
    file = io.BytesIO()
    header = {"haarwolf_kind": np.array(type(model).__name__), "haarwolf_task": np.array("detect")}
    _archive.write_arrays({**header, **model._to_state(), **arrays}, file, False)
    return hw.load(file.getvalue())


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_a_sample_answers_as_it_did_also_when_saved_again(name, tmp_path):
    detector = hw.load(SAMPLES[name])
    assert_answers_as_recorded(detector, name)
    hw.save(detector, tmp_path / "again.npz")
    assert_answers_as_recorded(hw.load(tmp_path / "again.npz"), name)


@pytest.mark.parametrize(
    ("old", "first_with_tuning"),
    [("cascade-haar-v1.npz", "cascade-v3.npz"), ("detector-v1.npz", "detector-v3.npz")],
)
def test_a_file_without_tuning_gets_that_of_its_time_whatever_new_models_get(
    old, first_with_tuning, tmp_path
):
    def tuning(path):
        with np.load(path) as archive:
            return {name: float(archive[name]) for name in archive if name.startswith("tuning_")}

    hw.save(hw.load(SAMPLES[old]), tmp_path / "again.npz")
    assert not tuning(SAMPLES[old])
    assert tuning(tmp_path / "again.npz") == tuning(SAMPLES[first_with_tuning]) != {}


@pytest.mark.parametrize("framing", ["far", "near", "surroundings"])
@pytest.mark.parametrize("name", ["detector-dense-v4", "detector-dense-v5"])
def test_a_sample_chooses_its_scale_as_it_did(name, framing):
    found = hw.load(SAMPLES[f"{name}.npz"]).detect(ANSWERS / f"trays-{framing}.png")
    with np.load(ANSWERS / f"{name}-framed.npz") as recorded:
        np.testing.assert_allclose(np.c_[found.frames, found.scores], recorded[framing], rtol=1e-6)


@pytest.mark.parametrize(("name", "family"), [("face", "cascade"), ("face-wild", "two-step")])
def test_a_file_names_its_family_and_holds_its_tuning(name, family, tmp_path):
    hw.save(hw.load(name), tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as archive:
        assert (archive["haarwolf_version"], archive["family"]) == (_archive.VERSION, family)
        assert set(_core.default_tuning(family)) < set(archive)


@pytest.mark.parametrize("name", sorted(_core.default_tuning("cascade")))
def test_each_stored_value_steers_a_cascade(name, tmp_path):
    cascade = hw.load("face")
    changed = {"tuning_contrast_floor": 30.0, "tuning_refine_share": 1.0, "tuning_refine_stages": 1.0}
    changed |= {
        "tuning_nested_area_ratio": 1e6,
        "tuning_nested_score": 1e6,
        "tuning_nested_threshold_ratio": 1e6,
    }
    if name == "tuning_refine_share":
        cascade = with_arrays(cascade, tuning_refine_stages=np.array(100.0))
    other = with_arrays(cascade, **{name: np.array(changed.get(name, 1.9 * cascade._to_state()[name]))})

    def scores(model):
        return model.detect(ANSWERS / "faces.png", min_score=-np.inf).scores.tolist()

    assert scores(other) != scores(cascade)
    hw.save(other, tmp_path / "other.xml")
    np.testing.assert_allclose(scores(hw.load(tmp_path / "other.xml")), scores(other), rtol=1e-4)


@pytest.mark.parametrize("name", sorted(_core.default_tuning("two-step")))
def test_each_stored_value_steers_a_two_step_detector(name):
    def scores(model, picture):
        runs = ((model, {}), (model, {"min_size": 60}), (model.thorough(), {}))
        return [own.detect(picture, min_score=0, **settings).scores.tolist() for own, settings in runs]

    def steers(model, picture):
        # These two share one limit, so each binds only while the other is strict.
        limits = {"tuning_tile_proposals": np.array(1.0), "tuning_windows_per_proposal": np.array(1e6)}
        if name in limits:
            model = with_arrays(model, **limits)
        before = scores(model, picture)
        for value in (0.02, 0.95, 1.0, 10.0, 100.0):
            try:
                other = with_arrays(model, **{name: np.array(value)})
            except ValueError:
                continue
            if scores(other, picture) != before:
                return True
        return False

    assert steers(hw.load(SAMPLES["detector-v3.npz"]), ANSWERS / "drawn.png") or steers(
        hw.load("face-wild"), data.astronaut()
    )


@pytest.mark.parametrize("name", ["cascade-v3.npz", "detector-v3.npz"])
def test_a_file_that_lacks_a_value_or_holds_a_wild_one_is_refused(name):
    model = hw.load(SAMPLES[name])
    state = model._to_state()
    for key in [key for key in state if key.startswith("tuning_")]:
        with pytest.raises(ValueError, match=key):
            model._from_state({other: array for other, array in state.items() if other != key})
        for value in (np.nan, 1e300, -1e300):
            with pytest.raises(ValueError, match=key):
                model._from_state({**state, key: np.array(value)})


@pytest.mark.parametrize(
    "name", ["cascade-haar-v1.npz", "detector-v1.npz", "detector-dense-v3.npz", "detector-dense-v4.npz"]
)
def test_a_pickle_of_an_earlier_version_still_opens(name):
    """Such a pickle is this call with the arrays of the file."""
    unpickle = hw.Cascade._from_state if name.startswith("cascade") else hw.Detector
    with np.load(SAMPLES[name]) as archive:
        assert_answers_as_recorded(unpickle(dict(archive)), name)


def test_a_file_says_its_task_and_one_for_another_task_is_refused(tmp_path):
    hw.save(model := hw.load(SAMPLES["detector-dense-v3.npz"]), tmp_path / "again.npz")
    with np.load(tmp_path / "again.npz") as archive:
        assert archive["haarwolf_task"] == "detect"
    with pytest.raises(ValueError, match="segment"):
        with_arrays(model, haarwolf_task=np.array("segment"))


def test_the_classifier_and_the_inspector_answer_as_they_did_also_when_saved_again(simd_level, tmp_path):
    models = [hw.load(path) for path in (NETWORK_CLASSIFIER, INSPECTOR)]
    for index, model in enumerate(models):
        hw.save(model, tmp_path / f"{index}.npz")
    for own in models, map(hw.load, sorted(tmp_path.iterdir())):
        answers = whole_image_answers(*own)
        with np.load(ANSWERS / "whole-images-v5.npz") as recorded:
            for key, expected in recorded.items():
                np.testing.assert_allclose(answers[key], expected, rtol=1e-5, atol=1e-9, err_msg=key)


def test_an_unknown_family_is_named():
    with pytest.raises(ValueError, match="'sparse' is not a family"):
        with_arrays(hw.load(SAMPLES["detector-v3.npz"]), family=np.array("sparse"))


def test_the_core_reads_arrays_as_numpy_does():
    rng = np.random.default_rng(0)
    extras = {
        kind: (100 * rng.random((2, 3, 4))).astype(kind)
        for kind in ("?", "u1", "i1", "i2", "i4", "i8", "f4", "f8")
    }
    extras |= {
        "turned": np.asfortranarray(extras["f4"]),
        "none": np.zeros((0, 2)),
        "texts": np.array(["", "größe 🐺"]),
    }
    read = with_arrays(hw.load(SAMPLES["detector-dense-v3.npz"]), **extras)._to_state()
    for name, array in extras.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
