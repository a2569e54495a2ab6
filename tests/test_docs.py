"""The examples in the docs run as they stand, and their links lead somewhere."""

import ast
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner
from clips import pan, write_video
from parts import part, write
from pictures import backgrounds, signs
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
CARDS = [*ROOT.glob("python/**/*.md"), *ROOT.glob("rust/**/*.md")]
BRIEF = {"hw.train_detector": ("effort", 0.02), "hw.train_cascade": ("stages", 4)}
BRIEF["hw.train_classifier"] = ("effort", 0.05)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    # The cluster's command is tested with a cluster.
    return [line for line in lines if line.startswith("haarwolf ") and "--scheduler" not in line]


def brief_program(source):
    """The examples show real use, so it is here that their trainings are made short."""
    program = ast.parse(source)
    for node in ast.walk(program):
        if isinstance(node, ast.Call) and (brief := BRIEF.get(ast.unparse(node.func))):
            name, value = brief
            others = [keyword for keyword in node.keywords if keyword.arg != name]
            node.keywords = [*others, ast.keyword(name, ast.Constant(value))]
    return ast.unparse(program)


def brief_command(command):
    words = shlex.split(command, comments=True)[1:]
    if words[0] == "train-classifier" and "lbp" not in words:
        return [*words, "--effort=0.05"]
    if words[0] != "train-detector":
        return words
    is_cascade = "cascade" in words or any(word.endswith(".xml") for word in words)
    name, value = BRIEF["hw.train_cascade" if is_cascade else "hw.train_detector"]
    return [*words, f"--{name}={value}"]


def write_the_files_that_examples_name():
    for folder in ("photos", "backgrounds", "signs"):
        Path(folder).mkdir()
    for name in ("photo.jpg", "photos/astronaut.jpg"):
        Image.fromarray(data.astronaut()).save(name)
    write_video("clip.mp4", pan(5))
    rows = []
    for index, (image, boxes, scene) in enumerate(zip(*signs(30, 0), backgrounds(30, 1), strict=True)):
        Image.fromarray(image).save(f"signs/{index}.png")
        Image.fromarray(scene).save(f"backgrounds/{index}.png")
        rows.append([f"signs/{index}.png", *map(str, boxes[0].astype(int))])
    Path("boxes.csv").write_text("\n".join(["image,x,y,width,height", *map(",".join, rows)]))
    shutil.copy("boxes.csv", "test.csv")
    Path("info.dat").write_text("\n".join(" ".join([name, "1", *box]) for name, *box in rows))
    for name in ("signs", "backgrounds"):
        shutil.copytree(name, f"labelled/{name}")
    write("good-parts", [part(seed) for seed in range(8)])
    write("test-parts/good", [part(10)])
    write("test-parts/stained", [part(10, is_faulty=True)])
    shutil.copy("test-parts/stained/00.png", "part.png")
    Path("bg.txt").write_text("\n".join(map(str, Path("backgrounds").iterdir())))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") or commands(page)], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_the_files_that_examples_name()
    Path("example.py").write_text(brief_program("\n".join(blocks(page, "python"))), encoding="utf-8")
    if "hw.train_" in Path("example.py").read_text(encoding="utf-8"):
        runpy.run_path("example.py")
    else:
        subprocess.run([sys.executable, "example.py"], check=True)
    for command in commands(page):
        result = CliRunner().invoke(main, brief_command(command), catch_exceptions=False)
        assert result.exit_code == 0, f"{command}\n{result.output}"


def test_the_webcam_example(monkeypatch, tmp_path, capsys):
    clip, shown = write_video(tmp_path / "clip.mp4", pan(3)), []
    monkeypatch.setattr(sys, "argv", ["webcam.py", str(clip)])
    monkeypatch.setattr(cv2, "imshow", lambda _, picture: shown.append(picture))
    monkeypatch.setattr(cv2, "waitKey", lambda _: -1)
    runpy.run_path(str(ROOT / "examples/webcam.py"))
    assert [(picture == (0, 230, 0)).all(axis=2).sum() > 200 for picture in shown] == [True] * 3
    assert capsys.readouterr().out == "Face 1 came after 0.0 seconds.\n"


def test_links():
    for page in PAGES + CARDS:
        for target, anchor in re.findall(
            r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
                assert anchor in anchors, f"{page.name}: {anchor}"


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in hw.__all__ if not (getattr(hw, name).__doc__ and f"`{name}" in text)] == []
