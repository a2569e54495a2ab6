"""Tracks, cuts, and the regions that blur makes of them."""

import numpy as np
import pytest
from clips import pan, portrait
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.covering.rule import Rule
from haarwolf.covering.timeline import Timeline
from haarwolf.video.camera import Camera, CameraStep, thumbnail
from haarwolf.video.detecting import Tracked
from haarwolf.video.tracking import Tracker

STILL = CameraStep(False, np.zeros(2))
CUT = CameraStep(True, np.zeros(2))


def found(*sightings):
    """Each is the left edge of a 40-pixel box, and its score."""
    lefts, scores = np.array(sightings, float).reshape(-1, 2).T
    frames = np.column_stack([lefts, np.broadcast_to([100, 40, 40], (len(lefts), 3))])
    return hw.Detections(frames.astype(np.int32), scores, np.zeros(len(lefts)), frames)


def tracked(script, steps=None, min_score=0.5):
    tracker = Tracker(min_score)
    for index, sightings in enumerate(script):
        step = (steps or {}).get(index, STILL)
        frame = hw.VideoFrame(index, index / 30, *tracker.update(found(*sightings), index / 30, step, None))
        yield Tracked(frame, index / 30, step)


def numbers(script, steps=None):
    return [each.frame.tracks.tolist() for each in tracked(script, steps)]


def test_a_weak_box_continues_a_track_but_starts_none():
    script = [[(0, 0.3)], [(0, 0.9), (200, 0.3)], [(2, 0.3), (200, 0.3)], [(4, 0.9), (6, 0.3)]]
    assert numbers(script) == [[], [1], [1], [1]]


def test_a_number_lasts_through_a_short_gap_but_not_a_long_one_or_a_cut():
    face = [(0, 0.9)]
    assert numbers([face, *[[]] * 30, face])[-1] == [1]
    assert numbers([face, *[[]] * 60, face])[-1] == [2]
    assert numbers([face, face, face], {2: CUT}) == [[1], [1], [2]]


def test_objects_that_cross_keep_their_numbers():
    script = [[(10 * index, 0.9), (200 - 10 * index, 0.8)] for index in range(21)]
    script[9:12] = [[sightings[0]] for sightings in script[9:12]]
    assert numbers(script)[-1] == [1, 2]


def test_a_jolt_of_the_camera_does_not_swap_neighbours():
    script = [[(0, 0.9), (60, 0.8)]] * 3 + [[(60, 0.9), (120, 0.8)]]
    assert numbers(script, {3: CameraStep(False, np.array([60.0, 0]))})[-1] == [1, 2]


def steps_of(images):
    camera = Camera()
    return [camera.step(thumbnail(image), image.shape[1::-1]) for image in images]


def test_the_camera_s_shift_is_measured():
    corners = np.array([(100, 100), (103, 100), (130, 90), (80, 115)])
    steps = steps_of([data.astronaut()[y : y + 270, x : x + 360] for x, y in corners])
    assert [step.is_cut for step in steps] == [True, False, False, False]
    np.testing.assert_allclose([step.shift for step in steps[1:]], -np.diff(corners, axis=0), atol=1.5)


def test_cuts_are_told_from_changes_of_light_and_from_noise():
    rng, first = np.random.default_rng(0), pan(1)[0]
    other_speaker = first.copy()
    other_speaker[10:, 70:150] = data.chelsea()[100:210, 150:230]
    dark = [rng.integers(0, 8, first.shape, np.uint8) for _ in range(2)]
    images = [first, first, first // 2, first, other_speaker, data.coffee()[:120, :160], *dark]
    assert [step.is_cut for step in steps_of(images)][1:6] == [False, False, False, True, True]
    assert not steps_of(dark)[1].is_cut


def test_a_face_that_the_scan_misses_is_followed():
    """Trees that pass only the clearest windows lose a dim face, which the networks still know."""
    arrays = hw.load("face-wild")._to_state()
    noise = np.random.default_rng(0).normal(0, 12, (120, 160, 1))
    dim = (pan(1)[0] * 0.4 + 40 + noise).clip(0, 255).astype(np.uint8)
    for raised in range(0, 2000, 16):
        marks = arrays["marks"] + np.int16(raised) * (np.arange(len(arrays["marks"])) == 20)
        strict = hw.Detector({**arrays, "marks": marks})
        if not len(strict.detect(dim, min_size=24, min_score=0.1)):
            break
    frames = list(hw.detect_video(strict, [pan(1)[0], dim, dim], min_size=24))
    assert [frame.tracks.tolist() for frame in frames] == [[1]] * 3
    np.testing.assert_allclose(frames[2].found.frames, frames[0].found.frames, atol=5)


def test_a_folder_stands_for_its_frames(tmp_path):
    for index in range(3):
        Image.fromarray(portrait()).save(tmp_path / f"{index}.png")
    assert [frame.tracks[0] for frame in hw.detect_video(hw.load("face-wild"), tmp_path)] == [1, 1, 1]


def covered(script, lefts, steps=None):
    """Whether each frame's regions hold the box with that left edge, and the count of objects."""
    timeline = Timeline(Rule(0.3, 0.3, 0), sure_score=0.6)
    regions = list(timeline.regions(tracked(script, steps, 0.2)))
    holds = [
        bool(((own[:, :2] <= (left, 100)) & (own[:, 2:] >= (left + 40, 140))).all(axis=1).any())
        for own, left in zip(regions, lefts, strict=True)
    ]
    return holds, timeline.objects


@pytest.mark.parametrize("start", [20, 400])
def test_gaps_are_filled_and_both_ends_extended_along_the_way(start):
    lefts = 6 * np.arange(start + 300)
    is_seen = [start <= index < start + 60 and not 20 <= index - start < 45 for index in range(len(lefts))]
    holds, objects = covered([[(left, 0.9)] * seen for left, seen in zip(lefts, is_seen, strict=True)], lefts)
    assert all(holds[start - 8 : start + 68])
    assert not any(holds[: start - 14] + holds[start + 74 :])
    assert objects == 1


def test_a_gap_follows_the_camera():
    lefts = [0, 0, 80, 80, 0, 0]
    steps = {2: CameraStep(False, np.array([80.0, 0])), 4: CameraStep(False, np.array([-80.0, 0]))}
    assert all(covered([[(0, 0.9)] * (left == 0) for left in lefts], lefts, steps)[0])


def test_weak_sightings_are_covered_once_the_track_is_sure():
    weak = [[(0, 0.25)]] * 100
    assert covered(weak, [0] * 100) == ([False] * 100, 0)
    assert covered([*weak, [(0, 0.9)]], [0] * 101) == ([True] * 101, 1)


def test_a_doubtful_flicker_is_covered_only_where_it_is_seen():
    assert covered([[], [], [(0, 0.35)], [], []], [0] * 5) == ([False, False, True, False, False], 1)


def test_nothing_is_extended_across_a_cut():
    assert covered([[], [(0, 0.9)], []], [0] * 3, {1: CUT, 2: CUT})[0] == [False, True, False]


def test_the_timeline_holds_only_the_last_seconds():
    timeline = Timeline(Rule(0.3, 0.3, 0), 0.6)
    script = ([(300 * (index // 5 % 20), 0.9)] for index in range(1500))
    held = [len(timeline._frames) + len(timeline._tracks) for _ in timeline.regions(tracked(script))]
    assert max(held[600:]) <= max(held[:600]) < 300
