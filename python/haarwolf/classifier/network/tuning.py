"""The order of a network classifier's training.

1. A linear probe on the frozen features becomes the first head.
2. The probe and the photos' gradients show whether they may be mirrored and turned.
3. The network is fine-tuned. A tenth of the photos is learnt only in some closing steps.
4. The network from before those steps gives the held-out logits, which calibrate the confidences.
5. Their embeddings' distances from the classes give the one from which a photo is unknown.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf._types import Indices, Mask
from haarwolf.classifier.calibration import fit_slope
from haarwolf.classifier.network.probe import Probe
from haarwolf.classifier.network.reading import LabelledScenes, firsts_of_classes
from haarwolf.classifier.network.recipe import choose_recipe
from haarwolf.classifier.network.symmetries import keeps_lead, swapped_classes
from haarwolf.classifier.network.unknown import Spread
from haarwolf.learning.backbone import EMBEDDING
from haarwolf.learning.checkpoint import Checkpoint, finish
from haarwolf.learning.hold_out import hold_out_photos
from haarwolf.learning.rounds import Rounds
from haarwolf.learning.symmetry import mirrored_names
from haarwolf.network import Layer, Network, Operation, Output

LOGITS = "logits"
# A tenth of so many photos is enough to validate on.
_MOST_CANDIDATES = 10_000
_PROBED_PHOTOS, _LEAST_PROBED_PER_CLASS = 2000, 6
_TURNED_PHOTOS = 100
# Of the probe's confidence. A head that is already sure of its photos leaves the network little to learn.
_FIRST_SLOPE = 0.2
# Smoothed labels leave a network too modest. The slope that mends it is about this many times the accuracy.
_USUAL_SLOPE = 1.6


class Tuned(NamedTuple):
    arrays: State
    # The held-out photos' classes, and those that they were given.
    truth: Indices
    predicted: Indices


@dataclass(frozen=True)
class Tuning:
    """``groups`` keep copies together, and the photos come in a random order."""

    names: Sequence[str]
    scenes: LabelledScenes
    groups: Indices
    size: int
    threads: int
    monitor: Monitor

    def run(
        self, start: Network, effort: float, mirror: bool, seed: int, checkpoint: StrPath | None, resume: bool
    ) -> Tuned:
        labels, frozen = self.scenes.labels, start.to_arrays()
        is_held = _hold_out(labels, self.groups)
        held, probed = np.flatnonzero(is_held), _some_of_each_class(labels, ~is_held)
        probe = Probe.fit(self._outputs(frozen, probed, EMBEDDING)[0], labels[probed], len(self.names))
        mirrors, turns = mirror and self._may_mirror(), self._may_turn(frozen, probe, held[:_TURNED_PHOTOS])
        recipe = choose_recipe(effort, len(labels), self.size, start.backbone, mirrors, turns)
        # Rare classes are learnt from more often, though not as often as common ones.
        weights = 1 / np.sqrt(np.bincount(labels).astype(float)[labels])
        first, learner = _with_head(start, probe).to_arrays(), _core.NetworkLearner.classifying
        rounds = Rounds(recipe, first, learner, self.scenes, weights, is_held, seed, self.threads)
        settings = {"effort": effort, "seed": seed, "mirror": mirror, "size": self.size}
        digests = {"photos or labels": self._digest(), "starting models": start.digest()}
        saved = None if checkpoint is None else Checkpoint(checkpoint, settings, digests)
        arrays = finish(rounds, saved, resume, self.monitor)

        unseen = first | rounds.unseen
        logits, of_held = self._outputs(unseen, held, LOGITS, EMBEDDING)
        before, after = (
            Spread.fit(Network.from_arrays(each), self._outputs(each, probed, EMBEDDING)[0], labels[probed])
            for each in (unseen, arrays)
        )
        predicted = logits.argmax(axis=1)
        arrays |= after.arrays(before.distances(of_held, predicted))
        expected = _USUAL_SLOPE * (np.sum(predicted == labels[held]) + 1) / (len(held) + 2)
        arrays["slope"] = np.array(fit_slope(logits.astype(float), labels[held], expected))
        return Tuned(arrays, labels[held], predicted)

    def _may_mirror(self) -> bool:
        swapped = mirrored_names(self.names) or swapped_classes(self.names, self.scenes, self.groups, 0)
        if swapped:
            self.monitor.say(
                "In a mirror, {!r} looks like {!r}, so the photos are not mirrored.".format(*swapped)
            )
        return not swapped

    def _may_turn(self, frozen: State, probe: Probe, rows: Indices) -> bool:
        logits = [probe.logits(self._outputs(frozen, rows, EMBEDDING, quarters=own)[0]) for own in range(3)]
        return all(
            keeps_lead(logits[0], logits[quarters], self.scenes.labels[rows])
            and not swapped_classes(self.names, self.scenes, self.groups, quarters)
            for quarters in (1, 2)
        )

    def _outputs(
        self, arrays: State, rows: Indices, *names: str, quarters: int = 0
    ) -> list[NDArray[np.float32]]:
        runner = _core.NetworkRunner(arrays, list(names))

        def run(row: int, threads: int) -> list[NDArray[np.float32]]:
            return runner.run(self.scenes[row], self.size, quarters, threads)

        results = map_on_threads(run, rows.tolist(), self.threads)
        return [np.reshape(each, (len(rows), -1)) for each in zip(*results, strict=True)]

    def _digest(self) -> str:
        parts = self.names, self.scenes.fingerprints, self.scenes.labels.tolist(), self.groups.tolist()
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def _hold_out(labels: Indices, groups: Indices) -> Mask:
    is_candidate = np.isin(groups, groups[:_MOST_CANDIDATES])
    held = np.zeros(len(labels), bool)
    counts = labels[is_candidate, None] == np.arange(labels.max() + 1)
    held[is_candidate] = hold_out_photos(counts, groups[is_candidate])
    if not held.any():
        raise ValueError("no group can be held out to validate on without taking a class out of training")
    return held


def _some_of_each_class(labels: Indices, is_wanted: Mask) -> Indices:
    most = max(_PROBED_PHOTOS // (labels.max() + 1), _LEAST_PROBED_PER_CLASS)
    rows = np.flatnonzero(is_wanted)
    return rows[firsts_of_classes(labels[rows], most)]


def _with_head(start: Network, probe: Probe) -> Network:
    """The start's layers up to its pooling, whose channels are standardised, and the probe as a last one."""
    pooled = start.outputs[EMBEDDING].map
    old = start.layers[pooled - 1]
    shifts = (old.biases - probe.means) * probe.scales
    pool = Layer.linear(old.input, Operation.POOL, old.weights * probe.scales, shifts)
    weights, biases = _FIRST_SLOPE * probe.weights[None, None], _FIRST_SLOPE * probe.biases
    head = Layer.linear(pooled, Operation.CONVOLUTION, weights, biases)
    outputs = {EMBEDDING: start.outputs[EMBEDDING], LOGITS: Output(pooled + 1, len(biases))}
    return Network((*start.layers[: pooled - 1], pool, head), outputs, start.backbone)
