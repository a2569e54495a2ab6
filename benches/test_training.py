"""Training detectors. `face` itself takes many minutes, and has `make face` instead."""

import json

import numpy as np
import pytest
import reference_job
from measure import PROGRAM, mit_cmu_report, run_process
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_grey


def test_reference_job(data, report, tmp_path):
    reference_job.write_inputs(data)
    folder, model = reference_job.FOLDER, tmp_path / "model.npz"
    options = ["--window", "20x20", "--stages", "14", "--jobs", "1", "-o", model]
    used = run_process([*PROGRAM, "train-detector", folder / "faces.vec", folder / "bg.txt", *options])
    report("haarwolf", f"{used}; {mit_cmu_report(data, hw.load(model)).recall_at(48):.1%} at 48 false")
    if not (folder / "peer.json").exists():
        pytest.skip("time the peer first, with benches/reference_job.py")
    seconds = json.loads((folder / "peer.json").read_text())["cpu_seconds"]
    recall = mit_cmu_report(data, hw.load(folder / "peer/cascade.xml")).recall_at(48)
    report("opencv_traincascade", f"{seconds:.0f} CPU s; {recall:.1%} at 48 false")
    report("speed", f"{seconds / used.cpu_seconds:.0f}x", "50x", seconds / used.cpu_seconds >= 50)


def test_cars(data, report, tmp_path):
    cars, model = data / "cars", tmp_path / "cars.npz"
    used = run_process(
        [*PROGRAM, "train-detector", cars / "cars.info", cars / "bg.txt", "--window", "50x20", "-o", model]
    )
    found = hw.evaluate(hw.load(model), *hw.read_boxes(cars / "test/boxes.csv"))
    report("training", used, "60 s", used.seconds <= 60)
    report("at 10 false", f"{found.recall_at(10):.1%}", "90%", found.recall_at(10) >= 0.9)
    report("at the threshold", "{:.1%} with {} false".format(*found.at_cut_off))


@pytest.mark.parametrize("copies", [1, 10])
def test_ten_times_the_faces(copies, data, report, tmp_path):
    rows = []
    for number, photo in enumerate(hw.read_dataset(data / "faces/boxes.csv")):
        for copy in range(copies):
            # Exact copies would count once.
            brighter = np.minimum(as_grey(photo.image), 255 - 3 * copy) + 3 * copy
            Image.fromarray(brighter).save(tmp_path / f"{number}-{copy}.jpg", quality=90)
            rows.append(f"{number}-{copy}.jpg," + ",".join(map(str, photo.boxes[0])))
    (tmp_path / "boxes.csv").write_text("\n".join(["image,x,y,width,height", *rows]))
    command = [
        "train-detector",
        tmp_path / "boxes.csv",
        data / "backgrounds",
        "--stages",
        "6",
        "-o",
        tmp_path / "m.npz",
    ]
    report(f"6 stages on {len(rows)} faces", run_process([*PROGRAM, *command]))
