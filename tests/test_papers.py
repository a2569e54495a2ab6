"""The harness that reproduces the papers, in its quick mode on tiny data."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import backgrounds, signs
from PIL import Image
from skimage import data

BENCHES = Path(__file__).parents[1] / "benches"


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


@pytest.fixture
def folder(tmp_path):
    patches = (255 * data.lfw_subset()).astype(np.uint8)  # 100 faces, then 100 other things.
    for index, patch in enumerate(patches[::3]):
        save(
            patch,
            tmp_path
            / "gender"
            / ("test" if index % 4 == 0 else "train")
            / str(3 * index < 100)
            / f"{index}.png",
        )
    np.savez(tmp_path / "cbcl.npz", train_images=patches[:, 3:22, 3:22], train_labels=np.arange(200) < 100)
    for name, count in (("faces", 30), ("mit_cmu", 6)):
        rows = ["image,x,y,width,height"]
        for index, (image, boxes) in enumerate(zip(*signs(count, seed=count), strict=True)):
            save(image, tmp_path / name / f"images/{index}.png")
            rows.append(f"images/{index}.png," + ",".join(map(str, boxes[0])))
        (tmp_path / name / "boxes.csv").write_text("\n".join(rows))
    for index, scene in enumerate(backgrounds(10, seed=0)):
        save(scene, tmp_path / f"backgrounds/{index}.png")
    return tmp_path


def test_every_experiment_runs_and_a_second_run_repeats_none(folder):
    def run(*options):
        command = [sys.executable, "-m", "papers", folder, "--quick", "--results", folder / "out", *options]
        result = subprocess.run(
            command, env={**os.environ, "PYTHONPATH": str(BENCHES)}, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stderr.count("finished"), (folder / "out/quick.md").read_text()

    assert run("--only", "metrics")[0] == 10
    finished, page = run()
    assert finished > 50
    assert "from 30 faces and 50 non-faces" in page
    assert len(list((folder / "out/quick").glob("*.png"))) == page.count("![") == 5
    assert run() == (0, page)


def test_tangent_distance_forgives_a_shift_and_the_plain_baseline_does_not(monkeypatch):
    monkeypatch.syspath_prepend(BENCHES)
    from papers.tangent import Points

    y, x = np.mgrid[:20, :20]
    blob, shifted = (np.exp(-((x - centre) ** 2 + (y - 9) ** 2) / 30).reshape(1, -1) for centre in (9, 10))
    plain, tangent = (Points(blob, flag).distances(Points(shifted, flag))[0] for flag in (False, True))
    assert plain == pytest.approx(((blob - shifted) ** 2).sum())
    assert 0 < tangent < 0.05 * plain
