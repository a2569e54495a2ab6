"""Figures that can be trusted: which photos give them, and what is said when they flatter."""

import re
import warnings

import numpy as np
import pytest
from PIL import Image
from saved_answers import MODELS
from shapes import discs, draw_disc, scene, trays

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf.datasets.grouping import near_groups
from haarwolf.datasets.record import PhotoRecord
from haarwolf.datasets.survey import survey_photos
from haarwolf.learning.hold_out import hold_out_photos
from haarwolf.training.material import gather_material

pytestmark = pytest.mark.filterwarnings("ignore:the detector learnt next to nothing")
# It has learnt `trays(30, 0)`.
SAVED = MODELS / "detector-dense-v4.npz"


def clip(seed, frames):
    """The camera pans slowly, while a disc rolls."""
    rng, photos = np.random.default_rng(seed), []
    whole = scene(rng, (200, 96))
    for frame in range(frames):
        picture, box = whole.crop((frame, 0, frame + 128, 96)), [10 + 3 * frame, 10 + 9 * seed, 30, 30]
        draw_disc(picture, box, "red")
        noisy = (np.asarray(picture) + rng.normal(0, 3, (96, 128, 3))).clip(0, 255)
        photos.append(hw.Photo(np.uint8(noisy), [box], origin=f"clip {seed}"))
    return photos


def groups_of(photos):
    return near_groups(photos, survey_photos(photos, 1, Monitor(False)))


def material_of(photos, validation=None, start=None):
    record = PhotoRecord.of_model(start)
    return gather_material(hw.Dataset(photos), validation, None, record, 0, 1, Monitor(False))


@pytest.mark.parametrize("count", [10, 48, 400])
def test_the_held_out_photos_are_as_crowded_as_the_rest(count):
    for seed in range(10):
        objects = np.random.default_rng(seed).lognormal(4, 0.7, count).astype(int)
        held = objects[hold_out_photos(objects, share=0.1)]
        assert len(held) == round(count / 10)
        assert np.quantile(objects, 0.35) <= held.mean() <= 1.15 * objects.mean()


def test_the_frames_of_a_clip_stay_on_one_side_in_any_order():
    photos = [photo for seed in range(5) for photo in clip(seed, 20)]
    material = material_of([photos[at] for at in np.random.default_rng(0).permutation(100)])
    trained, held = ({photo.origin for photo in part.data} for part in (material.training, material.held_out))
    assert held and not held & trained


def test_a_fixed_camera_s_photos_differ_by_their_objects():
    assert len(set(groups_of(trays(30, 0, objects=1)))) >= 26


def test_a_mirrored_or_turned_copy_joins_its_photo():
    photos = list(discs(10, 0))
    mirrored = [
        hw.Photo(
            p.image[:, ::-1],
            p.boxes * [-1, 1, 1, 1] + [128, 0, 0, 0] - p.boxes[:, 2:3] * [1, 0, 0, 0],
            p.labels,
        )
        for p in photos
    ]
    turned = [
        hw.Photo(np.rot90(p.image), [[y, 128 - x - w, h, w] for x, y, w, h in p.boxes], p.labels)
        for p in photos
    ]
    assert groups_of(photos + mirrored + turned).tolist() == [*range(10)] * 3


def test_one_clip_alone_gives_figures_that_are_called_too_high():
    with pytest.warns(UserWarning, match="all alike.*too high"):
        assert len(material_of(clip(0, 20)).held_out) == 2
    with pytest.warns() as caught:
        hw.train_cascade(hw.Dataset(clip(0, 20)), window=(12, 12), stages=1)
    assert any("all alike" in str(each.message) for each in caught)


def test_validation_photos_from_a_training_clip_are_left_out():
    first, second = clip(0, 24), clip(3, 4)
    material = material_of(first[::2], hw.Dataset(first[1::2] + second))
    assert (len(material.training), len(material.held_out), material.may_learn_held_out) == (12, 4, False)
    with pytest.warns(UserWarning, match="near-duplicates of training photos.*too high"):
        material_of(first[::2], hw.Dataset(first[1::2]))


def test_going_on_holds_out_only_photos_that_the_old_model_never_saw():
    new = [photo.replace(origin="new") for photo in trays(9, 1)]
    material = material_of([*trays(30, 0), *new], start=hw.load(SAVED))
    assert [photo.origin for photo in material.held_out.data] == ["new"] * 3
    with pytest.warns(UserWarning, match="has learnt these photos.*too high"):
        material_of(trays(30, 0), start=hw.load(SAVED))


def test_the_model_learns_the_photos_that_it_held_out_but_never_a_validation_split():
    def weights(photos, **settings):
        return hw.train_detector(hw.Dataset(photos), effort=0.004, **settings)._to_state()["weights"]

    def darkened(photos, chosen):
        return [p.replace(image=p.image // 2) if p.origin in chosen else p for p in photos]

    photos, validation = discs(20, 0), hw.Dataset(discs(4, 1))
    held = {photo.origin for photo in material_of(photos).held_out.data}
    assert not np.array_equal(weights(photos), weights(darkened(photos, held)))
    other = hw.Dataset(darkened(validation, {photo.origin for photo in validation}))
    np.testing.assert_equal(weights(photos, validation=validation), weights(photos, validation=other))


def test_evaluate_knows_copies_of_training_photos_and_no_others():
    learnt, model = trays(30, 0), hw.load(SAVED)
    copies = [
        learnt[0].replace(boxes=learnt[0].boxes[:2], labels="red", rough_landmarks=False),
        hw.Photo(learnt[1].image.resize((240, 180)), learnt[1].boxes / 2, learnt[1].labels),
        hw.Photo(
            learnt[2].image.transpose(Image.Transpose.FLIP_TOP_BOTTOM),
            [[x, 360 - y - h, w, h] for x, y, w, h in learnt[2].boxes],
            learnt[2].labels,
        ),
    ]
    with pytest.warns(UserWarning, match="3 of 23 photos are copies"):
        hw.evaluate(model, hw.Dataset([*copies, *trays(20, 1)]))
    with warnings.catch_warnings(action="error"):
        hw.evaluate(model, trays(20, 1))
        other_objects = [
            p.replace(image=p.image.resize((240, 180)), boxes=p.boxes / 2, labels="red") for p in learnt[:3]
        ]
        hw.evaluate(model, hw.Dataset(other_objects))


def test_training_says_how_far_off_a_count_will_be(capsys):
    def carelessly_labelled(count, seed):
        """One disc in four has no box, so a count that sees them all is a third too high."""
        return hw.Dataset(hw.Photo(p.image, p.boxes[:6], p.labels[:6]) for p in trays(count, seed))

    detector = hw.train_detector(carelessly_labelled(50, 2), effort=0.02, start=SAVED, verbose=True)
    said = re.search(r"have 6.0 objects.* off by about ([\d.]+),.* up to (\d+)%", capsys.readouterr().err)
    excess = hw.evaluate(detector, carelessly_labelled(40, 3)).excess_counts().sum(axis=1)
    assert float(said[1]) == pytest.approx(np.abs(excess).mean(), abs=1) and np.abs(excess).mean() > 1
    assert abs(excess.sum()) / 240 < int(said[2]) / 100 < 0.7
