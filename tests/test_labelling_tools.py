"""The exports of Label Studio, CVAT and other tools."""

from pathlib import Path

import numpy as np
import pytest
from labelled import (
    OBJECTS,
    assert_holds,
    coco,
    cvat,
    each,
    imglab,
    label_studio,
    labelme,
    photos,
    put,
    read,
    voc,
    yolo,
)
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def task(*results, image="/data/upload/3/0f0f0f0f-d.png", **more):
    size = {"original_width": 200, "original_height": 100}
    return {"data": {"image": image}, "annotations": [{"result": [size | own for own in results]}], **more}


def rectangle(label="cat", **value):
    place = {"x": 50, "y": 50, "width": 30, "height": 30}
    return {"type": "rectanglelabels", "value": {**place, "rectanglelabels": [label], **value}}


def drawn_bounds(draw, degrees, centre):
    """Pillow rotates a drawing, ten times as large, as the reference."""
    picture = Image.new("L", (2000, 2000))
    draw(ImageDraw.Draw(picture))
    left, top, right, bottom = picture.rotate(-degrees, center=centre).getbbox()
    return np.array([[left, top, right - left, bottom - top]]) / 10


@pytest.mark.parametrize(
    ("address", "file"),
    [
        ("/data/upload/3/0f0f0f0f-my_cat_1.png", "my cat (1).png"),
        ("/data/upload/3/0f0f0f0f-d.png", "images/0f0f0f0f-d.png"),
        ("/data/upload/3/0f0f0f0f-%C3%A9.png", "é.png"),
        ("/data/local-files/?d=shots/day%201/d.png", "day 1/d.png"),
        ("s3://bucket/shots/d.png", "d.png"),
        ("https://example.com/d.png?signature=a.b", "d.png"),
    ],
)
def test_label_studios_addresses(address, file):
    put({file: None, "project.json": [task(rectangle()) | {"data": {"photo": address, "note": "x"}}]})
    (photo,) = read(".")
    assert (photo.image, photo.boxes.tolist()) == (Path(file), [[100, 50, 60, 30]])


def test_two_uploads_of_one_name_are_not_one_photo():
    put(photos(".", "d") | {"x.json": [task(image=f"/data/upload/1/0000000{at}-d.png") for at in "12"]})
    with pytest.raises(ValueError, match="cannot be both"):
        read(".")


def test_label_studios_yolo_export_beside_the_original_photos():
    labels = {
        f"labels/0a0b0c0{at}-{stem.replace(' ', '_')}.txt": yolo(stem) for at, stem in enumerate(OBJECTS)
    }
    put(photos("images") | labels | {"classes.txt": "dog\ncat"})
    assert_holds(read("."))


def test_tasks_that_nobody_has_finished_are_left_out():
    tasks = label_studio()
    tasks[0] |= {"annotations": [], "predictions": tasks[0]["annotations"]}
    put(photos(".") | {"x.json": tasks})
    with pytest.warns(UserWarning, match="1 photo with no labels left out"):
        assert_holds(hw.read_dataset("."), ["b é", "c", "d"])
    tasks[1]["annotations"][0]["was_cancelled"] = True
    put({"x.json": tasks})
    assert_holds(read(".", unlabelled="skip"), "cd")
    assert [len(photo.boxes) for photo in read(".", unlabelled="empty")] == [0, 0, 0, 1]


def test_the_ground_truth_or_else_the_latest_annotation_counts():
    done = [
        task(rectangle(name))["annotations"][0] | {"updated_at": f"2024-0{month}-01T00:00:00Z"}
        for name, month in (("old", 1), ("new", 3), ("middle", 2))
    ]
    put(photos(".", "d") | {"x.json": [task(annotations=done)]})
    with pytest.warns(UserWarning, match="the latest is taken"):
        assert hw.read_dataset(".").classes == ("new",)
    done[0]["ground_truth"] = True
    put({"x.json": [task(annotations=done)]})
    assert read(".").classes == ("old",)


def test_label_studios_shapes():
    plain = {"id": "r", "type": "rectangle", "value": {"x": 5, "y": 5, "width": 10, "height": 10}}
    results = [
        rectangle(rotation=30),
        {
            "type": "ellipselabels",
            "value": {
                "x": 50,
                "y": 50,
                "radiusX": 20,
                "radiusY": 10,
                "rotation": 40,
                "ellipselabels": ["egg"],
            },
        },
        {"type": "polygonlabels", "value": {"points": [[1, 2], [9, 3], [4, 8]], "polygonlabels": ["hat"]}},
        plain,
        {"id": "r", "type": "labels", "value": plain["value"] | {"labels": ["dog"]}},
        {"id": "r", "type": "textarea", "value": plain["value"] | {"text": ["Rex"]}},
        {"type": "choices", "value": {"choices": ["night"]}},
        {"type": "relation", "from_id": "r", "to_id": "r"},
    ]
    put(photos(".", "d") | {"x.json": [task(*results)]})
    (photo,) = read(".")
    assert photo.labels.tolist() == ["cat", "egg", "hat", "dog"]
    turned = drawn_bounds(lambda pen: pen.rectangle([1000, 500, 1600, 800], 255), 30, (1000, 500))
    egg = drawn_bounds(lambda pen: pen.ellipse([600, 400, 1400, 600], 255), 40, (1000, 500))
    assert_allclose(photo.boxes, [*turned, *egg, [2, 2, 16, 6], [10, 5, 20, 10]], atol=0.3)


def test_a_brushed_object_is_not_taken_for_background():
    put(photos(".", "d") | {"x.json": [task({"type": "brushlabels", "value": {"rle": [0]}})]})
    with pytest.raises(ValueError, match="task 1 result 1: a brush or video region"):
        read(".")


def test_cvats_shapes():
    shapes = """
        <box label="cat" xtl="100" ytl="50" xbr="160" ybr="80" rotation="30"/>
        <ellipse label="egg" cx="100" cy="50" rx="40" ry="10" rotation="40"/>
        <polygon label="hat" points="2,2;18,3.5;8,8"/>
        <mask label="dog" rle="0, 200" left="10" top="5" width="20" height="10"/>
        <box label="cat" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="difficult">true</attribute></box>
        <points label="eye" points="3,3"/><tag label="night"/>"""
    put(photos("images", "d") | {"x.xml": f"<annotations><image name='d.png'>{shapes}</image></annotations>"})
    with pytest.warns(UserWarning, match="give no box.*shape 6$"):
        (photo,) = hw.read_dataset(".")
    turned = drawn_bounds(lambda pen: pen.rectangle([1000, 500, 1600, 800], 255), 30, (1300, 650))
    egg = drawn_bounds(lambda pen: pen.ellipse([600, 400, 1400, 600], 255), 40, (1000, 500))
    assert_allclose(photo.boxes, [*turned, *egg, [2, 2, 16, 6], [10, 5, 20, 10]], atol=0.3)
    assert (photo.ignore.tolist(), photo.crowds.tolist()) == ([[1, 1, 8, 8]], [False])


def test_the_subsets_of_a_cvat_project():
    text = (
        cvat()
        .replace("name='d", "subset='Test' name='d")
        .replace("<image name", "<image subset='default' name")
    )
    put(photos("images/default", ["a", "b é", "c"]) | photos("images/Test", "d") | {"annotations.xml": text})
    assert_holds(read(".", "train"), ["a", "b é", "c"])
    assert_holds(read(".", "test"), "d")


def track(frames, outside, more=""):
    boxes = (
        f"<box frame='{at}' outside='{int(at == outside)}' "
        f"xtl='{20 * at}' ytl='20' xbr='{20 * at + 40}' ybr='60'/>"
        for at in (*frames, outside)
    )
    return f"<track label='car' {more}>{''.join(boxes)}</track>"


def video(*tracks):
    size = "<meta><task><original_size><width>400</width><height>200</height></original_size></task></meta>"
    return {"annotations.xml": f"<annotations>{size}{''.join(tracks)}</annotations>"}


def test_tracks_through_frames_of_half_the_size():
    put({f"images/frame_{at:06}.PNG": None for at in range(5)} | video(track([3, 4], 5), track([0], 1)))
    frames = read(".", unlabelled="empty")
    assert [photo.image.stem[-1] for photo in frames] == list("01234")
    assert [photo.boxes.tolist() for photo in frames] == [
        [[0, 10, 20, 20]],
        [],
        [],
        [[30, 10, 20, 20]],
        [[40, 10, 20, 20]],
    ]


def test_the_rest_of_a_video_is_not_yet_labelled():
    put({f"images/frame_{at:06}.png": None for at in range(9)} | video(track([0, 1], 2)))
    with pytest.warns(UserWarning, match="6 photos with no labels left out"):
        assert len(hw.read_dataset(".")) == 3


def test_tracks_that_cannot_be_placed():
    put(video(track([0], 1)))
    with pytest.raises(ValueError, match=r"no frame_000000.*--images"):
        read(".")
    put(video(track([0], 1, "task_id='1'"), track([0], 1, "task_id='2'")))
    with pytest.raises(ValueError, match="export each task alone"):
        read(".")


STEMS = ["a", "d", "x", "y", "z"]
EXPORTS = {
    "CVAT": lambda: {"annotations.xml": cvat(STEMS)},
    "COCO": lambda: {"x.json": coco(STEMS)},
    "imglab": lambda: {"images/x.xml": imglab(STEMS)},
    "CVAT's VOC": lambda: each("Annotations", ".xml", voc, STEMS) | {"labelmap.txt": "cat:::"},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_photos_that_nobody_may_have_opened_are_left_out(export, monkeypatch):
    for stem in "xyz":
        monkeypatch.setitem(OBJECTS, stem, [])
    put(photos("images", STEMS) | EXPORTS[export]())
    with pytest.warns(UserWarning, match="3 photos with no labels left out"):
        assert_holds(hw.read_dataset("."), "ad")
    assert_holds(read(".", unlabelled="skip"), "ad")
    whole = read(".", unlabelled="empty")
    assert "no object in 3 of the photos" in whole.summary()
    hw.write_dataset(whole, "../again", "coco")
    assert_holds(read("../again"), STEMS)


def test_the_shapes_of_a_group_are_one_object_if_they_share_a_label():
    shapes = """
        <polygon label="cat" points="10,10;20,10;20,30" group_id="10"/>
        <mask label="cat" rle="0, 200" left="50" top="5" width="20" height="10" group_id="10"/>
        <box label="hat" xtl="1" ytl="1" xbr="9" ybr="9" group_id="10"/>
        <box label="cat" xtl="1" ytl="1" xbr="9" ybr="9" group_id="1"/>
        <box label="cat" xtl="2" ytl="2" xbr="4" ybr="4" group_id="0"/>
        <box label="cat" xtl="3" ytl="3" xbr="5" ybr="5" group_id="0"/>"""
    put(photos("images", "d") | {"x.xml": f"<annotations><image name='d.png'>{shapes}</image></annotations>"})
    expected = [[10, 5, 60, 25], [1, 1, 8, 8], [1, 1, 8, 8], [2, 2, 2, 2], [3, 3, 2, 2]]
    assert read(".")[0].boxes.tolist() == expected


def test_the_tracks_of_a_group_are_one_object_in_each_frame():
    lower = track([0], 1, "group_id='2'").replace("ybr='60'", "ybr='100'")
    put(
        {f"images/frame_{at:06}.png": None for at in range(2)}
        | video(track([0, 1], 2, "group_id='2'"), lower)
    )
    assert [photo.boxes.tolist() for photo in read(".")] == [[[0, 10, 20, 40]], [[10, 10, 20, 20]]]


def cvat_attribute(name, value):
    return f"<attributes><attribute><name>{name}</name><value>{value}</value></attribute></attributes>"


def test_a_rotated_box_in_voc_and_in_a_table():
    put(photos(".", "d") | {"d.xml": voc("d", more=cvat_attribute("rotation", 30.0))})
    turned = drawn_bounds(lambda pen: pen.rectangle([1000, 500, 1600, 800], 255), 30, (1300, 650))
    assert_allclose(read(".")[0].boxes, turned, atol=0.3)
    put({"x.csv": "image,cx,cy,w,h,angle\nd.png,50,50,20,10,0\nd.png,50,50,20,10,1.2"})
    with pytest.raises(ValueError, match=r"1 of 2 .* line 3: the box is rotated"):
        read("x.csv")


def changed(content, key, **more):
    return content | {key: [own | more for own in content[key]]}


@pytest.mark.parametrize(
    "files",
    [
        {"x.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\nd,cat,0.5,0.8,0.5,0.8,1"},
        {"x.json": changed(coco("d"), "annotations", IsGroupOf=True)},
        {"x.json": changed(coco("d"), "annotations", attributes={"is_crowd": True})},
        {"d.xml": voc("d", more=cvat_attribute("is_crowd", True))},
        {"d.xml": voc("d", more="<group_of>1</group_of>")},
        {"d.json": changed(labelme("d"), "shapes", flags={"iscrowd": True})},
        {"x.json": [task(rectangle(choices=["Is crowd"]))]},
    ],
)
def test_a_crowd_is_one_in_every_format(files):
    put(photos(".", "d") | files)
    (photo,) = read(".")
    assert (len(photo.boxes), photo.crowds.tolist()) == (0, [True])
    assert_allclose(photo.ignore, [[100, 50, 60, 30]])


def test_the_masks_that_cvat_calls_crowds_are_named():
    mask = {"iscrowd": 1, "segmentation": {"counts": []}, "attributes": {"occluded": False}}
    put(photos(".", "d") | {"x.json": changed(coco("d"), "annotations", **mask)})
    with pytest.warns(UserWarning, match="CVAT for images"):
        hw.read_dataset(".")


def test_label_studios_other_templates():
    place = {"x": 5, "y": 5, "width": 10, "height": 10}

    def region(name, *notes):
        return [{"id": name, "value": place | note} for note in ({}, *notes)]

    results = [*region("p", {"choices": ["cat"]}), *region("q", {"taxonomy": [["pet", "dog"]]})]
    put(photos(".", "ad") | {"x.json": [task(*results)]})
    assert read("x.json")[0].labels.tolist() == ["cat", "dog"]
    put({"x.json": [task(*region("p", {"choices": ["cat"]}, {"choices": ["night"]}))]})
    with pytest.raises(ValueError, match="any of cat, night"):
        read("x.json")
    pair = {"image": "d.png", "after": "a.png"}
    put({"x.json": [task(rectangle() | {"to_name": "after"}, data=pair)]})
    with pytest.raises(ValueError, match="several photos"):
        read("x.json")


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": [{"img": "d.png", "egg": [{"x": 1, "radiusX": 2, "original_width": 200}]}]},
        {"x.csv": 'image,spot\nd.png,"[{""x"": 1, ""original_width"": 200, ""labels"": [""a""]}]"'},
    ],
)
def test_label_studios_short_exports_are_named(files):
    put(photos(".", "d") | files)
    for path in ".", *files:
        with pytest.raises(ValueError, match=r"JSON-MIN or CSV.*as JSON"):
            read(path)


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_a_class_with_no_objects_keeps_its_number(format):
    put(
        photos("set", "d") | {"set/d.txt": "3 .5 .5 .2 .2", "set/data.yaml": "names: {3: cat, 0: ox, 1: dog}"}
    )
    hw.write_dataset(read("set"), "again", format)
    assert read("again", "train").classes == ("ox", "dog", "2", "cat")
    assert len(hw.read_boxes("set")[1][0]) == 1
    assert hw.evaluate(hw.load("face"), read("set")).objects == 1
