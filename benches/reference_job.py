"""The training job that haarwolf and opencv_traincascade are compared on.

The peer takes many minutes, so it is timed once, and `make bench` reads the result:

    python benches/reference_job.py DATA PATH/opencv_traincascade
"""

import csv
import json
import struct
import sys
from pathlib import Path

import numpy as np
from measure import run_process
from PIL import Image

FOLDER = Path(__file__).parents[1] / ".benchmarks" / "reference_job"
PEER_FLAGS = (
    "-numPos 2000 -numNeg 2000 -numStages 14 -w 20 -h 20 -numThreads 1 "
    "-precalcValBufSize 2048 -precalcIdxBufSize 2048"
)


def write_inputs(data):
    """2,400 faces cut to 20x20 in faces.vec, and every background in bg.txt."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (data / "faces/boxes.csv").open() as file:
        rows = list(csv.DictReader(file))
    with (FOLDER / "faces.vec").open("wb") as vec:
        vec.write(struct.pack("<iihh", 2400, 400, 0, 0))
        for index in np.random.default_rng(0).choice(len(rows), 2400, replace=False):
            x, y, width, height = (float(rows[index][key]) for key in ("x", "y", "width", "height"))
            with Image.open(data / "faces" / rows[index]["image"]) as face:
                crop = face.resize((20, 20), Image.Resampling.BOX, (x, y, x + width, y + height))
            vec.write(b"\0" + np.asarray(crop, "<i2").tobytes())
    (FOLDER / "bg.txt").write_text("".join(f"{path}\n" for path in sorted((data / "backgrounds").iterdir())))


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]).resolve())
    (FOLDER / "peer").mkdir()  # It would resume from an older run's files.
    command = [sys.argv[2], "-data", "peer", "-vec", "faces.vec", "-bg", "bg.txt", *PEER_FLAGS.split()]
    (FOLDER / "peer.json").write_text(json.dumps(run_process(command, cwd=FOLDER)._asdict()))
