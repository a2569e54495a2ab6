"""The page and the readers agree on the classes, and on which photos are finished."""

import shutil
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from commands import run
from labelled import coco, each, photos, put, table, voc, yolo
from pages import on_page, serving
from saved_answers import MODELS
from shapes import discs

import haarwolf as hw
from haarwolf.labelling.preparing import folder_to_label
from haarwolf.labelling.store import Store

pytestmark = pytest.mark.usefixtures("in_empty_folder")
PLACE = "0.5 0.5 0.2 0.4"
# The folders in models/labelled stand for those that users have labelled. Never make them anew.
# For each photo, the first letter of its state and its objects.
SAMPLES = {
    "plain": {"a": "d cat", "b": "d dog", "c": "d", "d": "u cat", "e": "n"},
    "edited": {"a": "d dog", "b": "d dog ox", "c": "u dog", "d": "d cat", "e": "n"},
    "model-labelled": {"a": "d dog", "b": "d dog cat", "c": "u dog cat", "d": "u dog"},
    "subfolder": {"a": "d cat", "b": "u cat", "c": "d dog", "d": "u dog", "e": "n"},
    "parent": {"a": "d cat", "b": "u cat", "c": "d dog", "d": "u dog", "e": "n"},
}


def draw(folder, stem, label, done=True):
    store = folder if isinstance(folder, Store) else Store(Path(folder))
    added = [f"{store.name_class(label, None)} {PLACE}"] if label else []
    store.change([photo.stem for photo in store.photos].index(stem), [], added, done)


def read_quietly(path):
    with warnings.catch_warnings(action="ignore"):
        return hw.read_dataset(path)


def assert_both_see(folder, expected):
    store = Store(Path(folder))
    assert expected == {
        photo.stem: " ".join([store.state(index)[0], *on_page(store, index).labels])
        for index, photo in enumerate(store.photos)
    }
    assert {Path(photo.image).stem: " ".join(["d", *photo.labels]) for photo in read_quietly(folder)} == {
        stem: said for stem, said in expected.items() if said.startswith("d")
    }


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_folder_that_an_earlier_page_labelled_opens_whole(name, version):
    shutil.copytree(MODELS / "labelled" / f"{name}-{version}", "set")
    before = files_in("set")
    assert_both_see("set", SAMPLES[name])
    assert files_in("set") == before
    draw("set", "a", "hen", done=None)
    more = {"a": SAMPLES[name]["a"] + " hen"}
    assert_both_see("set", SAMPLES[name] | more)
    assert not list(Path("set").rglob("done.json"))
    draw("set", "d", None)
    assert_both_see("set", SAMPLES[name] | more | {"d": "d" + SAMPLES[name]["d"][1:]})


def test_a_change_to_one_subfolder_keeps_the_old_record_of_the_others():
    shutil.copytree(MODELS / "labelled/plain-v1", "set")
    put(photos("set/more", "x"))
    draw("set/more", "x", "dog")
    assert_both_see("set", SAMPLES["plain"] | {"x": "d dog"})


@pytest.mark.parametrize("order", [("", "/two"), ("/one", "/two"), ("/one", "")])
@pytest.mark.parametrize("top", ["set", "set/images"])
def test_subfolders_keep_their_classes_however_they_are_opened(top, order):
    put(photos(f"{top}/one", "ab") | photos(f"{top}/two", "cd"))
    first, second = (f"{top}{part}" if part else "set" for part in order)
    draw(first, "a", "cat")
    draw(second, "c", "dog")
    draw(second, "d", "dog", done=None)
    assert_both_see("set", {"a": "d cat", "b": "n", "c": "d dog", "d": "u dog"})
    draw("set", "b", "dog")
    draw("set", "c", "cat")
    assert_both_see(f"{top}/one", {"a": "d cat", "b": "d dog"})
    assert_both_see(f"{top}/two", {"c": "d dog cat", "d": "u dog"})


def test_a_subfolder_of_a_yolo_set_takes_its_names():
    put(photos("set/pics/new", "ab") | {"set/data.yaml": "train: pics\nnames: [cat, dog]"})
    draw("set/pics/new", "a", "dog")
    assert Path("set/pics/new/a.txt").read_text() == f"1 {PLACE}\n"
    assert_both_see("set", {"a": "d dog", "b": "n"})


def test_two_pages_and_files_that_are_copied_in():
    put(photos("set", "abcde"))
    first, second = Store(Path("set")), Store(Path("set"))
    draw(first, "a", "cat")
    draw(second, "b", "dog")
    draw(first, "c", "dog", done=None)
    put({"set/d.txt": f"1 {PLACE}"})
    expected = {"a": "d cat", "b": "d dog", "c": "u dog", "d": "d dog", "e": "n"}
    assert_both_see("set", expected)
    with serving("label", "set"):
        assert Path("set/labelled.txt").read_text().split() == ["./a.png", "./b.png", "./d.png"]
    # As when a shell's * or a file manager leaves the hidden folder behind.
    shutil.copytree("set", "copy", ignore=shutil.ignore_patterns(".*", "labelled.txt"))
    assert_both_see("copy", expected)


@pytest.mark.parametrize(
    "names", [{"data.yaml": "train: images\nnames: [dog, cat]"}, {"labels/classes.txt": "dog\ncat"}]
)
def test_a_set_that_is_edited_in_place_gives_only_its_finished_photos(names):
    put(photos("images", "abcdefgh") | each("labels", ".txt", lambda _: f"0 {PLACE}", "abcdef") | names)
    draw(".", "g", "cat", done=None)
    for path in ".", "images", "labels":
        dataset = read_quietly(path)
        assert len(dataset) == 6
        assert "1 unfinished photo left out; 1 photo with no labels left out" in dataset.summary()
    assert len(hw.read_dataset(".", unlabelled="empty")) == 7


def test_a_photo_that_is_finished_on_the_page_need_not_be_in_the_sets_list():
    files = {"data.yaml": "train: train.txt\nnames: [dog, cat]", "train.txt": "images/a.png"}
    put(photos("images", "acd") | each("labels", ".txt", yolo, "ad") | files)
    draw(".", "c", "cat")
    with pytest.warns(UserWarning, match=r"does not list are left out: images.d\.png$"):
        assert [photo.image.stem for photo in hw.read_dataset(".")] == ["a", "c"]
    assert Path("train.txt").read_text() == "images/a.png"


def test_nor_need_it_be_in_darknets_list():
    put(
        photos("obj", "acd")
        | each("obj", ".txt", yolo, "ad")
        | {"x.names": "dog\ncat", "train.txt": "obj/a.png"}
    )
    draw(".", "c", "cat")
    assert [photo.image.stem for photo in hw.read_dataset(".")] == ["a", "c"]


def test_the_unopened_photos_of_cvats_yolo_export_are_not_begun():
    put(
        photos("obj_train_data", "abc")
        | each("obj_train_data", ".txt", lambda _: "", "abc")
        | {"obj.names": "cat"}
    )
    draw(".", "a", None)
    assert_both_see(".", {"a": "d", "b": "n", "c": "n"})


@pytest.mark.parametrize(
    "text",
    [
        "#pier #2019",
        "2 dogs at the pier",
        f"# mine\n0 {PLACE}",
        b"\xff\xd8 no text",
    ],
)
def test_the_page_replaces_only_files_of_boxes_and_polygons(text):
    put(photos("set", "abc") | {"set/a.txt": text})
    before = Path("set/a.txt").read_bytes()
    draw("set", "b", "cat")
    for label in "cat", None:
        with pytest.raises(ValueError, match="left as it is"):
            draw("set", "a", label)
    assert Path("set/a.txt").read_bytes() == before
    has_labels = b"0 " in before
    assert Store(Path("set")).state(0) == ("done" if has_labels else "new")
    assert len(read_quietly("set")) == 1 + has_labels


def test_a_caption_does_not_say_that_its_photo_is_empty():
    put(photos(".", "ad") | each(".", ".txt", yolo, "a") | {"d.txt": "#pier"})
    with pytest.raises(ValueError, match=r"d\.txt: it holds text but no boxes"):
        hw.read_dataset(".")


def with_three_classes():
    rows = {
        "a": f"0 {PLACE}\n1 {PLACE}\n",
        "b": "2 .1 .1 .5 .1 .5 .5\n0 .2 .2 .1 .1\n",
        "gone": f"2 {PLACE}\n",
    }
    put(photos("images", "ab") | each("labels", ".txt", rows.get, rows))
    put({"data.yaml": "train: images\nnames: [cta, cat, dog]"})
    return Store(Path())


@pytest.mark.parametrize(
    ("into", "expected"),
    [
        ("cat", [["cat"], ["dog", "cat"]]),
        ("dog", [["dog", "cat"], ["dog", "dog"]]),
        (None, [["cat"], ["dog"]]),
    ],
)
def test_a_class_is_merged_or_deleted_in_every_file(into, expected):
    store = with_three_classes()
    assert store.count_boxes("cta") == 2
    store.remove_class("cta", into)
    dataset = read_quietly(".")
    assert [photo.labels.tolist() for photo in dataset] == expected
    assert list(dataset.classes) == store.classes() == ["dog", "cat"]
    assert Path("labels/gone.txt").read_text() == f"0 {PLACE}\n"


@pytest.mark.parametrize("writes", range(7))
def test_a_merge_that_stops_half_way_gives_no_box_a_wrong_class(writes, monkeypatch):
    store, replace, left = with_three_classes(), Path.replace, iter(range(writes))

    def until_full(source, target):
        if next(left, None) is None:
            raise OSError("no space left")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", until_full)
    with pytest.raises(OSError, match="no space"):
        store.remove_class("cta", "cat")
    labels = [{label.replace("cta", "cat") for label in photo.labels} for photo in read_quietly(".")]
    assert labels == [{"cat"}, {"dog", "cat"}] and read_quietly(".")[1].labels[0] == "dog"


def test_the_last_class_can_be_deleted():
    put(photos("set/one", "a") | photos("set/two", "c") | {"set/two/c.txt": f"0 {PLACE}"})
    draw("set/one", "a", "0")
    store = Store(Path("set"))
    store.remove_class("0", None)
    assert store.classes() == []
    assert_both_see("set", {"a": "d", "c": "d"})


def test_a_class_is_not_deleted_from_a_part_of_its_set():
    with_three_classes()
    with pytest.raises(ValueError, match="open the whole data set"):
        Store(Path("images")).remove_class("cta", None)


def test_a_tab_with_old_class_numbers_saves_nothing():
    with_three_classes()
    with serving("label", ".") as server:
        old = server.api("folder")["classes"]
        server.api("classes/removal", name="cta")
        change = {"removed": [], "added": ["0 0.1 0.1 0.1 0.1"], "classes": old}
        assert server.request("api/photos/0/labels", change)[0] == 400
        assert server.api("photos/0/labels")["lines"] == [f"1 {PLACE}"]


def test_a_class_that_was_merged_or_deleted_is_not_suggested_again():
    hw.write_dataset(hw.Dataset(photo.replace(landmarks=None) for photo in discs(4, 0)), "set")
    with serving("label", "set", "--model", MODELS / "detector-dense-v3.npz") as server:

        def suggested():
            return [own["name"] for index in range(4) for own in server.api(f"photos/{index}/suggestions")]

        before = suggested()
        assert set(before) == {"green", "red"}
        server.api("classes/removal", name="green", into="red")
        assert suggested() == ["red"] * len(before)
        server.api("classes/removal", name="red")
        assert suggested() == []


def test_the_page_trains_on_polygons_too():
    hw.write_dataset(hw.Dataset(photo.replace(landmarks=None) for photo in discs(12, 0)), "set")
    put({"set/labels/train/000000.txt": "0 .1 .1 .5 .1 .5 .5"})
    with serving("label", "set", "--effort", 0.005) as server:
        server.request("api/training", {})
        while (status := server.api("status"))["training"]["is_running"]:
            time.sleep(0.2)
    assert status["model"] and not status["training"]["error"]


def test_a_copy_keeps_the_ignore_regions():
    put(
        photos("set", "acd")
        | each("set", ".xml", voc, "a")
        | {"set/d.xml": voc("d", more="<difficult>1</difficult>")}
    )
    copy = folder_to_label(Path("set"))
    assert_both_see(copy, {"a": "d cat dog", "c": "n", "d": "d"})
    np.testing.assert_allclose(read_quietly(copy)[1].ignore, read_quietly("set")[1].ignore, atol=0.01)


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_evaluate_says_that_labels_are_a_models_own(format):
    found = hw.Dataset(photo.replace(landmarks=None) for photo in discs(3, 0))
    hw.write_dataset(found, "found", format, model_labelled=True)
    model = MODELS / "detector-dense-v3.npz"
    assert "a model's own" in run("evaluate", model, "found", status=1).stderr
    assert "model-labelled and not checked" in run("evaluate", model, "found", "--split", "train").stderr
    hw.write_dataset(hw.read_dataset("found", "train")[:2], "part")
    with pytest.warns(UserWarning, match="a model's own"):
        hw.evaluate(hw.load(model), hw.read_dataset("part", "train"), bgr=True)
    draw(folder := folder_to_label(Path("found")), "000001", None)
    with pytest.warns(UserWarning, match="2 unchecked model-labelled photos left out"):
        checked = hw.read_dataset(folder, "train")
    with warnings.catch_warnings(action="error"):
        assert hw.evaluate(hw.load(model), checked).objects == len(found[1].boxes)


def test_a_table_of_results_is_model_labelled():
    results = table("ad", header="image,class,x,y,width,height,score", cells=lambda *own: (*own, 0.7))
    put(photos(".") | {"results.csv": results, "x.json": coco()})
    assert [hw.read_dataset(name).model_labelled for name in ("results.csv", "x.json")] == [True, False]
