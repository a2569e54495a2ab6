"""What `blur` covers, and how."""

from dataclasses import replace

import numpy as np
import pytest
from blurring import is_hidden
from clips import FACE_PIXELS, pan, portrait, read_video, write_video
from PIL import Image
from shapes import disc_detector, discs

import haarwolf as hw
from haarwolf.covering.covers import new_track
from haarwolf.covering.paint import paint
from haarwolf.covering.rule import Rule
from haarwolf.media.video.painting import Plane

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def painted(samples, edges, is_ellipse, style):
    samples = samples.copy()
    paint(new_track(0, np.array(edges, float), is_ellipse), style, Plane(samples, 1, 0))
    return samples


@pytest.mark.parametrize("style", ["blur", "mosaic", "solid"])
@pytest.mark.parametrize("side", [40, 80, 1000])
def test_a_cover_keeps_at_most_sixteen_numbers_at_any_size(style, side, simd_level):
    # The picture is the cover with its soft edge.
    edge = side // 20
    whole, cell = side + 2 * edge, (side + 2 * edge) // 4
    noise = np.random.default_rng(0).integers(0, 256, (whole, whole), np.uint8)
    # Another picture with the same mean in each of 4x4 cells.
    other = noise.reshape(4, cell, 4, cell)[:, ::-1, :, ::-1].reshape(whole, whole)
    boxes = [[edge, edge, edge + side, edge + side], [-50, -50, -9, -9]]
    first, second = (painted(own, boxes, False, style)[edge:-edge, edge:-edge] for own in (noise, other))
    np.testing.assert_array_equal(first, second)
    if style == "mosaic":
        assert first[0, 0] == pytest.approx(noise[:cell, :cell].mean(), abs=0.51)


@pytest.mark.parametrize("is_ellipse", [False, True])
def test_a_cover_is_opaque_over_its_shape_and_fades_out_beyond(is_ellipse):
    result = painted(np.full((200, 300), 60000, np.uint16), [[50, 40, 250, 160]], is_ellipse, "solid")
    rows, columns = np.abs(np.indices(result.shape) + 0.5 - np.reshape([100, 150], (2, 1, 1)))
    radii = (np.hypot if is_ellipse else np.maximum)(rows / 60, columns / 100)
    assert not result[radii <= 1].any() and (result[radii > 1.15] == 60000).all()
    fading = result[100, 249:260].astype(int)
    assert (np.diff(fading) >= 0).all() and len(set(fading)) > 6


def test_a_face_gets_an_ellipse_and_anything_else_a_rectangle():
    class Two:
        def detect(self, image):
            return hw.Detections([[50, 50, 80, 100], [250, 50, 80, 100]], labels=["face", "plate"])

    result = hw.blur_image(Two(), np.full((200, 400), 255, np.uint8), style="solid") == 0
    for left, fill in (0, np.pi / 4), (200, 1):
        own = result[:, left : left + 200]
        assert own[45:155, 90].all() and own[100, 46:134].all()
        assert own.sum() / own.any(axis=0).sum() / own.any(axis=1).sum() == pytest.approx(fill, abs=0.02)


@pytest.mark.parametrize("box", [[0, 50, 40, 100], [160, 50, 40, 100], [0, 0, 200, 200]])
def test_a_face_that_the_edge_cuts_is_covered_up_to_the_edge(box):
    class Cut:
        def detect(self, image):
            return hw.Detections([box], labels=["face"])

    result = hw.blur_image(Cut(), np.full((200, 200), 255, np.uint8), style="solid")
    assert not result[box[1] : box[1] + box[3], 0 if box[0] == 0 else -1].any()


def test_a_rotated_box_is_covered_to_its_corners():
    box = np.array([[100.0, 100, 80, 20]])
    upright, rotated = (
        Rule(0, 0, 0).edges(hw.Detections(box, np.ones(1), np.array([angle]), box), (999, 999))
        for angle in (0, 90)
    )
    np.testing.assert_allclose(rotated - upright, [[30, -30, -30, 30]])


def test_unsure_boxes_get_more_padding_and_large_ones_a_higher_threshold():
    boxes = np.array([[0, 0, side, side] for side in (64.0, 64, 900, 900)])
    found = hw.Detections(boxes, np.array([1, 0.3, 0.3, 0.45]), np.zeros(4), boxes, np.array(["face"] * 4))
    assert Rule(0.27, 0.44, 0).passes(found).tolist() == [True, True, False, True]
    rule = Rule(0, 0, 0.5, hw.load("face-wild").uncertainties)
    sure, unsure = rule.edges(replace(found, frames=boxes + 99), (9999, 9999))[:2, 0]
    assert unsure < sure < 99 - 0.5 * 163


def test_a_weak_small_face_is_covered_however_strict_a_dense_detector_is():
    state = hw.load("face-accurate")._to_state()
    strict = hw.Detector(state | {"min_score": np.array(1.0), "min_scores": np.ones(1)})
    small = Image.fromarray(portrait()).reduce(6)
    found = strict.detect(small, min_score=0.05)
    assert len(found) == 1 and found.scores[0] < 0.3
    x, y, width, height = found.boxes[0]
    assert not hw.blur_image(strict, np.asarray(small), style="solid")[y + height // 2, x : x + width].any()


@pytest.mark.parametrize("model", ["face-accurate", "face-wild", "face"])
def test_a_covered_face_is_no_longer_a_face(model):
    detector = hw.load(model)
    result = hw.blur_image(detector, portrait())
    assert is_hidden(result, portrait())
    assert not len(detector.detect(result))
    assert (result == portrait()).mean() > 0.8


def test_opencv_s_order_goes_in_and_comes_out():
    detector = hw.load("face-wild")
    result = hw.blur_image(detector, portrait()[..., ::-1], bgr=True)
    np.testing.assert_array_equal(result[..., ::-1], hw.blur_image(detector, portrait()))


def test_a_user_s_own_class_decides_what_is_covered():
    class FacesAndCorner:
        def detect(self, image):
            faces = hw.load("face-wild").detect(image, min_size=24)
            return hw.Detections.concatenate([faces, hw.Detections([[0, 0, 9, 9]], labels=["logo"])])

    hw.blur(FacesAndCorner(), write_video("in.mp4", pan(3)), "out.mp4", style="solid")
    for result in read_video("out.mp4")[0][1], hw.blur_image(FacesAndCorner(), portrait(), style="solid"):
        assert result[FACE_PIXELS].max() < 20 and result[:9, :9].max() < 20
    result = hw.blur_image(FacesAndCorner(), portrait(), style="solid", labels=["logo"])
    assert not result[:9, :9].any() and (result[FACE_PIXELS] == portrait()[FACE_PIXELS]).all()


def test_only_the_named_classes_are_covered():
    photo = next(photo for photo in discs(10, 1) if len(set(photo.labels)) == 2)
    result = hw.blur_image(disc_detector(), photo.image, style="solid", labels=["red"])
    for (x, y, width, height), label in zip(photo.boxes.astype(int), photo.labels, strict=True):
        assert (result[y + height // 2, x + width // 2].max() == 0) == (label == "red")
    with pytest.raises(ValueError, match="among the model's: green, red"):
        hw.blur_image(disc_detector(), photo.image, labels=["blue"])
