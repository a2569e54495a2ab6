"""The detector's commands. Those of the classifier are tested beside it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from clips import CODECS, pan, write_video
from commands import PROGRAM, needs_signals, rows, run
from pictures import FACE, LBP, astronaut, backgrounds, signs
from PIL import Image
from skimage import data

import haarwolf as hw


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.astronaut()[:256, 100:356]).save("photo.png")


def write_signs():
    Path("scenes").mkdir()
    for index, scene in enumerate(backgrounds(20, seed=1)):
        Image.fromarray(scene).save(f"scenes/{index}.png")
    lines = ["image,x,y,width,height"]
    for index, (image, boxes) in enumerate(zip(*signs(40, seed=0), strict=True)):
        Image.fromarray(image).save(f"sign{index}.png")
        lines.append(f"sign{index}.png," + ",".join(map(str, boxes[0])))
    Path("boxes.csv").write_text("\n".join(lines))


def test_detect_prints_what_the_api_finds():
    (row,) = rows(run("detect", "photo.png"))
    assert list(row) == ["image", "x", "y", "width", "height", "score"]
    assert int(row["x"]) < FACE[0] - 100 < int(row["x"]) + int(row["width"])
    options = ("--model", LBP, "--all", "--min-size", 18, "--angles", "-10,10", "--format", "jsonl")
    printed = [list(json.loads(line).values()) for line in run("detect", ".", *options).stdout.splitlines()]
    found = hw.load(LBP).detect("photo.png", min_size=18, min_score=-np.inf, angles=(-10, 10))
    np.testing.assert_allclose([row[1:] for row in printed], np.c_[found.boxes, found.scores], atol=1e-6)


def test_bad_files_get_a_line_each_and_the_rest_are_done():
    Path("empty.jpg").touch()
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:5000])
    Path("nothing").mkdir()
    result = run("detect", "nothing", "missing.jpg", "empty.jpg", "photo.png", "cut.png", status=1)
    assert [row["image"] for row in rows(result)] == ["photo.png"]
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "nothing",
        "missing.jpg",
        "empty.jpg",
        "cut.png",
    ]


def test_a_bad_model_is_one_line():
    Path("model.xml").write_text("<opencv_storage><c/></opencv_storage>")
    assert (
        run("detect", "photo.png", "--model", "model.xml", status=1).stderr
        == "Error: model.xml: <stageType> is missing\n"
    )
    assert "not an image classifier" in run("detect", "photo.png", "--classify", "face", status=1).stderr


@pytest.mark.parametrize(
    "options",
    [
        "--scale-factor 1",
        "--min-size 50 --max-size 30",
        "--min-size 1",
        "--angles x",
        "--all --min-score 2",
        "--jobs 0",
    ],
)
def test_a_wrong_call_exits_with_2(options):
    assert not run("detect", "photo.png", *options.split(), status=2).stdout


def test_a_name_is_never_a_formula():
    Path("photo.png").rename("=1+1.png")
    (row,) = rows(run("detect", "."))
    assert row["image"] == "./=1+1.png"


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")
@pytest.mark.parametrize("separator", ["\r", "\n", "\r\n", "\f", "\u2028", "\t", ";"])
def test_a_name_never_starts_a_row_or_a_cell(separator):
    name = Path("photo.png").rename(f"a{separator}=1+1.png").name
    for _ in range(2):
        run("count", ".", "-o", "counts.csv")
    assert Path("counts.csv").read_bytes().decode() == f'image,face\n"{name}",1\n'


@pytest.mark.parametrize("command", ["count", "detect"])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_failed_run_replaces_earlier_rows_only_if_it_has_them_all_again(command, suffix):
    output, beside = Path(f"rows{suffix}"), Path(f"rows-incomplete{suffix}")
    for name in "second.png", "third.png":
        shutil.copy("photo.png", name)
    run(command, "photo.png", "second.png", "-o", output)
    earlier = output.read_text()
    assert "left as it was" in run(command, "missing", "-o", output, status=1).stderr
    assert not beside.exists()
    assert beside.name in run(command, "missing", "photo.png", "third.png", "-o", output, status=1).stderr
    assert output.read_text() == earlier
    assert beside.read_text() == earlier.replace("second", "third")
    run(command, "missing", ".", "-o", output, status=1)
    assert output.read_text().startswith(earlier) and "third.png" in output.read_text()
    run(command, "third.png", "-o", output)
    assert "photo.png" not in output.read_text()


@needs_signals
@pytest.mark.parametrize("has_earlier", [False, True])
def test_ctrl_c_keeps_the_rows_so_far(has_earlier):
    earlier = "image,face\nother.png,3\n"
    if has_earlier:
        Path("rows.csv").write_text(earlier)
    # The command waits at the pipe, so it is certain to be midway.
    os.mkfifo("pipe.png")
    command = [*PROGRAM, "count", "photo.png", "pipe.png", "-o", "rows.csv", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with Path("pipe.png").open("wb"):
            process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    kept = "rows-incomplete.csv" if has_earlier else "rows.csv"
    assert process.returncode == 1 and f"are in {kept}" in said
    assert Path(kept).read_text() == "image,face\nphoto.png,1\n"
    assert not has_earlier or Path("rows.csv").read_text() == earlier


@pytest.mark.parametrize("suffix", [".jpg", ".gif", ".webp", ".tif", ".mp4", ".mkv", ".avi", ".ts"])
def test_drawings_are_inputs_only_where_they_are_named(suffix):
    Path("photo.png").unlink()
    first, *rest = map(Image.fromarray, pan(3))
    if suffix in CODECS:
        write_video(f"a{suffix}", pan(3), sound=False)
    else:
        first.save(f"a{suffix}", **{} if suffix == ".jpg" else {"save_all": True, "append_images": rest})
    expected = rows(run("count", ".", "--draw", "old/drawn"))
    again = run("count", ".")
    assert rows(again) == expected and "Passed over 1 drawing" in again.stderr
    assert "only haarwolf's own drawings" in run("detect", "old", status=1).stderr
    assert len(rows(run("count", *Path("old/drawn").iterdir()))) == len(expected)


def test_the_sheet_of_tracks_is_no_input():
    run("blur", "photo.png", "-o", ".blurred", "--save-covers", "covers.csv")
    assert [row["image"] for row in rows(run("classify", "gender", "."))] == ["photo.png"]


def test_drawing_overwrites_only_its_own_pictures():
    original = Path("photo.png").read_bytes()
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "photo.png").write_bytes(original)
    for _ in range(2):
        assert len(rows(run("detect", "a", "b", "--draw", "."))) == 2
        assert sorted(path.name for path in Path().glob("*.png")) == [
            "photo-2.png",
            "photo-3.png",
            "photo.png",
        ]
    assert Path("photo.png").read_bytes() == original
    changed = (np.asarray(Image.open("photo-2.png")) != np.asarray(Image.open("photo.png"))).any(axis=2)
    assert changed[FACE[1]].sum() in range(2, 9)
    for _ in range(2):
        assert len(rows(run("detect", "a", "--draw", "a/out"))) == 1


@pytest.mark.parametrize("arguments", [["detect", "photo.png"], ["--help"]])
def test_no_heavy_package_is_imported(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "joblib", "matplotlib", "cv2"}


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(
        [*PROGRAM, "detect", *["photo.png"] * 500], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_train_evaluate_convert_and_describe():
    write_signs()
    trained = run(
        "train-detector", "boxes.csv", "scenes", "-o", "sign.npz", "--window", "14x14", "--stages", 6
    )
    assert trained.stdout == ""
    assert not Path("sign.npz.checkpoint").exists()
    report = run("evaluate", "sign.npz", "boxes.csv", "--images", "scenes", "--plot", "curve.png").stdout
    images, boxes = hw.read_boxes("boxes.csv")
    expected = hw.evaluate(hw.load("sign.npz"), [*images, *Path("scenes").iterdir()], [*boxes, *[[]] * 20])
    assert "40 objects in 60 images" in report
    assert f"{expected.recalls[-1]:.2%} at {expected.false_counts[-1]} false (every detection)" in report
    assert Image.open("curve.png").width > 300
    run("convert", "sign.npz", "sign.xml")
    assert "window: 14x14\nfeatures: haar\nstages: 6" in run("info", "sign.xml").stdout
    assert "SIMD level" in run("info").stdout


def test_a_missing_output_folder_is_found_before_any_reading():
    assert (
        "nowhere does not exist"
        in run("train-detector", "no.csv", "no", "-o", "nowhere/m.npz", status=1).stderr
    )


def test_a_sideways_phone_photo_is_drawn_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(astronaut()[:300])).save("phone.jpg", exif=exif)
    assert int(rows(run("detect", "phone.jpg", "--draw", "out"))[0]["y"]) < FACE[1]
    with Image.open("out/phone.jpg") as drawn:
        assert (drawn.size, drawn.getexif().get(0x0112)) == ((512, 300), None)


def test_help_is_whole_and_a_mistyped_command_gets_a_suggestion():
    listing = run("--help").stdout.partition("Commands:")[2]
    assert "..." not in listing
    for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        assert f"Example: haarwolf {name} " in " ".join(run(name, "--help").stdout.split())
    assert "Did you mean detect" in run("detct", status=2).stderr
