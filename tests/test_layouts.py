"""Data sets as they ship give the same objects, whichever part of them the user names."""

import os
from pathlib import Path

import pytest
from marked import (
    OBJECTS,
    assert_holds,
    coco,
    each,
    imglab,
    labelme,
    photos,
    put,
    read,
    table,
    voc,
    yolo,
    yolo_turned,
)

import haarwolf as hw
from haarwolf.datasets import read_for_evaluation, read_for_training
from haarwolf.datasets.labels import read_labelled

pytestmark = pytest.mark.usefixtures("in_empty_folder")

NAMES = "dog\ncat\n"
CORNERS = table(
    header="File Name,width,height,class,xmin,ymin,xmax,ymax",
    cells=lambda name, x, y, w, h: (200, 100, name, x, y, x + w, y + h),
)
SHARES = table(
    header="path,category,x_center,y_center,w,h",
    cells=lambda name, x, y, w, h: (name, (x + w / 2) / 200, (y + h / 2) / 100, w / 200, h / 100),
)
LISTED = "\n".join(f"pics/{stem}.png" for stem in OBJECTS)
# What the user may name, and the files.
LAYOUTS = {
    "voc": (". JPEGImages Annotations", photos("JPEGImages") | each("Annotations", ".xml", voc)),
    "voc in subfolders": (". images/x", photos("images/x") | each("annotations/x", ".xml", voc)),
    "voc by a list": (". pics all.txt", photos("pics") | each("pics", ".xml", voc) | {"all.txt": LISTED}),
    "voc, photos under any name": (". pics xml", photos("pics") | each("xml", ".xml", voc)),
    "labelme": (". img ann", photos("img") | each("ann", ".json", labelme)),
    "imglab": (". set.xml images", photos("images") | {"set.xml": imglab()}),
    "coco": (". images annotations/x.json", photos("images") | {"annotations/x.json": coco()}),
    "coco from CVAT": (
        ". images images/default annotations/instances_default.json",
        photos("images/default") | {"annotations/instances_default.json": coco()},
    ),
    "coco from another machine": (". x.json", photos("images") | {"x.json": coco(prefix="C:\\me\\pics\\")}),
    "corners": (". x.csv images", photos("images") | {"x.csv": CORNERS}),
    "shares": (". x.csv pics", photos("pics") | {"x.csv": SHARES}),
    "names in another case": (". x.txt", photos(".") | {"x.txt": table().replace(".png", ".PNG")}),
    "names with no suffix": (". x.csv", photos(".") | {"x.csv": table().replace(".png", "")}),
    "two tables": (". images", photos("images") | {"1.csv": table("ac"), "2.csv": table(["b é", "d"])}),
    "two formats": (". images", photos("images") | {"x.csv": table(), "x.json": coco()}),
    "yolo": (". Images Labels", photos("Images") | each("Labels", ".txt", yolo) | {"classes.txt": NAMES}),
    "yolo, turned": (
        ". pics labels",
        photos("pics") | each("labels", ".txt", yolo_turned) | {"x.names": NAMES},
    ),
    "darknet": (
        ". pics all.txt",
        photos("pics") | each("pics", ".txt", yolo) | {"x.names": NAMES, "all.txt": LISTED},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout):
    given, files = LAYOUTS[layout]
    put(files | {"README.txt": "Version 2, of 2024-01-02: 4 photos, 200 by 100."})
    for path in given.split():
        assert_holds(read(path))
        assert_holds(read(Path(path).absolute()))


PARTS = {"train": ["a", "c"], "val": ["b é"], "test": ["d"]}


def by_split(files, **folders):
    return {
        name: content
        for split, stems in PARTS.items()
        for name, content in files(folders.get(split, split), stems).items()
    }


SETS = by_split(lambda split, stems: {f"ImageSets/Main/{split}.txt": "\n".join(stems)})
YAML = (
    "path: /content/gone\ntrain: images/train\nval: [images/val]\ntest: images/test\nnames: {1: cat, 0: dog}"
)
ROBOFLOW = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: ['dog', 'cat']"
SPLIT_OF = {stem: split for split, stems in PARTS.items() for stem in stems}
SPLIT_LAYOUTS = {
    "voc": (
        ". JPEGImages Annotations",
        LAYOUTS["voc"][1]
        | SETS
        | {"ImageSets/Main/train_test.txt": "a -1", "ImageSets/Main/cat_train.txt": "d  1"},
    ),
    "voc from Roboflow": (
        ".",
        by_split(lambda at, own: photos(at, own) | each(at, ".xml", voc, own), val="valid"),
    ),
    "ultralytics": (
        ". data.yaml images labels",
        by_split(lambda at, own: photos(f"images/{at}", own) | each(f"labels/{at}", ".txt", yolo, own))
        | {"data.yaml": YAML},
    ),
    "yolo from Roboflow": (
        ". data.yaml",
        by_split(
            lambda at, own: photos(f"{at}/images", own) | each(f"{at}/labels", ".txt", yolo, own), val="valid"
        )
        | {"data.yaml": ROBOFLOW},
    ),
    "darknet": (
        ". obj",
        photos("obj")
        | each("obj", ".txt", yolo)
        | {"obj.names": NAMES}
        | by_split(lambda at, own: {f"{at}.txt": "\n".join(f"data/obj/{stem}.png" for stem in own)}),
    ),
    "coco": (
        ". annotations",
        by_split(
            lambda at, own: (
                photos(f"{at}2017", own)
                | {
                    f"annotations/instances_{at}2017.json": coco(own),
                    f"annotations/person_keypoints_{at}2017.json": coco(own) | {"annotations": []},
                    f"annotations/captions_{at}2017.json": coco(own)
                    | {"annotations": [{"caption": "A cat."}]},
                }
            )
        ),
    ),
    "coco from Roboflow": (
        ".",
        by_split(lambda at, own: photos(at, own) | {f"{at}/_annotations.coco.json": coco(own)}, val="valid"),
    ),
    "tables": (". images", photos("images") | by_split(lambda at, own: {f"{at}Labels.csv": table(own)})),
    "a table of all, and tables of the others": (
        ".",
        photos("images")
        | {
            "all.csv": table("ac") + table(["b é"]).partition("\n")[2],
            "val.csv": table(["b é"]),
            "test.csv": table("d"),
        },
    ),
    "a split column": (
        ". x.csv",
        photos("images")
        | {
            "x.csv": "".join(
                f"{SPLIT_OF.get(line.partition('.')[0], 'split')},{line}\n" for line in table().splitlines()
            )
        },
    ),
    "one table, and folders": (
        ". x.csv",
        by_split(photos) | {"x.csv": "".join(table(own, f"{at}/") for at, own in PARTS.items())},
    ),
    "one table, and lists": (". images", photos("images") | {"x.csv": table()} | SETS),
}


@pytest.mark.parametrize("layout", SPLIT_LAYOUTS)
def test_splits(layout):
    given, files = SPLIT_LAYOUTS[layout]
    put(files)
    for path in given.split():
        for split, stems in PARTS.items():
            assert_holds(read(path, split), stems)
        assert_holds(read(path, "trainval"), PARTS["train"] + PARTS["val"])
        assert_holds(read(path, "all"))
        with pytest.warns(UserWarning, match="reading train"):
            assert_holds(hw.read_dataset(path), PARTS["train"])
        train, validation = read_for_training(path)
        assert_holds(train, PARTS["train"])
        assert_holds(validation, PARTS["val"])
        assert read_for_training(path, "trainval")[1] is None
        assert_holds(read_for_training(path, "all")[0], PARTS["train"] + PARTS["val"])
        assert_holds(read_for_evaluation(path), PARTS["test"])
        with pytest.raises(ValueError, match="never takes the test split"):
            read_for_training(path, "Testing")
        with pytest.raises(ValueError, match=r"no split called 'other', only .*val"):
            read(path, "other")


@pytest.mark.parametrize(
    ("layout", "path"),
    [
        ("voc", "ImageSets/Main/val.txt"),
        ("ultralytics", "images/val"),
        ("yolo from Roboflow", "valid"),
        ("yolo from Roboflow", "valid/images"),
        ("darknet", "val.txt"),
        ("coco", "val2017"),
    ],
)
def test_one_split_by_its_path(layout, path):
    put(SPLIT_LAYOUTS[layout][1])
    assert_holds(read(path), PARTS["val"])


def test_test_photos_are_kept_out_of_training():
    put(photos("images") | {"all.csv": table(), "test.csv": table("d")})
    with pytest.warns(UserWarning, match=r"1 of 4 photos are in the test split too.*d\.png"):
        assert_holds(read_for_training(".")[0], ["a", "b é", "c"])
    with pytest.warns(UserWarning, match="this is a test split"):
        read_for_training("test.csv")
    Path("all.csv").unlink()
    with pytest.raises(ValueError, match="no training split, only test"):
        read(".")


def test_validation_that_is_the_training_set_is_none():
    put(SPLIT_LAYOUTS["ultralytics"][1] | {"data.yaml": YAML.replace("[images/val]", "images/train")})
    assert read_for_training(".")[1] is None


def test_a_test_split_with_no_annotations_gives_way():
    put(SPLIT_LAYOUTS["ultralytics"][1])
    Path("labels/test/d.txt").unlink()
    with pytest.warns(UserWarning, match="taking the validation split"):
        assert_holds(read_for_evaluation("."), PARTS["val"])


def test_a_label_that_validation_lacks():
    put(SPLIT_LAYOUTS["tables"][1])
    train, validation = read_for_training(".", labels=["cat"])
    assert (train.counts(), validation.counts(), len(validation)) == ({"cat": 1}, {"cat": 0}, 1)


def test_a_list_that_names_a_lost_file():
    put(SPLIT_LAYOUTS["voc"][1])
    Path("Annotations/c.xml").unlink()
    with pytest.raises(ValueError, match=r"train\.txt line 2"):
        read(".", "train")


CROPS = photos("pics", ["img_001", "img_002"])


@pytest.mark.parametrize(
    "files",
    [
        {"via.json": {"img_001.png": {"regions": [{"x": 1, "y": 2, "width": 30, "height": 40}]}}},
        {"cvat.xml": "<annotations><image name='img_001.png'><box xtl='1' ytl='2' xbr='9' ybr='8'/>"},
        {"wider.txt": "pics/img_001.png\n2\n1 2 30 40 0 0\n"},
        {"wheat.csv": 'image_id,bbox\nimg_001,"[1, 2, 30, 40]"'},
        {"wide.csv": "image,x,y,width,height\nimg_001.png,1,2,30,40".encode("utf-16")},
        {"labels/img_001.txt": "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64"},
        {"annotations/img_001.mat": b"MATLAB"},
        {"pics/img_001.pts": "version: 1"},
        {"pics/img_001.xml": ""},
        {"pics/empty.csv": ""},
        {"pics/frames.csv": "frame,x,y,w,h\n1,1,2,30,40"},
        {"pics/train.record": b"\0"},
    ],
    ids=lambda files: next(iter(files)),
)
@pytest.mark.parametrize("given", [".", "pics"])
def test_photos_with_unreadable_annotations_are_not_crops(files, given):
    put(CROPS | files)
    with pytest.raises(ValueError, match=Path(next(iter(files))).name):
        read(given)


def test_masks_are_not_crops():
    put(photos("images") | photos("masks"))
    for given in (".", "images"):
        with pytest.raises(ValueError, match=r"masks.a\.png"):
            read(given)


def test_one_unreadable_table_among_others():
    put(photos("images") | {"1.csv": table("ac"), "2.csv": table("d", header="image,label,p,q,r,s")})
    with pytest.raises(ValueError, match=r"2\.csv: no header"):
        read(".")


def test_two_files_that_disagree():
    put(photos("images") | {"new.csv": table(), "old.csv": table().replace("100,50", "90,50")})
    with pytest.raises(ValueError, match=r"1 of 4 photos.*new\.csv line 6 and old\.csv line 6"):
        read(".")


def test_crops_among_files_that_mark_nothing_or_other_photos():
    put(
        CROPS
        | photos("other", ["img_001"])
        | {
            "boxes.csv": "image,x,y,width,height\nother/img_001.png,1,2,30,40",
            "broken.json": "{",
            "pics/names.csv": "image,age\nimg_001.png,7",
            "pics/cascade.xml": "<opencv_storage/>",
            "crops.txt": "pics/img_002.png",
            "train_neg.txt": "other/img_001.png",
        }
    )
    if hasattr(os, "mkfifo"):
        os.mkfifo("pipe")
    assert read("pics").summary() == "crops: 2 crops (object 2)"
    assert read("crops.txt").to_lists() == ([Path("pics/img_002.png")], None)


def test_photos_in_a_folder_with_no_label_files_are_not_negatives():
    put(LAYOUTS["yolo"][1] | photos("to do", "x"))
    with pytest.warns(UserWarning, match=r"1 of 5 images.*x\.png"):
        assert_holds(hw.read_dataset("."))


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/{name}",
        "{name}/{split}",
        "unzipped/{split}/{name}",
        "seg_{split}/seg_{split}/{name}",
        "{split} set/{name}/x",
    ],
)
def test_split_folders_of_a_classifier(pattern):
    for split, stems in ("Training", "12"), ("test", "3"):
        for name in "bus", "car":
            put(photos(pattern.format(split=split, name=name), stems))
    assert read_labelled(".").labels == ["bus", "bus", "car", "car"]
    assert [image.stem for image in read_labelled(".", for_training=False).images] == ["3", "3"]


@pytest.mark.parametrize(
    "names", [["bus", "train"], ["invalid", "valid"], ["control", "test"], ["negative_test", "positive_test"]]
)
@pytest.mark.parametrize("above", [".", "train"])
def test_classes_that_sound_like_splits(names, above):
    for name in names:
        put(photos(f"{above}/{name}", "1"))
    assert read_labelled(".").labels == names
