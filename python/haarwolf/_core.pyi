from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "ANY_SIDE",
    "CARRIED_UNIT",
    "CELL_INSET",
    "CELL_UNIT",
    "CELL_VALUES",
    "CHANNEL_GROUP",
    "CONTRAST_FLOOR",
    "DENSE_SIZES",
    "FORMAT_VERSION",
    "INPUT_CENTRE",
    "INPUT_SPREAD",
    "LARGEST_REMEMBERED",
    "LEAF_UNIT",
    "LEAST_ACTIVITY",
    "MATCH_OFFSET",
    "MATCH_SIZE_RATIO",
    "MAX_CLASSES",
    "MAX_CLASSIFIER_SIZE",
    "MIN_SCALE",
    "MOST_GAIN",
    "OBJECT_SIDE",
    "OUTLINE_CELL_SIDE",
    "OUTLINE_CONTEXT",
    "OUTLINE_CONTRAST",
    "RIVAL_IOU",
    "RIVAL_SHARE",
    "STEPS_PER_UNIT",
    "TREES_PER_STAGE",
    "Cascade",
    "Classifier",
    "Detector",
    "FramingFeatures",
    "Inspector",
    "Interrupt",
    "LbpDescriptor",
    "Learner",
    "Memory",
    "NetworkLearner",
    "NetworkRunner",
    "NetworkSamples",
    "Outliner",
    "Patcher",
    "Scene",
    "TreeSamples",
    "TwoStep",
    "__version__",
    "add_stages",
    "added_in_version_3",
    "added_in_version_5",
    "are_background",
    "boost_stage",
    "box_prompt",
    "check_window",
    "covered",
    "crop",
    "cut_windows",
    "default_tuning",
    "dense_passes",
    "fill_polygon",
    "group_rectangles",
    "join_rings",
    "kernel_matrix",
    "lbp_codes",
    "mean_colours",
    "measure_polygons",
    "mine",
    "network_from_floats",
    "network_to_floats",
    "network_with_outputs",
    "output_channels",
    "read_core_model",
    "reduce_set",
    "shared_pixels",
    "simd_level",
    "simd_levels",
    "simplify_ring",
    "split_rings",
    "standardize_f32",
    "standardize_f64",
    "trace_mask",
    "usable_cores",
]

__version__: str
ANY_SIDE: float
CARRIED_UNIT: float
CELL_INSET: float
CELL_UNIT: float
CELL_VALUES: int
CHANNEL_GROUP: int
CONTRAST_FLOOR: float
DENSE_SIZES: tuple[int, int]
FORMAT_VERSION: int
INPUT_CENTRE: float
INPUT_SPREAD: float
LARGEST_REMEMBERED: int
LEAF_UNIT: float
LEAST_ACTIVITY: float
MATCH_OFFSET: float
MATCH_SIZE_RATIO: float
MAX_CLASSES: int
MAX_CLASSIFIER_SIZE: int
MIN_SCALE: float
MOST_GAIN: float
OBJECT_SIDE: float
OUTLINE_CELL_SIDE: int
OUTLINE_CONTEXT: float
OUTLINE_CONTRAST: tuple[float, float]
RIVAL_IOU: float
RIVAL_SHARE: float
STEPS_PER_UNIT: float
TREES_PER_STAGE: int

def output_channels(classes: int, landmarks: int) -> int: ...

@final
class Interrupt:
    def __new__(cls) -> Self: ...
    def watch(self) -> None: ...
    def set(self) -> None: ...

def simd_level() -> str: ...
def simd_levels() -> list[str]: ...
def usable_cores() -> int: ...
def read_core_model(file: bytes) -> dict[str, NDArray[Any]] | None: ...
def added_in_version_3(is_cascade: bool) -> dict[str, NDArray[Any]]: ...
def dense_passes(arrays: dict[str, NDArray[Any]], side: int) -> list[list[float]]: ...
def covered(
    samples: NDArray[np.uint16],
    frame: list[list[float]],
    is_ellipse: bool,
    feather: float,
    style: str,
    black: int,
) -> NDArray[np.uint16]: ...
def default_tuning(family: str) -> dict[str, NDArray[Any]]: ...

@final
class Detector:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    @property
    def min_scores(self) -> list[float]: ...
    @property
    def min_score(self) -> float: ...
    @property
    def scores_are_probabilities(self) -> bool: ...
    def facts(self) -> list[tuple[str, str]]: ...
    def thorough_arrays(self) -> dict[str, NDArray[Any]]: ...
    def zoom(self, image: NDArray[np.uint8], settings: object, threads: int) -> float | None: ...
    def detect(
        self, image: NDArray[np.uint8], settings: object, expected: list[list[float]] | None, threads: int
    ) -> dict[str, NDArray[Any]]: ...

_Groups: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]

@final
class Cascade:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def detector(self) -> Detector: ...
    def score(self, crops: NDArray[np.uint8], threads: int) -> NDArray[np.float64]: ...
    def sums(self, crops: NDArray[np.uint8], threads: int) -> NDArray[np.float64]: ...
    def detect_like_opencv(
        self,
        image: NDArray[np.uint8],
        scale_factor: float,
        min_neighbors: int,
        sizes: tuple[tuple[int, int], tuple[int, int]],
        threads: int,
    ) -> _Groups: ...

def group_rectangles(boxes: NDArray[np.int32], threshold: int, eps: float) -> _Groups: ...
def check_window(window: tuple[int, int]) -> None: ...
def cut_windows(
    image: NDArray[np.uint8],
    boxes: list[list[float]],
    ignore: list[list[float]],
    window: tuple[int, int],
    counts: tuple[int, int],
    mirror: bool,
    seed: int,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]: ...
def mine(
    cascade: Cascade, background: NDArray[np.uint8], keep_out: list[list[float]], visit: object
) -> tuple[NDArray[np.uint8], int, int]: ...
def are_background(windows: list[list[float]], keep_out: list[list[float]]) -> list[bool]: ...
def boost_stage(
    positives: tuple[NDArray[np.uint8], NDArray[np.float64]],
    negatives: tuple[NDArray[np.uint8], NDArray[np.float64]],
    plan: object,
    threads: int,
) -> dict[str, NDArray[Any]]: ...
def lbp_codes(
    image: NDArray[np.uint8] | NDArray[np.int16], points: int, radius: float, method: str, threads: int
) -> NDArray[np.unsignedinteger[Any]]: ...

@final
class LbpDescriptor:
    def __new__(
        cls,
        views: Sequence[object],
        roots: bool,
        mirror: bool,
    ) -> Self: ...
    @property
    def features(self) -> int: ...
    def describe(
        self,
        images: Sequence[tuple[NDArray[np.uint8], NDArray[np.uint8] | None]],
        out: NDArray[np.float32],
        threads: int,
    ) -> None: ...

def standardize_f32(
    images: NDArray[np.float32],
    roots: tuple[NDArray[np.float32], NDArray[np.float32]],
    out: NDArray[np.float32],
    threads: int,
) -> None: ...
def standardize_f64(
    images: NDArray[np.float64],
    roots: tuple[NDArray[np.float64], NDArray[np.float64]],
    out: NDArray[np.float64],
    threads: int,
) -> None: ...
def kernel_matrix(points: NDArray[np.float32], out: NDArray[np.float64], threads: int) -> None: ...
def reduce_set(
    points: NDArray[np.float32], alphas: NDArray[np.float64], settings: dict[str, object], threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64], NDArray[np.uint32]]: ...
def crop(
    image: NDArray[np.uint8], boxes: Sequence[Sequence[float]], size: tuple[int, int]
) -> NDArray[np.uint8]: ...

@final
class TwoStep:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def cut_windows(self, scene: Scene, visit: _Visit) -> TreeSamples: ...
    def cut_crops(self, scene: Scene, network: str, visit: _Visit) -> NetworkSamples: ...
    def false_proposal_scores(self, scene: Scene, visit: _Visit) -> list[float]: ...

# Positives per unit of weight, negatives, windows to scan, and the seed.
_Visit: TypeAlias = tuple[float, float, int, int]

@final
class TreeSamples: ...

@final
class NetworkSamples: ...

@final
class Scene:
    def __new__(cls, image: NDArray[np.uint8], labels: dict[str, NDArray[Any]], shrunk_by: float) -> Self: ...

def add_stages(
    detector: TwoStep, samples: list[TreeSamples], growth: object, seed: int, threads: int
) -> dict[str, NDArray[Any]]: ...

@final
class Learner:
    BATCH: ClassVar[int]
    def __new__(
        cls, arrays: dict[str, NDArray[Any]], network: str, schedule: tuple[int, float, float, float, int]
    ) -> Self: ...
    def learn(
        self, detector: TwoStep, samples: list[NetworkSamples], steps: tuple[int, int], threads: int
    ) -> float: ...
    def arrays(self) -> dict[str, NDArray[Any]]: ...
    def state(self) -> NDArray[np.float32]: ...
    def restore(self, state: NDArray[np.float32]) -> None: ...

@final
class FramingFeatures:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def of(
        self, image: NDArray[np.uint8], scale: float, threads: int
    ) -> tuple[list[float], float, float]: ...

@final
class NetworkLearner:
    @staticmethod
    def detecting(
        arrays: dict[str, NDArray[Any]], recipe: dict[str, NDArray[Any]], seed: int, mirror: list[int] | None
    ) -> NetworkLearner: ...
    @staticmethod
    def classifying(
        arrays: dict[str, NDArray[Any]], recipe: dict[str, NDArray[Any]], seed: int
    ) -> NetworkLearner: ...
    @staticmethod
    def outlining(
        arrays: dict[str, NDArray[Any]], recipe: dict[str, NDArray[Any]], seed: int
    ) -> NetworkLearner: ...
    def learn(
        self, scenes: list[Scene], weights: list[float], steps: tuple[int, int], threads: int
    ) -> float: ...
    def arrays(self) -> dict[str, NDArray[Any]]: ...
    def round_frozen_layers(self, scenes: list[Scene], weights: list[float], threads: int) -> None: ...
    def rounded_arrays(
        self, scenes: list[Scene], weights: list[float], threads: int
    ) -> dict[str, NDArray[Any]]: ...
    def state(self) -> NDArray[np.float32]: ...
    def restore(self, state: NDArray[np.float32]) -> None: ...

def added_in_version_5(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]: ...
def network_from_floats(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]: ...
def network_to_floats(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]: ...
def network_with_outputs(
    arrays: dict[str, NDArray[Any]], classes: list[int | None], landmarks: list[int | None]
) -> dict[str, NDArray[Any]]: ...

@final
class NetworkRunner:
    def __new__(cls, arrays: dict[str, NDArray[Any]], names: list[str]) -> Self: ...
    def run(
        self, image: Scene | NDArray[np.uint8], side: int, quarters: int, threads: int
    ) -> list[NDArray[np.float32]]: ...

@final
class Memory:
    def __new__(cls, vectors: NDArray[np.int8]) -> Self: ...
    def distances(self, vectors: NDArray[np.int8], threads: int) -> NDArray[np.float32]: ...
    def greatest_distance(self, patches: NDArray[np.int8], threads: int) -> float: ...

@final
class Classifier:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def classify(self, image: NDArray[np.uint8], threads: int) -> tuple[NDArray[np.float64], float]: ...

@final
class Patcher:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def working_sizes(self, width: int, height: int) -> list[tuple[int, int]]: ...
    def patches(self, image: NDArray[np.uint8], threads: int) -> list[NDArray[np.int8]]: ...

@final
class Inspector:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def inspect(self, image: NDArray[np.uint8], threads: int) -> tuple[float, bool, NDArray[np.float32]]: ...

_Rows: TypeAlias = NDArray[np.float64]

@final
class Outliner:
    def __new__(cls, arrays: dict[str, NDArray[Any]]) -> Self: ...
    def outline(self, image: NDArray[np.uint8], boxes: _Rows, threads: int) -> list[_Rows]: ...
    def under(
        self, image: NDArray[np.uint8], click: tuple[float, float], threads: int
    ) -> tuple[list[_Rows], list[float]]: ...

def box_prompt(side: int) -> NDArray[np.float32]: ...
def measure_polygons(given: list[_Rows]) -> _Rows: ...
def mean_colours(image: NDArray[np.uint8], given: list[_Rows]) -> _Rows: ...
def shared_pixels(
    first: list[_Rows], second: list[_Rows], width: int, height: int
) -> tuple[_Rows, list[int], list[int]]: ...
def fill_polygon(given: _Rows, width: int, height: int) -> NDArray[np.bool_]: ...
def trace_mask(mask: NDArray[np.bool_]) -> _Rows: ...
def join_rings(given: list[_Rows]) -> _Rows: ...
def split_rings(given: _Rows) -> list[_Rows]: ...
def simplify_ring(given: _Rows, tolerance: float) -> _Rows: ...
