"""A saved table of covers opens whole in every later release.

The tables in ``models/covers`` stand for those that users have saved. Never make one anew.
"""

import shutil
from pathlib import Path

import pytest
from commands import rows, run

from haarwolf.covering.table import read_covers

SAMPLES = Path(__file__).parent / "models" / "covers"
# Each row is a track, a frame, a box, whether it is an ellipse, and whether it is kept.
CONTENTS = {
    "=größe, 1.jpg": [(1, 0, [38, 20, 69, 79], True, False)],
    "clip.mp4": [
        (track, frame, [left + 2 * frame, 15, 72, 135], True, is_kept)
        for track, left, is_kept in ((2, 37, False), (3, 197, True))
        for frame in range(3)
    ],
    "empty.jpg": [],
}
each_sample = pytest.mark.parametrize("name", ["v1.csv", "v2.csv"])


@each_sample
def test_a_sample_opens_whole(name):
    covers = read_covers(SAMPLES / name, [SAMPLES / "files" / file for file in CONTENTS])
    assert {
        source.name: [(*row[:2], row[2].tolist(), *row[3:5]) for row in own.rows.tolist()]
        for source, own in covers.items()
    } == CONTENTS


@each_sample
def test_a_sample_s_numbers_last_when_it_is_saved_again(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples", copy_function=shutil.copyfile))
    shutil.copy("files/=größe, 1.jpg", "files/0.jpg")
    printed = rows(run("blur", "files", "-o", "out", "--save-covers", name, "--keep", 1))
    assert [row["objects"] for row in printed] == ["1", "0", "2", "0"]
