"""Labelled Pillow photos in other framings, and what a user gets from a detector on them."""

import numpy as np
from PIL import Image

import haarwolf as hw
from haarwolf.evaluation import score_detections


def without_framing(detector):
    """The same network, which keeps to its working size."""
    return hw.Detector({name: array for name, array in detector._to_state().items() if "framing" not in name})


def scaled(photo, factor):
    size = [round(factor * side) for side in photo.image.size]
    return photo.replace(
        image=photo.image.resize(size), boxes=factor * photo.boxes, ignore=factor * photo.ignore
    )


def stitched(photos, columns):
    """Each is scaled to the first one's longer side."""
    photos = [scaled(photo, max(photos[0].image.size) / max(photo.image.size)) for photo in photos]
    width, height = np.max([photo.image.size for photo in photos], axis=0).tolist()
    whole, boxes = Image.new("RGB", (columns * width, len(photos) // columns * height), "grey"), []
    for place, photo in enumerate(photos):
        corner = place % columns * width, place // columns * height
        whole.paste(photo.image, corner)
        boxes.append(photo.boxes + np.array([*corner, 0, 0]))
    return hw.Photo(whole, np.vstack(boxes), np.hstack([photo.labels for photo in photos]))


def cropped(photo, share):
    """Round the first object, and large enough for it. Those that it cuts are neither needed nor false."""
    size, first = np.array(photo.image.size), photo.boxes[0]
    sides = np.clip(1.3 * first[2:], share * size, size).round()
    corner = np.clip(first[:2] + (first[2:] - sides) / 2, 0, size - sides).round()
    boxes = photo.boxes - [*corner, 0, 0]
    is_whole = ((boxes[:, :2] >= -1) & (boxes[:, :2] + boxes[:, 2:] <= sides + 1)).all(axis=1)
    picture = photo.image.crop([*corner.tolist(), *(corner + sides).tolist()])
    return hw.Photo(picture, boxes[is_whole], photo.labels[is_whole], ignore=boxes[~is_whole])


def answers(detector, photos):
    """At the model's own thresholds: F1, and the count over the true one."""
    photos = hw.Dataset(photos, detector.classes)
    report = score_detections([detector.detect(photo.image) for photo in photos], photos, 0)
    f1 = 2 * report.precision * report.recall / max(report.precision + report.recall, 1e-9)
    return f1, 1 + report.excess_counts().sum() / report.objects
