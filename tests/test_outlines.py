"""The outliner, its training, mask AP and drawing."""

import contextlib
import io
import pickle
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from clips import pan, portrait, write_video
from outlined import SIZE, as_diamond, box_of, diamond_detector, ellipse, iou, leaves, mask_of, painted
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from saved_answers import ANSWERS, MODELS, outline_answers
from skimage import data

import haarwolf as hw
from haarwolf.evaluation import score_detections


def test_it_outlines_what_it_has_never_seen():
    (photo,) = leaves(1, 1)
    outlines = hw.outline(photo.image, photo.boxes)
    assert min(map(iou, outlines, photo.outlines)) > 0.9
    horse = np.pad(~data.horse(), 30)
    rows, columns = np.nonzero(horse)
    box = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
    found = mask_of(*hw.outline(np.uint8(90 + 60 * horse), [box]), horse.shape[::-1])
    assert (found & horse).sum() / (found | horse).sum() > 0.8


def test_every_instruction_set_and_number_of_threads_gives_the_saved_outlines(simd_level):
    recorded = np.load(ANSWERS / "outlines-v5.npz")
    for jobs in 1, 3:
        for name, values in outline_answers(
            hw.load(MODELS / "outlining-detector-v5.npz"), hw.load(MODELS / "outliner-v5.npz"), jobs
        ).items():
            np.testing.assert_allclose(values, recorded[name], atol=1e-6)


def test_touching_objects_share_no_pixel_but_one_may_lie_on_another():
    discs = [ellipse(60 + 30 * at, 70, 20, 20) for at in range(3)]
    picture = painted([])
    picture[np.any(list(map(mask_of, discs)), axis=0)] = 60
    alone = [mask_of(*hw.outline(picture, [box_of(each)])) for each in discs]
    assert (np.sum(alone, axis=0) > 1).sum() > 40
    together = list(map(mask_of, hw.outline(picture, list(map(box_of, discs)))))
    assert (np.sum(together, axis=0) > 1).sum() <= 3
    assert np.sum(together) > 0.97 * np.any(alone, axis=0).sum()
    plate, spot = ellipse(100, 75, 60, 60), ellipse(110, 80, 9, 9)
    nested = hw.outline(
        painted([plate, spot], [(90, 90, 160), (255, 255, 100)]), [box_of(plate), box_of(spot), box_of(spot)]
    )
    assert min(map(iou, nested, [plate, spot, spot])) > 0.85


def test_an_outline_ends_at_the_edge_and_every_box_has_one():
    disc = ellipse(5, 70, 25, 25)
    boxes = [box_of(disc), [100, 20, 0, 0], [150, 100, 30, 30], [500, 500, 9, 9], [-1e6, -1e6, 2e6, 2e6]]
    outlines = hw.outline(painted([disc]), boxes)
    assert iou(outlines[0], disc) > 0.9
    assert all(len(each) >= 3 and each.min() >= 0 and (each <= SIZE).all() for each in outlines)
    assert hw.outline(painted([]), []) == []


@pytest.mark.parametrize(
    "boxes", [[[0, 0, -5, 5]], [[0, 0, np.nan, 5]], [1, 2, 3], "box", np.ones((30_001, 4))]
)
def test_bad_boxes_are_refused(boxes):
    with pytest.raises(ValueError, match="box"):
        hw.outline(painted([]), boxes)


@pytest.mark.parametrize("name", ["face", "face-wild"])
def test_any_detector_gives_outlines_which_its_results_carry(name):
    detector, image = hw.load(name), portrait()
    found = detector.detect(image, outlines=True)
    assert detector.detect(image).outlines is None
    np.testing.assert_array_equal(found.outlines[0], hw.outline(image, found.xywh)[0])
    (again,) = detector.detect_many([image[..., ::-1]], bgr=True, outlines=True)
    np.testing.assert_array_equal(again.outlines[0], found.outlines[0])
    both = pickle.loads(pickle.dumps(hw.Detections.concatenate([found, found.scaled(2, 3)])))
    np.testing.assert_allclose(both[1].outlines[0], found.outlines[0] * (2, 3))
    assert len(replace(both, scores=[1, 1]).outlines) == 2


def test_a_video_s_frames_have_outlines(tmp_path):
    frames = list(
        hw.detect_video(hw.load("face-wild"), write_video(tmp_path / "a.mp4", pan(3)), outlines=True)
    )
    for frame in frames:
        np.testing.assert_allclose(box_of(frame.found.outlines[0]), frame.found.xywh[0], atol=12)


def test_polygons_tune_the_outliner_which_is_saved_with_the_detector(tmp_path):
    hw.save(diamond_detector(), tmp_path / "mine.npz")
    detector, photos = hw.load(tmp_path / "mine.npz"), leaves(4, 5, as_diamond)

    def mean_iou(outline):
        return np.mean([list(map(iou, outline(each.image, each.boxes), each.outlines)) for each in photos])

    assert mean_iou(detector.outliner.outline) > max(0.85, mean_iou(hw.outline) + 0.05)
    assert hw.evaluate(detector, photos).masks.ap50 > 0.9
    boxes_only = hw.Dataset(photo.replace(outlines=None) for photo in leaves(6, 7))
    assert hw.evaluate(detector, boxes_only).masks is None
    further = hw.train_detector(boxes_only, effort=0.01, start=detector)
    assert mean_iou(further.outliner.outline) == mean_iou(detector.outliner.outline)


def test_mask_ap_is_that_of_pycocotools():
    rng, truth, found = np.random.default_rng(0), [], []
    for photo in leaves(8, 2):
        truth.append(photo.replace(labels=rng.choice(["a", "b"], 6)))
        chosen = rng.integers(6, size=9)
        outlines = [photo.outlines[at] + rng.normal(0, 2, 2) for at in chosen]
        labels = np.where(rng.random(9) < 0.85, truth[-1].labels[chosen], "a")
        found.append(
            hw.Detections(photo.boxes[chosen], rng.random(9), labels=labels, outlines=outlines).clipped(*SIZE)
        )
    report = score_detections(found, hw.Dataset(truth), 0.5)

    def rows(photos, encode):
        return [
            {"image_id": at, "category_id": ord(label), "segmentation": encode(outline), "score": score}
            for at, own in enumerate(photos)
            for label, outline, score in zip(
                own.labels, own.outlines, getattr(own, "scores", [1] * 6), strict=True
            )
        ]

    def by_pycocotools(encode):
        true_set = COCO()
        true_set.dataset = {
            "info": {},
            "images": [{"id": at, "width": SIZE[0], "height": SIZE[1]} for at in range(8)],
            "categories": [{"id": ord(name)} for name in "ab"],
            "annotations": [
                row | {"id": at, "iscrowd": 0, "area": 1} for at, row in enumerate(rows(truth, encode), 1)
            ],
        }
        with contextlib.redirect_stdout(io.StringIO()):
            true_set.createIndex()
            scorer = COCOeval(true_set, true_set.loadRes(rows(found, encode)), "segm")
            scorer.evaluate(), scorer.accumulate(), scorer.summarize()
        return scorer.stats[:2]

    ours = [report.masks.ap, report.masks.ap50]
    assert 0.1 < report.masks.ap < report.ap - 0.1
    np.testing.assert_allclose(
        ours, by_pycocotools(lambda own: coco_masks.encode(np.asfortranarray(mask_of(own))))
    )
    # Its own way to fill a polygon rounds the corners to a fifth of a pixel.
    filled = by_pycocotools(lambda own: coco_masks.frPyObjects([own.ravel().tolist()], *SIZE[::-1])[0])
    np.testing.assert_allclose(ours, filled, atol=0.02)


def as_input(pixels):
    return np.float32(pixels / 255).transpose(2, 0, 1)[None]


def test_the_outliner_in_onnx_gives_the_same_masks(tmp_path):
    hw.save(hw.load("outliner"), tmp_path / "outliner.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "outliner.onnx")
    shapes = [ellipse(120, 80, 60, 25, 30), ellipse(30, 30, 20, 9, 120), ellipse(8, 110, 25, 20)]
    picture, corners = (
        painted(shapes),
        np.float32([[*each.min(axis=0).clip(0), *each.max(axis=0)] for each in shapes]),
    )
    (masks,) = session.run(None, {"images": as_input(picture), "boxes": corners})
    for logits, own, outline in zip(
        masks, corners, hw.outline(picture, hw.Detections.from_xyxy(corners)), strict=True
    ):
        in_crop = ((outline - (own[:2] + own[2:]) / 2) / (own[2:] - own[:2]) * 3 / 4 + 0.5) * 128
        ours = mask_of(in_crop, (128, 128))
        assert (ours & (logits > 0)).sum() / (ours | (logits > 0)).sum() > 0.95
    assert session.run(None, {"images": as_input(picture), "boxes": corners[:0]})[0].shape == (0, 128, 128)


def test_a_detector_in_onnx_has_the_layout_of_a_segmentation_model(tmp_path):
    detector, (photo,) = diamond_detector(), leaves(1, 9, as_diamond)
    hw.save(detector, tmp_path / "mine.onnx", outlines=True)
    session = onnxruntime.InferenceSession(tmp_path / "mine.onnx")
    assert session.get_modelmeta().custom_metadata_map["task"] == "segment"
    side = session.get_inputs()[0].shape[-1]
    picture = Image.new("RGB", (SIZE[0],) * 2, (114,) * 3)
    assert (
        session.run(None, {"images": as_input(np.asarray(picture.resize((side, side))))})[0][0, 4].max() < 0.2
    )
    picture.paste(Image.fromarray(photo.image))
    (columns,), (prototypes,) = session.run(
        None, {"images": as_input(np.asarray(picture.resize((side, side))))}
    )
    logits = np.tensordot(columns[5:, columns[4] > detector.min_score].T, prototypes, 1)
    masks = [
        np.asarray(Image.fromarray(own).resize(picture.size, Image.Resampling.BILINEAR))[: SIZE[1]] > 0
        for own in logits
    ]
    for true in map(mask_of, photo.outlines):
        assert max((true & own).sum() / (true | own).sum() for own in masks) > 0.7
    with pytest.raises(ValueError, match="only for a detector that is written as ONNX"):
        hw.save(detector, tmp_path / "mine.npz", outlines=True)


def test_a_drawing_shows_outlines_and_no_caption_hides_an_object():
    black, leaf = np.zeros((150, 200), np.uint8), ellipse(100, 80, 50, 20, 40)
    drawn = np.asarray(hw.Detections([box_of(leaf)], outlines=[leaf]).plot(black, captions=[""])).any(axis=2)
    assert drawn.sum() > 200
    assert not (
        drawn & (mask_of(ellipse(100, 80, 47, 17, 40)) | ~mask_of(ellipse(100, 80, 53, 23, 40)))
    ).any()

    def has_captions(boxes):
        found = hw.Detections(boxes, labels=["colony"] * len(boxes))
        return found.plot(black).tobytes() != found.plot(black, captions=[""] * len(boxes)).tobytes()

    assert has_captions([[50, 50, 10, 10]])
    assert not has_captions([[x, y, 10, 10] for x in range(0, 200, 25) for y in range(0, 150, 25)])
    pair = hw.Detections([[50, 80, 40, 40], [60, 68, 10, 10]])
    assert not np.asarray(pair.plot(black, captions=["a caption", ""]))[70:77, 62:69].any()
