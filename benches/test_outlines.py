"""Outlines and areas on the test splits of the outlined sets, and their speed."""

import numpy as np
import pytest
from openvino_peers import fastest, forward_passes, yolo_network
from test_dense_speed import inputs_of, padded_shape
from varied_sets import folder_of

import haarwolf as hw
from haarwolf.detection.polygons import areas, mask_ious
from haarwolf.media.images import as_pixels
from haarwolf.training.outliner import mean_ious

UNSEEN = ("colonies", "road", "carparts")
MASK_AP50 = {"nuclei": 0.84, "road": 0.7, "carparts": 0.7, "cracks": 0.45}


def photos_of(name, data):
    return [photo for photo in hw.read_dataset(folder_of(name, data), "test") if len(photo.boxes)]


def test_from_true_boxes(data, trained, report):
    ious = {}
    for name in (*UNSEEN, "nuclei", "cracks"):
        outliners = hw.load("outliner"), hw.load(trained(name)[0]).outliner
        ious[name] = mean_ious(outliners, photos_of(name, data), 1)
        report(f"mask IoU on {name}", "{:.3f} with no training, and {:.3f} after it".format(*ious[name]))
    bundled, tuned = np.mean([ious[name] for name in UNSEEN], axis=0)
    report("their mean on the first three, with no training", f"{bundled:.3f}", "0.82", bundled >= 0.82)
    report("after training", f"{tuned:.3f}", "0.86", tuned >= 0.86)


@pytest.mark.parametrize("name", MASK_AP50)
def test_mask_ap(name, data, trained, report):
    path, usage = trained(name)
    result, target = hw.evaluate(hw.load(path), folder_of(name, data)), MASK_AP50[name]
    report("boxes", f"AP50 {result.ap50:.3f}, AP50-95 {result.ap:.3f}; training took {usage}")
    report(
        "masks",
        f"AP50 {result.masks.ap50:.3f}, AP50-95 {result.masks.ap:.3f}",
        target,
        result.masks.ap50 >= target,
    )


@pytest.mark.parametrize("name", ["nuclei", "colonies"])
def test_areas_from_boxes_alone(name, data, trained, report):
    """Polygons do not change a detector's boxes, so its outliner is all that must be left out."""
    detector, errors = hw.load(trained(name)[0]), []
    for photo in photos_of(name, data):
        pixels = as_pixels(photo.image)
        if outlines := hw.outline(pixels, detector.detect(pixels)):
            ious = mask_ious(photo.outlines, outlines, pixels.shape[1::-1])
            # Any outline that is plainly the object's counts, however bad.
            errors += list(
                (areas(outlines)[ious.argmax(axis=1)] / areas(photo.outlines) - 1)[ious.max(axis=1) > 0.25]
            )
    error = np.median(np.abs(errors))
    figure = f"{error:.1%}, with a bias of {np.median(errors):+.1%}, on {len(errors)} objects"
    report("median error of an area", figure, "10%", error <= 0.1)


def test_speed_at_equal_size(data, trained, race, report, tmp_path):
    """Ours is all the way to polygons. The peer's is a bare forward pass, with no masks made."""
    detector, photos = (
        hw.load(trained("road")[0]),
        [as_pixels(photo.image) for photo in photos_of("road", data)],
    )
    shape = padded_shape(photos[0], detector._parts().sizing.size)
    yolo = forward_passes(yolo_network(1, shape, tmp_path, "yolo26n-seg"), inputs_of(photos, shape))
    ours, boxes, *peers = race(
        lambda: [detector.detect(pixels, outlines=True, n_jobs=1) for pixels in photos],
        lambda: [detector.detect(pixels, n_jobs=1) for pixels in photos],
        *yolo.values(),
    )
    best, words = fastest(yolo, peers, len(photos))
    report(
        f"a photo, at {shape[1]}x{shape[0]}",
        f"{1000 * ours / len(photos):.2f} ms, of which boxes {1000 * boxes / len(photos):.2f}",
    )
    report("YOLO26n-seg in OpenVINO", f"{best / ours:.2f}x ({words})", "2x", best >= 2 * ours)


def test_a_thousand_outlines(data, race, report):
    """The most crowded test photo of nuclei, repeated."""
    photo = max(photos_of("nuclei", data), key=lambda each: len(each.boxes))
    tile = np.atleast_3d(as_pixels(photo.image))
    pixels, height = np.vstack([tile] * 6), len(tile)
    boxes = np.vstack([np.add(photo.boxes, (0, at * height, 0, 0)) for at in range(6)])[:1000]
    many, few = race(
        *(lambda own=own: hw.outline(pixels, own, n_jobs=1) for own in (boxes, boxes[::10])), rounds=20
    )
    report(
        f"{len(boxes)} against a tenth",
        f"{many / few:.1f} times ({1000 * many:.0f} ms)",
        "10",
        many <= 10 * few,
    )
