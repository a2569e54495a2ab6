"""What annotations say beyond boxes: regions, landmarks and sizes; and what is too doubtful to read."""

from pathlib import Path

import numpy as np
import pytest
from labelled import assert_holds, coco, each, labelme, photos, put, read, table, voc, yolo
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def changed_coco(part="annotations", **changes):
    content = coco("d")
    content[part][-1].update(changes)
    return content


def in_imglab(boxes):
    return f"<dataset><images><image file='d.png'>{boxes}</image></images></dataset>"


@pytest.mark.parametrize(
    ("name", "content", "label", "crowd"),
    [
        ("d.xml", voc("d", more="<difficult>1</difficult>"), "cat", False),
        ("x.json", changed_coco(iscrowd="1"), "cat", True),
        ("x.csv", "image,x,y,w,h,class,ignore\nd.png,100,50,60,30,blurred,TRUE", "", True),
        ("x.csv", "image,x,y,w,h,class,difficult\nd.png,100,50,60,30,cat,1.0", "cat", False),
        ("x.xml", in_imglab("<box left='100' top='50' width='60' height='30' ignore='1'/>"), "", True),
    ],
    ids=range(5),
)
def test_ignore_regions(name, content, label, crowd):
    put(photos(".", "d") | {name: content})
    (photo,) = read(name)
    assert (len(photo.boxes), photo.ignore.tolist()) == (0, [[100, 50, 60, 30]])
    assert (photo.ignore_labels.tolist(), photo.crowds.tolist()) == ([label], [crowd])


KEYPOINTS = changed_coco(keypoints=[110, 60, 2, 0, 0, 0])
KEYPOINTS["categories"][-1]["keypoints"] = ["nose", "tail"]
PARTS = "<box left='1' top='1' width='9' height='9'><part name='0' x='110' y='60'/></box>"


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"x.csv": "image,x,y,w,h,Nose X,Nose Y,tail_x,tail_y\nd.png,1,1,9,9,110,60,,"}, ("nose", "tail")),
        ({"x.json": KEYPOINTS}, ("nose", "tail")),
        ({"x.xml": in_imglab(PARTS + PARTS.replace("'0'", "'1'"))}, ("0", "1")),
        (
            {
                "d.txt": "0 .5 .5 .2 .2 .55 .6 2 0 0 0",
                "data.yaml": "train: .\nnames: [no]\nkpt_shape: [2, 3]",
            },
            ("0", "1"),
        ),
    ],
    ids=["table", "coco", "imglab", "yolo"],
)
def test_landmarks(files, names):
    put(photos(".", "d") | files)
    dataset = read(".")
    assert dataset.landmark_names == names
    assert_allclose(dataset[0].landmarks[0], [[110, 60], [np.nan, np.nan]])


def test_pose_rows_without_their_shape_are_not_taken_for_polygons():
    put(photos(".", "d") | {"d.txt": "0 .5 .5 .2 .2 .55 .6 .45 .42"})
    with pytest.raises(ValueError, match=r"kpt_shape.*d\.txt line 1"):
        read(".")


def test_rough_landmarks_and_tables_with_none():
    rows = "image,x,y,w,h,eye_x,eye_y,model_labelled\nd.png,1,1,9,9,3,3,landmarks\nd.png,9,9,9,9,12,12,box"
    put(photos(".", "ad") | {"1.csv": rows, "2.csv": table("a")})
    labelled, plain = read(".")
    assert labelled.rough_landmarks.tolist() == [True, False]
    assert_array_equal(plain.landmarks, np.full((2, 1, 2), np.nan))


def test_labelme_shapes():
    shapes = [
        {"label": "ball", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
        {"label": "cat", "shape_type": "polygon", "points": [[1, 2], [9, 3], [4, 8]], "group_id": 0},
        {"label": "cat", "shape_type": "polygon", "points": [[20, 2], [31, 3], [24, 12]], "group_id": 0},
        {"label": "eye", "shape_type": "point", "points": [[3, 3]]},
    ]
    put(photos(".", "d") | {"d.json": labelme("d") | {"shapes": shapes}})
    with pytest.warns(UserWarning, match=r"give no box.*shapes\[3\]"):
        assert hw.read_dataset(".")[0].boxes.tolist() == [[45, 45, 10, 10], [1, 2, 30, 10]]


def test_a_box_that_cvat_turned():
    put(photos(".", "d") | {"x.json": changed_coco(attributes={"rotation": 90})})
    assert_allclose(read("x.json")[0].boxes, [[115, 35, 30, 60]])


STATING_A_SIZE = {
    "d.xml": voc("d"),
    "d.json": labelme("d"),
    "x.json": coco("d"),
    "x.csv": "filename,width,height,xmin,ymin,xmax,ymax\nd.png,200,100,100,50,160,80",
}


@pytest.mark.parametrize("name", STATING_A_SIZE)
def test_a_stated_size(name):
    put({name: STATING_A_SIZE[name]})
    Image.new("L", (67, 33)).save("d.png")
    assert_allclose(read(name)[0].boxes, [[33.5, 16.5, 20.1, 9.9]])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (200, 100)).save("d.png", exif=exif)
    with pytest.raises(ValueError, match=r"d\.png is 100x200, not 200x100.*EXIF"):
        read(name)
    Image.new("L", (200, 150)).save("d.png")
    with pytest.raises(ValueError, match="cropped or stretched"):
        read(name)


def test_a_size_of_zero_is_unknown():
    put(photos(".", "d") | {"d.xml": voc("d", size=(0, 0))})
    assert_holds(read("."), "d")


def test_voc_that_counts_from_0():
    put(photos(".", ["b é"]) | {"b é.xml": voc("b é").replace("min>1<", "min>0<")})
    assert_holds(read("."), ["b é"])


def test_a_repeated_yolo_row_is_one_object():
    put(photos(".", "a") | {"a.txt": yolo("a") * 2, "classes.txt": "dog\ncat"})
    assert_holds(read("."), "a")


def test_lists_cannot_hold_regions():
    put(
        photos(".", "d")
        | {"x.json": changed_coco(iscrowd=1), "d.xml": voc("d", more="<difficult>1</difficult>")}
    )
    with pytest.raises(ValueError, match="use read_dataset"):
        hw.read_boxes("x.json")
    with pytest.warns(UserWarning, match="difficult objects"):
        assert hw.read_boxes("d.xml")[1][0].shape == (0, 4)


def test_a_mask_beside_the_photo():
    put({"d.bmp": None, "d.png": None, "d.xml": voc("d")})
    assert [photo.image for photo in read(".")] == [Path("d.png")]


def test_classes_keep_their_declared_order_and_spelling():
    put(photos(".", "a") | each(".", ".txt", yolo, "a") | {"data.yaml": "train: .\nnames: [no, 007, unused]"})
    assert read(".").classes == ("no", "007", "unused")


TABLE = "image,x,y,width,height,note\n"
TWO_IDS = coco("ad")
TWO_IDS["images"][1]["id"] = "0"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.csv": TABLE + 'a.png,1,1,9,9,"soft\nd.png,1,1,9,9,\nd.png,9,9,9,9,"hard"'}, "line 2: a quote"),
        ({"x.csv": TABLE + "d.png,0.1,0.1,0.5,0.5"}, "shares of the image"),
        ({"x.csv": "image,x,y,w,h,ignore\nd.png,1,1,9,9,maybe"}, "line 2: ignore is 'maybe'"),
        ({"x.csv": "image,x,y,w,h,eye_x,eye_y\nd.png,1,1,9,9,3,"}, "line 2: eye_y is ''"),
        ({"x.csv": "image,x,y,w,h,split\nd.png,1,1,9,9,test\na.png,1,1,9,9,"}, "line 3: it names no split"),
        ({"x.csv": TABLE + "/one/d.png,1,1,9,9\n/two/d.png,1,1,9,9"}, "cannot be both"),
        ({"x.csv": "image;x;y;w;h\nd.png;1.030;1;9;9"}, "thousands"),
        ({"x.json": changed_coco("categories", name=None)}, "a class is called None"),
        ({"x.json": TWO_IDS}, "the id 0 too"),
        ({"x.json": changed_coco(category_id=9)}, "no category has the id '9'"),
        ({"x.json": changed_coco("categories", id=1)}, "two categories have the id 1"),
        ({"x.json": changed_coco(bbox="1234")}, "bbox must be four numbers"),
        ({"d.xml": voc("d"), "copy.xml": voc("d", size=(0, 0))}, r"describes d\.png too"),
        ({"d.xml": voc("d").replace("101", "nan")}, "finite"),
        ({"d.txt": "2 .5 .5 .1 .1", "classes.txt": "dog\ncat"}, "names no class 2"),
        ({"d.txt": "1 .5 .5 .1 .1", "classes.txt": "dog\n\ncat"}, "an empty line"),
        ({"d.txt": "0 .5 .5 .1 .1 .93"}, r"d\.txt line 1: expected"),
        ({"data.yaml": "", "d.txt": "0 .5 .5 .1 .1"}, "not an Ultralytics data.yaml"),
        ({"data.yaml": "train: gone\nnames: [cat]"}, "gone, which does not exist"),
        ({"data.yaml": "train: .\nnames: [cat]", "d.xml": voc("d")}, "has no labelled photos"),
        ({"data.yaml": "train: .\nnames: [cat"}, "not well-formed YAML"),
    ],
    ids=range(21),
)
def test_doubtful_files_are_refused(files, message):
    put(photos(".", "ad") | files)
    with pytest.raises(ValueError, match=message):
        read(".")


def test_a_note_may_run_over_several_lines():
    put(photos(".") | {"x.csv": TABLE + 'a.png,1,1,9,9,"soft,\nand dark, too"\nd.png,1,1,9,9,'})
    assert len(read("x.csv")) == 2


def test_an_object_with_no_label_among_others():
    put(photos(".") | {"x.csv": table().replace("d.png,cat", "d.png,")})
    with pytest.warns(UserWarning, match=r"1 of 4 objects have no label.*line 6"):
        hw.read_dataset("x.csv")


def test_labels_that_differ_only_in_case():
    put(photos(".") | {"x.csv": table().replace("d.png,cat", "d.png,Cat")})
    with pytest.warns(UserWarning, match="'Cat' and 'cat' differ only in case"):
        hw.read_dataset("x.csv")
