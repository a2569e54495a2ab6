"""The real photos that `street` learns from, in its own classes, and the filling of their labels' gaps."""

from pathlib import Path

import numpy as np
from PIL import Image

import haarwolf as hw
from haarwolf.detection.iou import intersections, ious
from haarwolf.media.images import as_pixels

CLASSES = ("person", "bicycle", "motorcycle", "car", "bus", "truck")
FROM_COCO = {"0": "person", "1": "bicycle", "3": "motorcycle", "2": "car", "5": "bus", "7": "truck"}
_TWO_WHEELERS, _VEHICLES = CLASSES[1:3], CLASSES[3:]
# `topview` has this one class.
_ANY_VEHICLE = "Vehicle"
# The frames were squeezed from 16:9 into squares.
_WIDE = (768, 432)
# Each set has few cameras, and all its frames would have the model learn those.
_EVERY = {"junctions": 1, "lobby": 4, "motorway": 2, "topview": 1}
# Clips of `topview` that are not learnt from.
_HELD_OUT = ("7_", "12_")
# In `junctions`, a wider person is a truck under the wrong name.
_WIDEST_PERSON, _WIDEST_NEAR_PERSON, _NEAR_CAMERA = 30, 40, "ant_sales"
# From these scores, a teacher's box that has no label is an ignore region, and an object.
_DOUBTFUL, _CONFIDENT = 0.12, 0.55
_TEACHER_MIN_SIZE = 4


def of_street_classes(photo: hw.Photo) -> hw.Photo:
    kept = np.isin(photo.labels, list(FROM_COCO))
    return hw.Photo(photo.image, photo.boxes[kept], [FROM_COCO[name] for name in photo.labels[kept]])


def read_cameras(data: Path, name: str, held_out: bool = False) -> list[hw.Photo]:
    photos = []
    for photo in hw.read_dataset(data / "sets" / name, "train")[:: _EVERY[name]]:
        file_name = Path(str(photo.image)).name
        if held_out == (name == "topview" and file_name.startswith(_HELD_OUT)):
            own = _mended(photo, file_name) if name == "junctions" else photo
            photos.append(own if name == "lobby" else resized(own, _WIDE))
    return photos


def _mended(photo: hw.Photo, file_name: str) -> hw.Photo:
    labels = np.char.replace(photo.labels.astype("U10"), "motorbike", "motorcycle")
    widest = _WIDEST_NEAR_PERSON if file_name.startswith(_NEAR_CAMERA) else _WIDEST_PERSON
    labels[(labels == "person") & (photo.boxes[:, 2] > widest)] = "truck"
    # A rider has no box here, though COCO gives one.
    return hw.Photo(photo.image, photo.boxes, labels, ignore=photo.boxes[np.isin(labels, _TWO_WHEELERS)])


def resized(photo: hw.Photo, size: tuple[int, int]) -> hw.Photo:
    picture = Image.fromarray(as_pixels(photo.image))
    scales = np.tile(np.divide(size, picture.size), 2)
    pixels = np.asarray(picture.resize(size, Image.Resampling.BICUBIC))
    return hw.Photo(pixels, scales * photo.boxes, photo.labels, ignore=scales * photo.ignore)


def turned(photo: hw.Photo, quarters: int) -> hw.Photo:
    """Counter-clockwise."""
    for _ in range(quarters):
        pixels = as_pixels(photo.image)
        boxes, ignore = (
            np.column_stack([y, pixels.shape[1] - x - width, height, width])
            for x, y, width, height in (photo.boxes.T, photo.ignore.T)
        )
        photo = hw.Photo(np.ascontiguousarray(np.rot90(pixels)), boxes, photo.labels, ignore=ignore)
    return photo


def with_gaps_filled(photo: hw.Photo, teacher: hw.Detector, threads: int) -> hw.Photo:
    """The added boxes, and the classes of `topview`, are model-labelled."""
    found = teacher.detect(photo.image, min_score=0.01, min_size=_TEACHER_MIN_SIZE, n_jobs=threads)
    assert found.labels is not None
    boxes, labels, ignore = photo.boxes.tolist(), photo.labels.tolist(), photo.ignore.tolist()
    for index in np.flatnonzero(photo.labels == _ANY_VEHICLE):
        same = (ious(photo.boxes[index], found.frames) > 0.5) & np.isin(found.labels, _VEHICLES)
        labels[index] = found.labels[same][0] if same.any() else "car"
    for frame, label, score in zip(found.frames, found.labels, found.scores, strict=True):
        if score >= _DOUBTFUL and _share_within(frame, boxes) < 0.6:
            if score >= _CONFIDENT:
                boxes.append(frame.tolist())
                labels.append(label)
            else:
                ignore.append(frame.tolist())
    return hw.Photo(photo.image, boxes, labels, ignore=ignore)


def _share_within(frame: np.ndarray, boxes: list[list[float]]) -> float:
    """The most of the frame that one of the boxes covers."""
    return float(intersections(frame, np.reshape(boxes, (-1, 4))).max(initial=0) / frame[2:].prod())
