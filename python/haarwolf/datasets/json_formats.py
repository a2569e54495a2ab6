"""COCO, with one file for all the photos, and labelme, with one for each."""

import base64
import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from haarwolf.datasets.annotations import Annotations, Entry, Point, ShapeKind, Status, flagged_kind
from haarwolf.datasets.coco_outlines import read_segmentation
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import Figure, around, ellipse, polygon, rotated, traced
from haarwolf.datasets.text import ALL_LABELLED, MODEL_LABELLED, number, read_json, shown

_SHAPES_WITH_NO_AREA = ("point", "points", "line", "linestrip")
_COCO_NEEDS = "it needs a bbox and the image_id of a listed image"
_CVAT_MASKS = (
    "masks are marked as crowds, and are not learnt. CVAT marks every mask so in COCO; "
    "if they are single objects, export them as CVAT for images"
)


def read_coco(path: Path, request: Request, annotations: Annotations) -> None:
    content = read_json(path)
    with expecting(f"{path}: not the JSON of COCO, labelme or Label Studio"):
        images, shapes = list(content["images"]), list(content["annotations"])
        categories = [(_key(category["id"]), category) for category in content.get("categories") or ()]
        names = {key: class_name(category["name"]) for key, category in categories}
        if clashes := [key for key, category in categories if names[key] != class_name(category["name"])]:
            raise ValueError(f"{path}: two categories have the id {clashes[0]}")
        keypoints = {key: list(map(str, category.get("keypoints") or ())) for key, category in categories}
    annotations.classes += names.values()
    annotations.landmark_names += [name for own in keypoints.values() for name in own]
    finder = request.set_finder(path)
    photos: dict[str, Entry] = {}
    for index, image in enumerate(images):
        with annotations.entry(f"{path} images[{index}]") as where, expecting("it needs id and file_name"):
            if (key := _key(image["id"])) in photos:
                raise ValueError(f"{photos[key].origin} has the id {key} too")
            photos[key] = annotations.photo(finder.find(image["file_name"]), where)
            photos[key].state_size(*(number(image.get(side) or 0, side) for side in ("width", "height")))
    for index, shape in enumerate(shapes):
        with annotations.entry(f"{path} annotations[{index}]") as where, expecting(_COCO_NEEDS):
            category = _key(shape.get("category_id", next(iter(names)) if len(names) == 1 else ""))
            if names and category not in names:
                raise ValueError(f"no category has the id {shown(category)}")
            notes = _mapping(shape.get("attributes"))
            if "occluded" in notes and shape.get("iscrowd") and isinstance(shape.get("segmentation"), dict):
                annotations.remark(_CVAT_MASKS, where)
            photo, points = photos[_key(shape["image_id"])], keypoints.get(category)
            label = names.get(category, category)
            figure, kind = _coco_box(shape, notes), flagged_kind(shape, notes)
            # A region is only a box.
            if kind is ShapeKind.OBJECT and len(
                own := read_segmentation(shape.get("segmentation"), photo.size)
            ):
                figure = figure._replace(outline=own)
            photo.add(figure, label, where, kind, _keypoints(shape.get("keypoints"), points))
    info = _mapping(content.get("info"))
    if info.get(MODEL_LABELLED) is True:
        for photo in photos.values():
            photo.status = Status.UNCHECKED
    elif info.get(ALL_LABELLED) is not True:
        annotations.doubt_empty_photos()


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def class_name(value: object) -> str:
    if not isinstance(value, str | int):
        raise ValueError(f"a class is called {shown(value)}")
    return str(value)


def _key(value: object) -> str:
    """7, 7.0 and "7" are one id."""
    return str(value).strip().removesuffix(".0")


def _coco_box(shape: Mapping[str, Any], notes: Mapping[str, Any]) -> Figure:
    if not isinstance(shape["bbox"], list) or len(shape["bbox"]) != 4:
        raise ValueError("bbox must be four numbers: x, y, width and height")
    # CVAT writes a rotated box as it was before rotating, and its angle apart.
    degrees = notes.get("rotation")
    box = [number(value, "bbox") for value in shape["bbox"]]
    return rotated(box, number(degrees or 0, "rotation"))


def _keypoints(values: list[Any] | None, names: list[str] | None) -> dict[str, Point] | None:
    if not (values and names):
        return None
    if len(values) != 3 * len(names):
        raise ValueError(f"keypoints must be x, y and visibility for each of {len(names)} points")
    numbers = [number(value, "keypoints") for value in values]
    triples = zip(names, numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    return {name: (x, y) for name, x, y, labelled in triples if labelled}


def labelme_photo(file: Path) -> str:
    with expecting("no imagePath"):
        return str(read_json(file)["imagePath"] or "")


def read_labelme(file: Path, photo: Entry, annotations: Annotations) -> None:
    content = read_json(file)
    with expecting("not labelme's JSON, with shapes and points"):
        photo.state_size(*(number(content.get(side) or 0, side) for side in ("imageWidth", "imageHeight")))
        for index, shape in enumerate(content["shapes"]):
            origin = f"{file} shapes[{index}]"
            if shape.get("shape_type") in _SHAPES_WITH_NO_AREA:
                annotations.remark("points and lines give no box, and are passed over", origin)
                continue
            label, group = class_name(shape["label"]), shape.get("group_id")
            kind = flagged_kind(shape, _mapping(shape.get("flags")), {"ignore": label == "__ignore__"})
            try:
                photo.add(_figure(shape), label, origin, kind, group="" if group is None else _key(group))
            except (OSError, ValueError) as error:
                raise ValueError(f"{origin}: {error}") from error


def _figure(shape: Mapping[str, Any]) -> Figure:
    given, kind = shape["points"], shape.get("shape_type") or "polygon"
    if len(given) < 2 or any(not isinstance(point, list) or len(point) != 2 for point in given):
        raise ValueError("a shape needs at least two points, each an x and a y")
    points = [(number(x, "a point"), number(y, "a point")) for x, y in given]
    if kind == "circle":
        return ellipse(*points[0], *[math.dist(*points[:2])] * 2)
    if kind == "mask" and shape.get("mask"):
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as mask:
            return Figure(around(points), traced(np.asarray(mask.convert("L")) > 0, *map(int, points[0])))
    return Figure(around(points)) if kind == "rectangle" or len(points) == 2 else polygon(points)


@contextmanager
def expecting(message: str) -> Iterator[None]:
    """JSON of another structure fails in many ways."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{message} (it lacks {error})") from error
    except (AttributeError, TypeError) as error:
        raise ValueError(message) from error
