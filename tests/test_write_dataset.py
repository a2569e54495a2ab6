"""`write_dataset` and `detect --save-labels`."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from commands import rows, run
from PIL import Image
from pycocotools.coco import COCO
from saved_answers import MODELS
from shapes import discs

import haarwolf as hw
from haarwolf.media.images import as_pixels

pytestmark = pytest.mark.usefixtures("in_empty_folder")
each_format = pytest.mark.parametrize("format", ["yolo", "coco"])


@each_format
def test_a_data_set_is_read_back_as_it_was(format):
    names = {"green": "no", "red": "größe: 'a', [b] #c"}
    photos = [photo.replace(labels=[names[label] for label in photo.labels]) for photo in discs(4, 0)]
    photos[0].landmarks[0, 1] = np.nan
    given = hw.Dataset([*photos, hw.Photo(photos[0].image, [])], list(names.values()), split="test")
    hw.write_dataset(given, "out", format)
    again = hw.read_dataset("out", "test")
    assert again.classes == given.classes
    for before, after in zip(given, again, strict=True):
        np.testing.assert_array_equal(as_pixels(after.image), before.image)
        np.testing.assert_allclose(after.boxes, before.boxes, atol=1e-6)
        np.testing.assert_allclose(after.landmarks, before.landmarks, atol=1e-6)
        assert after.labels.tolist() == before.labels.tolist()
    with pytest.raises(FileExistsError, match="not an empty folder"):
        hw.write_dataset(given, "out", format)


@each_format
def test_saved_labels_are_the_unrounded_boxes(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    for folder, photo in zip("abc", discs(3, 1), strict=True):
        Path("in", folder).mkdir(parents=True)
        Image.fromarray(np.rot90(photo.image[:-9])).save(f"in/{folder}/same.jpg", exif=exif, quality=95)
    options = ["--model", MODELS / "detector-dense-v3.npz", "--save-labels", "out", "--labels-format", format]
    printed = rows(run("detect", "in", *options))
    found = hw.Detections.concatenate(hw.load(options[1]).detect_many("in"))
    assert [
        [int(row[key]) for key in ("x", "y", "width", "height")] for row in printed
    ] == found.boxes.tolist()
    assert (found.xywh != found.boxes).any()
    expected = sorted([*box.round(3), label] for box, label in zip(found.xywh, found.labels, strict=True))
    photos = hw.read_dataset("out", "train")
    assert len(photos) == 3 <= len(expected)
    read = [
        [*box.round(3), label]
        for photo in photos
        for box, label in zip(photo.boxes, photo.labels, strict=True)
    ]
    assert sorted(read) == expected
    if format == "yolo":
        assert yaml.safe_load(Path("out/data.yaml").read_text())["model_labelled"] is True
    else:
        coco = COCO("out/annotations/instances_train.json")
        assert (
            sorted(
                [*np.round(own["bbox"], 3), coco.cats[own["category_id"]]["name"]]
                for own in coco.anns.values()
            )
            == expected
        )
        assert coco.dataset["info"]["model_labelled"] is True


def test_nothing_is_dropped_in_silence_or_left_half_written():
    photo = discs(1, 0)[0].replace(ignore=[[0, 0, 9, 9]], ignore_labels="", crowds=True)
    with pytest.raises(ValueError, match="ignore regions"):
        hw.write_dataset(hw.Dataset([photo]), "out")
    with pytest.raises(FileNotFoundError):
        hw.write_dataset(hw.Dataset([photo, hw.Photo("missing.jpg", [])]), "out", "coco")
    assert not list(Path().iterdir())
    hw.write_dataset(hw.Dataset([photo]), "out", "coco")
    assert hw.read_dataset("out")[0].ignore[0].tolist() == [0, 0, 9, 9]
