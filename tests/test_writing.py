"""What commands may replace, and how they end when they cannot write."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from clips import CODECS, Boxes, pan, write_video
from pictures import ALT2, astronaut
from PIL import Image

import haarwolf as hw
from haarwolf._files import atomic_write, marks_in
from haarwolf.cli import main

MODELS = Path(__file__).parent / "models"


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(astronaut()[40:200, 150:310]).save("photo.png")
    Path("boxes.csv").write_text("image,x,y,width,height\nphoto.png,26,25,98,98")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def assert_kept(name, *command):
    before = Path(name).read_bytes()
    result = run(*command)
    assert result.exit_code == 1 and name in result.stderr and "another name" in result.stderr
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["arrays.npz", "text.npz", "labels.xml", "opencv.xml", "classifier.npz"])
@pytest.mark.parametrize("command", ["convert face", "train-detector boxes.csv . -o"])
def test_a_detector_replaces_nothing_else(command, name):
    np.savez("arrays.npz", images=np.arange(9))
    Path("text.npz").write_text("notes")
    Path("labels.xml").write_text("<annotation/>")
    shutil.copy(ALT2, "opencv.xml")
    shutil.copy(MODELS / "classifier-v1.npz", "classifier.npz")
    assert_kept(name, *command.split(), name)


def test_a_classifier_does_not_replace_a_detector():
    shutil.copy(MODELS / "cascade-haar-v1.npz", "m.npz")
    assert_kept("m.npz", "train-classifier", ".", "-o", "m.npz")


@pytest.mark.parametrize("name", ["m.npz", "m.xml"])
def test_a_command_replaces_its_own_model(name):
    Path(name).touch()
    for model in MODELS / "cascade-lbp-v1.npz", MODELS / "cascade-haar-v1.npz":
        assert run("convert", model, name).exit_code == 0
        assert repr(hw.load(name)) == repr(hw.load(model))


@pytest.mark.parametrize("name", ["plot.png", "plot.svg", "plot.pdf"])
def test_a_plot_replaces_only_an_earlier_plot(name):
    figure = pytest.importorskip("matplotlib.figure").Figure((1, 1))
    command = "evaluate", "face", "boxes.csv", "--plot", name
    assert [run(*command).exit_code for _ in range(2)] == [0, 0]
    figure.savefig(name)
    assert_kept(name, *command)


def test_each_photo_keeps_its_own_drawing():
    for size, folder in enumerate("abc", 50):
        Path(folder).mkdir()
        Image.new("L", (size, size)).save(f"{folder}/1.jpg")
    for folders in "a", "b", "c", "cab", "b":
        assert run("detect", *folders, "--draw", "out").exit_code == 0
    widths = {path.name: Image.open(path).width for path in Path("out").iterdir()}
    assert widths == {"1.jpg": 50, "1-2.jpg": 51, "1-3.jpg": 52}


def test_a_full_disk_names_the_file(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert run("convert", "face", "m.npz").stderr == "Error: m.npz: No space left on device\n"
    assert sorted(os.listdir()) == ["boxes.csv", "photo.png"]  # noqa: PTH208


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".gif", ".webp", ".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.999])
def test_a_short_write_leaves_the_earlier_copy(suffix, share):
    source = write_video(f"in{suffix}", pan(3)) if suffix in CODECS else "photo.png"
    hw.blur(Boxes(), source, copy := Path(f"out{suffix}"))
    whole, names = copy.read_bytes(), set(Path().iterdir())
    with pytest.raises(OSError) as caught, disk_full_at(int(share * len(whole))):
        hw.blur(Boxes(), source, copy)
    assert (caught.value.errno, str(caught.value.filename)) == (errno.EFBIG, copy.name)
    assert (copy.read_bytes(), set(Path().iterdir())) == (whole, names)


def test_a_failed_write_that_a_library_hides_is_still_a_failure():
    with pytest.raises(OSError, match=r"a\.bin"), disk_full_at(5), atomic_write("a.bin") as file:  # noqa: SIM117
        with suppress(OSError):
            file.write(bytes(9))
    assert not Path("a.bin").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_special_file_is_not_replaced():
    os.mkfifo("m.npz")
    with pytest.raises(OSError, match="ordinary"):
        hw.save(hw.load("face"), "m.npz")


@pytest.mark.parametrize(
    "command",
    ["info", "--help", "detect missing.png", "detect photo.png --min-score 1", "classify gender ."],
)
def test_a_pipe_that_is_closed_before_the_first_row(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "haarwolf", *command.split()],
        stdout=writer,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONUNBUFFERED": ""},
    )
    os.close(writer)
    assert done.returncode == 1 and b"pipe" not in done.stderr.lower()


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_closed_streams():
    command = f"'{sys.executable}' -m haarwolf detect photo.png --draw out >&- 2>&-"
    assert subprocess.run(command, shell=True).returncode == 0 and Path("out/photo.png").exists()


def test_a_mark_is_found_once_wherever_it_lies_in_a_large_file(tmp_path):
    places = [0, 2**20 - 8, 2**20, 2**21 - 3, 2**21 + 5, 3 * 2**20 - 1]
    with (tmp_path / "large").open("w+b") as file:
        for place in places:
            file.seek(place)
            file.write(b"mark 123")
        assert list(marks_in(file, "mark [0-9]+")) == [(place, b"mark 123") for place in places]
