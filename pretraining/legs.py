"""A long training in legs. Each ends in a usable model, from which the next goes on with new samples."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

import haarwolf as hw
from haarwolf._progress import Monitor
from haarwolf.datasets.survey import digest_photos, survey_photos
from haarwolf.detection.dense import Sizing
from haarwolf.learning.checkpoint import Checkpoint, finish
from haarwolf.learning.rounds import Rounds
from haarwolf.training.dense.prepare import run_for
from haarwolf.training.dense.recipe import Recipe
from haarwolf.training.scenes import Photos

# Enough to keep every photo decoded.
_CACHE_BYTES = 6e9


def checked(data: hw.Dataset, threads: int) -> tuple[Photos, str]:
    """The photos with their sizes, and a digest of them and their boxes."""
    fingerprints = survey_photos(data, threads, Monitor(verbose=True))
    sizes = np.array([(each.width, each.height) for each in fingerprints])
    return Photos(data, sizes), digest_photos(data, fingerprints)


def train_leg(
    data: hw.Dataset, start: hw.Detector, sizing: Sizing, recipe: Recipe, seed: int, threads: int, saved: Path
) -> Rounds:
    """A stopped leg goes on from ``saved``."""
    photos, digest = checked(data, threads)
    run = run_for(photos, start, sizing, recipe, [], seed, threads, cache_bytes=_CACHE_BYTES)
    finish(run, Checkpoint(saved, asdict(recipe), {"photos or boxes": digest}), True, Monitor(verbose=True))
    return run
