"""The COCO photos that bundled models learn from, and those that validate them."""

import json
from collections import defaultdict
from pathlib import Path

import haarwolf as hw
from haarwolf.datasets.coco_outlines import read_segmentation
from haarwolf.detection.polygons import box_round

# COCO's classes have numbers for names, which must not be taken for a user's classes of those numbers.
PREFIX = "pretraining "
_HELD_OUT_EVERY = 25


def read_coco(data: Path) -> tuple[hw.Dataset, hw.Dataset]:
    """Its classes are named by their numbers in YOLO's order."""
    photos = hw.read_dataset(data / "sets/coco")
    others = [index for index in range(len(photos)) if index % _HELD_OUT_EVERY]
    return photos[others], photos[::_HELD_OUT_EVERY]


def with_outlines(photos: hw.Dataset, data: Path) -> hw.Dataset:
    """Those of the photos that COCO's files in ``coco-outlines`` outline, with just those objects."""
    found = defaultdict(list)
    for path in sorted((data / "coco-outlines").glob("*.json")):
        for each in json.loads(path.read_bytes())["annotations"]:
            if not each["iscrowd"]:
                found[each["image_id"]].append(read_segmentation(each["segmentation"], None))
    own = ((photo, found[int(Path(str(photo.image)).stem)]) for photo in photos)
    return hw.Dataset(
        hw.Photo(photo.image, list(map(box_round, outlines)), outlines=outlines)
        for photo, outlines in own
        if outlines
    )


def unprefixed(model: object) -> hw.Detector:
    assert isinstance(model, hw.Detector)
    return model._renamed([name.removeprefix(PREFIX) for name in model.classes])
