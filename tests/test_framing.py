"""A dense detector finds its objects however the picture is framed."""

import pickle

import numpy as np
import pytest
from framings import answers, cropped, scaled, stitched, without_framing
from PIL import ImageDraw
from saved_answers import MODELS
from shapes import draw_disc, scene, trays
from yolo_reference import YoloOnnx

import haarwolf as hw


@pytest.fixture(scope="module")
def detector():
    """A tiny network that has learnt `trays(30, 0)`."""
    return hw.load(MODELS / "detector-dense-v4.npz")


def on_a_table(photo):
    table = scene(np.random.default_rng(len(photo.image.getcolors(10**6))), (40, 30)).resize(photo.image.size)
    small = scaled(photo, 1 / 3)
    table.paste(small.image, small.image.size)
    return small.replace(image=table, boxes=small.boxes + np.array([*small.image.size, 0, 0]))


FRAMINGS = {
    "side by side": lambda photos: [stitched(photos[:3], 3), stitched(photos[3:6], 3)],
    "a strip": lambda photos: [stitched(photos[:7], 7)],
    "a large scan": lambda photos: [stitched(photos[:36], 6)],
    "far": lambda photos: [scaled(stitched(photos[:9], 3), 1 / 3)],
    "far in other surroundings": lambda photos: map(on_a_table, photos[:8]),
    "cropped": lambda photos: [cropped(photo, 1 / 4) for photo in photos[:12]],
    "near": lambda photos: [scaled(cropped(photo, 1 / 3), 3) for photo in photos[:12]],
}


def f1(model, photos):
    return answers(model, photos)[0]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_objects_are_found_in_any_framing(detector, framing):
    photos = list(FRAMINGS[framing](list(trays(36, 1))))
    assert f1(without_framing(detector), photos) + 0.1 < f1(detector, photos) > 0.85


def test_a_new_training_gives_a_model_that_does_so():
    detector = hw.train_detector(trays(20, 2), effort=0.06)
    assert f1(detector, FRAMINGS["far"](list(trays(9, 3)))) > 0.85


def test_usual_and_empty_photos_are_seen_at_the_working_size(detector):
    fixed = without_framing(detector)
    for photo in trays(12, 4) + trays(4, 5, objects=0):
        np.testing.assert_equal(vars(detector.detect(photo.image)), vars(fixed.detect(photo.image)))


def test_the_choice_does_not_depend_on_threads_thresholds_or_the_instruction_set(
    detector, simd_level, monkeypatch
):
    picture = stitched(list(trays(6, 1)), 3).image
    found = [detector.detect(picture, n_jobs=3), detector.detect(picture, min_score=0, n_jobs=1)]
    monkeypatch.delenv("HAARWOLF_SIMD")
    expected = pickle.loads(pickle.dumps(detector)).detect(picture, n_jobs=1)
    for each in found:
        np.testing.assert_equal(each[each.scores >= detector.thresholds(each)].boxes, expected.boxes)


@pytest.mark.parametrize("limits", [{"min_size": 12}, {"min_size": 25}, {"max_size": 90}])
def test_limits_on_the_size_do_not_stop_it(detector, limits):
    photo = stitched(list(trays(9, 1)), 3)
    assert len(detector.detect(photo.image, **limits)) == pytest.approx(len(photo.boxes), rel=0.1)


def test_a_video_keeps_the_scale_of_an_earlier_frame_and_follows_a_change(detector):
    near, far = trays(1, 6)[0], scaled(stitched(list(trays(9, 1)), 3), 1 / 3)
    counts = [len(frame.found) for frame in hw.detect_video(detector, [far.image] * 3 + [near.image] * 30)]
    assert counts[:3] == pytest.approx([len(far.boxes)] * 3, rel=0.1) and counts[-1] == len(near.boxes)
    framed = detector.framed_like(near.image)
    assert len(framed.detect(far.image)) == len(without_framing(detector).detect(far.image))
    kept = detector.framed_like(far.image).framed_like(trays(1, 5, objects=0)[0].image)
    assert len(kept.detect(far.image)) == counts[0]


def test_augment_scale_finds_objects_far_larger_than_those_of_its_photos(tmp_path):
    def with_discs(seed, factor):
        rng = np.random.default_rng(seed)
        picture, boxes = scene(rng, (120, 120)).resize((120 * factor,) * 2), []
        for corner in (5, 5), (65, 65):
            boxes.append(factor * np.array([*rng.integers(25, size=2) + corner, 24, 24]))
            draw_disc(picture, boxes[-1].tolist(), "red")
        ImageDraw.Draw(picture).rectangle(np.multiply([80, 20, 100, 40], factor).tolist(), "white")
        return hw.Photo(np.asarray(picture), boxes)

    model = hw.train_detector(
        hw.Dataset(with_discs(at, 1) for at in range(20)), effort=0.1, augment=["scale"]
    )
    hw.save(model, tmp_path / "model.onnx")
    for factor in 1, 3, 9:
        photos = hw.Dataset(with_discs(at, factor) for at in range(20, 24))
        for each in without_framing(model), YoloOnnx(tmp_path / "model.onnx"):
            assert hw.evaluate(each, photos).ap50 > 0.9
