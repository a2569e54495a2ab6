"""The table of covers: saving it, keeping a track, and rendering from an edited one."""

import csv
from pathlib import Path

import numpy as np
import pytest
from clips import are_hidden, portrait, read_video, two_people, write_video
from commands import rows, run
from PIL import Image

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def clip():
    return write_video("clip.mp4", two_people(), sound=False)


def blur(*options, status=0):
    return run("blur", "clip.mp4", "-o", "out", "--style", "solid", *options, status=status)


def test_one_person_is_kept_and_a_missed_one_added(clip):
    assert rows(blur("--save-covers", "covers.csv"))[0]["objects"] == "2"
    assert are_hidden("out/clip.mp4") == [[True, True, False]] * 12
    direct = read_video("out/clip.mp4")
    blur("--covers", "covers.csv")
    np.testing.assert_array_equal(
        [pixels for _, pixels in read_video("out/clip.mp4")], [pixels for _, pixels in direct]
    )
    blur("--keep", 2)
    assert are_hidden("out/clip.mp4") == [[True, False, False]] * 12

    with Path("covers.csv").open("a") as table:
        table.write("clip.mp4,9,11,32,90,20,20\nclip.mp4,9,0,10,90,20,20\n")
    assert rows(blur("--covers", "covers.csv", "--keep", 1))[0]["objects"] == "2"
    assert are_hidden("out/clip.mp4") == [[False, True, True]] * 12


def test_the_sheet_shows_each_track_and_stays_out_of_the_copies(clip):
    blur("--save-covers", "covers.csv")
    assert len(hw.load("face-wild").detect("covers.png")) == 2 * 3
    assert "outside the output folder" in blur("--save-covers", "out/covers.csv", status=2).stderr
    printed = rows(run("blur", ".", "-o", "out", "--covers", "covers.csv"))
    assert [row["image"] for row in printed] == ["clip.mp4"]


def test_an_edited_table_or_a_user_s_picture_is_never_replaced(clip):
    for _ in range(2):
        blur("--save-covers", "covers.csv")
    edited = Path("covers.csv").read_text() + "clip.mp4,9,0,10,90,20,20\n"
    Path("covers.csv").write_text(edited)
    assert "as blur left it" in blur("--save-covers", "covers.csv", status=1).stderr
    assert Path("covers.csv").read_text() == edited
    Image.new("L", (9, 9)).save("mine.png")
    assert "not a sheet" in blur("--save-covers", "mine.csv", status=1).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("clip.mp4,1,12,0,0,9,9", "no frame 12"),
        ("clip.mp4,1,,0,0,9,9", "frame is missing"),
        ("clip.mp4,1,0,0,0,9,9", "line 2 has track 1 in frame 0 too"),
        ("clip.mp4,1,1.5,0,0,9,9", "whole number"),
        ("clip.mp4,2,0,320,0,9,9", "outside the picture, which is 320x120"),
        ("clip.mp4,2,0,0,0,0,9", "above 0"),
        ("clip.mp4,2,0,0,0,1e30,9", "in range"),
        ("clip.mp4,,0,0,0,9,9", "track is missing"),
        ("clip.mp4,2,0,0,0,9,9,oval", "rectangle or ellipse"),
        ("clip.mp4,2,0,0,0,9,9,,maybe", "must be 0 or 1"),
        ("clip.mp,2,0,0,0,9,9", "no file 'clip.mp'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_line(clip, row, cause):
    Path("covers.csv").write_text(
        f"image,track,frame,x,y,width,height,shape,keep\nclip.mp4,1,0,0,0,9,9\n{row}\n"
    )
    said = blur("--covers", "covers.csv", status=1).stderr
    assert "covers.csv line 3: " in said and cause in said
    assert not Path("out/clip.mp4").exists()


def test_a_spreadsheet_s_table_gives_the_same_covers(clip):
    text = "Mine\r\nFrame;Track;X;Y;Width;Height\r\n0;1;10;90;19,5;20\r\n;;;;;\r\n11;1;32,0;90;20;20\r\n"
    Path("covers.csv").write_text(text, "utf-8-sig", newline="")
    blur("--covers", "covers.csv")
    assert are_hidden("out/clip.mp4") == [[False, False, True]] * 12


def test_tracks_run_on_through_the_files_and_none_is_copied_bare_by_mistake():
    Path("in").mkdir()
    for name, pixels in ("=a.png", portrait()), ("b.png", portrait()[200:, :40]), ("c.png", portrait()):
        Image.fromarray(pixels).save(f"in/{name}")
    printed = rows(run("blur", "in", "-o", "out", "--save-covers", "in/covers.csv", "--keep", 2))
    assert [row["objects"] for row in printed] == ["1", "0", "0"]
    with Path("in/covers.csv").open() as file:
        table = [(row["image"], row["track"], row["keep"]) for row in csv.DictReader(file)]
    assert table == [("./=a.png", "1", "0"), ("b.png", "", ""), ("c.png", "2", "1")]
    assert rows(run("blur", "in", "-o", "out", "--covers", "in/covers.csv")) == printed
    Image.fromarray(portrait()).save("in/new.png")
    assert "new.png" in run("blur", "in", "-o", "out", "--covers", "in/covers.csv", status=1).stderr
    assert "no such track" in run("blur", "in", "-o", "out", "--keep", 9, status=1).stderr
    assert not Path("out/new.png").exists()
    run("blur", "in", "-o", "out", "--covers", "in/covers.csv", "--min-score", 0.5, status=2)
