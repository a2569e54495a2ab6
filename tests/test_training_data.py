"""What the trainers learn from, what they validate on, and what they say about it."""

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pictures import astronaut, backgrounds, signs
from PIL import Image

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf.cli import main
from haarwolf.training.cascade import mining
from haarwolf.training.cascade.run import Run
from haarwolf.training.cascade.scenes import Scene, Scenes
from haarwolf.training.cascade.threshold import choose_threshold
from haarwolf.training.cascade.validation import HeldOutScores, score_held_out
from haarwolf.training.hold_out import hold_out_photos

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


@pytest.fixture
def runs(monkeypatch):
    """Each stage's run, and its pool of negatives."""
    boost, seen = Run._boost, []
    monkeypatch.setattr(Run, "_boost", lambda run: seen.append((run, run.pool)) or boost(run))
    return seen


@pytest.mark.parametrize("each", [1, 2, 3, 8, 16, 64])
@pytest.mark.parametrize("photos", [2, 5, 16, 100, 5000])
def test_about_an_eighth_of_the_photos_is_held_out(photos, each):
    assert hold_out_photos([each] * photos).sum() == max(1, round(photos / 8))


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


def test_a_held_out_photo_is_neither_cut_nor_mined(runs, monkeypatch):
    pairs = [np.hstack(IMAGES[index : index + 2]) for index in range(0, 40, 2)]
    boxes = [np.vstack([BOXES[index], BOXES[index + 1] + [96, 0, 0, 0]]) for index in range(0, 40, 2)]
    mine, mined = mining._mine, set()
    monkeypatch.setattr(
        mining,
        "_mine",
        lambda scanner, visit, threads: mined.add(id(visit[0].image)) or mine(scanner, visit, threads),
    )
    train(pairs, boxes)
    windows = runs[0][0]._windows
    held = {id(photo.image) for photo in windows.held_out_objects}
    assert len(held) == 2 and mined == set(map(id, pairs)) - held
    assert len(windows.positives) == 9 * len(windows.held_out)


def test_the_objects_of_a_single_photo_are_split(runs):
    boxes = np.vstack([box + np.array([96 * index, 0, 0, 0]) for index, box in enumerate(BOXES[:16])])
    with pytest.warns(UserWarning, match="all the objects are in one photo"):
        train([np.hstack(IMAGES[:16])], [boxes])
    assert [len(photo.boxes) for photo in runs[0][0]._windows.held_out_objects] == [2]


def test_photos_alone_train_a_cascade_that_finds_unseen_objects():
    recall, false = hw.evaluate(train(PHOTOS, stages=8), *signs(30, seed=2)).at_cut_off
    assert recall >= 0.75 and false <= 3


@pytest.mark.parametrize(
    "marked_as", ["ignore", "left-out box", "box on a copy", "box on a background", None]
)
def test_marked_regions_are_not_mined(marked_as, runs):
    """The region alone is bright, so a bright negative is from there."""
    dark, region = [image // 3 for image in IMAGES], [20, 100, 150, 60]
    scene = np.hstack([np.vstack(dark[:2]), np.vstack(dark[2:4])])
    scene[100:160, 20:170] += 170
    photos, extras = [hw.Photo(image, boxes) for image, boxes in zip(dark, BOXES, strict=True)], None
    if marked_as == "ignore":
        photos.insert(0, hw.Photo(scene, [], ignore=[region]))
    elif marked_as == "left-out box":
        photos.insert(0, hw.Photo(scene, [region]))
    elif marked_as == "box on a copy":
        photos[:0] = [hw.Photo(scene, []), hw.Photo(scene.copy(), [region])]
    else:
        extras = hw.Dataset([hw.Photo(scene, [region] if marked_as else [])])
    train(hw.Dataset(photos), extras)
    assert ((runs[0][1] > 128).mean(axis=(1, 2)).max() < 0.35) == bool(marked_as)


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
    words = [
        "train-detector",
        str(tmp_path),
        "-o",
        str(tmp_path / "m.xml"),
        "--window",
        "12",
        "--stages",
        "3",
    ]
    with pytest.warns(UserWarning, match="learnt next to nothing"):
        train(tmp_path, stages=3)
    first, *_ = CliRunner().invoke(main, words).stderr.splitlines()
    assert first.startswith("Read") and "split train: 30 photos, 30 objects" in first
