"""Training a cascade from labelled objects and backgrounds."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._messages import counted
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Request
from haarwolf.detection import Cascade
from haarwolf.detection.stages import Stages
from haarwolf.learning.checkpoint import Checkpoint, check_checkpoint, finish
from haarwolf.learning.seeds import checked_seed
from haarwolf.media.images import ImageLike
from haarwolf.training.backgrounds import BackgroundSource
from haarwolf.training.cascade.boxes import choose_window, fitting_window, merge_copies
from haarwolf.training.cascade.mining import Miner
from haarwolf.training.cascade.objects import cut_windows
from haarwolf.training.cascade.recipe import Recipe
from haarwolf.training.cascade.run import Run
from haarwolf.training.cascade.scenes import choose_scenes
from haarwolf.training.cascade.threshold import choose_threshold, report
from haarwolf.training.cascade.validation import MAX_PIXELS, score_held_out
from haarwolf.training.hold_out import check_enough
from haarwolf.training.inputs import check_inputs, in_rgb
from haarwolf.training.material import divide
from haarwolf.training.splits import read_for_training

DEFAULT_STAGES = 26
MAX_STAGES = 100


def train_cascade(
    images: Dataset | Iterable[ImageLike] | StrPath,
    boxes: Iterable[ArrayLike] | BackgroundSource = None,
    backgrounds: BackgroundSource = None,
    window: tuple[int, int] | None = None,
    *,
    features: str = "haar",
    stages: int = DEFAULT_STAGES,
    depth: int = 2,
    false_rate: float = 0.5,
    validation: Dataset | None = None,
    mirror: bool = True,
    enhance: Any = False,
    random_state: int | None = 0,
    bgr: bool = False,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Cascade:
    """Train a detector. Every input is checked before the first stage.

    Parameters
    ----------
    images, boxes
        A :class:`haarwolf.Dataset` of one class, or its path, with no ``boxes``. Or two lists, as
        :func:`haarwolf.read_boxes` gives them: one (k, 4) array of x, y, width and height per image, or
        ``boxes=None`` if each image is a crop of one object.
    backgrounds : folder, bg.txt or list of images
        Pictures that do not show the object. Negatives come from these and from the unlabelled parts of
        the photos, so only crops need them. After a Dataset they may be the second argument.
    window : (width, height)
        The size that objects are learnt at. By default their median shape, 20 pixels on the shorter side.
    features : {"haar", "lbp"}
    stages : int
        The most stages to train. Training ends sooner, with a warning, if the negatives run out.
    depth : int
        Of each tree, from 1 (stumps) to 4.
    false_rate : float
        The share of its negatives that an early stage aims to pass. Lower scans faster and misses more.
    validation : Dataset
        The photos that set the thresholds and give the closing figures; no tree learns from them. By default
        they are the validation split of a path, or else a tenth of the photos.
    mirror : bool
        Whether the object's mirror image is the object too.
    enhance : bool or sampler
        Add virtual boundary samples, from a default :class:`haarwolf.BoundarySampler` or the one given.
    random_state : int or None
        One seed gives one model, on any number of threads.
    bgr : bool
        Whether the images and backgrounds that are arrays have OpenCV's order of colours.
    checkpoint : path
        A file to write after each stage. One that exists is refused without ``resume``.
    resume : bool
        Go on from ``checkpoint`` if it exists. It must come from the same data and settings.
    n_jobs : int
        Threads; by default every core.
    verbose : bool
        Report progress and each stage on standard error.
    """
    threads, monitor = thread_count(n_jobs), Monitor(verbose)
    if features not in ("haar", "lbp"):
        raise ValueError(f"features must be 'haar' or 'lbp', not {features!r}")
    if not (isinstance(enhance, bool) or hasattr(enhance, "fit_resample")):
        raise ValueError(f"enhance must be True, False or a sampler, not {enhance!r}")
    if not (isinstance(false_rate, Real) and 0 < false_rate < 1):
        raise ValueError(f"false_rate must lie between 0 and 1, not {false_rate!r}")
    check_checkpoint(checkpoint, resume)
    stages, depth = _whole(stages, "stages", 1, MAX_STAGES), _whole(depth, "depth", 1, 4)
    seed = checked_seed(random_state)
    window = None if window is None else _checked_window(window)
    if not isinstance(validation, Dataset | None):
        raise ValueError("validation must be a Dataset, such as read_dataset gives")
    dataset, own_validation, backgrounds = _sources(images, boxes, backgrounds, window)
    validation = own_validation if validation is None else validation
    if bgr:
        dataset, validation, backgrounds = in_rgb(dataset, validation, backgrounds)
    dataset.check_one_class()
    check_enough(sum(dataset.counts().values()), "objects")

    inputs = merge_copies(check_inputs(dataset, validation, backgrounds, threads, monitor))
    distinct = inputs.labelled[inputs.is_data]
    objects = sum(distinct.counts().values())
    check_enough(objects, "objects that are not copies of each other")
    window = window or _checked_window(choose_window(distinct))
    material = divide(fitting_window(inputs, window, threads, monitor), held_out_pixels=MAX_PIXELS)
    recipe = Recipe(window, features, stages, depth, float(false_rate), bool(mirror), seed, objects)
    scenes, windows = choose_scenes(material, recipe), cut_windows(material, recipe, threads, monitor)
    monitor.say(
        f"learning {material.objects} objects in a {window[0]}x{window[1]} window, with negatives from "
        f"{counted(len(scenes.mined), 'picture')}"
    )

    run = Run(recipe, windows, Miner(scenes.mined, recipe, threads, monitor), enhance, threads, monitor)
    settings = {**asdict(recipe), "enhance": repr(enhance)}
    saved = None if checkpoint is None else Checkpoint(checkpoint, settings, material.digests)
    learnt = Stages.from_state(finish(run, saved, resume, monitor))
    if run.done < recipe.stages:
        warnings.warn(
            f"training ended after {run.done} of {recipe.stages} stages because the photos and backgrounds "
            "ran out of windows that the cascade accepts; more varied backgrounds would improve it",
            stacklevel=2,
        )
    # Under so high a threshold, no detection counts as confident enough to stand inside another.
    uncut, rate = Cascade(learnt, 1e300), run.supply.accepted_per_pixel
    scores = score_held_out(uncut, windows.held_out_objects, scenes, rate, threads, monitor)
    threshold = choose_threshold(scores)
    report(scores, threshold, monitor)
    return Cascade(learnt, threshold)


def _sources(
    images: Any, boxes: Any, backgrounds: BackgroundSource, window: tuple[int, int] | None
) -> tuple[Dataset, Dataset | None, BackgroundSource]:
    """The training data, its validation split if it is a path that has one, and the backgrounds."""
    if isinstance(images, Dataset):
        if boxes is not None and backgrounds is not None:
            raise ValueError("a Dataset holds its own boxes, so boxes must not be given too")
        return images, None, backgrounds if boxes is None else boxes
    if boxes is None and isinstance(images, str | os.PathLike):
        request = Request(images, window=window, has_backgrounds=backgrounds is not None)
        return *read_for_training(request), backgrounds
    return Dataset.from_lists(images, boxes), None, backgrounds


def _whole(value: Any, name: str, low: int, high: int) -> int:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def _checked_window(window: Any) -> tuple[int, int]:
    if np.shape(window) != (2,):
        raise ValueError(f"window must be (width, height), not {window!r}")
    width, height = (_whole(side, "each side of the window", 6, 256) for side in window)
    _core.check_window((width, height))
    return width, height
