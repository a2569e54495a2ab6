"""Measuring, its report, and labels as results."""

import csv
import io
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from clips import pan, write_video
from commands import rows, run
from outlined import SIZE, box_of, ellipse, iou, leaves, mask_of, painted, write_photos
from pages import serving
from PIL import Image
from saved_answers import MODELS
from skimage.measure import regionprops

import haarwolf as hw
from haarwolf.labelling.store import Store

pytestmark = pytest.mark.usefixtures("in_empty_folder")
MODEL = MODELS / "outlining-detector-v5.npz"


def test_the_measures_are_those_of_scikit_image():
    size, shapes = (
        (900, 600),
        [ellipse(200, 200, 150, 60, 35), ellipse(600, 350, 200, 90, -70), ellipse(150, 490, 80, 70, 0)],
    )
    picture = painted(shapes, [(10, 200, 30), (200, 20, 90)], size)
    table = hw.measure(hw.Photo(picture, list(map(box_of, shapes)), outlines=shapes))
    for at, shape in enumerate(shapes):
        (region,) = regionprops(mask_of(shape, size).astype(int), picture)
        theirs = {
            "centre_x_px": region.centroid[1] + 0.5,
            "centre_y_px": region.centroid[0] + 0.5,
            "area_px": region.area,
            "perimeter_px": region.perimeter_crofton,
            "length_px": region.axis_major_length,
            "width_px": region.axis_minor_length,
            "circularity": 4 * np.pi * region.area / region.perimeter_crofton**2,
        }
        assert {name: table[name][at] for name in theirs} == pytest.approx(theirs, rel=0.025)
        assert [table[f"mean_{name}"][at] for name in ("red", "green", "blue")] == pytest.approx(
            region.intensity_mean, abs=0.01
        )
        assert abs((table["angle"][at] - np.degrees(region.orientation)) % 180 - 90) < 3


def test_the_scale_gives_the_units_and_the_edge_is_noticed():
    shapes = [ellipse(100, 70, 20, 20), ellipse(5, 70, 20, 20).clip(0), ellipse(100, 127, 20, 20)]
    photo = hw.Photo(painted(shapes), list(map(box_of, shapes)))
    found = hw.Detections(photo.boxes, outlines=shapes).clipped(*SIZE)
    for scale, area in (
        (0.5, "area"),
        ("0.5mm", "area_mm2"),
        ("90 µm/180 px", "area_um2"),
        ("5e-1 cm/px", "area_cm2"),
    ):
        assert hw.measure(found, scale)[area][0] == pytest.approx(100 * np.pi, rel=2e-3)
    for table in hw.measure(found), hw.measure(photo):
        assert table["is_cut"].tolist() == [False, True, False]
        assert table["area_px"][0] == pytest.approx(400 * np.pi, rel=0.04)
    assert not len(hw.measure(hw.Detections([]))["area_px"])
    with pytest.raises(ValueError, match="outlines=True"):
        hw.measure(hw.Detections(photo.boxes))


@pytest.mark.parametrize("scale", [0, -1, np.nan, "0.05", "mm", "0,05mm", "1mm/0px", "3 apples", [1]])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(ValueError, match="size of a pixel"):
        hw.measure(hw.Detections([]), scale)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_command_gives_rows_crops_and_a_report():
    photos, label = leaves(3, 3), "=<script>a</script>"
    hw.write_dataset(hw.Dataset(photo.replace(labels=label) for photo in photos), "<b>set")
    table = rows(run("measure", "<b>set", "--scale", "0.1mm", "--crops", "crops", "--report", "report.html"))
    assert [(row["class"], row["source"], row["score"]) for row in table] == [
        (f"'{label}", "labels", "")
    ] * 18
    areas = np.hstack([hw.measure(photo, 0.1)["area"] for photo in photos])
    np.testing.assert_allclose([float(row["area_mm2"]) for row in table], areas, rtol=1e-5)
    for row in table:
        inside = (crop := np.asarray(Image.open(row["crop"])))[crop[..., 3] > 0]
        assert len(inside) == pytest.approx(100 * float(row["area_mm2"]), rel=0.04)
        assert inside[:, 1].mean() == pytest.approx(float(row["mean_green"]), abs=0.01)
    page = Page(Path("report.html").read_text(encoding="utf-8"))
    assert (page.tags.count("img"), page.tags.count("script")) == (3, 0)
    assert {label, "<b>set/images/train/000000.png", "18", "Area in mm²"} <= set(page.texts)
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    run("measure", "<b>set", "--report", "report.html")
    Path("mine.html").write_text("<p>mine")
    assert "exists" in run("measure", "<b>set", "--report", "mine.html", status=1).output
    assert "exists" in run("measure", "<b>set", "--crops", "crops", status=1).output


def test_a_model_measures_photos_and_pages_and_detect_prints_its_outlines():
    photos = write_photos("photos", leaves(2, 4))
    found = hw.load(MODEL).detect(photos[0].image, outlines=True)
    printed = rows(run("detect", "photos/00.png", "--model", MODEL, "--outlines", "--save-labels", "saved"))
    for row, outline, saved in zip(
        printed, found.outlines, hw.read_dataset("saved", "train")[0].outlines, strict=True
    ):
        np.testing.assert_allclose(
            np.array(row["outline"].split(), float).reshape(-1, 2), outline, atol=0.006
        )
        np.testing.assert_allclose(saved, outline, atol=1e-6)
    assert {row["source"] for row in rows(run("measure", "saved"))} == {"model"}
    Image.open("photos/00.png").save("stack.tif", save_all=True, append_images=[Image.open("photos/01.png")])
    Path("photos/broken.png").write_bytes(b"no")
    result = run("measure", "photos", "stack.tif", write_video("a.mp4", pan(2)), "--model", MODEL, status=1)
    assert "broken.png" in result.stderr and "measure is for photos" in result.stderr
    areas = [float(row["area_px"]) for row in rows(result)]
    assert areas[:12] == areas[12:] and [row["frame"] for row in rows(result)][17:19] == ["0", "1"]
    np.testing.assert_allclose(areas[:6], hw.measure(found)["area_px"], rtol=1e-5)


def line_of(polygon):
    return f"0 {' '.join(f'{share:.6f}' for share in (polygon / SIZE).ravel())}"


@pytest.fixture
def begun():
    """One photo is finished with five of its six leaves, one in its left third, one begun and one not."""
    photos, store = write_photos("photos", leaves(4, 4)), Store(Path("photos"))
    store.name_class("leaf", None)
    store.change(0, [], list(map(line_of, photos[0].outlines[:5])), True)
    store.change(1, [], [line_of(photos[1].outlines[0]), "done 0.17 0.5 0.34 1"], None)
    store.change(2, [], ["0 0.5 0.5 0.1 0.1"], None)
    return photos


def test_checked_labels_are_results(begun):
    def counts(*options):
        return [(row["leaf"], row["source"]) for row in rows(run("count", "photos", "--labels", *options))]

    assert counts() == [("5", "labels")]
    assert counts("--model", MODEL) == [("5", "labels"), ("5", "both"), ("6", "model"), ("6", "model")]
    Store(Path("photos")).change(3, [], [], True)
    assert counts() == [("5", "labels"), ("0", "labels")]
    Store(Path("photos")).change(3, [], [], False)
    assert "Left out 3 photos" in run("measure", "photos").stderr
    table = rows(run("measure", "photos", "--labels", "--model", MODEL))
    assert [row["source"] for row in table] == ["labels"] * 6 + ["model"] * 16
    assert "name its folder" in run("measure", "photos/00.png", status=2).output


def test_the_page_exports_the_same_tables(begun, monkeypatch):
    with serving("label", "photos", "--model", MODEL) as server:
        archive = zipfile.ZipFile(io.BytesIO(server.api("results", scale="2mm", threshold=None)))
        assert server.request("api/results", {"scale": "2", "threshold": None})[0] == 400
    monkeypatch.chdir("photos")
    for name, options in ("counts", ["count"]), ("measurements", ["measure", "--scale", "2mm"]):
        table = list(csv.DictReader(io.StringIO(archive.read(f"{name}.csv").decode())))
        assert table == rows(run(*options, ".", "--labels", "--model", MODEL))
    assert Page(archive.read("report.html").decode()).tags.count("img") == 4
    # Results that are kept beside the photos are no labels.
    archive.extractall("results")
    assert len(rows(run("measure", "."))) == 5


def test_a_finished_region_is_read_and_the_rest_ignored(begun):
    store = Store(Path("photos"))
    store.change(0, [], ["ignore 0.9 0.9 0.2 0.2"], None)
    first, second = hw.read_dataset("photos", "train", unlabelled="skip")
    np.testing.assert_allclose(first.ignore, [[160, 120, 40, 30]])
    np.testing.assert_allclose(second.ignore, [[68, 0, 132, 150]])
    assert iou(*second.outlines, begun[1].outlines[0]) > 0.99
    assert Path("photos/labelled.txt").read_text() == "./00.png\n"
    store.change(1, store.lines(1), [], None)
    assert [path.name for path in Path("photos").glob("01.*")] == ["01.png"]
    Path("photos/00.regions").write_text("ignore 0.9 0.9 0.2 0.2\ndone 1 2\n")
    with pytest.raises(ValueError, match=r"00\.regions line 2"):
        hw.read_dataset("photos", "train", unlabelled="skip")


def test_a_box_beside_polygons_is_written_as_one_and_stays_a_box(begun):
    store, box, outline = Store(Path("photos")), "0 0.5 0.5 0.1 0.1", line_of(begun[2].outlines[0])
    store.change(2, [], [outline], True)
    assert min(len(line.split()) for line in Path("photos/02.txt").read_text().splitlines()) == 11
    assert store.lines(2) == [box, outline]
    assert [len(own) for own in hw.read_dataset("photos", "train", unlabelled="skip")[2].outlines] == [0, 90]
    store.change(2, [outline], [], None)
    assert Path("photos/02.txt").read_text() == f"{box}\n"


def test_a_click_marks_the_object_under_it_and_the_pen_corrects_it(begun):
    with serving("label", "photos") as server:
        for true in begun[3].outlines:
            outline = server.api("photos/3/click", click=(true.mean(axis=0) + 2).tolist(), others=[], like=[])
            assert iou(outline, true) > 0.85
        square, stroke = [[0, 0], [20, 0], [20, 20], [0, 20]], [[10, 5], [40, 5], [40, 15], [10, 15]]
        areas = [
            mask_of(server.api("stroke", outline=square, stroke=stroke, adds=adds)).sum()
            for adds in (True, False)
        ]
    assert areas == [600, 300]


def test_a_saved_folder_with_outlines_and_regions_opens_whole():
    photos = hw.read_dataset(MODELS / "labelled/outlined-v3", "train", unlabelled="skip")
    assert [(list(map(len, own.outlines)), own.ignore.tolist()) for own in photos] == [
        ([3, 0], [[0, 0, 4, 4]]),
        ([3], [[8, 0, 8, 16]]),
    ]
    assert Store(MODELS / "labelled/outlined-v3").lines(1) == [
        "0 0.1 0.1 0.4 0.1 0.1 0.4",
        "done 0.25 0.5 0.5 1",
    ]
