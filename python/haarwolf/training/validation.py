"""Scoring a new detector on some photos, and saying how good it is."""

import math
from dataclasses import dataclass

import numpy as np

from haarwolf._messages import counted, listed
from haarwolf._parallel import map_on_threads
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo
from haarwolf.detection import Detections, Detector
from haarwolf.evaluation import DetectionReport, score_detections
from haarwolf.evaluation.masks import outlined_for_scoring
from haarwolf.media.images import Pixels
from haarwolf.training.scenes import pixels_of

# With fewer held-out objects or photos than this, or fewer of some class, the figures are said to be rough.
_FEW_OBJECTS, _FEW_PHOTOS, _FEW_OF_A_CLASS = 50, 5, 10
# Nine in ten totals lie within so many standard deviations.
_DEVIATIONS = 1.65
# The share by which photos differ in how well they are counted, which one or two cannot show.
_PHOTO_SPREAD = 0.08
# A total that is off by at most this share is good. Precision and recall that differ by more are lopsided.
_GOOD_MARGIN, _LOPSIDED = 0.1, 0.08


@dataclass(frozen=True)
class Validation:
    """Photos, all that was found in them, and how that scores at the threshold."""

    photos: Dataset
    found: list[Detections]
    report: DetectionReport

    def pixels(self, index: int) -> Pixels:
        return pixels_of(self.photos[index])

    def lines(self) -> list[str]:
        report = self.report
        width = max(map(len, report.curves))
        classes = [
            f"  {name:<{width}}  AP50 {report.ap50_by_class[name]:.3f}"
            f"  threshold {report.min_scores[name]:.2f}  objects {curve.objects}"
            for name, curve in report.curves.items()
        ]
        return [
            f"Held-out AP50: {report.ap50:.3f}, on {counted(len(self.photos), 'photo')}",
            *classes,
            *([f"Held-out mask AP50: {report.masks.ap50:.3f}"] if report.masks else []),
            f"At the threshold: precision {report.precision:.3f}, recall {report.recall:.3f}",
            *self.conclusions(),
        ]

    def conclusions(self) -> list[str]:
        """How far off a count will be, and how far the figures can be trusted."""
        margin, per_photo = self._count_errors()
        return [
            f"On photos like these, which have {self.report.objects / len(self.photos):.1f} objects each, "
            f"expect a photo's count to be off by about {per_photo:.1f}, and a total over many photos by up "
            f"to {math.ceil(100 * margin)}%.",
            *self._caveats(),
        ]

    def likely_error(self) -> str:
        """In shares, since a finished region has fewer objects than its photo."""
        margin, per_photo = self._count_errors()
        share = per_photo * len(self.photos) / self.report.objects
        usual = f"Expect a photo's count to be off by about {share:.0%}."
        unlucky = f"With bad luck, even a total may be off by {math.ceil(100 * margin)}%."
        return " ".join([usual, unlucky, *self._caveats()])

    def advice(self) -> str:
        """What someone who is labelling should do next."""
        report, more = self.report, "and train again."
        if report.objects < _FEW_OBJECTS or len(self.photos) < _FEW_PHOTOS:
            return f"Correct its suggestions on a few more photos, or on regions of them, {more}"
        if self._count_errors()[0] <= _GOOD_MARGIN:
            return "The counts are good. Export the results, or check more photos to make them exact."
        if report.recall < report.precision - _LOPSIDED:
            return f"It misses objects. Mark those that it misses on a few more photos, {more}"
        if report.precision < report.recall - _LOPSIDED:
            return f"It finds too much. Check that no object is unmarked, delete wrong suggestions, {more}"
        return f"For better counts, correct the photos that come next, which it is least sure of, {more}"

    def _count_errors(self) -> tuple[float, float]:
        """The most that a total is likely to be off, as a share of it, and a photo's usual error."""
        report = self.report
        excess = report.excess_counts().sum(axis=1)
        # Mistakes that happen to cancel in a few photos need not do so in others.
        mistakes = len(report.false_detections) + len(report.missed_objects)
        chance = math.sqrt(max(np.square(excess).sum(), mistakes, 1))
        unlike = _PHOTO_SPREAD * report.objects / math.sqrt(len(excess))
        margin = math.hypot(excess.sum(), _DEVIATIONS * chance, _DEVIATIONS * unlike) / report.objects
        # One more photo, whose error is what its mistakes would give by chance.
        return margin, (np.abs(excess).sum() + math.sqrt(max(mistakes, 1) / len(excess))) / (len(excess) + 1)

    def _caveats(self) -> list[str]:
        report = self.report
        if report.objects < _FEW_OBJECTS:
            return [f"These figures are rough: they rest on {counted(report.objects, 'object')}."]
        if len(self.photos) < _FEW_PHOTOS:
            return [f"These figures are rough: they rest on {counted(len(self.photos), 'photo')}."]
        few = [name for name, curve in report.curves.items() if curve.objects < _FEW_OF_A_CLASS]
        return [f"The figures are rough for the classes with few objects: {listed(few)}."] if few else []


def validate(
    detector: Detector,
    photos: Dataset,
    min_score: float,
    threads: int,
    monitor: Monitor,
    outlines: bool = False,
) -> Validation:
    def detect(photo: Photo, own_threads: int) -> Detections:
        found = detector.detect(pixels := pixels_of(photo), min_score=min_score, n_jobs=own_threads)
        return outlined_for_scoring(detector, pixels, found, own_threads) if outlines else found

    found = list(monitor.track(map_on_threads(detect, photos, threads), len(photos), "validating", "photo"))
    return Validation(photos, found, score_detections(found, photos, detector.min_score))
