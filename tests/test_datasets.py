"""Every format gives the same boxes."""

import json
import struct

import numpy as np
import pytest
from lists import read_backgrounds, read_labels
from PIL import Image

import haarwolf as hw

BOXES = {"a.png": [[10, 20, 30, 40], [50.5, 5, 25, 20]], "b é.png": [[0, 0, 20, 10]], "c.png": []}
CSV = """image,x,y,width,height
images/a.png,10,20,30,40
images/b é.png,0,0,20,10
images/a.png,50.5,5,25,20
images/c.png,,,,
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in BOXES:
        Image.new("L", (200, 100)).save(tmp_path / "images" / name)
    return tmp_path


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def assert_reads(source, folder, **options):
    images, boxes = hw.read_boxes(source, **options)
    assert [image.resolve() for image in images] == [(folder / "images" / name).resolve() for name in BOXES]
    for found, expected in zip(boxes, BOXES.values(), strict=True):
        np.testing.assert_allclose(found, np.reshape(expected, (-1, 4)), strict=False)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ";").replace("50.5", "50,5"),
        CSV.replace(",", "\t"),
        CSV.replace("50.5", '"50,5"'),
        CSV.replace("image,x,y,width,height", " Image , X,Y,WIDTH, Height ").replace(",10,", ", 10 ,"),
        "Boxes, second batch\n\n" + CSV.replace("\n", "\n,,,,\n\n"),
        "sep=;\n" + CSV.replace(",", ";"),
        CSV.replace("/", "\\"),
        "".join(",".join(["note", *line.split(",")[::-1]]) + "\n" for line in CSV.splitlines()),
    ],
    ids=range(11),
)
def test_csv(text, folder):
    assert_reads(write(folder / "boxes.csv", text), folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CSV.replace("50.5", "abc").replace(",0,0", ",,0"),
            r"2 of 4 entries.*line 3: x is ''.*line 4: x is 'abc'",
        ),
        (CSV.replace("50.5", "50,5"), "line 4: more cells"),
        (CSV.replace("50.5", '"1,234"'), "line 4.*thousands"),
        (CSV.replace("50.5", "nan"), "line 4"),
        (CSV.replace("width", "wide"), "no header with the columns image, x, y, width and height"),
        (CSV.replace("height", "height,x"), "two columns called x"),
        (CSV.partition("\n")[0], "no images"),
    ],
    ids=range(7),
)
def test_csv_faults_name_the_line(text, message, folder):
    with pytest.raises(ValueError, match=message):
        hw.read_boxes(write(folder / "boxes.csv", text))


def test_another_encoding_is_named(folder):
    (folder / "boxes.csv").write_bytes(CSV.encode("cp1252"))
    with pytest.raises(ValueError, match=r"boxes\.csv: not UTF-8"):
        hw.read_boxes(folder / "boxes.csv")


@pytest.mark.parametrize(
    "text",
    [
        "images/a.png 2 10 20 30 40 50.5 5 25 20\nimages/b é.png 1 0 0 20 10\nimages/c.png 0\n",
        '\ufeffimages\\a.png\t2\r\n 10 20 30 40\r\n 50.5 5 25 20\r\n\r\n"images\\b é.png" 1 0 0 20 10 '
        "images/c.png 0",
    ],
)
def test_info_dat(text, folder):
    assert_reads(write(folder / "info.dat", text), folder)


def test_info_dat_with_a_wrong_count(folder):
    with pytest.raises(ValueError, match=r"1 of 2 entries.*info\.dat line 2"):
        hw.read_boxes(write(folder / "info.dat", "a.png 1 1 1 9 9\nb.png 2 1 1 9 9\n"))


def test_voc(folder):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    corners = f"<object><name>{{}}</name>{box}</object>"
    for name, boxes in BOXES.items():
        objects = "".join(corners.format("cat", x + 1, y + 1, x + w, y + h) for x, y, w, h in boxes)
        objects += corners.format("dog", 1, 1, 9, 9)
        text = f"<annotation><filename>{name}</filename>{objects}</annotation>"
        write(folder / "Annotations" / name.replace(".png", ".xml"), text)
    assert_reads(folder, folder, label="cat")
    assert_reads(folder / "Annotations", folder, label="cat")
    with pytest.raises(ValueError, match="choose a label among cat, dog"):
        hw.read_boxes(folder)


def test_coco(folder):
    annotations = [
        {"image_id": 7 + at, "category_id": 1, "bbox": box}
        for at, boxes in enumerate(BOXES.values())
        for box in boxes
    ]
    content = {
        "images": [{"id": 7 + at, "file_name": name} for at, name in enumerate(BOXES)],
        "annotations": annotations,
        "categories": [{"id": 1, "name": "cat"}],
    }
    assert_reads(write(folder / "annotations/train.json", json.dumps(content)), folder)
    content["annotations"][1]["image_id"] = 99
    with pytest.raises(ValueError, match=r"annotations\[1\]"):
        hw.read_boxes(write(folder / "annotations/train.json", json.dumps(content)))


@pytest.mark.parametrize("place", ["labels", "images"])
def test_yolo(place, folder):
    for name, boxes in list(BOXES.items())[:2]:
        lines = (f"0 {(x + w / 2) / 200} {(y + h / 2) / 100} {w / 200} {h / 100}\r\n" for x, y, w, h in boxes)
        write(folder / place / name.replace(".png", ".txt"), "".join(lines))
    write(folder / place / "classes.txt", "cat\n")
    for source in (folder, folder / "images", folder / place):
        assert_reads(source, folder, unlabelled="empty")
    write(folder / place / "c.txt", "\n0 40 40 10 10\n")
    with pytest.raises(ValueError, match=r"c\.txt line 2"):
        hw.read_boxes(folder)


def test_crops_and_photos_that_only_look_like_crops(folder):
    assert hw.read_boxes(folder, crops=True) == ([folder / "images" / name for name in BOXES], None)
    write(folder / "boxes.csv", CSV)
    assert_reads(folder, folder)


def test_vec(tmp_path):
    crops = np.random.default_rng(0).integers(256, size=(3, 4, 6))
    body = b"".join(b"\1" + crop.astype("<i2").tobytes() for crop in crops)
    (tmp_path / "x.vec").write_bytes(struct.pack("<iihh", 1000, 24, 0, 255) + body)
    with pytest.warns(UserWarning, match="says 1000 samples, but the file holds 3"):
        images, boxes = hw.read_boxes(tmp_path / "x.vec", window=(6, 4))
    np.testing.assert_array_equal(images, crops)
    assert boxes is None
    for window in (None, (5, 5)):
        with pytest.raises(ValueError, match=r"width and height.*area is 24"):
            hw.read_boxes(tmp_path / "x.vec", window)


def test_background_lists_are_relative_to_their_folder(folder):
    listed = write(
        folder / "bg.txt", "\ufeff# night\r\nimages\\a.png  \r\n\r\nimages/b é.png\r\nimages/c.png"
    )
    assert (
        read_backgrounds(listed)
        == read_backgrounds(folder / "images")
        == [folder / "images" / name for name in BOXES]
    )


def test_labels(folder):
    table = write(folder / "labels.csv", "Label;Image;Group\ncat;images\\a.png;7\ndog;images/c.png;7\n")
    assert read_labels(table) == (
        [folder / "images/a.png", folder / "images/c.png"],
        ["cat", "dog"],
        ["7", "7"],
    )
    assert read_labels(folder) == read_labels(table)
    with pytest.raises(ValueError, match=r"line 3.*differ only in case"):
        read_labels(write(table, "image,label\na.png,cat\nb.png,Cat\n"))
