"""One small data set, written in each format that can be read."""

import json
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

import haarwolf as hw

SIZE = (200, 100)
# A class, x, y, width and height.
OBJECTS = {
    "a": [("cat", 10, 20, 30, 40), ("dog", 50, 5, 25, 20)],
    "b é": [("dog", 0, 0, 20, 10)],
    "c": [],
    "d": [("cat", 100, 50, 60, 30)],
}
CLASSES = ["dog", "cat"]


def put(files):
    """None stands for a photo, and whatever is not text for its JSON."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", SIZE).save(name)
        elif isinstance(content, bytes):
            Path(name).write_bytes(content)
        else:
            Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def photos(folder, stems=OBJECTS):
    return {f"{folder}/{stem}.png": None for stem in stems}


def each(folder, suffix, text, stems=OBJECTS):
    return {f"{folder}/{stem}{suffix}": text(stem) for stem in stems}


def voc(stem, size=SIZE, more=""):
    objects = "".join(
        f"<object><name>{name}</name>{more}<bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + width}</xmax><ymax>{y + height}</ymax></bndbox></object>"
        for name, x, y, width, height in OBJECTS[stem]
    )
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{stem}.png</filename>{sides}{objects}</annotation>"


def yolo(stem):
    return "".join(
        f"{CLASSES.index(name)} {(x + w / 2) / 200} {(y + h / 2) / 100} {w / 200} {h / 100}\n"
        for name, x, y, w, h in OBJECTS[stem]
    )


def yolo_turned(stem):
    """Diamonds that touch each side of the box."""
    rows = (
        (
            CLASSES.index(name),
            np.array([[x + w / 2, y], [x + w, y + h / 2], [x + w / 2, y + h], [x, y + h / 2]]),
        )
        for name, x, y, w, h in OBJECTS[stem]
    )
    return "".join(f"{index} {' '.join(map(str, (points / SIZE).flat))}\n" for index, points in rows)


def labelme(stem):
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": [[x + w, y + h], [x, y]], "group_id": None}
        for name, x, y, w, h in OBJECTS[stem]
    ]
    return {"shapes": shapes, "imagePath": f"..\\{stem}.png", "imageWidth": 200, "imageHeight": 100}


def coco(stems=OBJECTS, prefix=""):
    return {
        "images": [
            {"id": at, "file_name": f"{prefix}{stem}.png", "width": 200, "height": 100}
            for at, stem in enumerate(stems)
        ],
        "categories": [{"id": at, "name": name} for at, name in enumerate(["animals", *CLASSES])],
        "annotations": [
            {"image_id": at, "category_id": CLASSES.index(name) + 1, "bbox": box}
            for at, stem in enumerate(stems)
            for name, *box in OBJECTS[stem]
        ],
    }


def imglab(stems=OBJECTS):
    box = "<box left='{1}' top='{2}' width='{3}' height='{4}'><label>{0}</label></box>"
    images = (
        f"<image file='{stem}.png'>{''.join(box.format(*own) for own in OBJECTS[stem])}</image>"
        for stem in stems
    )
    return f"<?xml version='1.0'?><!-- <annotation> --><dataset><images>{''.join(images)}</images></dataset>"


def cvat(stems=OBJECTS):
    def box(name, x, y, w, h):
        return f"<box label='{name}' occluded='0' xtl='{x}.00' ytl='{y}.00' xbr='{x + w}' ybr='{y + h}'/>"

    images = (
        f"<image name='{stem}.png' width='200' height='100'>"
        f"{''.join(box(*own) for own in OBJECTS[stem])}</image>"
        for stem in stems
    )
    return f"<annotations><version>1.1</version>{''.join(images)}</annotations>"


def label_studio(stems=OBJECTS):
    def result(name, x, y, w, h):
        value = {"x": x / 2, "y": y, "width": w / 2, "height": h, "rotation": 0, "rectanglelabels": [name]}
        return {"type": "rectanglelabels", "original_width": 200, "original_height": 100, "value": value}

    return [
        {
            "data": {"image": f"/data/upload/1/12ab34c{at}-{stem.replace(' ', '_')}.png"},
            "annotations": [{"result": [result(*own) for own in OBJECTS[stem]], "was_cancelled": False}],
        }
        for at, stem in enumerate(stems)
    ]


def table(stems=OBJECTS, prefix="", header="image,label,x,y,width,height", cells=lambda *own: own):
    rows = [
        [f"{prefix}{stem}.png", *(cells(*own) if own else ())]
        for stem in stems
        for own in OBJECTS[stem] or [()]
    ]
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def read(path, *arguments, **options):
    with warnings.catch_warnings(action="error"):
        return hw.read_dataset(path, *arguments, **options)


def assert_holds(dataset, stems=OBJECTS):
    assert sorted(Path(photo.image).stem for photo in dataset) == sorted(stems)
    for photo in dataset:
        expected = OBJECTS[Path(photo.image).stem]
        assert Path(photo.image).is_file()
        assert photo.labels.tolist() == [name for name, *_ in expected]
        np.testing.assert_allclose(photo.boxes, np.reshape([box for _, *box in expected], (-1, 4)), atol=1e-9)
