"""Data sets as they ship give the same objects, whichever part of them the user names."""

import warnings
from pathlib import Path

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
    table,
    voc,
    yolo,
    yolo_turned,
)
from lists import read_labels

import haarwolf as hw
from haarwolf.datasets import Request
from haarwolf.datasets.labels import labelled_splits
from haarwolf.evaluation.held_out import held_out_split, read_for_evaluation
from haarwolf.training.splits import read_for_training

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
    "voc under any name": (".", photos("images") | each("annots", ".xml", voc)),
    "labelme": (". images labels", photos("images") | each("labels", ".json", labelme)),
    "imglab": (". set.xml", photos("images") | {"set.xml": imglab()}),
    "cvat": (". annotations.xml images", photos("images") | {"annotations.xml": cvat()}),
    "label studio": (". project.json", photos(".") | {"project.json": label_studio()}),
    "coco": (". images annotations/x.json", photos("images") | {"annotations/x.json": coco()}),
    "coco from CVAT": (
        ". images images/default annotations/instances_default.json",
        photos("images/default") | {"annotations/instances_default.json": coco()},
    ),
    "coco from another machine": (". x.json", photos("images") | {"x.json": coco(prefix="C:\\me\\pics\\")}),
    "corners": (". x.csv", photos("images") | {"x.csv": CORNERS}),
    "shares": (". x.csv", photos("images") | {"x.csv": SHARES}),
    "names in another case": (". x.txt", photos(".") | {"x.txt": table().replace(".png", ".PNG")}),
    "names with no suffix": (". x.csv", photos(".") | {"x.csv": table().replace(".png", "")}),
    "two tables": (".", photos("images") | {"1.csv": table("ac"), "2.csv": table(["b é", "d"])}),
    "two formats": (".", photos("images") | {"x.csv": table(), "x.json": coco()}),
    "yolo": (". Images Labels", photos("Images") | each("Labels", ".txt", yolo) | {"classes.txt": NAMES}),
    "yolo, turned": (
        ". images labels",
        photos("images") | each("labels", ".txt", yolo_turned) | {"x.names": NAMES},
    ),
    "darknet": (
        ". all.txt",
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
        ".",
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
    "tables": (".", photos("images") | by_split(lambda at, own: {f"{at}Labels.csv": table(own)})),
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
    "one table, and lists": (".", photos("images") | {"x.csv": table()} | SETS),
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
        train, validation = read_for_training(Request(path))
        assert_holds(train, PARTS["train"])
        assert_holds(validation, PARTS["val"])
        assert read_for_training(Request(path, "trainval"))[1] is None
        assert_holds(read_for_training(Request(path, "all"))[0], PARTS["train"] + PARTS["val"])
        assert_holds(read_for_evaluation(Request(path)), PARTS["test"])
        with pytest.raises(ValueError, match="never takes the test split"):
            read_for_training(Request(path, "Testing"))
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
        assert_holds(read_for_training(Request("."))[0], ["a", "b é", "c"])
    with pytest.warns(UserWarning, match="this is a test split"):
        read_for_training(Request("test.csv"))
    Path("all.csv").unlink()
    with pytest.raises(ValueError, match="no training split, only test"):
        read(".")


def test_validation_that_is_the_training_set_is_none():
    put(SPLIT_LAYOUTS["ultralytics"][1] | {"data.yaml": YAML.replace("[images/val]", "images/train")})
    assert read_for_training(Request("."))[1] is None


def test_evaluation_never_takes_the_training_photos_in_silence():
    def scored(description, split=None):
        put({"data.yaml": f"train: images/train\n{description}\nnames: [dog, cat]"})
        return read_for_evaluation(Request(".", split))

    put(SPLIT_LAYOUTS["ultralytics"][1])
    with pytest.raises(ValueError, match=r"no test or validation split, only train.*--split train"):
        scored("")
    assert_holds(scored("", "train"), PARTS["train"])
    with pytest.raises(ValueError, match="all training photos too"):
        scored("val: images/train")
    with pytest.warns(UserWarning, match="2 of 3 validation photos are training photos too"):
        assert_holds(scored("val: [images/train, images/val]"), PARTS["val"])
    put({"all.csv": table("ac", "images/train/")})
    for path in "images/train", "all.csv":
        with pytest.warns(UserWarning, match="too high if the model was trained on it"):
            read_for_evaluation(Request(path))
    with warnings.catch_warnings(action="error"):
        assert_holds(read_for_evaluation(Request("images/test")), PARTS["test"])


def test_a_test_split_with_no_annotations_gives_way():
    put(SPLIT_LAYOUTS["ultralytics"][1])
    Path("labels/test/d.txt").unlink()
    with pytest.warns(UserWarning, match="taking the validation split"):
        assert_holds(read_for_evaluation(Request(".")), PARTS["val"])


def test_a_test_split_that_was_never_made_does_not_stop_training():
    put(SPLIT_LAYOUTS["ultralytics"][1] | {"data.yaml": YAML.replace("images/test", "gone")})
    assert_holds(read_for_training(Request("."))[0], PARTS["train"])
    with pytest.raises(ValueError, match="gone, which does not exist"):
        read(".", "test")


def test_an_empty_list_is_named():
    put(LAYOUTS["voc"][1] | {"ImageSets/Main/train.txt": ""})
    with pytest.warns(UserWarning, match=r"names no photo.*train\.txt"):
        hw.read_dataset(".")


def test_a_label_that_validation_lacks():
    put(SPLIT_LAYOUTS["tables"][1])
    train, validation = read_for_training(Request(".", labels=["cat"]))
    assert (train.counts(), validation.counts(), len(validation)) == ({"cat": 1}, {"cat": 0}, 1)


def test_a_list_that_names_a_lost_file():
    put(SPLIT_LAYOUTS["voc"][1])
    Path("JPEGImages/c.png").unlink()
    with pytest.raises(ValueError, match=r"train\.txt line 2"):
        read(".", "train")


def test_one_unreadable_table_among_others():
    put(photos("images") | {"1.csv": table("ac"), "2.csv": table("d", header="image,label,p,q,r,s")})
    with pytest.warns(UserWarning, match=r"no boxes in a known format.*2\.csv"):
        assert_holds(hw.read_dataset("."), "ac")


def test_two_files_that_disagree():
    put(photos("images") | {"new.csv": table(), "old.csv": table().replace("100,50", "90,50")})
    with pytest.raises(ValueError, match=r"1 of 4 photos.*new\.csv line 6 and old\.csv line 6"):
        read(".")


def test_masks_beside_the_photos_are_not_photos():
    put(LAYOUTS["voc"][1] | photos("SegmentationClass"))
    assert_holds(read("."))


@pytest.mark.parametrize("root", ["/Users/me/pets/data", "C:\\pets\\data", "../pets/data", "data"])
def test_a_data_yaml_from_another_machine(root):
    put(photos("data/train/images") | each("data/train/labels", ".txt", yolo))
    put({"data.yaml": f"path: '{root}'\ntrain: train/images\nnames: [dog, cat]"})
    assert_holds(read("data.yaml"))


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
    assert read_labels(".")[1] == ["bus", "bus", "car", "car"]
    assert [crop.image.stem for crop in held_out_split(labelled_splits(Request(".")))] == ["3", "3"]


@pytest.mark.parametrize(
    "names", [["bus", "train"], ["invalid", "valid"], ["control", "test"], ["negative_test", "positive_test"]]
)
@pytest.mark.parametrize("above", [".", "train"])
def test_classes_that_sound_like_splits(names, above):
    for name in names:
        put(photos(f"{above}/{name}", "1"))
    assert read_labels(".")[1] == names


def test_lists_with_a_column_of_labels_divide_class_folders():
    put(photos("bus", "12") | photos("car", "12"))
    put({"train.txt": "bus/1.png bus\ncar/1.png car", "test.txt": "bus/2.png 0\ncar/2.png 1"})
    assert read_labels(".")[:2] == ([Path("bus/1.png"), Path("car/1.png")], ["bus", "car"])
