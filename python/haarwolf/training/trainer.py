"""``train_detector``: its arguments, and the order of its parts."""

import warnings
from collections.abc import Collection
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np

from haarwolf._files import StrPath
from haarwolf._messages import listed
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.datasets import Dataset
from haarwolf.datasets.record import PhotoRecord
from haarwolf.detection import UNNAMED, Detector
from haarwolf.formats import load
from haarwolf.learning.checkpoint import Checkpoint, Run, check_checkpoint, finish
from haarwolf.learning.seeds import checked_seed
from haarwolf.training.backgrounds import BackgroundSource
from haarwolf.training.calibration import calibrate
from haarwolf.training.dense import prepare as dense
from haarwolf.training.dense.framing import fit_framing
from haarwolf.training.inputs import in_rgb
from haarwolf.training.landmark_pairs import mirrored_landmarks
from haarwolf.training.material import Material, gather_material
from haarwolf.training.mirroring import mirrored_classes
from haarwolf.training.outliner import Tuned, tune
from haarwolf.training.settings import Augmentation, Kind, Settings
from haarwolf.training.two_step import prepare as two_step
from haarwolf.training.validation import Validation

_LEARNT_NOTHING = 0.1


class NetworkRun(Run, Protocol):
    # The arrays that learning the held-out photos changed, as they were before that.
    unseen: State


def train_detector(
    data: Dataset,
    backgrounds: BackgroundSource = None,
    effort: float = 1.0,
    random_state: int | None = 0,
    *,
    kind: Kind | None = None,
    start: Detector | StrPath | None = None,
    size: int | None = None,
    augment: Collection[Augmentation] = (),
    validation: Dataset | None = None,
    mirror: bool = True,
    min_size: float | None = None,
    bgr: bool = False,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Detector:
    """Train a detector for the classes of a data set. Every input is checked before training starts.

    Parameters
    ----------
    data : Dataset
        From :func:`haarwolf.read_dataset`. Whatever is not labelled in its photos is learnt as background.
        If it has outlines, the detector gets an outliner of its own.
    backgrounds : folder, list file, list of images or Dataset
        More pictures without the objects. Only crops need them.
    effort : float
        Scales the work, and with it the time. It is counted in steps, not in seconds.
    random_state : int or None
        One seed gives one model, on any number of threads.
    kind : "dense" or "two-step"
        A dense detector is the more accurate, and a two-step one the faster on large photos. By default
        it is dense, unless the data is crops.
    start : Detector, or a model's file
        A dense detector to go on from. It keeps what it knows of the classes that ``data`` has too.
    size : int
        The longer side to which a dense detector scales each photo. By default it follows the objects.
    augment : collection of "rotate", "scale", "crop", "light", "focus" and "bgr"
        What a dense detector is to cope with that its photos hardly show: objects at any angle, of any
        size, or cut by the picture's edge, dim or coloured light and hard shadows, softer or sharper
        pictures, and swapped red and blue. Most need more ``effort``.
    validation : Dataset
        The photos that give the closing figures, and are never learnt from. By default a tenth of ``data``
        gives the figures, and a dense detector then learns from those too.
    mirror : bool
        Whether photos may be mirrored. They never are if that turns one class into another.
    min_size : float
        The shorter side of the smallest box to look for, in pixels. By default it follows the data.
    bgr : bool
        Whether the colour arrays among the photos and backgrounds are in OpenCV's order.
    checkpoint : path
        A file to write after each round. One that exists is refused without ``resume``.
    resume : bool
        Go on from ``checkpoint`` if it exists. It must come from the same data and settings.
    n_jobs : int
        Threads; by default every core.
    verbose : bool
        Report progress, and the held-out figures, on standard error.
    """
    names: tuple[Any, ...] = (augment,) if isinstance(augment, str) else tuple(sorted(set(augment)))
    settings = Settings(kind, effort, checked_seed(random_state), bool(mirror), min_size, size, names)
    if not (isinstance(data, Dataset) and isinstance(validation, Dataset | None)):
        raise ValueError("data and validation must each be a Dataset, such as read_dataset gives")
    if bgr:
        data, validation, backgrounds = in_rgb(data, validation, backgrounds)
    return train_and_validate(
        data, validation, backgrounds, settings, start, checkpoint, resume, n_jobs, Monitor(verbose)
    )[0]


def train_and_validate(
    data: Dataset,
    validation: Dataset | None,
    backgrounds: BackgroundSource,
    settings: Settings,
    start: Detector | StrPath | None,
    checkpoint: StrPath | None,
    resume: bool,
    n_jobs: int | None,
    monitor: Monitor,
) -> tuple[Detector, Validation]:
    threads = thread_count(n_jobs)
    needs_dense = start is not None or settings.size is not None or bool(settings.augment)
    if needs_dense and settings.kind == "two-step":
        raise ValueError("a two-step detector takes no model to start from, no size and no augmentation")
    first = _dense_model(dense.STARTING_MODEL if start is None else start)
    check_checkpoint(checkpoint, resume)
    record = PhotoRecord.of_model(first)
    material = gather_material(data, validation, backgrounds, record, settings.seed, threads, monitor)
    if start is not None:
        _name_dropped_classes(first, material.training.data)
    pairs = _mirroring(material, threads, monitor) if settings.mirror else None

    run: NetworkRun
    kind = settings.kind or ("two-step" if material.from_crops and not needs_dense else "dense")
    if kind == "dense":
        run, least = dense.prepare_run(material, settings, first, pairs, threads), dense.LEAST_THRESHOLD
    else:
        if settings.kind is None:
            monitor.say(
                "The objects are crops, so this will be a two-step detector, which suits them better."
            )
        run, least = two_step.prepare_run(material, settings, pairs, threads), two_step.LEAST_THRESHOLD
    digests = {
        **material.digests,
        "starting models": first._parts().network.digest(),
    }
    saved = (
        None if checkpoint is None else Checkpoint(checkpoint, {**asdict(settings), "kind": kind}, digests)
    )
    arrays = finish(run, saved, resume, monitor)
    unseen = arrays | run.unseen
    tuned = Tuned(own, own) if (own := first._own_outliner) else None
    if material.training.data.count_outlines():
        effort, may_mirror = settings.effort, pairs is not None
        tuned = tune(material, first.outliner, effort, may_mirror, settings.seed, threads, monitor) or tuned
    if tuned:
        arrays, unseen = arrays | tuned.outliner._to_state(), unseen | tuned.unseen._to_state()
    arrays, result = calibrate(arrays, unseen, material, least, settings.seed, threads, monitor)
    if kind == "dense":
        arrays |= fit_framing(arrays, material.training, settings.effort, settings.seed, threads)
    for line in result.lines():
        monitor.say(line)
    if result.report.ap50 < _LEARNT_NOTHING:
        warnings.warn(
            f"the detector learnt next to nothing: its held-out AP50 is {result.report.ap50:.3f}; "
            "check that the boxes lie on the objects, and that every object is labelled",
            stacklevel=3,
        )
    arrays |= (material.record + record).arrays()
    return Detector(_with_all_classes(arrays, data.classes)), result


def _name_dropped_classes(start: Detector, data: Dataset) -> None:
    dropped = [name for name in start.learnt_classes if name not in data.classes]
    # Objects with no name may be of any class.
    if dropped and UNNAMED not in (*dropped, *data.classes):
        warnings.warn(
            f"the new model will not find {listed(dropped)}, which the model to start from does, since the "
            "data has no such objects; to keep a class, add photos of it",
            stacklevel=4,
        )


def _mirroring(material: Material, threads: int, monitor: Monitor) -> list[int] | None:
    """The landmark that each one becomes in a mirror, or None if the photos must not be mirrored."""
    if changed := mirrored_classes(material.training.data, material.groups, threads):
        monitor.say("In a mirror, {!r} looks like {!r}, so the photos are not mirrored.".format(*changed))
        return None
    if (pairs := mirrored_landmarks(material.training.data)) is None:
        warnings.warn("the landmarks form no pairs of left and right, so mirroring is off", stacklevel=4)
    return pairs


def _with_all_classes(arrays: State, classes: tuple[str, ...]) -> State:
    """A class with no objects is not learnt, but it keeps its number."""
    learnt = np.array([classes.index(name) for name in arrays["classes"].tolist()], np.int64)
    if len(learnt) == len(classes):
        return arrays
    thresholds = np.full(len(classes), arrays["min_score"])
    thresholds[learnt] = arrays["min_scores"]
    return arrays | {"classes": np.array(classes), "learnt_classes": learnt, "min_scores": thresholds}


def _dense_model(start: Detector | StrPath) -> Detector:
    model = start if isinstance(start, Detector) else load(start)
    if not (isinstance(model, Detector) and model._has_network):
        raise ValueError(f"training can go on only from a dense detector, and {start} is not one")
    return model
