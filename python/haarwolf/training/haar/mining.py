"""The images without the object: checking them, mining them, and setting the cut-off on some."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Photo
from haarwolf.detection import Cascade
from haarwolf.images import Grey, as_grey
from haarwolf.training.haar.recipe import Recipe
from haarwolf.training.survey import Fingerprint

# Eight flips and quarter turns, each on this many ladders of scales. More would only repeat windows.
_LOOKS = 8 * 4
# Visits are planned this many at a time, however many threads then run them.
_WAVE = 64
_PYRAMID_PIXELS_PER_PIXEL = 6
_MAX_PIXELS_PER_VISIT = 4e6
_MAX_HELD_OUT_PIXELS = 60e6
_MAX_CUT_OFF_WINDOWS = 300_000
FALSE_PER_MEGAPIXEL = 0.3
# A stage cannot be learnt from fewer.
MIN_NEGATIVES = 200


@dataclass
class Supply:
    """How far mining has got."""

    visits: int = 0
    # The scanned shares of all visits, added up.
    spent: float = 0.0
    # Accepted windows per pyramid pixel, as last seen.
    rate: float = 0.25


class Backgrounds:
    """Holds no pixels: an image is decoded again at each visit."""

    def __init__(
        self,
        photos: Sequence[Photo],
        fingerprints: Sequence[Fingerprint],
        recipe: Recipe,
        threads: int,
        monitor: Monitor,
    ) -> None:
        self._images = [photo.image for photo in photos]
        self._recipe, self._threads, self._monitor = recipe, threads, monitor
        self._pixels = np.array([fingerprint.pixels for fingerprint in fingerprints])
        large = [
            index for index, size in enumerate(fingerprints) if (np.array(size[:2]) >= recipe.window).all()
        ]
        if not large:
            raise ValueError("backgrounds: no image is as large as the {}x{} window".format(*recipe.window))
        order = np.random.default_rng(recipe.seed_for("backgrounds")).permutation(large)
        held = min(
            len(order) // 10, int(np.searchsorted(np.cumsum(self._pixels[order]), _MAX_HELD_OUT_PIXELS)) + 1
        )
        self._held_out, self._mined = order[:held], order[held:]

    def refill(self, pool: Grey, scanner: _core.Cascade, supply: Supply, stage: int) -> Grey:
        """The pool, topped up with windows that the scanner accepts and that it does not hold yet."""
        wanted = self._recipe.negatives - len(pool)
        # Few windows from each of many pictures; a busy one may give several times its share.
        per_visit = max(math.ceil(wanted / min(8 * len(self._mined), max(wanted / 40, 64))), 1)
        seen = {_fingerprint(window) for window in pool}
        found: list[Grey] = []
        budget = self._recipe.mining_budget(stage)
        all_orientations = supply.spent + 8 * len(self._mined)

        def may_go_on() -> bool:
            # The budget must not end a training while there are backgrounds left to look at.
            starving = len(pool) + len(found) < 2 * MIN_NEGATIVES and supply.spent < all_orientations
            return (budget > 0 or starving) and supply.spent < _LOOKS * len(self._mined)

        with self._monitor.bar(wanted, f"stage {stage + 1}: mining") as bar:
            while len(found) < wanted and may_go_on():
                wave = [self._plan_visit(supply, per_visit) for _ in range(min(_WAVE, 8 * len(self._mined)))]
                visit = partial(self._visit, scanner, 4 * per_visit)
                windows, accepted, positions = zip(*map_on_threads(visit, wave, self._threads), strict=True)
                for window in np.concatenate(windows):
                    if (fingerprint := _fingerprint(window)) not in seen:
                        seen.add(fingerprint)
                        found.append(window)
                supply.rate = (sum(accepted) + 1) / (sum(positions) + 1)
                budget -= sum(positions) + 1
                bar.update(min(len(found), wanted) - bar.n)
        return np.concatenate([pool, np.array(found[:wanted], np.uint8).reshape(-1, *pool.shape[1:])])

    def cut_off(self, cascade: Cascade, supply: Supply) -> float:
        """The score that lets through ``FALSE_PER_MEGAPIXEL`` on backgrounds that were not mined."""
        # A cascade of few stages accepts so much that a small area is all that can be afforded.
        affordable = _MAX_CUT_OFF_WINDOWS / (4 * supply.rate * _PYRAMID_PIXELS_PER_PIXEL)
        indices = self._held_out if len(self._held_out) else self._mined
        indices = indices[: np.searchsorted(np.cumsum(self._pixels[indices]), affordable) + 1]

        def scan(index: int, threads: int) -> tuple[list[float], int]:
            image = as_grey(self._images[index])
            image = image[: max(int(affordable / image.shape[1]), 2 * self._recipe.window[1])]
            return list(cascade.detect(image, min_score=-math.inf, n_jobs=threads).scores), image.size

        scans = map_on_threads(scan, indices, self._threads)
        scores, pixels = zip(*self._monitor.track(scans, len(indices), "setting the cut-off"), strict=True)
        false = sorted((score for found in scores for score in found), reverse=True)
        allowed = int(FALSE_PER_MEGAPIXEL * sum(pixels) / 1e6)
        return math.nextafter(false[allowed], math.inf) if allowed < len(false) else 0.0

    def _plan_visit(self, supply: Supply, per_visit: int) -> tuple[int, float]:
        """The next visit's number, and the share of its picture that should give enough windows."""
        pixels = self._pixels[self._mined[supply.visits % len(self._mined)]]
        enough = 1.5 * per_visit / (supply.rate * _PYRAMID_PIXELS_PER_PIXEL)
        share = float(min(1, min(enough, _MAX_PIXELS_PER_VISIT) / pixels))
        supply.visits += 1
        # However little is taken, a visit counts for something, so that mining always ends.
        supply.spent += max(share, 1 / 64)
        return supply.visits - 1, share

    def _visit(
        self, scanner: _core.Cascade, limit: int, visit: tuple[int, float], _threads: int
    ) -> tuple[Grey, int, int]:
        number, share = visit
        lap, place = divmod(number, len(self._mined))
        seed = self._recipe.seed_for("visit", number)
        # Slightly enlarged, because detecting may enlarge too.
        min_scale = 0.9 * 1.1 ** (seed % 1000 / 1000)
        image = as_grey(self._images[self._mined[place]])
        return _core.mine(scanner, image, (lap + place) % 8, min_scale, share, limit, seed)


def _fingerprint(window: Grey) -> bytes:
    return hashlib.blake2b(window.data, digest_size=8).digest()
