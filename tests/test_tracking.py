"""Tracks, cuts, and the regions that blur makes of them."""

import numpy as np
import pytest
from clips import pan, portrait
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.covering.rule import Rule
from haarwolf.covering.timeline import covers_of
from haarwolf.tracking.camera import Camera, CameraStep, thumbnail
from haarwolf.tracking.detecting import Tracked
from haarwolf.tracking.tracker import Tracker

SIZE = (10_000, 480)
GREY = np.full((1, 1), 128, np.uint8)


def moved(across):
    return CameraStep(False, np.array([across, 0.0]), SIZE)


STILL, CUT = moved(0), CameraStep(True, np.zeros(2), SIZE)
DOUBTFUL = CameraStep(False, np.zeros(2), SIZE, np.ones((12, 12), bool))


def found(*sightings):
    """Each is the left edge of a 40-pixel box, and its score."""
    lefts, scores = np.array(sightings, float).reshape(-1, 2).T
    frames = np.column_stack([lefts, np.broadcast_to([100, 40, 40], (len(lefts), 3))])
    return hw.Detections(frames, scores)


def tracked(script, steps=None, min_score=0.5):
    tracker = Tracker()
    for index, sightings in enumerate(script):
        step, own = (steps or {}).get(index, STILL), found(*sightings)
        own, ids, first_ids = tracker.update(GREY, own, own.scores >= min_score, index / 30, step, None)
        yield Tracked(hw.VideoFrame(index, index / 30, own, ids), index / 30, step, first_ids)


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


@pytest.mark.parametrize(("drops_parts", "first_frame"), [(True, 21), (False, 5)])
def test_a_box_within_another_is_a_part_unless_it_stays(drops_parts, first_frame):
    tracker, counts = Tracker(drops_parts), []
    for index in range(30):
        own = hw.Detections([[100, 100, 100, 300], [120, 330, 30, 60]][: 1 + (index >= 5)])
        counts.append(len(tracker.update(GREY, own, np.ones(len(own), bool), index / 31, STILL, None).ids))
    assert counts == [1] * first_frame + [2] * (30 - first_frame)


def test_objects_that_cross_keep_their_numbers():
    script = [[(10 * index, 0.9), (200 - 10 * index, 0.8)] for index in range(21)]
    script[9:12] = [[sightings[0]] for sightings in script[9:12]]
    assert numbers(script)[-1] == [1, 2]


def test_a_jolt_of_the_camera_does_not_swap_neighbours():
    script = [[(0, 0.9), (60, 0.8)]] * 3 + [[(60, 0.9), (120, 0.8)]]
    assert numbers(script, {3: moved(60)})[-1] == [1, 2]


def test_weak_boxes_do_not_keep_a_track_alive_for_ever():
    ids = numbers([[(0, 0.9)], *[[(0, 0.3)]] * 200])
    assert ids[120] == [1] and ids[-1] == []


def test_neighbours_are_matched_at_the_least_total_cost():
    # The nearest pair is the first track and the second box, and would leave the other track with none.
    script = [[(40, 0.9), (65, 0.8)]] * 5 + [[(26, 0.9), (51, 0.8)]]
    assert numbers(script)[-1] == [1, 2]


def steps_of(images):
    camera = Camera()
    return [
        camera.step(thumbnail(image), image.shape[1::-1], np.zeros((0, 4)), index / 30)
        for index, image in enumerate(images)
    ]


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
    steps = steps_of(images)
    assert [step.is_cut for step in steps][1:6] == [False, False, False, False, True]
    assert [steps[4].replaces(np.array([x, 30, 50, 60])) for x in (5, 85)] == [False, True]
    assert not steps_of(dark)[1].is_cut


def test_something_that_crosses_a_still_picture_is_no_cut():
    images = [data.coffee()[:120, :160].copy() for _ in range(12)]
    for index, image in enumerate(images):
        image[20:, max(30 * index - 140, 0) : max(30 * index - 60, 0)] = 255
    assert not any(step.is_cut for step in steps_of(images)[1:])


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


def covers_for(script, steps=None):
    return covers_of(tracked(script, steps, 0.2), Rule(0.3, 0.3, 0), sure_score=0.6)


def covered(script, lefts, steps=None):
    """Whether each frame's covers hold the box with that left edge, and the count of objects."""
    covers = covers_for(script, steps)
    holds = [
        bool(
            ((boxes[:, :2] <= (left, 100)) & (boxes[:, :2] + boxes[:, 2:] >= (left + 40, 140)))
            .all(axis=1)
            .any()
        )
        for boxes, left in zip((rows["box"] for rows in covers.by_frame()), lefts, strict=True)
    ]
    return holds, covers.objects


@pytest.mark.parametrize("start", [20, 400])
def test_gaps_are_filled_and_both_ends_extended_along_the_way(start):
    lefts = 6 * np.arange(start + 300)
    is_seen = [start <= index < start + 60 and not 20 <= index - start < 45 for index in range(len(lefts))]
    holds, objects = covered([[(left, 0.9)] * seen for left, seen in zip(lefts, is_seen, strict=True)], lefts)
    assert all(holds[start - 5 : start + 65])
    assert not any(holds[: start - 7] + holds[start + 67 :])
    assert objects == 1


def test_a_gap_follows_the_camera():
    lefts = [0, 0, 80, 80, 0, 0]
    steps = {2: moved(80), 4: moved(-80)}
    assert all(covered([[(0, 0.9)] * (left == 0) for left in lefts], lefts, steps)[0])


def test_weak_sightings_are_covered_only_near_sure_ones():
    weak, sure = [[(0, 0.25)]] * 100, [[(0, 0.9)]]
    assert covered(weak, [0] * 100) == ([False] * 100, 0)
    holds, objects = covered([*weak, *sure, *weak[:80], *sure, *weak], [0] * 282)
    assert all(holds[70:211]) and not any(holds[:60] + holds[222:]) and objects == 1


def test_a_doubtful_box_is_covered_only_if_it_lasts_or_its_shot_is_as_short():
    doubtful, nothing = [[(0, 0.35)]], [[]] * 20
    assert covered([*nothing, *doubtful, *nothing], [0] * 41)[1] == 0
    assert covered([*nothing, *doubtful * 8, *nothing], [0] * 48)[1] == 1
    assert covered([*nothing, *doubtful, *nothing], [0] * 41, {20: CUT, 21: CUT})[0][20]


def test_a_doubtful_cut_is_bridged_but_may_show_someone_else():
    script = [[(0, 0.9)] * (not 10 <= index < 35) for index in range(50)]
    assert covered(script, [0] * 50, {10: DOUBTFUL}) == ([True] * 50, 2)
    kept = covers_for(script, {10: DOUBTFUL}).keeping([1])
    assert [len(rows) for rows in kept.by_frame()] == [0] * 10 + [1] * 40


def test_a_cover_is_steadier_than_its_boxes_and_still_holds_them():
    lefts = 500 + 3 * np.arange(90) + np.random.default_rng(0).integers(-4, 5, 90)
    script = [[(left, 0.9)] for left in lefts]
    assert all(covered(script, lefts)[0])
    assert np.diff(covers_for(script).rows["box"][:, 0]).std() < np.diff(lefts).std() / 3


def test_nothing_is_extended_across_a_cut():
    assert covered([[], [(0, 0.9)], []], [0] * 3, {1: CUT, 2: CUT})[0] == [False, True, False]
