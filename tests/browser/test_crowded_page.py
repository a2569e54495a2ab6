"""Clicks, outlines, regions, the lasso, the slider and the export, with the mouse and the keys."""

import zipfile

import numpy as np
import pytest
from chromium import Canvas, new_page
from outlined import SIZE, ellipse, iou, leaves, mask_of, write_photos
from pages import serving
from playwright.sync_api import expect
from saved_answers import MODELS

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
expect.set_options(timeout=30_000)


def saved(page, count):
    expect(page.locator("#classes small")).to_have_text(f"{count} here")
    expect(page.locator("#saved")).to_have_text("Saved")
    return hw.read_dataset("photos", "train", unlabelled="skip")[0]


def test_clicking_correcting_and_finishing_a_region():
    true = write_photos("photos", leaves(2, 4))[0].outlines
    with serving("label", "photos") as server, new_page() as page:
        page.goto(server.address)
        expect(page.locator("#hint")).to_contain_text("Click each object")
        canvas, press = Canvas(page, *SIZE), page.keyboard.press
        canvas.click(*true[0].mean(axis=0))
        page.locator("#naming input").fill("leaf")
        press("Enter")
        expect(page.locator("#classes small")).to_have_text("1 here")
        for outline in true[1:4]:
            canvas.click(*outline.mean(axis=0))
        press("g")
        canvas.drag(-5, -5, 137, 160)
        expect(page.locator("#state")).to_have_text("partly done")
        photo = saved(page, 4)
        assert min(map(iou, photo.outlines, true)) > 0.85
        np.testing.assert_allclose(photo.ignore, [[132, 0, 68, 150]], atol=0.5)

        # A stroke from outside cuts a piece off, and one from inside adds it.
        (x, y), whole = true[0].mean(axis=0), mask_of(photo.outlines[0]).sum()
        for stroke, share in ([(x, 1), (x, 70), (1, 70), (1, 1)], 0.5), (np.vstack([[x + 2, y], true[0]]), 1):
            canvas.click(x + 2, y)
            press("p")
            with page.expect_response("**/labels"):
                canvas.stroke(stroke)
            assert mask_of(saved(page, 4).outlines[-1]).sum() / whole == pytest.approx(share, abs=0.1)

        page.get_by_role("button", name="Lasso").click()
        canvas.stroke(ellipse(100, 75, 25, 70, corners=12))
        expect(page.locator("#hint")).to_contain_text("2 are selected")
        press("Delete")
        saved(page, 2)
        press("Control+z")
        saved(page, 4)

        press("Escape")
        marked = page.locator("canvas").screenshot()
        press("h")
        assert page.locator("canvas").screenshot() != marked
        canvas.click(*true[5].mean(axis=0))
        press("h")
        canvas.drag(*true[4].min(axis=0), *np.ptp(true[4], axis=0))
        assert not len(saved(page, 5).outlines[-1])
        with page.expect_response("**/labels"):
            press("o")
        assert iou(saved(page, 5).outlines[-1], true[4]) > 0.85


def test_the_slider_an_ignored_region_and_the_export():
    write_photos("photos", leaves(2, 4))
    with (
        serving("label", "photos", "--model", MODELS / "outlining-detector-v5.npz") as server,
        new_page() as page,
    ):
        page.goto(server.address)
        accepting = page.locator("#done-text")
        expect(accepting).to_have_text("Accept 6 and go on")
        page.locator("#threshold").evaluate("slider => slider.max = 1")
        page.locator("#threshold").fill("1")
        expect(accepting).to_have_text("Done, and go on")
        page.locator("#threshold").fill("0.4")
        page.keyboard.press("i")
        Canvas(page, *SIZE).drag(135, -5, 70, 160)
        expect(accepting).to_have_text("Accept 4 and go on")
        page.keyboard.press("Enter")
        expect(page.locator("#done-count")).to_have_text("1 of 2 photos done")
        page.locator("#export").click()
        page.locator("#naming input").fill("0.5mm")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        with zipfile.ZipFile(download.value.path()) as archive:
            assert archive.read("counts.csv") == b"image,leaf,source\n00.png,4,labels\n01.png,6,model\n"
            assert b"area_mm2" in archive.read("measurements.csv")
