"""Tracks and their counts, from pixels on: speeds, grounds, poles, flashes, cuts and the picture's edge."""

import numpy as np
import pytest
from PIL import Image
from skimage import data
from traffic import BLUE, HEIGHT, RED, SIDE, WIDTH, counted, frame_of, ground, tracked

from haarwolf.counting.lines import Line

each_ground = pytest.mark.parametrize("kind", ["smooth", "rough"])
PARKED = [(30, 20), (110, 70), (190, 120)]


def upright(x):
    return Line((x, 0), (x, HEIGHT))


def two_lanes(index, speed, spacing):
    """Three go right and two go left."""
    ways = [speed * index - SIDE - spacing * place for place in range(3)]
    return [(x, 40) for x in ways] + [(WIDTH - SIDE - x, 100) for x in ways[:2]]


@each_ground
@pytest.mark.parametrize(("speed", "spacing"), [(3, 40), (13, 50), (30, 110), (40, 70), (40, 150)])
def test_traffic_is_counted_at_any_speed_and_is_not_the_camera_s_motion(kind, speed, spacing):
    length = (WIDTH + 2 * spacing + SIDE) // speed + 4
    frames = [frame_of(ground(kind), two_lanes(index, speed, spacing)) for index in range(length)]
    assert counted(frames, upright(3), upright(120), upright(237)) == [5, *[(3, 2)] * 3]
    assert not any(each.step.is_cut or each.step.shift.any() for each in tracked(frames)[1:])


@pytest.mark.parametrize(("speed", "spacing"), [(20, 34), (25, 42), (30, 48), (40, 58)])
def test_a_close_row_does_not_seem_to_run_backwards(speed, spacing):
    lefts = -SIDE - spacing * np.arange(8)
    frames = [frame_of(ground("rough"), [(x + way, 70) for x in lefts]) for way in range(0, 750, speed)]
    assert counted(frames, upright(120)) == [8, (8, 0)]


def test_something_large_that_is_not_detected_is_not_the_camera_either():
    frames = [frame_of(ground("smooth"), PARKED[:1]) for _ in range(8)]
    for index, frame in enumerate(frames):
        frame[60:130, 20 * index :][:, :70] = ground("rough")[:70, :70]
    assert not any(each.step.shift.any() for each in tracked(frames))


def test_a_pan_is_measured_behind_traffic():
    road = ground("rough", 500) // 4 + 90
    frames = [frame_of(road[:, 9 * at : 9 * at + WIDTH], two_lanes(at, 13, 50)) for at in range(28)]
    np.testing.assert_allclose([each.step.shift for each in tracked(frames)[1:]], [(-9, 0)] * 27, atol=1)
    assert counted(frames) == [5]


def test_a_zoom_keeps_the_tracks():
    picture = Image.fromarray(frame_of(ground("rough"), [(70, 50), (110, 70), (150, 90)]))
    views = [(3 * at, 2 * at, WIDTH - 3 * at, HEIGHT - 2 * at) for at in range(20)]
    assert counted([np.asarray(picture.resize(picture.size, box=view)) for view in views]) == [3]


def test_a_fast_object_is_followed_round_a_bend():
    corners = [(110 + round(60 * np.cos(at / 2.5)), 70 + round(60 * np.sin(at / 2.5))) for at in range(30)]
    assert counted([frame_of(ground("rough"), [corner]) for corner in corners]) == [1]


@each_ground
@pytest.mark.parametrize("least", [4, 18])
@pytest.mark.parametrize(("speed", "width"), [(1, 2), (2, 8), (2, 40), (5, 3), (5, 90), (35, 40)])
def test_a_track_survives_a_pole(kind, speed, width, least):
    frames = [frame_of(ground(kind), [(x, 70)]) for x in range(-5, WIDTH, speed)]
    for frame in frames:
        frame[:, (WIDTH - width) // 2 : (WIDTH + width) // 2] = 40
    assert counted(frames, upright(120), least=least) == [1, (1, 0)]


def test_two_objects_that_were_seen_as_one_get_a_track_each():
    frames = [frame_of(ground("rough"), [(20 + at, 70), (40 + at + (at > 9), 70)]) for at in range(70)]
    assert counted(frames) == [2]


DISTURBANCES = {
    "white": lambda frame, _: np.full_like(frame, 255),
    "black": lambda frame, _: np.zeros_like(frame),
    "overexposed": lambda frame, _: (frame * 2.2).clip(0, 255).astype(np.uint8),
    "dim": lambda frame, _: frame // 3,
    "static": lambda _, index: ground("rough", seed=index),
}


@each_ground
@pytest.mark.parametrize("length", [1, 12])
@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_a_track_survives_a_flash(kind, disturbance, length):
    frames = [frame_of(ground(kind), [*PARKED, (60 + 4 * index, 95)]) for index in range(30)]
    for index in range(9, 9 + length):
        frames[index] = DISTURBANCES[disturbance](frames[index], index)
    assert counted(frames, upright(110)) == [4, (1, 0)]


@pytest.mark.parametrize("black_frames", [0, 6])
def test_a_cut_ends_the_tracks_also_through_black(black_frames):
    first, second = (
        frame_of(np.dstack([photo[:HEIGHT, :WIDTH]] * 3), PARKED) for photo in (data.coins(), data.brick())
    )
    assert counted([*[first] * 5, *[0 * first] * black_frames, *[second] * 5]) == [6]
    assert counted([*[first] * 5, *[second] * 50, *[first] * 5]) == [9]


@each_ground
@pytest.mark.parametrize("least", [4, 20])
@pytest.mark.parametrize(("speed", "pause"), [(2, 0), (2, 15), (9, 3)])
def test_whoever_comes_in_where_another_has_left_is_new(kind, speed, pause, least):
    way = [[(x, 70)] for x in range(150, WIDTH + speed, speed)]
    frames = [frame_of(ground(kind), corners) for corners in [*way, *[[]] * pause, *way[::-1]]]
    assert counted(frames, upright(236), least=least) == [2, (1, 1)]


def test_no_crossing_is_made_up_at_the_edge():
    def counts(lefts):
        return counted([frame_of(ground("rough"), [(x, 70)]) for x in lefts], upright(4), upright(236))

    there = range(0, WIDTH - SIDE + 1, 4)
    assert counts(there) == counts([*there, *there[::-1]]) == [1, (0, 0), (0, 0)]
    # One that only stands there is seen now and then.
    assert counts(([WIDTH - SIDE] * 5 + [-99] * 10) * 3) == [1, (0, 0), (0, 0)]


def test_appearance_tells_apart_two_that_turn_back_while_hidden():
    lefts = [*range(40, 104, 3), *[None] * 12, *range(100, 40, -3)]
    frames = [
        ground("rough") if x is None else frame_of(ground("rough"), [(x, 70), (225 - x, 70)], [RED, BLUE])
        for x in lefts
    ]
    assert counted(frames, upright(122))[1] == (0, 0)


def test_tracks_that_ended_long_ago_still_count():
    frames = [frame_of(ground("smooth"), [(8 * (index % 90) - SIDE, 70)]) for index in range(270)]
    assert counted(frames, upright(2), upright(238)) == [3, (3, 0), (3, 0)]
