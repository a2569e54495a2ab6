"""The table of covers: saving it, keeping a track, and rendering from an edited one."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from clips import are_hidden, portrait, read_video, two_people, write_video
from commands import rows, run
from PIL import Image

import haarwolf as hw
from haarwolf.covering.table import read_covers
from haarwolf.labelling.review import Review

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
    blur("--save-covers", "covers.csv", "--keep", 2)
    assert are_hidden("out/clip.mp4") == [[True, False, False]] * 12
    blur("--covers", "covers.csv")
    assert are_hidden("out/clip.mp4") == [[True, False, False]] * 12

    blur("--save-covers", "covers.csv")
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
    run("blur", "in", "-o", "out", "--save-covers", "in/covers.csv")
    printed = rows(run("blur", "in", "-o", "out", "--save-covers", "in/covers.csv", "--keep", 2))
    assert [row["objects"] for row in printed] == ["1", "0", "0"]
    with Path("in/covers.csv").open() as file:
        table = [(row["image"], row["track"], row["keep"]) for row in csv.DictReader(file)]
    assert table == [("./=a.png", "1", "0"), ("b.png", "", ""), ("c.png", "2", "1")]
    assert rows(run("blur", "in", "-o", "out", "--covers", "in/covers.csv")) == printed
    Image.fromarray(portrait()).save("in/new.png")
    assert "new.png" in run("blur", "in", "-o", "out", "--covers", "in/covers.csv", status=1).stderr
    said = run("blur", "in", "-o", "out", "--save-covers", "in/covers.csv", "--keep", 3, status=1).stderr
    assert "no such track" in said
    assert not Path("out/new.png").exists()
    run("blur", "in", "-o", "out", "--covers", "in/covers.csv", "--min-score", 0.5, status=2)


def add_photo(name, left=0):
    """The astronaut, at another place for each `left`."""
    Path("in").mkdir(exist_ok=True)
    Image.fromarray(portrait()[:120, left : left + 160]).save(f"in/{name}.png")


def save(*options, inputs=("in",), status=0):
    return run("blur", *inputs, "-o", "out", "--save-covers", "covers.csv", *options, status=status)


def paint(*options, status=0):
    return run("blur", "in", "-o", "out", "--covers", "covers.csv", *options, status=status)


def tracks():
    with Path("covers.csv").open() as file:
        return {Path(row["image"]).stem: int(row["track"]) for row in csv.DictReader(file) if row["track"]}


def results():
    return {path: path.read_bytes() for path in (*Path().glob("covers*"), *Path().glob("out/*"))}


def objects(result):
    return {Path(row["image"]).stem: int(row["objects"]) for row in rows(result)}


def test_a_track_keeps_its_number_while_files_come_and_go():
    add_photo("m", 10)
    add_photo("z", 20)
    save()
    add_photo("a", 30)
    assert objects(save("--keep", 2)) == {"a": 1, "m": 1, "z": 0}
    Path("in/a.png").rename("a.png")
    add_photo("b", 40)
    save()
    assert tracks() == {"m": 1, "z": 2, "a": 3, "b": 4}
    painted = paint("--keep", 4)
    assert objects(painted) == {"b": 0, "m": 1, "z": 1} and "no longer there: in/a.png" in painted.stderr
    Path("a.png").rename("in/a.png")
    assert objects(save("--keep", 3, "--margin", 0.4)) == {"a": 0, "b": 1, "m": 1, "z": 1}


def test_a_run_on_some_files_leaves_the_others_in_the_table_and_on_the_sheet():
    add_photo("a")
    add_photo("b", 20)
    save()
    before = results()
    save(inputs=["in/b.png"])
    assert results() == before


def test_a_number_does_not_pass_to_what_takes_its_file_s_place():
    add_photo("a")
    save()
    Image.open("in/a.png").convert("L").save("in/a.png")
    before = results()
    assert "not found again" in save("--keep", 1, status=1).stderr
    assert results() == before
    Image.new("L", (99, 99)).save("in/a.png")
    save()
    add_photo("a")
    save()
    assert tracks() == {"a": 2}


def test_a_number_does_not_pass_to_what_other_settings_find():
    picture = Image.new("RGB", (400, 256))
    picture.paste(Image.fromarray(portrait()).reduce(2), (0, 0))
    picture.paste(Image.fromarray(portrait()), (140, 0))
    picture.save("a.png")
    save("--min-size", 40, inputs=["a.png"])
    save("--keep", 1, inputs=["a.png"])
    small, large = sorted(read_covers(Path("covers.csv"), [Path("a.png")])[Path("a.png")].rows.tolist())[::-1]
    assert small[2][0] < 140 < large[2][0] and (small[4], large[4]) == (False, True)


@pytest.mark.parametrize("options", [[], ["--save-covers", "new.csv"], ["--review"]])
def test_no_number_is_kept_that_no_table_has_given(clip, options):
    assert "from a table" in blur("--keep", 1, *options, status=2).stderr


@pytest.mark.parametrize("change", ["mirrored", "swapped", "a face appears"])
def test_covers_are_painted_only_on_the_file_that_they_were_made_for(change):
    add_photo("a")
    Image.new("RGB", (160, 120)).save("in/b.png")
    save()
    before, name = results(), "b" if change == "a face appears" else "a"
    if change == "mirrored":
        Image.fromarray(portrait()[:120, :160][:, ::-1]).save("in/a.png")
    else:
        shutil.copy(f"in/{'a' if name == 'b' else 'b'}.png", f"in/{name}.png")
    said = paint(status=1).stderr
    assert "not those that their covers were made for" in said and f"{name}.png, for covers.csv line" in said
    assert results() == before
    lines = Path("covers.csv").read_text().splitlines()
    Path("covers.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines))
    paint()


def test_a_copied_row_with_a_mistyped_name_is_not_taken_for_that_of_a_removed_file():
    add_photo("a")
    save()
    text = Path("covers.csv").read_text()
    Path("covers.csv").write_text(text + text.splitlines()[1].replace("a.png", "a.pgn"))
    assert "line 3: there is no file" in paint(status=1).stderr


def test_a_renamed_file_is_in_the_table_once():
    add_photo("a")
    save()
    Path("in/a.png").rename("in/b.png")
    save()
    assert list(tracks()) == ["b"] and objects(paint()) == {"b": 1}


def test_a_name_is_found_however_its_accents_are_stored():
    add_photo("\N{LATIN SMALL LETTER E WITH ACUTE}")
    text = "image,track,x,y,width,height\nin/e\N{COMBINING ACUTE ACCENT}.png,1,0,0,9,9"
    Path("covers.csv").write_text(text, "utf-8")
    assert list(objects(paint()).values()) == [1]


def test_a_table_goes_with_its_files_to_another_folder(monkeypatch):
    add_photo("a")
    save()
    monkeypatch.chdir(shutil.copytree(".", "../moved", copy_function=shutil.copyfile))
    assert objects(paint()) == {"a": 1}


def test_the_page_does_not_render_a_file_that_was_replaced_meanwhile_or_reuse_a_number():
    add_photo("a")
    save()
    table, source = Path("covers.csv"), Path("in/a.png")
    review = Review(table, read_covers(table, [source]), {source: Path("copy.png")}, "blur", 1)
    review.remove(0, 1)
    assert review.place(0, 0, [0, 0, 9, 9]) == 2
    add_photo("a", 30)
    review.render()
    review.close()
    assert "has changed" in review.rendering()["error"] and not Path("copy.png").exists()


@pytest.mark.parametrize("fault", ["mistyped", "damaged", "a name that no table holds", "a later sheet"])
def test_a_failed_run_leaves_the_earlier_results(fault):
    add_photo("a")
    add_photo("b", 20)
    save()
    inputs, options = ["on" if fault == "mistyped" else "in"], []
    if fault == "damaged":
        for path in Path("in").iterdir():
            path.write_bytes(path.read_bytes()[:999])
    elif fault == "a name that no table holds":
        if os.name != "posix":
            pytest.skip("needs a carriage return in a name")
        add_photo("c\r=1")
    elif fault == "a later sheet":
        Path("covers-2.png").write_text("mine")
        lines = (f"in/{name}.png,{track},0,0,9,9" for name in "ab" for track in range(200))
        Path("many.csv").write_text("\n".join(["image,track,x,y,width,height", *lines]))
        options = ["--covers", "many.csv"]
    before = results()
    save(*options, inputs=inputs, status=1)
    assert results() == before


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")
@pytest.mark.parametrize("separator", ["\n", "\f", "\u2028", "\t", ";"])
def test_a_name_never_starts_a_row_or_a_cell_of_the_table(separator):
    add_photo(name := f"a{separator}=1")
    save()
    assert f'\n"in/{name}.png",1,' in Path("covers.csv").read_bytes().decode()
    assert objects(paint()) == {name: 1}


def test_ctrl_c_keeps_the_covers_of_the_finished_files_with_the_earlier_ones(monkeypatch):
    add_photo("z")
    save()
    add_photo("a", 20)
    Image.new("RGB", (50, 50)).save("in/b.png")
    detect = hw.Detector.detect

    def detect_until_b(self, image, **settings):
        if len(image) == 50:
            raise KeyboardInterrupt
        return detect(self, image, **settings)

    monkeypatch.setattr(hw.Detector, "detect", detect_until_b)
    save("--jobs", 1, status=1)
    assert tracks() == {"z": 1, "a": 2}
