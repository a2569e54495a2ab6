"""The labelling page's server and its files. tests/browser drives the page itself."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from clips import pan, write_video
from commands import needs_signals
from pages import on_page, serving, write_discs
from PIL import Image
from shapes import discs

import haarwolf as hw
from haarwolf.labelling.learn import _photos
from haarwolf.labelling.preparing import folder_to_label
from haarwolf.labelling.store import Store
from haarwolf.labelling.suggestions import fused

pytestmark = pytest.mark.usefixtures("in_empty_folder")
BOX, OTHER = "0 0.5 0.5 0.25 0.25", "0 0.25 0.25 0.1 0.1"


def states(store):
    return [store.state(index) for index in range(len(store.photos))]


@pytest.mark.parametrize(("photos", "named"), [("set", "set"), ("set/images", "set"), ("images", "images")])
def test_only_finished_photos_are_in_the_data_set(photos, named):
    write_discs(photos, 8)
    store = Store(Path(named))
    store.name_class("no", None)
    for index in range(5):
        store.change(index, [], [BOX], True)
    store.change(5, [], [], True)
    store.change(6, [], [BOX], None)
    store.change(7, [], [BOX], None)
    store.change(7, [BOX], [], None)
    assert states(Store(Path(named))) == ["done"] * 6 + ["unfinished", "new"]
    assert store.label_file(6) == Path(photos.replace("images", "labels"), "06.txt").resolve()
    with pytest.warns(UserWarning, match="1 unfinished photo left out; 1 photo with no labels left out"):
        read = hw.read_dataset(named, "train")
    assert [len(photo.boxes) for photo in read] == [1] * 5 + [0] and read.classes == ("no",)
    assert yaml.safe_load(Path(named, "data.yaml").read_text())["names"] == ["no"]


def test_a_set_keeps_its_splits_its_comments_and_what_is_not_a_box():
    for split in "train", "test":
        write_discs(f"set/images/{split}", 12)
        Path(f"set/labels/{split}").mkdir(parents=True)
        for index in range(12):
            Path(f"set/labels/{split}/{index:02}.txt").write_text(f"{BOX}\n")
    before = (
        "train: images/train  # mine\nnc: 2\nnames:\n  0: cat\n  1: dog\n\n# Held back.\ntest: images/test\n"
    )
    Path("set/data.yaml").write_text(before)
    store = Store(Path("set"))
    assert (store.name_class("lion", 0), store.name_class("dog", None), store.name_class("ox", None)) == (
        0,
        1,
        2,
    )
    assert Path("set/data.yaml").read_text() == before.replace("nc: 2", "nc: 3").replace(
        "\n  0: cat\n  1: dog", " [lion, dog, ox]"
    )
    with pytest.raises(ValueError, match="already"):
        store.name_class("Dog", 0)
    assert {Path(photo.image).parent.name for part in _photos(store) for photo in part or ()} == {"train"}
    store.label_file(0).write_text(pose := "0 0.5 0.5 0.2 0.2 0.45 0.45 0.55 0.55\n")
    with pytest.raises(ValueError, match="more than boxes and polygons"):
        store.change(0, [], [OTHER], True)
    assert store.label_file(0).read_text() == pose


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_model_labels_wait_to_be_accepted_and_another_format_is_left_alone(format):
    hw.write_dataset(
        hw.Dataset(photo.replace(landmarks=None) for photo in discs(3, 0)), "set", format, model_labelled=True
    )
    before = {path: path.read_bytes() for path in Path("set").rglob("*.*")}
    store = Store(folder_to_label(Path("set")))
    assert states(store) == ["unfinished"] * 3
    np.testing.assert_allclose(on_page(store, 1).boxes, discs(3, 0)[1].boxes, atol=1e-6)
    store.change(1, [], [OTHER], True)
    assert states(Store(folder_to_label(Path("set")))) == ["unfinished", "done", "unfinished"]
    assert format == "yolo" or before == {path: path.read_bytes() for path in Path("set").rglob("*.*")}


def test_a_video_gives_frames_that_differ():
    write_video(
        "clip.mp4", [pan(1)[0]] * 60 + [image for image in pan(40)[::8] for _ in range(12)], sound=False
    )
    numbers = [int(path.stem.split("-")[1]) for path in sorted(folder_to_label(Path("clip.mp4")).iterdir())]
    assert [max(number - 60, 0) // 12 for number in numbers] == [0, 1, 2, 3, 4]


def test_the_server_answers_only_its_own_page():
    write_discs("set", 1)
    Image.new("L", (9, 9)).save("private.png")
    Path("set/link.png").symlink_to(Path("private.png").resolve())
    with serving("label", "set") as server:
        assert server.address.startswith("http://127.0.0.1:")
        assert server.api("folder")["photos"] == ["00.png"]
        assert server.request("")[0] == 200
        for path, headers in [
            ("/", {}),
            ("/wrong/api/folder", {}),
            ("api/folder", {"Host": "example.invalid"}),
            ("api/folder", {"Origin": "http://example.invalid"}),
            ("api/folder", {"Origin": "null"}),
        ]:
            assert server.request(path, **headers)[0] == 403
        for path in "../private.png", "..%2Fserver.py", "api/photos/1/picture", "api/photos/-1/picture":
            assert server.request(path)[0] in (400, 404)
        assert server.request("api/training", {}, **{"Content-Length": str(2**30)})[0] == 413
        for added in ["0 9 9 9 9"], ["7 0.5 0.5 0.1 0.1"], ["0 nan 0.5 0.1 0.1"], 5:
            assert server.request("api/photos/0/labels", {"removed": [], "added": added})[0] == 400
    assert not Path("set/00.txt").exists()


def test_two_tabs_and_a_killed_server_lose_no_box():
    write_discs("set", 1)
    with serving("label", "set") as server:
        server.api("classes", name="disc")
        for line in BOX, OTHER, OTHER:
            server.api("photos/0/labels", removed=[], added=[line])
    with serving("label", "set") as server:
        assert server.api("photos/0/labels") == {"lines": [BOX, OTHER], "state": "unfinished"}


@needs_signals
def test_a_full_disk_refuses_the_change_and_keeps_the_rest():
    import resource

    write_discs("set", 1)
    with serving(
        "label", "set", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
    ) as server:
        server.api("classes", name="disc")
        server.api("photos/0/labels", removed=[], added=[BOX], done=True)
        many = [f"0 0.{at} 0.5 0.1 0.1" for at in range(10, 40)]
        assert server.request("api/photos/0/labels", {"removed": [BOX], "added": many})[0] == 507
        assert server.api("photos/0/labels") == {"lines": [BOX], "state": "done"}


def test_suggestions_are_the_mean_of_the_views():
    def view(*rows):
        boxes, scores, labels = zip(*rows, strict=True) if rows else ([], [], [])
        return hw.Detections(boxes, scores, labels=labels, classes=["cat", "dog"])

    first = view(([10, 10, 40, 40], 0.6, "cat"), ([200, 10, 40, 40], 0.75, "cat"))
    second = view(([16, 10, 40, 40], 0.3, "cat"), ([10, 10, 40, 40], 0.3, "dog"))
    found = fused([first, second, view()])
    assert found.boxes.tolist() == [[12, 10, 40, 40], [200, 10, 40, 40], [10, 10, 40, 40]]
    assert found.scores == pytest.approx([0.3, 0.25, 0.1])
    assert found.labels.tolist() == ["cat", "cat", "dog"]
    assert fused([view(), view()]).counts() == {"cat": 0, "dog": 0}
