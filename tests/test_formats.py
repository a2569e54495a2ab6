import io
import re
import string
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from pictures import ALT2, HAAR_FOLDER, LBP, astronaut, backgrounds, resized, signs

import haarwolf as hw
from haarwolf import _archive
from haarwolf.opencv import CascadeClassifier

OLD_LAYOUT = HAAR_FOLDER / "haarcascade_license_plate_rus_16stages.xml"
TILTED_TREES = HAAR_FOLDER / "haarcascade_eye_tree_eyeglasses.xml"


def assert_same_model(model, other):
    np.testing.assert_equal(model._to_state(), other._to_state())


@pytest.mark.parametrize("suffix", [".npz", ".XML"])
@pytest.mark.parametrize("path", [ALT2, LBP, OLD_LAYOUT, TILTED_TREES], ids=lambda path: path.stem)
def test_round_trip(path, suffix, tmp_path):
    saved = tmp_path / f"modèle 顔{suffix}"
    hw.save(hw.load(path), saved)
    assert_same_model(hw.load(saved), hw.load(path))
    assert_same_model(hw.load(saved.read_bytes()), hw.load(path))


def test_cv2_accepts_the_same_windows_from_exported_face(tmp_path):
    hw.save(hw.load("face"), tmp_path / "face.xml")
    cv2.setNumThreads(1)
    settings = {"minNeighbors": 0, "outputRejectLevels": True}
    theirs = cv2.CascadeClassifier(str(tmp_path / "face.xml")).detectMultiScale3(astronaut(), **settings)
    assert len(theirs[0]) > 10
    np.testing.assert_equal(CascadeClassifier("face").detectMultiScale3(astronaut(), **settings), theirs)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"\n<!-- caf\xe9 -- au lait -->\n{text}".encode("latin-1"),
        lambda text: text.replace("<cascade ", "<mine ").replace("</cascade>", "</mine>").encode(),
    ],
)
def test_xml_as_editors_save_it(resave):
    assert_same_model(hw.load(resave(LBP.read_text())), hw.load(LBP))


@pytest.mark.parametrize(
    ("path", "pattern", "replacement", "message"),
    [
        (LBP, "LBP<", "HOG<", "HOG"),
        (LBP, "LBP<", "HAAR<", "<rects> is missing"),
        (LBP, r"0 -1 \d+", "0 -1 9999", "stage 0, weak classifier 0: there is no feature 9999"),
        (LBP, r"0 -1 ", "0 -7 ", "no leaf 7"),
        (LBP, r"0 -1 ", "1 -1 ", "not a later node"),
        (LBP, r"<rect>\s*\d+", "<rect>22", "leaves the 24x24 window"),
        (LBP, r"<width>24", "<width>999999", "window is 999999x24"),
        (LBP, r"<leafValues>\s*\S+", "<leafValues>nan", "not finite"),
        (LBP, r"<stageThreshold>[^<]*", "<stageThreshold>0,5", "must hold numbers"),
        (TILTED_TREES, r"\d+( \d+ \d+ \d+ \S+</_></rects>\s*<tilted>1)", r"0\1", "leaves the 20x20 window"),
        (OLD_LAYOUT, r"<left_val>[^<]*</left_val>", "<left_node>0</left_node>", "not a later node"),
    ],
)
def test_malformed_xml_is_refused(path, pattern, replacement, message, tmp_path):
    (tmp_path / "bad.xml").write_text(re.sub(pattern, replacement, path.read_text(), count=1))
    with pytest.raises(ValueError, match=rf"bad\.xml: .*{message}"):
        hw.load(tmp_path / "bad.xml")


def test_our_xml_keeps_its_threshold_and_scores(tmp_path):
    face = hw.load("face")
    hw.save(face, tmp_path / "face.xml")
    exported = hw.load(tmp_path / "face.xml")
    assert exported.min_score == face.min_score
    np.testing.assert_allclose(exported.detect(astronaut()).scores, face.detect(astronaut()).scores)
    text = (tmp_path / "face.xml").read_text()
    for value in ("nan", "high"):
        with pytest.raises(ValueError, match=r"threshold|MinScore"):
            hw.load(re.sub("(?<=<haarwolfMinScore>)[^<]+", value, text).encode())


@pytest.mark.parametrize("name", ["eye", "smile", "upperbody", "fullbody"])
def test_other_xml_is_about_as_strict_as_three_neighbours(name):
    path, image = HAAR_FOLDER / f"haarcascade_{name}.xml", np.hstack(backgrounds(40, seed=4))
    theirs = len(cv2.CascadeClassifier(str(path)).detectMultiScale(image, 1.1, 3))
    assert theirs / 3 - 2 <= len(hw.load(path).detect(image)) <= 2 * theirs + 2


@pytest.mark.parametrize(
    ("element", "encoding"), [("<a/>", "utf-8"), ("<a></a>", "utf-8"), ("<a/>", "utf-16")]
)
def test_every_element_counts_towards_the_limit(element, encoding):
    # Attributes count too, and are quicker to read. With the root, these leave room for 999 elements.
    filler = ("<b " + " ".join(f'{name}=""' for name in string.ascii_letters[:49]) + "/>") * 39_980
    with pytest.raises(ValueError, match="limit of 2000000 elements"):
        hw.load(f"<opencv_storage>{filler}{element * 1000}</opencv_storage>".encode(encoding))


def test_wrong_sources_say_what_is_wrong():
    with pytest.raises(FileNotFoundError, match=r"bundled models are face.*'fcae'"):
        hw.load("fcae")
    for source, message in [(b"", "empty"), (b"\n<!DOCTYPE html><p>", "web page"), (None, "source")]:
        with pytest.raises(ValueError, match=message):
            hw.load(source)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_an_archive_is_not_run(tmp_path):
    state = {
        "haarwolf_version": 1,
        "haarwolf_kind": "Cascade",
        "window": np.array([Touches(tmp_path / "ran")]),
    }
    np.savez(tmp_path / "model.npz", **state)
    with pytest.raises(ValueError, match=r"model\.npz"):
        hw.load(tmp_path / "model.npz")
    assert not (tmp_path / "ran").exists()


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "model.npz", haarwolf_version=_archive.VERSION + 1)
    with pytest.raises(ValueError, match="upgrade"):
        hw.load(tmp_path / "model.npz")


def test_an_array_that_claims_a_terabyte():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("haarwolf_version.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (2**37,)}
        )
    with pytest.raises(ValueError, match="its header says"):
        hw.load(file.getvalue())


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(file, *_, **__):
        file.write(b"half")
        raise OSError("No space left on device")

    hw.save(hw.load(LBP), tmp_path / "model.npz")
    monkeypatch.setattr(np.lib.format, "write_array", disk_full)
    with pytest.raises(OSError, match="No space"):
        hw.save(hw.load(ALT2), tmp_path / "model.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]
    assert_same_model(hw.load(tmp_path / "model.npz"), hw.load(LBP))


def test_a_kill_during_a_save_keeps_the_old_file(tmp_path):
    hw.save(hw.load(LBP), tmp_path / "model.npz")
    script = (
        "import os, numpy, haarwolf as hw; face = hw.load('face');"
        "numpy.lib.format.write_array = lambda *_, **__: os._exit(9); hw.save(face, 'model.npz')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert_same_model(hw.load(tmp_path / "model.npz"), hw.load(LBP))


def test_bad_destinations(tmp_path):
    with pytest.raises(ValueError, match=r"\.npz or \.xml"):
        hw.save(hw.load(LBP), tmp_path / "model.pkl")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        hw.save(hw.load(LBP), tmp_path / "nowhere/model.npz")
    with pytest.raises(ValueError, match="not dict"):
        hw.save({}, tmp_path / "model.npz")


@pytest.mark.parametrize("features", ["haar", "lbp"])
def test_cascades_of_format_version_1_still_open(features):
    """These files must never be made anew: they stand for the models that users have saved."""
    cascade = hw.load(Path(__file__).parent / f"models/cascade-{features}-v1.npz")
    assert hw.evaluate(cascade, *signs(20, seed=9)).recall_at(2) >= 0.9
    assert cascade.score([resized(astronaut(), 0.1)])[0] < 0
