import csv
import io
import json

import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("textures")
    for label, texture in ("=brick", data.brick()), ("gräs", data.grass()):
        (root / label).mkdir()
        for index in range(9):
            Image.fromarray(texture[50 * index :][:48, :48]).save(root / label / f"{index}.png")
    return root


@pytest.fixture(scope="module")
def model(folder):
    result = run("train-classifier", folder, "-o", folder / "model.npz", "--views", "texture", "--no-mirror")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "texture, not mirrored" in result.stderr
    return folder / "model.npz"


def test_classify_prints_a_row_per_image_and_no_formula(folder, model):
    header, *rows = csv.reader(io.StringIO(run("classify", model, folder).stdout))
    assert header == ["image", "label", "confidence"]
    assert [row[1] for row in rows] == ["'=brick"] * 9 + ["gräs"] * 9
    assert float(rows[0][2]) == pytest.approx(hw.load(model).predict_proba([rows[0][0]]).max(), abs=1e-4)


def test_classify_reports_a_bad_file_and_finishes_the_rest(folder, model, tmp_path):
    (tmp_path / "empty.png").touch()
    result = run("classify", model, tmp_path / "empty.png", folder / "gräs/0.png", "--format", "jsonl")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["label"] == "gräs"
    assert result.stderr.count("\n") == 1
    assert "empty.png" in result.stderr


def test_classify_refuses_a_cascade(folder):
    assert (
        "not an image classifier" in run("classify", data.lbp_frontal_face_cascade_filename(), folder).stderr
    )


@pytest.mark.parametrize(
    ("extra", "messages"),
    [("", ["in 1 group"]), ("gone.png,gräs,1\nlost.png,gräs,2\n", ["gone.png", "lost.png"])],
)
def test_a_failed_training_says_why_and_leaves_the_old_model(folder, tmp_path, extra, messages):
    rows = "".join(
        f"{path},{path.parent.name},{extra and path.stem}same\n" for path in folder.glob("*/*.png")
    )
    (tmp_path / "table.csv").write_text(f"image,label,group\n{rows}{extra}", "utf-8")
    hw.save(hw.load("gender-lbp"), tmp_path / "old.npz")
    old = (tmp_path / "old.npz").read_bytes()
    result = run("train-classifier", tmp_path / "table.csv", "-o", tmp_path / "old.npz")
    assert result.exit_code == 1
    assert all(message in result.stderr for message in messages)
    assert (tmp_path / "old.npz").read_bytes() == old
