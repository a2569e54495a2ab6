"""Grey-wolf and particle-swarm minimisers.

Both move in a box scaled to [-1, 1]. A wolf's step grows with its leader's distance from the
origin, so in the caller's own units the result would depend on where zero happens to lie.
"""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from haarwolf._types import Floats, Seed


def grey_wolf(
    cost: Callable[[Floats], Any],
    bounds: ArrayLike | Bounds,
    *,
    agents: int = 20,
    iterations: int = 15,
    leaders: int = 3,
    eta: float = 1.0,
    x0: ArrayLike | None = None,
    vectorized: bool = False,
    random_state: Seed = None,
) -> OptimizeResult:
    """Minimise a function with the grey-wolf optimizer.

    Parameters
    ----------
    cost : callable
        Takes a position of shape (n_dimensions,) and gives a number. NaN ranks last.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
    agents, iterations : int
        The first pack counts as an iteration, so there are ``agents * iterations`` evaluations.
    leaders : int
        How many of the best positions so far each wolf follows.
    eta : float
        The step shrinks as ``1 - (t / iterations) ** eta``, so a larger eta explores for longer.
        1 is the original optimizer and 2 is mGWO.
    x0 : array of shape (n_dimensions,) or (n_starts, n_dimensions)
        A warm start: these positions replace as many of the first, random ones.
    vectorized : bool
        Call ``cost`` once per iteration, with shape (agents, n_dimensions).
    random_state : int, Generator or RandomState

    Returns
    -------
    OptimizeResult
        ``x``, ``fun``, ``nfev``, ``nit`` and ``success``; and every evaluation, in ``history_x`` of
        shape (iterations, agents, n_dimensions) and ``history_fun`` of shape (iterations, agents).
    """
    check_pack(agents, iterations, leaders, eta)
    run = _Progress(cost, bounds, vectorized)
    random = np.random.default_rng(random_state)
    wolves = run.first_positions(agents, x0, random)
    run.evaluate(wolves)
    for step in range(1, iterations):
        best = run.best(leaders)[:, np.newaxis]
        reach = 2 * (1 - (step / iterations) ** eta)
        r1, r2 = random.random((2, len(best), *wolves.shape))
        wolves = (best - reach * (2 * r1 - 1) * np.abs(2 * r2 * best - wolves)).mean(axis=0).clip(-1, 1)
        run.evaluate(wolves)
    return run.result()


def particle_swarm(
    cost: Callable[[Floats], Any],
    bounds: ArrayLike | Bounds,
    *,
    agents: int = 20,
    iterations: int = 15,
    inertia: tuple[float, float] = (0.9, 0.4),
    acceleration: tuple[float, float] = (2.0, 2.0),
    x0: ArrayLike | None = None,
    vectorized: bool = False,
    random_state: Seed = None,
) -> OptimizeResult:
    """Minimise a function with a particle swarm. The result and most arguments are :func:`grey_wolf`'s.

    Parameters
    ----------
    inertia : (first, last)
        The share of its velocity that a particle keeps, falling evenly.
    acceleration : (own, swarm)
        The pulls towards the particle's own best position and towards the swarm's.
    """
    check_pack(agents, iterations)
    for name, pair in ("inertia", inertia), ("acceleration", acceleration):
        if np.shape(pair) != (2,) or not all(isinstance(v, Real) and 0 <= v < math.inf for v in pair):
            raise ValueError(f"{name} must be two numbers that are not negative, not {pair!r}")
    run = _Progress(cost, bounds, vectorized)
    random = np.random.default_rng(random_state)
    particles = run.first_positions(agents, x0, random)
    own_best, own_cost = particles.copy(), run.evaluate(particles)
    velocity = np.zeros_like(particles)
    for kept in np.linspace(*inertia, iterations - 1):
        r1, r2 = random.random((2, *particles.shape))
        pull = acceleration[0] * r1 * (own_best - particles) + acceleration[1] * r2 * (
            run.best(1) - particles
        )
        # Accelerations of 2 diverge without a speed limit; this one is a fifth of the box.
        velocity = (kept * velocity + pull).clip(-0.4, 0.4)
        particles = (particles + velocity).clip(-1, 1)
        costs = run.evaluate(particles)
        better = (costs < own_cost) | np.isnan(own_cost)
        own_best[better], own_cost = particles[better], np.where(better, costs, own_cost)
    return run.result()


def check_pack(agents: Any, iterations: Any, leaders: Any = 1, eta: Any = 1) -> None:
    for name, count in ("the number of agents", agents), ("iterations", iterations), ("leaders", leaders):
        if not (isinstance(count, Integral) and int(count) >= 1):
            raise ValueError(f"{name} must be a positive integer, not {count!r}")
    if not (isinstance(eta, Real) and 0 < float(eta) < math.inf):
        raise ValueError(f"eta must be a positive number, not {eta!r}")


class _Progress:
    """Evaluates positions of the scaled box, and remembers them all."""

    def __init__(self, cost: Callable[[Floats], Any], bounds: Any, vectorized: bool) -> None:
        box = np.column_stack([bounds.lb, bounds.ub]) if isinstance(bounds, Bounds) else np.asarray(bounds)
        if box.shape[1:] != (2,) or not box.size or box.dtype.kind not in "iuf" or not np.isfinite(box).all():
            raise ValueError(f"bounds must be one finite (low, high) for each dimension, not {bounds!r}")
        self._low, self._high = box.astype(np.float64).T
        if (self._low >= self._high).any():
            raise ValueError(f"bounds has an empty range: {box[self._low >= self._high][0].tolist()}")
        self._cost, self._vectorized = cost, vectorized
        self._positions: list[Floats] = []
        self._costs: list[Floats] = []
        self._ranked: tuple[Floats, Floats] = np.empty((0, len(box))), np.empty(0)
        self._seen = 0

    def first_positions(self, agents: int, x0: ArrayLike | None, random: np.random.Generator) -> Floats:
        positions = random.uniform(-1, 1, (agents, len(self._low)))
        if x0 is not None:
            starts = np.atleast_2d(np.asarray(x0, np.float64))
            if starts.shape[1:] != self._low.shape or len(starts) > agents:
                raise ValueError(f"x0 must be at most {agents} positions of {len(self._low)} numbers")
            if not ((self._low <= starts) & (starts <= self._high)).all():
                raise ValueError("x0 must lie within the bounds")
            positions[: len(starts)] = 2 * (starts - self._low) / (self._high - self._low) - 1
        return positions

    def evaluate(self, positions: Floats) -> Floats:
        points = self._unscaled(positions)
        costs = np.array(self._cost(points) if self._vectorized else [*map(self._cost, points)], np.float64)
        if costs.size != len(points):
            raise ValueError("cost must give one number for each position")
        self._positions.append(positions)
        self._costs.append(costs.ravel())
        return costs.ravel()

    def best(self, count: int) -> Floats:
        """The best distinct positions so far; the earlier wins a tie. ``count`` never changes in a run."""
        positions = np.vstack([self._ranked[0], *self._positions[self._seen :]])
        costs = np.hstack([self._ranked[1], *self._costs[self._seen :]])
        order = np.argsort(costs, kind="stable")
        order = order[np.sort(np.unique(positions[order], axis=0, return_index=True)[1])][:count]
        self._ranked, self._seen = (positions[order], costs[order]), len(self._costs)
        return self._ranked[0]

    def result(self) -> OptimizeResult:
        points, costs = self._unscaled(np.array(self._positions)), np.array(self._costs)
        best = np.unravel_index(np.argsort(costs, axis=None, kind="stable")[0], costs.shape)
        success = bool(costs[best] < math.inf)
        return OptimizeResult(
            x=points[best].copy(),
            fun=float(costs[best]),
            nfev=costs.size,
            nit=len(costs),
            success=success,
            message="Ran every iteration." if success else "No position had a finite cost.",
            history_x=points,
            history_fun=costs,
        )

    def _unscaled(self, positions: Floats) -> Floats:
        points: Floats = self._low + (positions + 1) / 2 * (self._high - self._low)
        return points.clip(self._low, self._high)
