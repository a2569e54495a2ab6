"""Labelling and reviewing with the mouse and the keys."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from chromium import Canvas, new_page
from clips import are_hidden, two_people, write_video
from commands import rows, run
from pages import on_page, serving, write_discs
from PIL import Image
from playwright.sync_api import expect

import haarwolf as hw
from haarwolf.labelling.store import Store

pytestmark = pytest.mark.usefixtures("in_empty_folder")
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    with new_page() as page:
        yield page


def name_it(page, name):
    page.locator("#naming input").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#classes .current span")).to_have_text(name)


def on_disk(page, index):
    expect(page.locator("#saved")).to_have_text("Saved")
    return on_page(Store(Path("photos")), index)


def test_drawing_training_and_accepting_suggestions(page):
    photos = write_discs("photos", 16)
    with serving("label", "photos", "--effort", 0.15) as server:
        page.goto(server.address)
        expect(page.locator("#title")).to_contain_text("00.png")
        canvas = Canvas(page, *photos[0].image.shape[1::-1])
        page.keyboard.press("t")
        expect(page.locator("#training-error")).to_contain_text("at least two photos")
        page.keyboard.press("c")
        name_it(page, "disc")
        for index, photo in enumerate(photos[:12]):
            for box in photo.boxes:
                canvas.drag(*box)
            page.keyboard.press("Enter")
            expect(page.locator("#title")).to_contain_text(f"{index + 1:02}.png")
        np.testing.assert_allclose(on_disk(page, 11).boxes, photos[11].boxes, atol=0.5)

        page.get_by_text("Train on 12 photos").click()
        expect(page.locator("#notes")).to_contain_text("haarwolf-model.npz", timeout=300_000)
        expect(page.locator("#figures")).to_contain_text("disc")
        expect(page.locator("#likely-error")).to_contain_text("rough")
        expect(page.locator("#advice")).to_contain_text("train again")
        expect(page.locator("#done-text")).to_have_text(f"Accept {len(photos[12].boxes)} and go on")
        assert not Path("photos/12.txt").exists()
        page.keyboard.press("Enter")
        expect(page.locator("#done-count")).to_have_text("13 of 16 photos done")
        # Opening the next photo changes the address, so that must come first.
        page.wait_for_function("() => location.hash !== '#13'")
        page.goto(f"{server.address}#13")
        page.reload()
        expect(page.locator("#state")).to_have_text("done")
        expect(page.locator("#classes small")).to_have_text(f"{len(photos[12].boxes)} here")
    saved = hw.read_dataset("photos", "train", unlabelled="skip")
    assert len(saved) == 13
    np.testing.assert_allclose(np.sort(saved[12].boxes, axis=0), np.sort(photos[12].boxes, axis=0), atol=6)


def test_editing_a_large_turned_photo(page):
    Path("photos").mkdir()
    upright, exif = np.zeros((4000, 3000), np.uint8), Image.Exif()
    upright[500:1500, 600:1400], exif[0x0112] = 255, 6
    Image.fromarray(np.rot90(upright)).save("photos/<img src=x onerror=a()>.jpg", exif=exif)
    with serving("label", "photos") as server:
        page.goto(server.address)
        expect(page.locator("#title")).to_have_text("photos / <img src=x onerror=a()>.jpg")
        canvas = Canvas(page, 3000, 4000)
        page.screenshot(path="shown.png")
        assert Image.open("shown.png").getpixel(canvas.at(1000, 1000))[:3] == (255, 255, 255)

        def check(*boxes):
            np.testing.assert_allclose(
                on_disk(page, 0).boxes, np.reshape(boxes, (-1, 4)), atol=2 / canvas.scale
            )

        canvas.drag(600, 500, 800, 1000)
        name_it(page, "<b>card")
        check([600, 500, 800, 1000])
        canvas.click(1000, 1000)
        canvas.drag(1000, 1000, 300, 200)
        check([900, 700, 800, 1000])
        canvas.drag(1700, 1700, 9000, -500)
        check([900, 700, 2100, 500])
        page.keyboard.press("Delete")
        check()
        for _ in range(3):
            page.keyboard.press("Control+z")
        check([600, 500, 800, 1000])
        page.keyboard.press("r")
        name_it(page, "paper")

        # Zooming keeps the point under the mouse, so a drag from there covers less of the photo.
        page.keyboard.press("Escape")
        page.keyboard.press("+")
        canvas.drag(1500, 2000, 700, 700)
        check([600, 500, 800, 1000], [1500, 2000, 500, 500])
        assert on_disk(page, 0).labels.tolist() == ["paper"] * 2

        server.process.kill()
        page.keyboard.press("w")
        expect(page.locator("#problem")).to_contain_text("not saved")


def test_boxes_go_only_after_a_question(page):
    size = write_discs("photos", 2)[0].image.shape[1::-1]
    with serving("label", "photos") as server:
        page.goto(server.address)
        expect(page.locator("#title")).to_contain_text("00.png")
        canvas, question = Canvas(page, *size), page.locator("#asking")
        for place, name in enumerate(["dsic", "smudge", "disc"]):
            page.keyboard.press("c")
            name_it(page, name)
            canvas.drag(10 + 40 * place, 10, 30, 30)
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_contain_text("01.png")
        page.keyboard.press("a")
        expect(page.locator("#state")).to_have_text("done")

        page.keyboard.press("m")
        expect(question).to_contain_text("3 boxes")
        page.keyboard.press("Enter")
        expect(question).to_be_hidden()
        assert len(on_disk(page, 0).boxes) == 3

        page.keyboard.press("1")
        page.keyboard.press("r")
        page.locator("#naming input").fill("Disc")
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_contain_text("already")
        page.keyboard.press("r")
        expect(page.locator("#problem")).to_be_hidden()
        page.locator("#naming input").fill("disc")
        page.keyboard.press("Enter")
        question.get_by_role("button", name="Merge").click()
        expect(page.locator("#classes small")).to_have_text(["2 here", "1 here"])
        page.keyboard.press("2")
        page.keyboard.press("Shift+Delete")
        expect(question).to_contain_text("“smudge”, with its 1 box ")
        question.get_by_role("button", name="Delete").click()
        expect(page.locator("#classes span")).to_have_text(["disc"])
        page.keyboard.press("Control+z")
        assert on_disk(page, 0).labels.tolist() == ["disc", "disc"]

        page.keyboard.press("t")
        expect(page.locator("#training-error")).to_contain_text("at least two photos")
        page.keyboard.press("m")
        question.get_by_role("button", name="Delete").click()
        expect(page.locator("#title")).to_contain_text("01.png")
        expect(page.locator("#training-error")).to_be_hidden()
        assert not len(on_disk(page, 0).boxes)


def test_reviewing_a_blur(page):
    write_video("clip.mp4", two_people(), sound=False)
    with serving("blur", "clip.mp4", "-o", "out", "--style", "solid", "--review") as server:
        page.goto(server.address)
        expect(page.locator("#tracks li")).to_have_count(2)
        canvas = Canvas(page, 320, 120)
        canvas.click(72, 60)
        page.keyboard.press("k")
        expect(page.locator("#tracks li").first).to_contain_text("visible")
        canvas.drag(10, 90, 20, 20)
        expect(page.locator("#tracks li")).to_have_count(3)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#position")).to_contain_text("Frame 11")
        canvas.drag(32, 90, 20, 20)
        expect(page.locator("#tracks li").last).to_contain_text("frames 0 to 11")
        page.keyboard.press("Delete")
        expect(page.locator("#tracks li")).to_have_count(2)
        page.keyboard.press("Control+z")
        expect(page.locator("#tracks li")).to_have_count(3)
        assert not Path("out/clip.mp4").exists()
        page.locator("#render").click()
        expect(page.locator("#notes")).to_contain_text("Wrote")
    assert are_hidden("out/clip.mp4") == [[False, True, True]] * 12
    assert Path("out-covers.csv").read_text().count("rectangle") == 2


def test_drawing_lines_and_zones_gives_the_options_of_a_count(page):
    write_video("clip.mp4", two_people())
    name = "<b>Ann's</b> door"
    with serving("count", "clip.mp4", "--pick", "--line", "9,9,9,99", stdout=subprocess.PIPE) as server:
        page.goto(server.address)
        options, names = page.locator("#options"), page.locator("#shapes input")
        expect(options).to_have_text("--line 9,9,9,99")
        canvas = Canvas(page, 320, 120)
        canvas.drag(82, -5, 0, 110)
        for corner in (170, 10), (300, 10), (50, 50):
            canvas.click(*corner)
        page.keyboard.press("Control+z")
        for corner in (300, 110), (170, 110), (170, 10):
            canvas.click(*corner)
        expect(options).to_contain_text("line1=82,0,82,105 --zone zone1=170,10,300,10,300,110,170,110")
        canvas.drag(300, 10, -160, 50)
        expect(page.locator("#problem")).to_contain_text("crosses itself")
        canvas.drag(300, 10, 10, 0)
        expect(options).to_contain_text("310,10")
        names.nth(1).click()
        page.keyboard.press("Control+a")
        page.keyboard.type(f"{name}\n")
        page.get_by_text("Delete").first.click()
        expect(names).to_have_count(2)
        page.locator("#frames").fill("5")
        expect(page.locator("#position")).to_have_text("Frame 5")
        page.locator("#done").click()
        printed = shlex.split(server.process.communicate(timeout=60)[0])
    assert printed == ["--line", f"{name}=82,0,82,105", "--zone", "zone1=170,10,310,10,300,110,170,110"]
    counts = rows(run("count", "clip.mp4", *printed))
    assert [(row["line"] or row["measure"], row["face"]) for row in counts[1:3]] == [
        (name, "0"),
        ("entries", "1"),
    ]
