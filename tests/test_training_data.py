"""What the trainers learn from, what they validate on, and what they say about it."""

import re
from contextlib import nullcontext

import numpy as np
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from pictures import astronaut, backgrounds, signs
from PIL import Image

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf.learning.hold_out import hold_out_photos
from haarwolf.training.cascade.scenes import Scene, Scenes
from haarwolf.training.cascade.threshold import choose_threshold
from haarwolf.training.cascade.validation import HeldOutScores, score_held_out
from haarwolf.training.hold_out import hold_out_scenery

pytestmark = pytest.mark.filterwarnings("ignore:the threshold of", "ignore:the cascade learnt")

IMAGES, BOXES = signs(40, seed=0)
PHOTOS = hw.Dataset.from_lists(IMAGES, BOXES)
CROPS = [
    image[y : y + side, x : x + side]
    for image, ((x, y, side, _),) in zip(IMAGES, np.int_(BOXES), strict=True)
]
SCENES = backgrounds(12, seed=1)


def train(*data, **settings):
    return hw.train_cascade(*data, **{"window": (12, 12), "stages": 1, **settings})


def assert_same_model(model, other):
    np.testing.assert_equal(model._to_state(), other._to_state())


def write(folder, images):
    folder.mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index}.png")
    return folder


def write_table(path, indices):
    rows = [f"images/{index}.png," + ",".join(map(str, BOXES[index][0])) for index in indices]
    path.write_text("\n".join(["image,x,y,width,height", *rows]))


def first_trees(cascade):
    """They come before any threshold, so they follow from what was cut and mined alone."""
    return [cascade._to_state()[name].tolist() for name in ("rects", "thresholds", "leaves")]


def inverted(photos, chosen):
    pairs = zip(photos, chosen, strict=True)
    return hw.Dataset(photo.replace(image=255 - photo.image) if change else photo for photo, change in pairs)


@pytest.mark.parametrize("each", [1, 2, 3, 8, 16, 64])
@pytest.mark.parametrize("photos", [2, 5, 16, 100, 5000])
def test_about_a_tenth_of_the_photos_is_held_out(photos, each):
    assert hold_out_photos([each] * photos).sum() == max(1, round(photos / 10))


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 40), min_size=3, max_size=3), st.integers(0, 30)), min_size=1)
)
def test_copies_stay_together_and_every_class_is_trained_on(photos):
    counts, identities = (np.array(column) for column in zip(*photos, strict=True))
    held = hold_out_photos(counts, identities.tolist())
    assert not set(identities[held]) & set(identities[~held])
    assert (counts[~held].any(axis=0) == counts.any(axis=0)).all()
    total = counts.sum(axis=1)
    if len(set(identities[total > 0])) > 1:
        assert total[hold_out_photos(total, identities.tolist())].sum() > 0


def test_held_out_photos_and_backgrounds_are_neither_cut_nor_mined(capsys):
    scenes = hw.Dataset(hw.Photo(scene, []) for scene in SCENES)
    held, held_scenes = hold_out_photos([1] * len(PHOTOS)), hold_out_photos([0] * len(scenes))
    trees = first_trees(train(PHOTOS, scenes, verbose=True))
    said = capsys.readouterr().err
    assert re.search(r"learning 36 objects .* from 47 pictures.* of 4 held-out objects", said, re.DOTALL)
    assert first_trees(train(inverted(PHOTOS, held), inverted(scenes, held_scenes))) == trees
    assert first_trees(train(PHOTOS, inverted(scenes, np.roll(held_scenes, 1)))) != trees


def test_validation_photos_set_the_threshold_and_teach_no_tree():
    data, validation = PHOTOS[:30], PHOTOS[30:]
    cascade, other = (train(data, validation=own) for own in (validation, inverted(validation, [True] * 10)))
    assert first_trees(cascade) == first_trees(other)
    assert cascade.min_score != other.min_score


def test_the_validation_split_of_a_data_set_is_what_is_held_out(tmp_path):
    write(tmp_path / "images", IMAGES)
    write_table(tmp_path / "train.csv", range(27))
    write_table(tmp_path / "val.csv", range(27, 40))
    said = run("train-detector", tmp_path, "-o", tmp_path / "m.npz", "--window", 12, "--stages", 1).stderr
    assert re.search(
        r"Validating on .*13 photos.*learning 27 objects.*of 13 held-out objects", said, re.DOTALL
    )
    expected = train(PHOTOS[:27], validation=PHOTOS[27:])
    assert_same_model(hw.load(tmp_path / "m.npz"), expected)
    assert_same_model(train(tmp_path), expected)


def test_a_photo_whose_boxes_are_left_out_does_not_stand_for_the_held_out_objects(capsys):
    held = hold_out_photos([1] * 12)
    boxes = [[[5, 5, 80, 10]] if is_held else box for box, is_held in zip(BOXES, held, strict=False)]
    with pytest.warns(UserWarning, match="1 of 12 boxes are left out"):
        train(IMAGES[:12], boxes, verbose=True)
    assert "of 1 held-out objects" in capsys.readouterr().err


def test_the_subfolders_of_crops_are_not_classes():
    named = hw.Dataset.from_lists(CROPS, None, map(str, range(len(CROPS))))
    assert_same_model(train(named, SCENES), train(CROPS, None, SCENES))


def test_a_tenth_of_many_backgrounds_is_held_out_until_they_have_the_wanted_area():
    areas = np.full(3000, 160_000)
    assert [hold_out_scenery(areas, pixels).sum() for pixels in (0, 16e6, 60e6)] == [50, 100, 300]


def test_photos_alone_train_a_cascade_that_finds_unseen_objects():
    recall, false = hw.evaluate(train(PHOTOS, stages=8), *signs(30, seed=2)).at_cut_off
    assert recall >= 0.75 and false <= 3


@pytest.mark.parametrize(
    "marked_as", ["ignore", "left-out box", "box on a copy", "box on a background", None]
)
def test_marked_regions_are_not_mined(marked_as):
    """The scene is blank but for the far end of the region, and the other photos have no background."""
    scene, region = np.full((100, 500), 128, np.uint8), [0, 0, 300, 100]
    scene[:, :150] = SCENES[0][:100, :150]
    photos, extras = [hw.Photo(crop, [[0, 0, *crop.shape]]) for crop in CROPS], None
    if marked_as == "ignore":
        photos.insert(0, hw.Photo(scene, [], ignore=[region]))
    elif marked_as == "left-out box":
        photos.insert(0, hw.Photo(scene, [region]))
    elif marked_as == "box on a copy":
        photos[:0] = [hw.Photo(scene, []), hw.Photo(scene.copy(), [region])]
    else:
        extras = hw.Dataset([hw.Photo(scene, [region] if marked_as else [])])
    with pytest.raises(ValueError, match=r"no negatives.*blank") if marked_as else nullcontext():
        train(hw.Dataset(photos), extras)


def test_a_photo_given_as_a_background_changes_nothing(tmp_path):
    assert_same_model(train(PHOTOS, write(tmp_path / "copies", IMAGES)), train(IMAGES, BOXES))


def test_the_test_split_is_not_mined_when_its_folder_is_the_backgrounds(tmp_path):
    folder = write(tmp_path / "images", IMAGES)
    write_table(tmp_path / "train.csv", range(30))
    write_table(tmp_path / "test.csv", range(30, 40))
    with pytest.warns(UserWarning, match="10 of 40 backgrounds are passed over"):
        cascade = train(tmp_path / "train.csv", backgrounds=folder)
    assert_same_model(cascade, train(PHOTOS[:30]))


def test_arrays_in_opencvs_order_give_the_same_cascade():
    def tinted(images, order):
        return [np.dstack([image, image // 2, image // 4])[..., ::order] for image in images]

    rgb = train(tinted(IMAGES, 1), BOXES, tinted(SCENES, 1))
    assert_same_model(train(tinted(IMAGES, -1), BOXES, tinted(SCENES, -1), bgr=True), rgb)


def test_a_crop_that_is_also_a_background_is_refused(tmp_path):
    folder = write(tmp_path / "scenes", [*SCENES, CROPS[3]])
    with pytest.raises(ValueError, match=r"also given as objects: .*12\.png is images\[3\]"):
        train(CROPS, None, folder)


def test_a_few_damaged_backgrounds_are_named_and_passed_over(tmp_path):
    folder = write(tmp_path / "scenes", SCENES)
    whole = train(CROPS, None, folder)
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:900])
    with pytest.warns(UserWarning, match=r"1 of 13 backgrounds cannot be read.*cut\.png"):
        assert_same_model(train(CROPS, None, folder), whole)
    for index in range(5):
        (folder / f"{index}.png").write_bytes(b"")
    with pytest.raises(ValueError, match="6 of 13 backgrounds cannot be read"):
        train(CROPS, None, folder)


def test_a_left_out_crop_is_named_by_its_file(tmp_path):
    folder = write(tmp_path / "crops", [*CROPS, np.zeros((30, 30), np.uint8)])
    for images in (folder, sorted(folder.iterdir())):
        with pytest.warns(UserWarning, match=r"40\.png: it has next to no contrast"):
            train(images, None, SCENES)


def test_several_classes_need_a_choice():
    with pytest.raises(ValueError, match="even, odd"):
        train(hw.Dataset.from_lists(IMAGES, BOXES, ["even", "odd"] * 20))


@pytest.mark.parametrize("megapixels", [0.3, 3, 30])
def test_the_threshold_meets_its_rate_and_bears_a_stray_object(megapixels):
    """Of 300 false detections per megapixel with exponential scores, 0.3 score above log(1000)."""
    rng, clean, strayed = np.random.default_rng(0), [], []
    for _ in range(50):
        false = np.sort(rng.exponential(size=round(300 * megapixels)))[::-1]
        for results, scores in ((clean, false), (strayed, np.append(500, false))):
            results.append(choose_threshold(HeldOutScores(np.array([9.0]), scores, megapixels, megapixels)))
    assert np.median(clean) == pytest.approx(np.log(1000), rel=0.1)
    assert np.max(np.divide(strayed, clean)) < 1.4


def test_a_threshold_from_held_out_scenes_gives_its_rate_on_new_ones():
    """Blotches of noise fool `face` a few times per megapixel, and no two scenes are related."""
    cascade, rng = hw.load("face"), np.random.default_rng(0)

    def blotches(count):
        noise = rng.integers(0, 256, (count, 200, 200), np.uint8)
        return [np.asarray(Image.fromarray(small).resize((1000, 1000), Image.BICUBIC)) for small in noise]

    held_out = [Scene(image, 1000, 1000, np.empty((0, 4))) for image in blotches(60)]
    face = hw.Photo(astronaut(), cascade.detect(astronaut()).frames[:1])
    scores = score_held_out(cascade, [face], Scenes([], held_out), 1e-3, 2, Monitor(False))
    found = cascade.detect_many(blotches(80), min_score=0)
    new_scores = np.hstack([own.scores for own in found])
    assert len(new_scores) > 3 * 0.3 * 80
    assert 0.3 / 1.8 < np.sum(new_scores >= choose_threshold(scores)) / 80 < 0.3 * 1.8


def test_tiny_backgrounds_give_a_strict_threshold_and_a_warning():
    tiny = [scene[y : y + 16, x : x + 16] for scene in SCENES for y in (0, 70, 140) for x in (0, 70, 140)]
    with pytest.warns(UserWarning, match="strict guess"):
        cascade = train(CROPS, None, tiny, stages=8)
    unseen = np.hstack(backgrounds(12, seed=5))
    assert 20 * len(cascade.detect(unseen)) < len(cascade.detect(unseen, min_score=0))
    assert hw.evaluate(cascade, *signs(30, seed=2)).at_cut_off[0] > 0.5


def test_the_command_says_what_it_read_and_that_it_learnt_nothing(tmp_path):
    write(tmp_path / "images", backgrounds(40, seed=3))  # The boxes lie on nothing in particular.
    write_table(tmp_path / "train.csv", range(30))
    write_table(tmp_path / "test.csv", range(30, 40))
    with pytest.warns(UserWarning, match="learnt next to nothing"):
        train(tmp_path, stages=3)
    first, *_ = run("train-detector", tmp_path, "-o", tmp_path / "m.xml", "--stages", 1).stderr.splitlines()
    assert first.startswith("Read") and "split train: 30 photos, 30 objects" in first
