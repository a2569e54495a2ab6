"""Damaged files, input past the limits, and interruptions."""

import io
import os
import re
import signal
import struct
import subprocess
import sys
import threading
import time
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from pictures import HAAR_FOLDER, LBP, astronaut, backgrounds, signs
from PIL import Image
from scipy.stats import loguniform
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf import _archive, _core, opencv
from haarwolf.search import Stage
from haarwolf.training.cascade.mining import Visit
from haarwolf.training.cascade.recipe import StagePlan

MODELS = Path(__file__).parent / "models"
ODD_NUMBERS = [
    b"0",
    b"-1",
    b"1",
    b"255",
    b"99999",
    b"2147483647",
    b"-2147483648",
    b"1e40",
    b"nan",
    b"",
    b"9" * 30,
]


def mutants(content, count):
    """Copies with a number replaced, a byte changed, or a piece dropped, doubled or cut off."""
    rng = np.random.default_rng(0)
    numbers = [match.span() for match in re.finditer(rb"-?\d[\d.e-]*", content)] or [(0, 0)]
    for index in range(count):
        start = int(rng.integers(min(len(content), 16 if index % 10 == 2 else len(content))))
        end = start + int(rng.integers(1, 60))
        if index % 5 < 2:
            start, end = numbers[rng.integers(len(numbers))]
            yield content[:start] + ODD_NUMBERS[rng.integers(len(ODD_NUMBERS))] + content[end:]
        elif index % 5 == 2:
            yield content[:start] + rng.bytes(1) + content[start + 1 :]
        else:
            yield (
                content[:start] + [content[end:], content[start:end] + content[start:], b""][rng.integers(3)]
            )


def count_accepted(use, candidates):
    """Anything but a ValueError or an OSError fails the test."""
    accepted = 0
    for candidate in candidates:
        with suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
            use(candidate)
            accepted += 1
    return accepted


def load_and_use(content):
    model = hw.load(content)
    model._summary()
    crop = astronaut()[60:170, 170:280]
    if isinstance(model, hw.Cascade):
        model.detect(crop, scale_factor=1.5)
        model.score([crop])
    elif isinstance(model, hw.Detector):
        model.detect(crop)
    elif isinstance(model, hw.Inspector):
        model.inspect(crop)
    elif isinstance(model, hw.Outliner):
        model.outline(crop, [[5, 5, 20, 20], [0, 0, 100, 100]])
    else:
        model.predict([crop] if hasattr(model, "classify_boxes") else np.ones((2, model.n_features_in_)))


@pytest.mark.parametrize(
    "source",
    [
        LBP,
        MODELS / "cascade-haar-v1.npz",
        HAAR_FOLDER / "haarcascade_russian_plate_number.xml",
        HAAR_FOLDER / "haarcascade_license_plate_rus_16stages.xml",
    ],
    ids=["lbp", "trees", "tilted", "old layout"],
)
def test_damaged_xml(source, tmp_path):
    if source.suffix == ".npz":
        hw.save(hw.load(source), source := tmp_path / "trees.xml")
    assert 10 < count_accepted(load_and_use, mutants(source.read_bytes(), 200)) < 190


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.npz")), ids=lambda path: path.stem)
def test_damaged_archives(path):
    assert count_accepted(load_and_use, mutants(path.read_bytes(), 150)) < 50

    def with_a_damaged_array(seed):
        """Past the archive's checksums, to the model's own checks."""
        rng, state = np.random.default_rng(seed), _archive.read_arrays(path.open("rb"))
        name = rng.choice(sorted(state))
        array = state[name] = state[name].copy()
        if seed % 2 and array.size and array.dtype.kind in "iuf":
            array.flat[rng.integers(array.size)] = rng.choice([0, -1, 1, 3, 255, 2**31 - 1, -(2**31)]).astype(
                array.dtype
            )
        else:
            changes = [
                array.ravel()[1:],
                array[None],
                array.astype(str),
                np.zeros(array.shape),
                array.ravel()[:0],
            ]
            state[name] = changes[rng.integers(len(changes))]
        file = io.BytesIO()
        _archive.write_arrays(state, file, compress=False)
        return file.getvalue()

    assert 0 < count_accepted(load_and_use, map(with_a_damaged_array, range(300))) < 250


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("boxes.csv", b'image,x,y,width,height\n"a.png",1,2,30,40\nb.png,5.5,6,7,8\nc.png,,,,\n'),
        ("info.dat", b"a.png 2 1 2 30 40 5 6 7 8\nb c.png 1 0 0 9 9\n"),
        ("crops.vec", struct.pack("<iihh", 2, 36, 0, 0) + bytes(146)),
        (
            "coco.json",
            b'{"images":[{"id":1,"file_name":"a.png"}],"annotations":[{"image_id":1,"bbox":[1,2,30,40]}]}',
        ),
        (
            "studio.json",
            b'[{"data":{"image":"/0a0a0a0a-a.png"},"annotations":[{"result":[{"type":"rectangle",'
            b'"value":{"x":10,"y":20,"width":30,"height":40,"rotation":5}}]}]}]',
        ),
        (
            "cvat.xml",
            b'<annotations><image name="a.png"><polygon points="1,2;30,4;9,9"/></image><track><box frame="0" '
            b'xtl="1" ytl="2" xbr="30" ybr="40" rotation="5"/></track></annotations>',
        ),
        (
            "voc.xml",
            b"<annotation><object><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox></object></annotation>",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_boxes(name, content, tmp_path):
    for stem in "a", "b", "c", "b c", "voc", "frame_000000":
        Image.new("L", (64, 64)).save(tmp_path / f"{stem}.png")

    def read(mutant):
        (tmp_path / name).write_bytes(mutant)
        _, boxes = hw.read_boxes(tmp_path / name, window=(6, 6))
        assert all(rows.shape[1:] == (4,) and np.isfinite(rows).all() for rows in boxes or ())

    assert 10 < count_accepted(read, mutants(content, 400)) < 390


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
@pytest.mark.parametrize(
    "call",
    [
        "face.detect(image, scale_factor=1 + 1e-12)",
        "face.detect(image, min_size=1)",
        "face.detect(np.zeros((9000, 9000), 'u1'), scale_factor=1.001, min_size=6)",
        "face.detect(np.zeros((30, 900_000), 'u1'), angles=[45])",
        "CascadeClassifier('face').detectMultiScale(image, 1 + 1e-12)",
        "hw.load('huge.xml')",
        "hw.load('bomb.npz')",
        "face.detect('huge.pgm')",
    ],
)
def test_past_a_limit_the_refusal_needs_little_time_and_memory(call, tmp_path):
    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(2**33)
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 14000 255 ")
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("haarwolf_version.npy", b"")
        archive.filelist[0].file_size = 2**40
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
import numpy as np, haarwolf as hw
from haarwolf.opencv import CascadeClassifier
face, image = hw.load('face'), np.zeros((480, 640), 'u1')
{call}
"""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert re.match("ValueError: .*limit", result.stderr.splitlines()[-1])


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def long_boosting(_):
    samples = (noise(5000, 20, 20), np.zeros(5000))
    _core.boost_stage(samples, samples, StagePlan("haar", 10**6, 2, 1.0, 10**4, 0), 2)


def long_search(image, n_jobs):
    search = hw.GreyWolfSearchCV(SVC(), {"C": loguniform(1, 100)}, stages=[Stage(500, 500)], n_jobs=n_jobs)
    with parallel_config(backend="threading"):
        search.fit(image[:400, :9] / 255, image[:400, 9] % 2)


LONG_CALLS = {
    "search": lambda image: long_search(image, 1),
    "search on threads": lambda image: long_search(image, 2),
    "classifier": lambda image: hw.LBPClassifier(stages=[Stage(500, 500)]).fit(
        image[:300].reshape(-1, 50, 80), np.arange(300) % 2
    ),
    "detect": lambda image: hw.load("face").detect(image, scale_factor=1.002, n_jobs=2),
    "detect_many": lambda image: hw.load("face").detect_many([image] * 4, n_jobs=2, scale_factor=1.002),
    "drop-in": lambda image: opencv.CascadeClassifier(LBP).detectMultiScale(image, 1.001),
    "grouping": lambda _: opencv.groupRectangles(np.ones((10**6, 4), int), 1),
    "boosting": long_boosting,
    "mining": lambda image: _core.mine(hw.load("face")._scanner, image, [], Visit(0, 0.25, 1.0, 10, 0)),
    "cutting": lambda image: _core.cut_windows(image, [[9, 9, 50, 50]], [], (20, 20), (10**7, 0), True, 0),
    "training": lambda _: hw.train_cascade(*signs(60, 0), backgrounds(30, 1), (60, 60), stages=100),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(name):
    """Left alone each call runs for many seconds. All its threads must stop, not just the caller."""
    image, threads = noise(4000, 4000), set(threading.enumerate())
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    start = time.process_time()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        LONG_CALLS[name](image)
    for thread in set(threading.enumerate()) - threads:
        if not thread.daemon:
            thread.join()
    # In processor time, which a busy machine does not stretch: 0.3 s of work and one to stop, on two threads.
    assert time.process_time() - start < 2.6
