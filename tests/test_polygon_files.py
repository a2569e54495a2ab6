"""Polygons and masks in each format, read and written."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from outlined import SIZE, box_of, ellipse, iou, mask_of, painted
from PIL import Image
from pycocotools import mask as coco_masks

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
TRIANGLE = np.array([[20.0, 10], [120, 30], [60, 90]])
BOW_TIE = np.array([[10.0, 10], [50, 50], [50, 10], [10, 50]])
APART, OVERLAPPING = (np.array([[x, 100], [x + 40, 100], [x, 140]], float) for x in (150, 50))
# A ring, and a second part at the picture's corner.
MASK = (mask_of(ellipse(80, 70, 40, 30)) & ~mask_of(ellipse(85, 70, 15, 10))) | mask_of(
    ellipse(200, 150, 20, 20)
)


@pytest.fixture(autouse=True)
def photo(in_empty_folder):
    Image.fromarray(painted([])).save("a.png")


def read(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return hw.read_dataset(".")[0]


def coco(*segmentations, **more):
    shapes = [
        {"image_id": 1, "category_id": 1, "bbox": [20, 10, 100, 80], "segmentation": own, **more}
        for own in segmentations
    ]
    image = {"id": 1, "file_name": "a.png", "width": SIZE[0], "height": SIZE[1]}
    return read(
        "labels.json", {"images": [image], "categories": [{"id": 1, "name": "x"}], "annotations": shapes}
    )


def labelme(*shapes):
    return read("a.json", {"imagePath": "a.png", "shapes": [{"label": "x", **own} for own in shapes]})


def cvat(shape):
    return read(
        "labels.xml",
        f'<annotations><image name="a.png" width="200" height="150">{shape}</image></annotations>',
    )


def label_studio(**value):
    result = {"original_width": 200, "original_height": 150, "value": value | {"labels": ["x"]}}
    return read("labels.json", [{"data": {"image": "a.png"}, "annotations": [{"result": [result]}]}])


def yolo(*polygons):
    return read("a.txt", "".join(f"0 {' '.join(map(str, (own / SIZE).ravel()))}\n" for own in polygons))


def runs_of(pixels):
    ends = np.flatnonzero(np.diff(pixels.ravel(), prepend=False, append=~pixels.flat[-1]))
    return np.diff(ends, prepend=0).tolist()


POLYGON_READERS = {
    "yolo": yolo,
    "coco": lambda own: coco([own.ravel().tolist()]),
    "coco, not nested": lambda own: coco(own.ravel().tolist()),
    "labelme": lambda own: labelme({"shape_type": "polygon", "points": own.tolist()}),
    "cvat": lambda own: cvat(f'<polygon label="x" points="{";".join(f"{x},{y}" for x, y in own)}"/>'),
    "label studio": lambda own: label_studio(points=(100 * own / SIZE).tolist()),
}


@pytest.mark.parametrize(("polygon", "area"), [(TRIANGLE, 3600), (BOW_TIE, 800)], ids=["plain", "crossed"])
@pytest.mark.parametrize("format", POLYGON_READERS)
def test_a_polygon_is_kept(format, polygon, area):
    photo = POLYGON_READERS[format](polygon)
    np.testing.assert_allclose(photo.outlines[0], polygon)
    assert hw.measure(photo)["area_px"] == pytest.approx([area], rel=1e-3)


def png_of(mask):
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    "reader",
    [
        lambda: coco({"size": [150, 200], "counts": runs_of(MASK.T)}),
        lambda: coco(
            {"size": [150, 200], "counts": coco_masks.encode(np.asfortranarray(MASK))["counts"].decode()}
        ),
        lambda: cvat(
            f'<mask label="x" left="30" top="20" width="170" height="130" '
            f'rle="{str(runs_of(MASK[20:, 30:]))[1:-1]}"/>'
        ),
        lambda: labelme(
            {"shape_type": "mask", "points": [[30, 20], [199, 149]], "mask": png_of(MASK[20:, 30:])}
        ),
    ],
    ids=["coco", "coco, compressed", "cvat", "labelme"],
)
def test_a_mask_keeps_its_hole_and_its_parts(reader):
    np.testing.assert_array_equal(mask_of(reader().outlines[0]), MASK)


@pytest.mark.parametrize("second", [APART, OVERLAPPING - (0, 50)], ids=["apart", "overlapping"])
def test_parts_make_one_object(second):
    parts = [TRIANGLE, second]
    whole = mask_of(TRIANGLE) | mask_of(second)
    in_coco = coco([own.ravel().tolist() for own in parts])
    Path("labels.json").unlink()
    for photo in in_coco, labelme(*({"points": own.tolist(), "group_id": 1} for own in parts)):
        assert (mask_of(*photo.outlines) != whole).sum() < 0.015 * whole.sum()


def test_rotated_boxes_and_ellipses_are_outlines():
    turned = cvat('<box label="x" xtl="60" ytl="60" xbr="140" ybr="80" rotation="30"/>')
    table = hw.measure(turned)
    assert [table[name][0] for name in ("length_px", "width_px", "angle")] == pytest.approx([80, 20, -30])
    assert (
        iou(
            *cvat('<ellipse label="x" cx="90" cy="70" rx="50" ry="20" rotation="30"/>').outlines,
            ellipse(90, 70, 50, 20, -30),
        )
        > 0.99
    )
    assert cvat('<box label="x" xtl="60" ytl="60" xbr="140" ybr="80"/>').outlines is None
    Path("labels.xml").unlink()
    np.testing.assert_allclose(hw.measure(yolo(turned.outlines[0]))["angle"], -30)


def test_outlines_follow_a_photo_that_was_resized():
    Image.open("a.png").resize((100, 75)).save("a.png")
    np.testing.assert_allclose(coco([TRIANGLE.ravel().tolist()]).outlines[0], TRIANGLE / 2)


@pytest.mark.parametrize(
    ("reader", "message"),
    [
        (lambda: read("a.txt", "0 .5 .5 .2 .2\n0 .1 .1 .5 .1 .5 .5 .1\n"), r"a\.txt line 2"),
        (lambda: read("a.txt", "0 .1 .1 .5 .1 nan .5\n"), r"a\.txt line 1"),
        (lambda: coco([[1, 1, 9, 1, 9, 9]], [[1, 1, 9, 1, 9, 9, 5]]), r"annotations\[1\].*odd number"),
        (lambda: coco([[1, 1, 9, "a", 9, 9]]), r"annotations\[0\].*not a number"),
        (lambda: coco([[1, 1, 9, 1e300, 9, 9]]), r"annotations\[0\].*finite"),
        (lambda: coco("1 1 9 1 9 9"), r"annotations\[0\].*list of polygons"),
        (lambda: coco({"size": [150, 200], "counts": [5, 5]}), r"annotations\[0\].*add up"),
        (lambda: coco({"size": [150, 200], "counts": "5~"}), r"annotations\[0\].*damaged"),
        (lambda: coco({"size": [200, 150], "counts": [30000]}), r"annotations\[0\].*not its image's size"),
        (lambda: cvat('<polygon label="x" points="1,1;9,9"/>'), "image 1.*three points"),
        (
            lambda: cvat('<mask label="x" left="0" top="0" width="99999" height="99999" rle="1"/>'),
            "image 1.*pixels",
        ),
        (lambda: labelme({"points": [[1, 1], [9, 1], [9]]}), r"a\.json shapes\[0\]"),
        (
            lambda: labelme({"shape_type": "mask", "points": [[1, 1], [9, 9]], "mask": "AAAA"}),
            r"a\.json shapes\[0\]",
        ),
    ],
)
def test_a_damaged_one_is_refused_by_its_place(reader, message):
    with pytest.raises(ValueError, match=message):
        reader()


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_they_are_written_again(format):
    outlines = [
        TRIANGLE,
        coco({"size": [150, 200], "counts": runs_of(MASK.T)}).outlines[0],
        coco([TRIANGLE.ravel().tolist(), APART.ravel().tolist()]).outlines[0],
    ]
    boxes = [*map(box_of, outlines), [5, 6, 30, 20]]
    hw.write_dataset(hw.Dataset([hw.Photo("a.png", boxes, outlines=[*outlines, None])]), "../out", format)
    (again,) = hw.read_dataset("../out", "train")
    np.testing.assert_allclose(again.boxes, boxes, atol=1e-6)
    assert [iou(*pair) for pair in zip(again.outlines, outlines, strict=False)] == [1, 1, 1]
    assert not len(again.outlines[3])
    if format == "yolo":
        # Ultralytics takes no box beside a polygon.
        assert (
            min(len(line.split()) for line in Path("../out/labels/train/a.txt").read_text().splitlines()) > 6
        )
    else:
        shapes = json.loads(Path("../out/annotations/instances_train.json").read_text())["annotations"]
        assert [len(own.get("segmentation", ())) for own in shapes] == [1, 1, 2, 0]
        theirs = coco_masks.decode(
            coco_masks.merge(coco_masks.frPyObjects(shapes[1]["segmentation"], 150, 200))
        )
        assert (theirs != MASK).sum() < 0.01 * MASK.sum()


def test_a_photo_keeps_each_outline_with_its_object():
    photo = hw.Photo("a.png", [box_of(TRIANGLE), box_of(APART)], ["a", "b"], outlines=[TRIANGLE, APART])
    np.testing.assert_array_equal(*photo.only(["b"]).outlines, APART)
    assert photo.replace(boxes=photo.boxes + 5).outlines is None
    with pytest.raises(ValueError, match="one polygon for each of the 2"):
        photo.replace(outlines=[TRIANGLE])
