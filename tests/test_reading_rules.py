"""Only what was named is read, and whatever is in doubt takes an option."""

from pathlib import Path

import pytest
from commands import run
from labelled import assert_holds, coco, each, labelme, photos, put, read, table, voc, yolo

import haarwolf as hw
from haarwolf.datasets import Request
from haarwolf.datasets.splits import split_of
from haarwolf.training.splits import read_for_training

pytestmark = pytest.mark.usefixtures("in_empty_folder")

NAMES = {"classes.txt": "dog\ncat"}
PER_PHOTO = {
    "yolo": (".txt", "0 .5 .5 .2 .2", ""),
    "voc": (".xml", voc("d"), voc("c")),
    "labelme": (".json", labelme("d"), labelme("c")),
}


@pytest.mark.parametrize("outside", ["classes.txt", "work/labels.txt", "work/data.yaml", "work/x.names"])
def test_names_outside_the_data_set_are_not_its_own(outside):
    put(
        photos("work/mine/images", "a")
        | each("work/mine/labels", ".txt", yolo, "a")
        | {outside: "names: [x, y]"}
    )
    for path in "work/mine", "work/mine/images", "work/mine/labels":
        assert read(path).classes == ("0", "1")


@pytest.mark.parametrize("files", [{"x.csv": table(prefix="pics/")}, {"x.json": coco(prefix="pics/")}])
def test_labels_beside_the_folder_are_not_read(files):
    put(photos("pics") | files)
    with pytest.raises(ValueError, match=r"no labels were found.*Label Studio.*--crops"):
        read("pics")


@pytest.mark.parametrize("elsewhere", ["images", "mine/images", "other", "."])
@pytest.mark.parametrize(
    "files", [{"mine/x.csv": table()}, {"mine/x.json": coco()}, each("mine", ".xml", voc)]
)
def test_a_missing_photo_is_not_taken_from_another_folder(files, elsewhere):
    put(photos("mine", ["a", "b é", "c"]) | photos(elsewhere, "d") | files)
    for path in "mine", ".":
        with pytest.raises(ValueError, match=r"1 of \d photos are missing.*no mine.d\.png"):
            read(path, unlabelled="skip")


def test_a_lost_folder_is_not_replaced_by_the_photos_beside_the_table():
    put(photos(".") | {"x.csv": table(prefix="second/")})
    with pytest.raises(ValueError, match=r"4 of 4 photos are missing.*--images"):
        read("x.csv")
    assert_holds(read("x.csv", images="."))


@pytest.mark.parametrize(
    "files",
    [{"x.csv": table()}, {"x.json": coco()}, each(".", ".xml", voc), each("labels", ".txt", yolo) | NAMES],
    ids=["table", "coco", "voc", "yolo"],
)
def test_images_says_where_the_photos_are(files):
    put(photos("../shots") | files)
    with pytest.raises(ValueError, match="--images"):
        read(".")
    put(photos("images"))
    dataset = read(".", images="../shots")
    assert_holds(dataset)
    assert {photo.image.parent.name for photo in dataset} == {"shots"}


def test_a_detectors_results_are_labels_only_if_they_are_named():
    results = table("ad", header="image,class,x,y,width,height,score", cells=lambda *own: (*own, 0.7))
    put(photos(".", "ad") | {"results.csv": results})
    with pytest.raises(ValueError, match=r"only a detector's results in results\.csv"):
        read_for_training(Request(".", has_backgrounds=True))
    assert_holds(read("results.csv"), "ad")
    put({"mine.csv": table("a")})
    with pytest.warns(UserWarning, match=r"scores are passed over: results\.csv"):
        assert_holds(hw.read_dataset("."), "a")


def test_images_are_crops_only_when_that_is_said():
    put(
        photos("pics") | {"list.txt": "pics/a.png", "pics/README.md": "", "pics/old.xml": "<opencv_storage/>"}
    )
    assert read("pics", crops=True).summary() == "crops: 4 crops (object 4)"
    assert read("list.txt").is_crops
    assert read_for_training(Request("pics", has_backgrounds=True))[0].is_crops
    assert "--crops" in run("train-detector", "pics", "-o", "m.npz", status=1).stderr
    assert "Read crops: 4 crops" in run("train-detector", "pics", "--crops", "-o", "m.npz", status=1).stderr
    put({"pics/x.csv": table()})
    assert read("pics", crops=True).is_crops
    assert_holds(read_for_training(Request("pics", has_backgrounds=True))[0])
    with pytest.raises(ValueError, match="holds boxes"):
        read("pics/x.csv", crops=True)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (
            "labels/a.txt",
            "Van 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.6 1.7 46.7 -1.5",
            "KITTI",
        ),
        ("labelTxt/a.txt", "gsd:0.1\n1 1 9 1 9 9 1 9 small-vehicle 0", "DOTA"),
        ("gt/gt.txt", "1,-1,794.2,47.5,71.2,174.8,67.5,-1,-1", "MOT"),
        ("gt.txt", "x/a.jpg\n1\n1 2 30 40 0 0 0 0 0 0\n", "WIDER FACE"),
        ("via.json", {"a.png1": {"regions": [{"shape_attributes": {"x": 1}}]}}, "VGG Image Annotator"),
        ("x.json", [{"image": "a.png", "annotations": [{"label": "x", "coordinates": {}}]}], "Create ML"),
        ("x.json", [{"image": "a.png", "label": [{"x": 1, "rectanglelabels": ["x"]}]}], "JSON-MIN"),
        ("x.jsonl", {"image": "a.png", "suffix": "<loc0001><loc0002><loc0300><loc0400> x"}, "PaliGemma"),
        ("x.json", coco() | {"annotations": [{"segments_info": []}]}, "COCO panoptic"),
        ("train.record", b"\0", "TFRecord"),
        ("boxes.xlsx", b"PK", "Excel"),
        ("wheat.csv", 'image_id,bbox\na,"[1, 2, 30, 40]"', r"wheat\.csv"),
        ("a.xml", "", r"a\.xml"),
        ("wide.csv", table().encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_other_formats_are_refused_by_name_even_beside_backgrounds(name, content, said):
    put(photos("images") | {name: content})
    for path in ".", name:
        with pytest.raises(ValueError, match=said):
            read_for_training(Request(path, has_backgrounds=True))


def test_format_chooses_between_labels_that_disagree():
    put(photos("images") | {"x.csv": table().replace("100,50", "90,50"), "x.json": coco()})
    with pytest.raises(ValueError, match=r"1 of 4 photos are labelled differently.*--format"):
        read(".")
    assert_holds(read(".", format="coco"))
    assert read(".", format="table")[3].boxes[0, 0] == 90
    with pytest.raises(ValueError, match="no YOLO labels were found, only COCO and table"):
        read(".", format="yolo")
    with pytest.raises(ValueError, match="format must be one of voc"):
        read(".", format="kitti")
    Path("x.json").rename("export")
    assert_holds(read("export", format="coco"))


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("test", "test"), ("Testing", "test"), ("test_labels", "test"), ("instances_val2017", "val"),
        ("trainLabels", "train"), ("training set", "train"), ("train_val", "trainval"), ("test-dev", "test"),
        ("test_tubes", None), ("train_station", None), ("latest", None),
        ("train_test", None), ("test_管", None),
    ],
)  # fmt: skip
def test_names_of_splits(name, split):
    assert split_of(name) == split


def test_names_that_differ_only_in_the_split_are_splits():
    put(
        photos(".")
        | {"pets_train.csv": table("a"), "pets_test.csv": table("d"), "test_tubes.csv": table("c")}
    )
    assert_holds(read(".", "train"), "ac")
    assert_holds(read(".", "test"), "d")


def test_a_folder_of_test_tubes_is_no_split():
    for folder, stems in ("beakers", "a"), ("test_tubes", "d"):
        put(photos(folder, stems) | each(folder, ".xml", voc, stems))
    assert_holds(read("."), "ad")


@pytest.mark.parametrize("format", PER_PHOTO)
@pytest.mark.parametrize(("labelled", "kept", "fate"), [(6, 8, "show no object"), (5, 5, "not yet labelled")])
def test_photos_with_no_label_file(format, labelled, kept, fate):
    suffix, full, empty = PER_PHOTO[format]
    put(
        photos("images", "01234567")
        | {f"labels/{at}{suffix}": full if at else empty for at in range(labelled)}
    )
    with pytest.warns(UserWarning, match=fate):
        dataset = hw.read_dataset(".")
    assert (len(dataset), sum(dataset.counts().values())) == (kept, labelled - 1)
    assert f"{8 - labelled} photos with no labels" in dataset.summary() and fate in dataset.summary()
    assert [len(read(".", unlabelled=choice)) for choice in ("skip", "empty")] == [labelled, 8]


def test_a_folder_with_no_label_files_is_not_yet_labelled_however_small():
    put(photos("done") | each("done", ".txt", yolo) | NAMES | photos("to do", "x"))
    with pytest.warns(UserWarning, match="1 photo with no labels left out"):
        assert_holds(hw.read_dataset("."))


def test_a_damaged_label_file_is_not_an_absent_one():
    put(photos(".") | each(".", ".xml", voc) | {"d.xml": ""})
    with pytest.raises(ValueError, match=r"d\.xml: not well-formed"):
        read(".")


def test_a_label_file_with_no_photo_is_named():
    put(
        photos("images", "ac")
        | each("labels", ".txt", yolo, "acd")
        | {"data.yaml": "train: images\nnames: [dog, cat]"}
    )
    for path in ".", "images":
        with pytest.warns(UserWarning, match=r"no photo of their name.*d\.txt"):
            assert_holds(hw.read_dataset(path), "ac")


def test_the_command_takes_the_options():
    put(photos("shots") | each("labels", ".txt", yolo, "a") | {"x.csv": table()})
    options = "--format", "yolo", "--images", "shots", "--unlabelled", "empty"
    said = run("train-detector", ".", "-o", "m.npz", *options, status=1).stderr
    assert said.startswith(
        "Read YOLO: 4 photos, 2 objects (0 1, 1 1); 3 photos with no labels taken to show no"
    )
    assert "Read YOLO: 4 photos" in run("evaluate", "face", ".", "--label", "0", *options).stderr


@pytest.mark.parametrize("other", ["Cat", "cat."])
def test_labels_that_are_probably_one_class_are_named(other):
    put(photos(".") | {"x.csv": table().replace("cat", other, 1)})
    with pytest.warns(UserWarning, match="differ only in case or punctuation"):
        hw.read_dataset(".")
