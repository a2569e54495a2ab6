"""Reading annotations at ten times the size, and scoring beside pycocotools."""

import io
import json
import runpy
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree.ElementTree import parse

import numpy as np
import pytest
from measure import run_process
from PIL import Image

import haarwolf as hw
from haarwolf.evaluation import score_detections

coco_precisions = runpy.run_path(str(Path(__file__).parents[1] / "tests/coco_reference.py"))[
    "coco_precisions"
]
BOXES_EACH = 5


def write_set(folder, format, count):
    photo = io.BytesIO()
    Image.new("L", (64, 48)).save(photo, "JPEG")
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        (folder / f"images/{index}.jpg").write_bytes(photo.getvalue())
    boxes = [(index, part) for index in range(count) for part in range(BOXES_EACH)]
    if format == "table":
        rows = (f"{index}.jpg,64,48,c{part},{part},2,30,40\n" for index, part in boxes)
        (folder / "boxes.csv").write_text("filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(rows))
    elif format == "coco":
        content = {
            "images": [
                {"id": at, "file_name": f"{at}.jpg", "width": 64, "height": 48} for at in range(count)
            ],
            "annotations": [
                {"image_id": at, "category_id": part, "bbox": [part, 2, 30, 40]} for at, part in boxes
            ],
        }
        (folder / "labels/all.json").write_text(json.dumps(content))
    else:
        box = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
        objects = f"<object><name>c</name>{box}</object>" * BOXES_EACH
        suffix, text = {
            "voc": (
                "xml",
                f"<annotation><size><width>64</width><height>48</height></size>{objects}</annotation>",
            ),
            "yolo": ("txt", "".join(f"{part} .5 .5 .2 .3\n" for part in range(BOXES_EACH))),
        }[format]
        for index in range(count):
            (folder / f"labels/{index}.{suffix}").write_text(text)


@pytest.mark.parametrize("format", ["table", "coco", "voc", "yolo"])
def test_ten_times_the_annotations(format, report, tmp_path, one_thread):
    script = "import sys, haarwolf as hw; assert len(hw.read_dataset(sys.argv[1])) == int(sys.argv[2])"

    def read(count):
        return run_process([sys.executable, "-c", script, tmp_path / str(count), str(count)])

    for count in (1, 10_000, 100_000):
        write_set(tmp_path / str(count), format, count)
    # Ten small readings run beside the large one, so that whatever else the machine does hits both alike.
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(read, 100_000)
        small = np.mean([read(10_000) for _ in range(10)], axis=0)
    # What the process takes for one photo is not the reader's.
    (_, small_time, small_memory), (_, large_time, memory) = np.subtract([small, large.result()], read(1))
    report("10,000 photos", f"{small_time:.1f} CPU s, {small_memory:.0f} MB")
    report("100,000 photos", f"{large_time:.1f} CPU s, {memory:.0f} MB")
    growths = large_time / small_time, memory / small_memory
    report(
        "growth", "{:.1f}x the time, {:.1f}x the memory".format(*growths), "about 10x", max(growths) < 12.5
    )


def test_ap_on_bccd(data, report):
    """pycocotools gets the boxes straight from the XML. The detections are true boxes, moved at random."""
    dataset, rng = hw.read_dataset(data / "bccd", "all"), np.random.default_rng(0)
    truth, found, results = [], [], []
    for at, photo in enumerate(dataset):
        for item in parse(data / "bccd/Annotations" / f"{photo.image.stem}.xml").iter("object"):
            x, y, right, bottom = (
                int(item.findtext(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax")
            )
            truth.append((at, item.findtext("name"), [x - 1, y - 1, right - x + 1, bottom - y + 1], 0))
        boxes, labels = photo.boxes.repeat(10, axis=0), photo.labels.repeat(10)
        errors = rng.normal(0, 0.2, boxes.shape)
        boxes = np.rint(boxes + errors * np.tile(boxes[:, 2:], 2)).clip(0).astype(np.int32)
        scores = np.exp(rng.normal(0, 0.2, len(boxes)) - np.abs(errors).sum(axis=1) * 3).round(3)
        found.append(hw.Detections(boxes, scores, labels=labels))
        results += [(at, *row) for row in zip(labels.tolist(), boxes.tolist(), scores.tolist(), strict=True)]
    start = time.process_time()
    ours = score_detections(found, dataset, 0.5)
    middle = time.process_time()
    theirs = coco_precisions(list(dataset.classes), truth, results)
    seconds = f"{middle - start:.2f} CPU s against {time.process_time() - middle:.1f}"
    gaps = [
        list(ours.ap50_by_class.values()) - theirs[0],
        list(ours.ap_by_class.values()) - theirs.mean(axis=0),
    ]
    report(f"{len(results):,} detections", f"AP50 {ours.ap50:.4f}, AP {ours.ap:.4f}; {seconds}")
    report(
        "largest difference from pycocotools",
        f"{np.abs(gaps).max():.1e}",
        "0.001",
        np.abs(gaps).max() < 0.001,
    )
