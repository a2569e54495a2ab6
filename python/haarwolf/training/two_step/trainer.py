"""``train_detector``: its arguments, and the order of its parts."""

import math
import warnings
from dataclasses import asdict, dataclass
from numbers import Real

import numpy as np

from haarwolf import _core
from haarwolf._files import StrPath
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf._state import State
from haarwolf.datasets import Dataset
from haarwolf.detection import Detector
from haarwolf.training.backgrounds import BackgroundSource
from haarwolf.training.checkpoint import Checkpoint, check_checkpoint
from haarwolf.training.seeds import checked_seed
from haarwolf.training.two_step.geometry import Geometry, measure_geometry, mirrored_landmarks
from haarwolf.training.two_step.material import gather_material
from haarwolf.training.two_step.plan import TrainingPlan, make_plan
from haarwolf.training.two_step.run import Run
from haarwolf.training.two_step.scenes import CACHE_BYTES, Scenes
from haarwolf.training.two_step.validation import Validation, validate

MAX_EFFORT = 1000
MIN_SIZE = 6
_LEARNT_NOTHING = 0.1


@dataclass(frozen=True)
class Settings:
    """All that decides the model, besides the data."""

    effort: float
    seed: int
    mirror: bool
    min_size: float | None

    def __post_init__(self) -> None:
        if not (isinstance(self.effort, Real) and 0 < self.effort <= MAX_EFFORT):
            raise ValueError(f"effort must be above 0 and at most {MAX_EFFORT}, not {self.effort!r}")
        if self.min_size is not None and not (
            isinstance(self.min_size, Real) and MIN_SIZE <= self.min_size < math.inf
        ):
            raise ValueError(f"min_size must be a number from {MIN_SIZE} up, not {self.min_size!r}")


def train_detector(
    data: Dataset,
    backgrounds: BackgroundSource = None,
    effort: float = 1.0,
    random_state: int | None = 0,
    *,
    validation: Dataset | None = None,
    mirror: bool = True,
    min_size: float | None = None,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Detector:
    """Train a detector for the classes of a data set. Every input is checked before training starts.

    Parameters
    ----------
    data : Dataset
        From :func:`haarwolf.read_dataset`. Whatever is not marked in its photos is learnt as background.
    backgrounds : folder, list file, list of images or Dataset
        More pictures without the objects. Only crops need them.
    effort : float
        Scales the work, and with it the time. It is counted in steps, not in seconds.
    random_state : int or None
        One seed gives one model, on any number of threads.
    validation : Dataset
        The photos that give the cut-off and the closing figures. By default a tenth of ``data``.
    mirror : bool
        Whether an object's mirror image is an object of the same class.
    min_size : float
        The shorter side of the smallest box to look for, in pixels. By default it follows the data.
    checkpoint : path
        A file to write after each round.
    resume : bool
        Go on from ``checkpoint`` if it exists. It must come from the same data and settings.
    n_jobs : int
        Threads; by default every core.
    verbose : bool
        Report progress, and the held-out figures, on standard error.
    """
    settings = Settings(effort, checked_seed(random_state), bool(mirror), min_size)
    return train_and_validate(data, validation, backgrounds, settings, checkpoint, resume, n_jobs, verbose)[0]


def train_and_validate(
    data: Dataset,
    validation: Dataset | None,
    backgrounds: BackgroundSource,
    settings: Settings,
    checkpoint: StrPath | None,
    resume: bool,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[Detector, Validation]:
    threads, monitor = thread_count(n_jobs), Monitor(verbose)
    if not (isinstance(data, Dataset) and isinstance(validation, Dataset | None)):
        raise ValueError("data and validation must each be a Dataset, such as read_dataset gives")
    check_checkpoint(checkpoint, resume)
    material = gather_material(data, validation, backgrounds, settings.seed, threads, monitor)
    photos = material.training
    geometry = measure_geometry(photos.data, photos.areas, material.from_crops, settings.min_size)
    pairs = mirrored_landmarks(photos.data) if settings.mirror else None
    if settings.mirror and pairs is None:
        warnings.warn("the landmarks form no pairs of left and right, so mirroring is off", stacklevel=3)
    plan = make_plan(settings.effort, material.objects, len(photos.data.classes), geometry.windows_per_photo)
    scenes = Scenes(photos, geometry.sides[0], CACHE_BYTES)
    held_out = Scenes(material.held_out, geometry.sides[0], 0)
    run = Run(
        plan, _first_arrays(photos.data, geometry, plan, pairs), scenes, held_out, settings.seed, threads
    )
    saved = None if checkpoint is None else Checkpoint(checkpoint, asdict(settings), material.digests)
    if saved and resume and saved.path.exists():
        saved.restore(run.restore)
        monitor.say(f"Resuming after round {run.done} of {len(plan.rounds)}.")
    with monitor.share_bar(sum(each.cost for each in plan.rounds[run.done :]), "training") as bar:
        while run.done < len(plan.rounds):
            run.do_round(bar.update)
            if saved:
                saved.save(run.to_state())

    arrays = run.finished_arrays()
    result = validate(Detector(arrays), material.held_out.data, threads, monitor)
    for line in result.lines():
        monitor.say(line)
    if result.report.ap50 < _LEARNT_NOTHING:
        warnings.warn(
            f"the detector learnt next to nothing: its held-out AP50 is {result.report.ap50:.3f}; "
            "check that the boxes lie on the objects, and that every object is marked",
            stacklevel=3,
        )
    return Detector({**arrays, "min_score": np.array(result.report.min_score)}), result


def _first_arrays(data: Dataset, geometry: Geometry, plan: TrainingPlan, pairs: list[int] | None) -> State:
    """A model with no trees yet, and without its networks' parameters."""
    points = len(data.landmark_names)
    outputs = _core.output_channels(len(data.classes), points)
    arrays = {
        "classes": np.array(data.classes),
        "landmark_names": np.array(data.landmark_names, str),
        "mirror": np.array(pairs is not None),
        "mirrored_landmarks": np.array(range(points) if pairs is None else pairs, np.int32),
        "sides": np.array(geometry.sides),
        "usual_sides": geometry.usual_sides,
        "shapes": np.array(geometry.shapes),
        "max_overlap": np.array(geometry.max_overlap),
        "part_doubt": np.array(geometry.part_doubt),
        "tree_values": np.empty((0, 8), np.int16),
        "tree_thresholds": np.empty((0, 4), np.int8),
        "tree_leaves": np.empty((0, 16), np.int8),
        "marks": np.empty(0, np.int16),
        "screen_mark": np.array(0.0),
        "tree_weight": np.array(0.0),
        "screen_weight": np.array(0.0),
        "min_score": np.array(0.5),
    }
    for name, network in plan.networks.items():
        arrays[f"{name}_cells"] = np.array(network.cells, np.int32)
        arrays[f"{name}_layers"] = np.array([*network.layers, (outputs, 0)], np.int32)
    return arrays
