"""A saved table of covers opens whole in every later release.

The tables in ``models/covers`` stand for those that users have saved. Never make one anew.
"""

from pathlib import Path

import pytest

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


@pytest.mark.parametrize("name", ["v1.csv"])
def test_a_sample_opens_whole(name):
    covers = read_covers(SAMPLES / name, [SAMPLES / "files" / file for file in CONTENTS])
    assert {
        source.name: [(*row[:2], row[2].tolist(), *row[3:]) for row in own.rows.tolist()]
        for source, own in covers.items()
    } == CONTENTS
