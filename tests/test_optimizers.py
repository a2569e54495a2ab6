import numpy as np
import pytest
from scipy.optimize import Bounds

import haarwolf as hw

BOX = np.array([(-5, 5), (100, 300), (-0.02, 0.01)])
both = pytest.mark.parametrize("optimizer", [hw.grey_wolf, hw.particle_swarm])


def shifted(shape, rng):
    """A problem whose minimum of 0 lies anywhere in the box."""
    best = rng.uniform(*BOX.T)
    return lambda x: shape((x - best) / np.ptp(BOX, axis=1))


def bowl(x):
    return np.sum(x**2, axis=-1)


def ripples(x):
    return np.sum(10 * x**2 + 0.1 * (1 - np.cos(20 * x)), axis=-1)


@pytest.mark.parametrize("shape", [bowl, ripples])
@pytest.mark.parametrize(
    ("optimizer", "settings"),
    [
        (hw.grey_wolf, {}),
        (hw.grey_wolf, {"eta": 2}),
        (hw.grey_wolf, {"eta": 0.5, "leaders": 6}),
        (hw.particle_swarm, {}),
    ],
)
def test_it_beats_random_search_on_shifted_problems(optimizer, settings, shape):
    wins = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        cost = shifted(shape, rng)
        found = optimizer(cost, BOX, vectorized=True, random_state=rng, **settings)
        wins += found.fun < cost(rng.uniform(*BOX.T, (found.nfev, 3))).min()
    assert wins >= 17


def test_wolves_move_as_the_paper_says():
    found = hw.grey_wolf(bowl, [(-1, 1)] * 2, agents=5, iterations=4, leaders=2, eta=3, random_state=1)
    rng = np.random.default_rng(1)
    wolves, seen = rng.uniform(-1, 1, (5, 2)), []
    for t in range(1, 4):
        seen += wolves.tolist()
        leaders = np.array(sorted(seen, key=lambda x: bowl(np.array(x)))[:2])
        a, (r1, r2) = 2 * (1 - (t / 4) ** 3), rng.random((2, 2, 5, 2))
        aims = [L - (2 * a * r1[k] - a) * abs(2 * r2[k] * L - wolves) for k, L in enumerate(leaders)]
        wolves = np.clip(sum(aims) / 2, -1, 1)
        np.testing.assert_allclose(found.history_x[t], wolves, atol=1e-12)


@both
def test_the_history_holds_every_evaluation(optimizer):
    calls = []
    found = optimizer(lambda x: calls.append(x.copy()) or bowl(x), Bounds(*BOX.T), agents=7, iterations=4)
    assert (found.nfev, found.nit, found.history_x.shape) == (28, 4, (4, 7, 3))
    assert np.array_equal(found.history_x.reshape(28, 3), calls)
    assert np.array_equal(found.history_fun, bowl(found.history_x))
    assert found.fun == found.history_fun.min() == bowl(found.x)
    assert ((BOX[:, 0] <= calls) & (calls <= BOX[:, 1])).all()


@both
def test_a_warm_start_is_never_lost(optimizer):
    start = np.array([1, 123, 0])
    found = optimizer(lambda x: float(not np.allclose(x, start)), BOX, x0=start, random_state=0)
    assert found.fun == 0


@both
def test_nan_ranks_last(optimizer):
    found = optimizer(lambda x: np.nan if x[0] < 2 else x[0], [(-5, 5)], random_state=0)
    assert found.success
    assert 2 <= found.fun < 2.2
    assert not optimizer(lambda x: np.nan, [(0, 1)]).success


@both
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("bounds", [(1, 1)]),
        ("bounds", [(0, np.inf)]),
        ("bounds", []),
        ("agents", 0),
        ("iterations", 1.5),
        ("x0", [9]),
    ],
)
def test_bad_arguments_are_named(optimizer, name, value):
    with pytest.raises(ValueError, match=name):
        optimizer(bowl, **{"bounds": [(0, 1)], name: value})
