"""The files that `haarwolf blur` writes, replaces and leaves alone."""

import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from blurring import WRITTEN_VIDEOS, blur
from clips import Boxes, pan, portrait, write_video
from commands import PROGRAM, each_way_to_stop, needs_signals, rows, run
from PIL import Image
from skimage import data

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_the_command_keeps_folders_apart_and_reports():
    for name, image in {
        "in/a/x.png": pan(1)[0],
        "in/b/x.png": data.grass()[:99, :99],
        "x.png": pan(2)[1],
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(name)
    for _ in range(2):
        result = run("blur", "in", "in/a/x.png", "-o", "in/out", "--min-size", 24, "--min-score", 0.5)
        assert [(Path(row["output"]).as_posix(), row["objects"]) for row in rows(result)] == [
            ("in/out/a/x.png", "1"),
            ("in/out/b/x.png", "0"),
        ]
    assert f"Found nothing to cover in {Path('in/b/x.png')}\nCovered 1 object in 2 files" in result.stderr
    for source, name in ("in/a/x.png", "x.png"), ("x.png", "x-2.png"), ("in/a/x.png", "x.png"):
        assert Path(rows(run("blur", source, "-o", "flat"))[0]["output"]).name == name


def test_large_sources_that_differ_only_near_their_end_each_have_a_copy():
    pixels = np.zeros((1200, 1200), np.uint8)
    for folder, name in ("a", "x.png"), ("b", "x-2.png"):
        Path(folder).mkdir()
        pixels[0, 0] += 1  # BMP has its top row last.
        Image.fromarray(pixels).save(f"{folder}/x.bmp")
        printed = rows(run("blur", folder, "-o", "out", "--model", "face", "--min-size", 600))
        assert Path(printed[0]["output"]).name == name


def test_neither_an_input_nor_a_user_s_file_is_replaced():
    Path("mine").mkdir()
    for name in ("x.png", "mine/x.png"):
        Image.fromarray(portrait()).save(name)
    Path("linked").symlink_to(Path.cwd())
    original = Path("x.png").read_bytes()
    for folder, message in (
        (".", "replace an input"),
        ("linked", "replace an input"),
        ("mine", "not written by"),
    ):
        assert message in run("blur", "x.png", "-o", folder, status=1).stderr
    with pytest.raises(ValueError, match="replace this input"):
        blur("x.png", "linked/x.png")
    assert Path("x.png").read_bytes() == Path("mine/x.png").read_bytes() == original


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".gif", ".webp", ".avif", *WRITTEN_VIDEOS])
def test_a_copy_is_replaced_only_while_it_is_untouched(suffix):
    source, copy = Path(f"in{suffix}"), Path(f"out{suffix}")
    write_video(source, pan(2)) if suffix in WRITTEN_VIDEOS else Image.fromarray(pan(1)[0]).save(source)
    hw.blur(Boxes(), source, copy)
    first = copy.read_bytes()
    hw.blur(Boxes([9, 9, 30, 30]), source, copy)
    second = copy.read_bytes()
    assert second != first
    if suffix == ".png":
        with Image.open(copy) as picture:
            picture.verify()
    middle = len(second) // 2
    for retouched in second[:middle] + bytes([second[middle] ^ 1]) + second[middle + 1 :], second + b"\0":
        copy.write_bytes(retouched)
        with pytest.raises(FileExistsError, match="retouched"):
            hw.blur(Boxes(), source, copy)
        assert copy.read_bytes() == retouched


def test_a_copy_that_is_retouched_during_a_run_is_kept():
    class Slow(Boxes):
        def detect(self, image):
            with Image.open("out.jpg") as copy:
                copy.rotate(9).save("out.jpg", comment=copy.info["comment"])
            return super().detect(image)

    Image.fromarray(portrait()).save("in.jpg")
    hw.blur(Boxes(), "in.jpg", "out.jpg")
    with pytest.raises(FileExistsError, match="retouched"):
        hw.blur(Slow(), "in.jpg", "out.jpg")


def test_every_file_that_gets_no_copy_is_named():
    for name in "in/a.png", "in/.b.png", "in/.cache/c.png", "in/deep/d.nef":
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9)).save(name, "PNG")
    run("blur", "in", "-o", "in/out")
    said = run("blur", "in", "-o", "in/out").stderr
    named = {Path(name).as_posix() for name in re.findall("Passed over (.*?):", said)}
    assert named == {"in/.b.png", "in/.cache", "in/deep/d.nef", "in/out/a.png"}
    # Copies that are asked for are inputs like any others.
    assert rows(run("blur", "in/out", "-o", "."))[0]["output"] == "a.png"


def test_a_damaged_video_leaves_no_output():
    content = write_video("whole.mkv", pan(20), sound=False).read_bytes()
    Path("cut.mkv").write_bytes(content[: len(content) // 2])
    assert "cut.mkv: cannot read the video" in run("blur", "cut.mkv", "-o", "out", status=1).stderr
    assert not list(Path("out").iterdir())


@needs_signals
@each_way_to_stop
def test_a_stopped_run_leaves_nothing_that_looks_finished(stop):
    write_video("in.avi", pan(40) * 20, sound=False)
    with subprocess.Popen([*PROGRAM, "blur", "in.avi", "-o", "out"], stderr=subprocess.DEVNULL) as process:
        while not any(Path().glob("out/.*")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
    assert process.returncode
    left = [(path.name[0], path.suffix) for path in Path("out").iterdir()]
    assert left == ([(".", ".partial")] if stop == signal.SIGKILL else [])


@pytest.mark.parametrize(
    "options", ["--margin -1", "--margin nan", "--label car", "--min-score 2", "--style x"]
)
def test_a_wrong_call_exits_with_2(options):
    run("blur", "x.png", "-o", "out", *options.split(), status=2)
    assert not Path("out").exists()
