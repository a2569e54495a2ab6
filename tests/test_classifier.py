import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pictures import ALT2, astronaut
from PIL import Image
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils import estimator_checks
from tqdm import tqdm

import haarwolf as hw
from haarwolf import _archive
from haarwolf.classifier import View
from haarwolf.classifier.fitting import Fitter
from haarwolf.classifier.samples import Samples
from haarwolf.classifier.views import Describer
from haarwolf.features.histograms import Prepared
from haarwolf.search import Stage

QUICK = [Stage(3, 2)]
SMALL = [View(24, 2)]
TEXTURES = {"brick": data.brick(), "grass": data.grass(), "gravel": data.gravel()}


def patches(counts, seed, side=32):
    rng = np.random.default_rng(seed)
    labels = np.repeat(list(TEXTURES)[-len(counts) :], counts)
    corners = rng.integers(0, 512 - side, (len(labels), 2))
    return [
        TEXTURES[name][y : y + side, x : x + side] for name, (y, x) in zip(labels, corners, strict=True)
    ], labels


def classifier(views=SMALL, **settings):
    return hw.LBPClassifier(views, **{"stages": QUICK, "mirror": False, **settings})


@pytest.fixture(scope="module")
def model():
    return classifier("auto", mirror="auto").fit(*patches([20] * 3, 0, 64))


def test_twenty_images_a_class_are_enough_and_textures_get_texture_views(model):
    assert model.score(*patches([50] * 3, 1, 64)) > 0.95
    assert model.mirror_
    assert {view.grid for view in model.views_} == {1}


def test_classes_that_differ_by_side_get_a_grid_and_no_mirror():
    rng = np.random.default_rng(0)
    images = rng.integers(0, 255, (60, 32, 32), np.uint8)
    images[:30, 8:24, 4:14] = images[30:, 8:24, 18:28] = 128
    labels = np.arange(60) < 30
    fitted = classifier("auto", mirror="auto").fit(images[::2], labels[::2])
    assert not fitted.mirror_
    assert fitted.score(images[1::2], labels[1::2]) == 1


@pytest.mark.parametrize("counts", [[40, 15], [30, 20, 10]])
def test_uncompressed_it_is_scikit_learns_svm(counts):
    (images, labels), (unseen, _) = patches(counts, 0, 24), patches([50] * len(counts), 1, 24)
    fitted, histograms = classifier(compress=False).fit(images, labels), hw.LBPHistograms(24, 2)
    features = histograms.transform(images)
    distances = ((features[:, np.newaxis] - features) ** 2).sum(axis=2)
    gamma = fitted.best_params_["gamma"] / np.median(distances[distances > 0])
    svm = SVC(C=fitted.best_params_["C"], gamma=gamma, class_weight="balanced", decision_function_shape="ovo")
    decisions = svm.fit(features, labels).decision_function(histograms.transform(unseen))
    assert fitted.n_vectors_ == len(svm.support_)
    # The log-odds of the first and the last class are a straight line in the SVM's worst margins.
    logs = np.log(fitted.predict_proba(unseen))
    expected = -decisions if len(counts) == 2 else decisions[:, :2].min(axis=1) + decisions[:, 1:].max(axis=1)
    assert np.corrcoef(logs[:, 0] - logs[:, -1], expected)[0, 1] > 0.9999


@pytest.mark.parametrize("classes", [2, 3])
def test_compression_keeps_accuracy_and_confidences_are_calibrated(classes):
    training, (images, labels) = patches([400] * classes, 0, 24), patches([700] * classes, 1, 24)
    small, full = (
        classifier([View(24, 1)], compress=compress, unknown=False).fit(*training)
        for compress in (True, False)
    )
    guesses, confidences = small.classify(images)
    assert small.n_vectors_ <= full.n_vectors_ / 2
    assert np.mean(guesses == labels) > full.score(images, labels) - 0.015
    for part in np.array_split(np.argsort(confidences), 3):
        assert confidences[part].mean() == pytest.approx(np.mean((guesses == labels)[part]), abs=0.06)


def test_compression_that_costs_accuracy_is_dropped():
    # Random labels on ten features can only be learnt by heart, which a few vectors cannot do.
    images, labels = shifted_noise(120)
    fitted = classifier([View(24, 1, 8, 1, "uniform")], stages=[Stage(8, 3)]).fit(images, labels)
    assert fitted.n_vectors_ > 32
    assert fitted.score(images, labels) > 0.95


def shifted_noise(count):
    """Four crops of each random picture, which has a random label."""
    images = np.random.default_rng(0).integers(0, 255, (count, 24, 27), np.uint8)
    return np.vstack([images[..., x : x + 24] for x in range(4)]), np.arange(4 * count) % 2


def test_groups_keep_crops_of_one_image_out_of_validation():
    crops = shifted_noise(60)
    assert classifier().fit(*crops).validation_score_ > 0.9
    with pytest.warns(UserWarning, match="learnt nothing"):
        assert classifier().fit(*crops, groups=np.tile(np.arange(60), 4)).validation_score_ < 0.7


def test_a_rare_class_is_not_given_up():
    training, (rare, _) = patches([400, 12], 0, 16), patches([0, 200], 1, 16)
    recalls = [
        np.mean(classifier([View(16, 1)], class_weight=weight).fit(*training).predict(rare) == "gravel")
        for weight in ("balanced", None)
    ]
    assert recalls[0] > max(0.5, recalls[1])


def test_images_past_the_working_set_still_count():
    def samples(seed):
        images, names = patches([500] * 3, seed, 24)
        labels = np.unique(names, return_inverse=True)[1]
        return Samples([Prepared(image.copy()) for image in images], labels, np.arange(len(labels)), False)

    def svm(working_set):
        fitter = Fitter(training, describer, {"C": 10, "gamma": 1}, working_set, np.random.default_rng(0), 1)
        return fitter.fit(False, tqdm(disable=True)).svm

    training, test, describer = samples(0), samples(1), Describer((24, 24), (View(24, 1),), True, False)
    whole, bounded, rows = svm(1500), svm(750), describer(test.images, 1)
    assert bounded.n_vectors_ > 0.85 * whole.n_vectors_
    assert bounded.score(rows, test.labels) > whole.score(rows, test.labels) - 0.015


def test_the_papers_descriptor_is_one_histogram_of_counts():
    fitted = classifier("paper", mirror="auto", compress=False).fit(*patches([20] * 3, 0, 64))
    assert fitted._summary()["features"] == 256
    assert fitted._to_state()["svm_vectors"][0].sum() == pytest.approx(64 * 64)
    assert fitted.score(*patches([30] * 3, 1, 64)) > 0.9


def test_a_seed_gives_one_model_on_any_threads():
    one, many = (classifier(n_jobs=n_jobs).fit(*patches([20] * 3, 0))._to_state() for n_jobs in (1, 3))
    assert all(np.array_equal(one[name], many[name]) for name in one)


def test_saving_pickling_and_threads_change_no_confidence(model, tmp_path):
    images = patches([4] * 3, 2, 70)[0]
    hw.save(model, tmp_path / "model.npz")
    copies = [hw.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)), *[model] * 14]
    with ThreadPoolExecutor(8) as pool:
        for confidences in pool.map(lambda copy: copy.predict_proba(images), copies):
            np.testing.assert_allclose(confidences, model.predict_proba(images), atol=1e-6)
    assert model.predict([]).shape == (0,)


def test_the_first_file_format_still_opens():
    assert hw.load(Path(__file__).parent / "models/classifier-v1.npz").score(*patches([20] * 3, 5, 64)) > 0.9


def test_a_damaged_model_is_refused_or_works(model):
    rng, refused, images = np.random.default_rng(0), 0, patches([1], 0)[0]
    for name, array in model._to_state().items():
        mutants = [None, array.astype("U3"), array[np.newaxis], np.zeros_like(array), array.ravel()[:0]]
        if array.dtype.kind in "if":
            limits = (np.iinfo if array.dtype.kind == "i" else np.finfo)(array.dtype)
            mutants += [
                -array,
                np.full_like(array, limits.max),
                np.where(rng.random(array.shape) < 0.5, array, 1),
            ]
        for mutant in mutants:
            state = {"haarwolf_kind": np.array("LBPClassifier"), **model._to_state(), name: mutant}
            file = io.BytesIO()
            _archive.write_arrays(
                {key: np.asarray(value) for key, value in state.items() if value is not None}, file
            )
            try:
                with np.errstate(all="ignore"):
                    confidences = hw.load(file.getvalue()).predict_proba(images)
            except ValueError:
                refused += 1
            else:
                assert np.isfinite(confidences).all(), name
    assert refused > 60


@pytest.fixture(scope="module")
def framing_model():
    """Tells the astronaut's portrait from itself shifted by an eighth or zoomed by a third."""
    rng, images = np.random.default_rng(0), []
    framings = {"right": (0, 0, 1), "east": (20, 0, 1), "west": (-20, 0, 1), "south": (0, 20, 1)}
    framings |= {"north": (0, -20, 1), "wide": (0, 0, 1.35), "tight": (0, 0, 0.72)}
    labels = ["right"] * 90 + list(framings) * 6
    for label in labels:
        x, y, zoom = framings[label] + rng.normal(0, [2, 2, 0.05])
        # The face is off centre, so a wrong turn of that offset would show.
        box = np.array([245 + x, 135 + y] * 2) + zoom * np.array([-85, -95, 85, 95])
        images.append(Image.fromarray(astronaut()).resize((68, 76), Image.BICUBIC, tuple(box)))
    return classifier([View(48, 6, radius=2)]).fit(images, labels)


@pytest.mark.parametrize("path", [ALT2, "face"], ids=["alt2", "face"])
@pytest.mark.parametrize(("zoom", "angle"), [(1, 0), (0.6, 0), (1.5, 40)])
def test_boxes_are_framed_as_the_training_images(framing_model, path, zoom, angle):
    cascade = hw.load(path)
    picture = Image.fromarray(astronaut()[:300, 50:400]).resize((round(350 * zoom), round(300 * zoom)))
    picture = picture.rotate(angle, Image.BICUBIC, expand=True)
    found = cascade.detect(picture, min_size=70 * zoom, angles=[angle])
    labels, confidences = framing_model.classify_boxes(picture, found.frames[:1], cascade, found.angles[:1])
    assert labels.tolist() == ["right"]
    assert confidences[0] > 0.5


def test_any_box_gives_an_answer_or_a_clear_error(model):
    cascade, image = hw.load(ALT2), TEXTURES["brick"]
    boxes = [[100, 100, 64, 64], [-30, 480, 64, 64], [9000, -9000, 5, 5], [0, 0, 2e9, 2e9], [512, 512, 1, 1]]
    with pytest.warns(UserWarning, match="finds nothing"):
        labels, _ = model.classify_boxes(image, boxes, cascade, [0, 0, 10, 45, 0])
    assert labels[0] == "brick"
    assert model.classify_boxes(image, [], cascade)[0].shape == (0,)
    for bad in [[0, 0, 0, 5]], [[0, 0, np.nan, 5]], [1, 2, 3]:
        with pytest.raises(ValueError, match="boxes"):
            model.classify_boxes(image, bad, cascade)


@pytest.mark.parametrize(
    ("settings", "labels", "groups", "message"),
    [
        ({}, "aaaaaa", None, "2 to 100 classes"),
        ({}, "aaaabb", None, "'b' has 2 image"),
        ({}, "aaabbb", "xyzvvv", "'b' has 3 image.* in 1 group"),
        ({}, "aabb", None, "labels must have one entry"),
        ({}, "aaabbb", "xy", "groups must have one entry"),
        ({"views": "face"}, "aaabbb", None, "views must be"),
        ({"views": [View(256, 64)]}, "aaabbb", None, "past the limit"),
        ({"mirror": "yes"}, "aaabbb", None, "mirror must be"),
    ],
)
def test_mistakes_are_named(settings, labels, groups, message):
    with pytest.raises(ValueError, match=message):
        classifier(**settings).fit(patches([6], 0)[0], list(labels), groups and list(groups))


def test_the_least_that_can_be_given_trains():
    fitted = classifier("auto").fit(np.zeros((6, 1, 1), np.uint8), [0, 0, 0, 1, 1, 1])
    np.testing.assert_allclose(fitted.predict_proba([astronaut()]), 0.5, atol=0.05)


def test_it_works_inside_scikit_learn(model):
    assert cross_val_score(classifier([View(32, 1)]), *patches([20] * 3, 0), cv=2).mean() > 0.8
    with pytest.raises(NotFittedError):
        clone(model).predict([astronaut()])


# The other checks feed tables of numbers, and these estimators take images.
@pytest.mark.parametrize("estimator", [hw.LBPClassifier(), hw.LBPHistograms()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "no_attributes_set_in_init",
        "do_not_raise_errors_in_init_or_set_params",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "mixin_order",
    ],
)
def test_scikit_learn_checks(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


def test_the_bundled_model_is_small_and_labels_the_astronaut():
    cascade, model = hw.load(ALT2), hw.load("gender-lbp")
    assert model.classify_boxes(astronaut(), cascade.detect(astronaut()).frames[:1], cascade)[0] == "female"
    assert (Path(hw.__file__).parent / "models/gender-lbp.npz").stat().st_size < 2e6
