"""How much work a training does, and in which rounds. It is counted in steps, never in time."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from haarwolf import _core

# A round's samples are held in memory: about 2 KB each.
_MAX_SAMPLES = 140_000
_STEPS = {"screen": 3000, "verifier": 3600}
# Each network's cells and layers. The large ones repay their cost only in a long training.
_LARGE_FROM_WORK = 4
_LAYERS = {
    "small": {
        "screen": (16, ((16, 2), (32, 2), (32, 1), (64, 0))),
        "verifier": (16, ((16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (96, 0))),
    },
    "large": {
        "screen": (16, ((16, 2), (16, 1), (32, 2), (32, 1), (64, 0))),
        "verifier": (20, ((16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (64, 1), (96, 2), (128, 0))),
    },
}
_MIN_ROUNDS = {"screen": 4, "verifier": 8}
# How often a crop is learnt from, each time in another light.
_USES = {"screen": 2.0, "verifier": 1.25}
_WINDOWS_PER_STEP = {"screen": 80_000, "verifier": 300_000}


@dataclass(frozen=True)
class NetworkPlan:
    # The crop's side, in cells of 2x2 pixels.
    cells: int
    # Each layer's channels and stride; a stride of 0 is a dense layer. The outputs follow.
    layers: tuple[tuple[int, int], ...]
    steps: int
    # Those that it learns from.
    objects: int

    @property
    def rate(self) -> float:
        """A longer training takes smaller steps."""
        return 0.05 * math.pow(min(700 / self.steps, 1), 0.25)

    @property
    def decay(self) -> float:
        """The share of the rate by which weights shrink at each step."""
        return 0.15 * math.sqrt(min(700 / self.steps, 1))

    @property
    def disguised(self) -> float:
        """The share of crops to mix with background. It rises with how often each object is shown."""
        showings = self.steps * _core.Learner.BATCH / 2 / self.objects
        return 0.8 * float(np.clip(math.log10(showings / 120), 0, 1))


@dataclass(frozen=True)
class Round:
    """The samples to cut from the photos."""

    positives: int
    negatives: int
    # The windows to scan for them, at most.
    windows: int
    # Roughly the seconds of one core, for the progress bar.
    cost: float


@dataclass(frozen=True)
class TreeRound(Round):
    pass_rates: list[float]
    drawn: int
    tries: int
    shrinkage: float


@dataclass(frozen=True)
class NetworkRound(Round):
    network: str
    steps: range


@dataclass(frozen=True)
class TrainingPlan:
    networks: dict[str, NetworkPlan]
    rounds: list[TreeRound | NetworkRound]
    # The log odds by which the trees' thresholds are raised once they are grown.
    strictness: float
    # The share of the false proposals that the screen passes on.
    screen_share: float
    # How much the earlier steps' verdicts count in the later ones'.
    tree_weight: float
    screen_weight: float


def make_plan(effort: float, objects: int, classes: int, windows_per_photo: float) -> TrainingPlan:
    # More objects and more classes have more to teach, though not in proportion.
    need = max(min(objects / 150, 1) ** 0.4, (objects / 5000) ** 0.5, (classes / 8) ** 0.5)
    work = effort * need
    size = "large" if work >= _LARGE_FROM_WORK else "small"
    networks = {
        name: NetworkPlan(*_LAYERS[size][name], max(round(steps * work), 8), objects)
        for name, steps in _STEPS.items()
    }
    stages = int(np.clip(round(20 * work**0.4), 2, 64))
    # Small pictures have so few windows that a larger share of them can be afforded.
    leniency = float(np.clip(200_000 / windows_per_photo, 1, 60))
    rounds: list[TreeRound | NetworkRound] = [*_tree_rounds(work, stages, leniency * 0.005 / stages**0.25)]
    for name, network in networks.items():
        rounds += _network_rounds(name, network)
    # The less the networks have learnt, the more they must pass on, and the more a second opinion helps.
    caution = max(work, 1) ** -0.3
    screen_share = min(0.25 * leniency**0.3 * caution, 0.5)
    # Well-trained trees can afford to be stricter with the smallest windows, which are most of the work.
    strictness = float(np.clip(math.log(work) / 2.5, 0, 1)) / leniency
    return TrainingPlan(
        networks, rounds, strictness, screen_share, tree_weight=0.5, screen_weight=0.4 * caution**0.5
    )


def _tree_rounds(work: float, stages: int, pass_rate: float) -> list[TreeRound]:
    size = float(np.clip(work**0.5, 0.1, 5))
    samples = min(round(36_000 * size), _MAX_SAMPLES)
    # The first stage sees every window and must drop most; the later ones cost ever less.
    first = max(0.06, pass_rate**0.4)
    rates = [
        first * (pass_rate / first) ** (math.log(stage + 1) / math.log(stages)) for stage in range(stages)
    ]
    ends = sorted({0, stages, *(end for end in (1, 2, 4, 8, 16, 24, 32, 48) if end < stages - 1)})
    rounds = []
    for start, end in pairwise(ends):
        drawn = round(6000 * size**0.6)
        tries = round(1500 * size**0.6 / (1 + start) ** 0.6)
        windows = round(min(2 * samples / (rates[start - 1] if start else 1), 60e6 * size))
        search = (end - start) * _core.TREES_PER_STAGE * (4 * (tries + 200) * drawn * 6e-10 + samples * 2e-7)
        cost = search + samples * 2e-5 + windows * 5e-9
        shrinkage = 1 - 0.5 * min(start / 16, 1)
        positives = samples * 2 // 5
        rounds.append(
            TreeRound(
                positives, samples - positives, windows, cost, rates[start:end], drawn, tries, shrinkage
            )
        )
    return rounds


def _network_rounds(name: str, network: NetworkPlan) -> list[NetworkRound]:
    crops_per_step = _core.Learner.BATCH / _USES[name]
    count = max(
        min(_MIN_ROUNDS[name], network.steps // 50 + 1),
        math.ceil(network.steps * crops_per_step / _MAX_SAMPLES),
    )
    seconds_per_step = _core.Learner.BATCH * (3e-5 + _multiply_adds(network) * 1.3e-10)
    rounds = []
    for start, end in pairwise(network.steps * index // count for index in range(count + 1)):
        crops, windows = round((end - start) * crops_per_step), (end - start) * _WINDOWS_PER_STEP[name]
        cost = (end - start) * seconds_per_step
        rounds.append(NetworkRound(crops * 5 // 9, crops * 4 // 9, windows, cost, name, range(start, end)))
    return rounds


def _multiply_adds(network: NetworkPlan) -> int:
    side, inputs, total = network.cells, _core.CELL_VALUES, 0
    for channels, stride in network.layers:
        taps, side = (9, math.ceil(side / stride)) if stride else (side * side, 1)
        total += taps * inputs * channels * side * side
        inputs = channels
    return total
